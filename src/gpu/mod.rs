//! Owning types over the driver. Nothing here knows of Java.

pub mod batch;
mod blocks;
pub mod caller;
mod chain;
pub mod device;
pub mod event;
pub mod function;
pub mod gate;
pub mod graph;
pub mod jit;
pub mod launch;
pub mod lifetime;
pub mod linker;
pub mod memory;
pub mod module;
mod nodes;
mod patience;
pub mod pinned;
pub mod scratch;
pub mod settings;
pub mod stream;
pub mod system;
pub mod transfer;
pub mod work;

pub use crate::error::{Error, Result};
