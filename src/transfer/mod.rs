//! Copies between a device and any host memory, in a stream's order.
//!
//! Pinned memory goes straight to DMA. A small copy passes through one pinned slot, and a large
//! one runs a [`pipeline`]. When no pinned memory is to be had, the driver does its own staging.

mod copier_pool;
mod copy;
mod faster_of_two;
mod host;
mod large_uploads;
mod pipeline;
mod plain;
mod small_uploads;
mod staging;
#[cfg(target_arch = "x86_64")]
mod uncached;

pub use copy::Transfers;
pub use host::Host;
pub use plain::PlainMemory;
