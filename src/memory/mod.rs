//! Buffers and their views, the pool that their blocks come from, and pinned host memory.

mod block_cache;
mod blocks;
mod buffer;
mod copy_ends;
mod growth;
mod host_memory;
mod pinned;
pub mod pinned_pool;
mod pool;
pub mod reachable;
mod stream_pool;
mod views;

pub use buffer::{Buffer, CLOSED, Memory, Owner, OwningStream, Span};
pub use pinned::{Pinned, PinnedSpan};
pub use pool::{Allocation, Pool};
pub use stream_pool::{StreamAllocation, StreamPool};
pub use views::View;
