//! Buffers and their views, the pool that their blocks come from, and pinned host memory.

mod block_cache;
mod buffer;
pub mod pinned;
mod pool;
mod views;

pub use buffer::{Buffer, CLOSED, Span};
pub use pinned::{Pinned, PinnedSpan};
pub use pool::{Allocation, Pool};
pub use views::View;
