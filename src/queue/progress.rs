//! How far a stream has got.
//!
//! Operations are numbered as they are accepted, so that "has this been submitted" and "is this
//! known to have finished" are comparisons that need no lock.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

/// Only `finished` changes without the lock of the stream's queue.
#[derive(Default)]
pub struct Progress {
    accepted: AtomicU64,
    submitted: AtomicU64,
    finished: AtomicU64,
}

impl Progress {
    /// The number of the latest operation.
    #[inline(always)]
    pub fn accepted(&self) -> u64 {
        self.accepted.load(Acquire)
    }

    /// The number of the latest operation that the driver has.
    pub fn submitted(&self) -> u64 {
        self.submitted.load(Acquire)
    }

    /// The number of the latest operation that is known to have finished.
    #[inline]
    pub fn finished(&self) -> u64 {
        self.finished.load(Acquire)
    }

    /// Whether all the work is known to have finished.
    #[inline]
    pub fn is_done(&self) -> bool {
        self.finished() >= self.accepted()
    }

    #[inline(always)]
    pub fn accept(&self, operations: u64) {
        self.accepted.store(self.accepted() + operations, Release);
    }

    #[inline(always)]
    pub fn note_all_submitted(&self) {
        self.submitted.store(self.accepted(), Release);
    }

    pub fn note_finished(&self, operation: u64) {
        self.finished.fetch_max(operation, AcqRel);
    }
}
