//! What differs between operating systems. Nothing here imports the rest of the crate.

pub mod files;
pub mod library;
pub mod memory;
pub mod private;
pub mod process;
pub mod thread;
pub mod thread_keys;
