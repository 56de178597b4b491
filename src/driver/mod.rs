//! The CUDA driver as safe Rust: owning handles whose methods are one checked call each.
//!
//! This is the only folder that names cust. Calls that need a current context take a [`Current`].
//! cust's own stream, event and module types cannot be used, because they make driver calls when
//! dropped, even in a context that another library has reset.

mod call;
mod capture;
mod command;
mod context;
mod device;
mod event;
mod ffi;
mod graph;
mod host_pages;
mod jit;
mod kernel;
mod library;
mod linker;
mod memory;
mod memory_pool;
mod module;
mod owned;
mod registered;
mod status;
mod stream;

pub use capture::ignoring_captures;
pub use command::{Command, DeviceCopy, Direction, Fill, HostCopy};
pub use context::{Context, Current};
pub use device::Device;
pub use event::Event;
pub use graph::{Graph, GraphBuilder};
pub use host_pages::{GRANULARITY, MappedPages};
pub use jit::JitOptions;
pub use kernel::{Function, KernelCall, Shape};
pub use library::open;
pub use linker::Linker;
pub use memory::DeviceMemory;
pub use memory_pool::{MemoryPool, PoolMemory};
pub use module::{HeldModules, Module};
pub use registered::RegisteredMemory;
pub use status::Status;
pub use stream::Stream;
