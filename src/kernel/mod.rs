//! Modules, their functions, the linker, and the checks on a launch.

mod function;
mod jit;
mod launch;
mod linker;
mod module;

pub use function::Function;
pub use jit::Report;
pub use launch::{Launch, StoredLaunch};
pub use linker::{DESTROYED, Linker};
pub use module::{Module, UNLOADED};
