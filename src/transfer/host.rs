//! The host's side of a copy.

use crate::driver::Direction;
use crate::error::Result;
use crate::memory::PinnedSpan;

/// Host memory that several threads may copy pieces of at once.
pub trait Host: Sync {
    /// Fills `piece` from the bytes at `offset` for an upload, or stores it there for a download.
    /// Pieces are aligned to eight bytes, hold whole elements and do not overlap.
    fn exchange(&self, direction: Direction, offset: usize, piece: &mut [u8]) -> Result<()>;

    /// What prepares a copier thread for [`exchange`](Self::exchange). If that returns false,
    /// the thread stays out of the copy.
    fn thread_setup(&self) -> fn() -> bool {
        || true
    }

    /// The memory itself, if the device can use it as it is.
    fn pinned(&self) -> Option<PinnedSpan> {
        None
    }
}
