//! The pinned memory that copies pass through: made on need, 128 MiB at most, and given back when
//! it has been idle.

use super::host::Host;
use crate::device::Entered;
use crate::driver::Direction;
use crate::error::Result;
use crate::idle::{IdleTimer, Remaining};
use crate::memory::{Pinned, PinnedSpan, pinned_pool};
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Arc;

/// For small copies, which keep theirs while they wait for the default stream.
pub static SLOTS: StagingPool = StagingPool::new(64 << 10, 64);
/// For pipelines.
pub static CHUNKS: StagingPool = StagingPool::new(4 << 20, 31);

/// Pinned buffers of one size.
pub struct StagingPool {
    pub size: usize,
    capacity: usize,
    state: Mutex<State>,
    timer: IdleTimer,
}

struct State {
    idle: Vec<Arc<Pinned>>,
    lent: usize,
}

/// The sole use of one or more of a pool's buffers.
pub struct Lease {
    pool: &'static StagingPool,
    buffers: SmallVec<[Arc<Pinned>; 8]>,
}

impl StagingPool {
    const fn new(size: usize, capacity: usize) -> Self {
        Self {
            size,
            capacity,
            state: Mutex::new(State {
                idle: Vec::new(),
                lent: 0,
            }),
            timer: IdleTimer::new(),
        }
    }

    /// Keeps the buffers that a cached chain names: it would hold them in any case.
    fn release_idle(&self) -> Remaining {
        let is_unnamed = |buffer: &mut Arc<Pinned>| Arc::strong_count(buffer) == 1;
        let unused = Vec::from_iter(self.state.lock().idle.extract_if(.., is_unnamed));
        drop(unused);
        pinned_pool::release_unused()
    }

    /// Lends up to `wanted` buffers, or none, and never waits for another copy.
    pub fn lease(&'static self, entered: &Entered, wanted: usize) -> Option<Lease> {
        let mut state = self.state.lock();
        // Taking a share of what is left keeps some for later callers.
        let granted = wanted.min((self.capacity - state.lent).div_ceil(4));
        state.lent += granted;
        let kept = state.idle.len().saturating_sub(granted);
        let mut lease = Lease {
            pool: self,
            buffers: state.idle.drain(kept..).collect(),
        };
        drop(state);
        // A buffer may not have met this device yet, or a reset may have unpinned it.
        let is_pinned = lease
            .buffers
            .iter()
            .all(|buffer| buffer.pin(entered).is_ok());
        let new = std::iter::from_fn(|| Pinned::allocate(entered, self.size).ok());
        lease
            .buffers
            .extend(new.take(granted - lease.buffers.len()));
        if lease.buffers.len() < granted {
            self.state.lock().lent -= granted - lease.buffers.len();
        }
        (is_pinned && !lease.buffers.is_empty()).then_some(lease)
    }
}

impl Lease {
    pub fn addresses(&self) -> impl ExactSizeIterator<Item = usize> {
        self.buffers.iter().map(|buffer| buffer.address())
    }

    /// Some bytes of the first buffer, which no copy in flight may be using.
    pub fn bytes(&mut self, range: Range<usize>) -> &mut [u8] {
        assert!(range.end <= self.pool.size);
        let start = self.buffers[0].address() + range.start;
        // SAFETY: the range is within the buffer, which is mapped and is this lease's alone.
        unsafe { std::slice::from_raw_parts_mut(start as *mut u8, range.len()) }
    }

    /// A range of the buffers taken end to end, which lies within one of them.
    pub fn span(&self, range: Range<usize>) -> PinnedSpan {
        let (index, offset) = (range.start / self.pool.size, range.start % self.pool.size);
        self.buffers[index].span(offset, range.len())
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let pool = self.pool;
        let mut state = pool.state.lock();
        state.lent -= self.buffers.len();
        state.idle.extend(self.buffers.drain(..));
        drop(state);
        pool.timer.restart(move || pool.release_idle());
    }
}

/// Copies `len` bytes of `host` into new pinned memory, for a graph to upload at each replay.
pub fn snapshot(entered: &Entered, host: &dyn Host, len: usize) -> Result<PinnedSpan> {
    let memory = Pinned::allocate(entered, len)?;
    // SAFETY: the memory is new and mapped, has `len` bytes, and nothing else has seen it.
    let bytes = unsafe { std::slice::from_raw_parts_mut(memory.address() as *mut u8, len) };
    for (index, piece) in bytes.chunks_mut(SLOTS.size).enumerate() {
        host.exchange(Direction::ToDevice, index * SLOTS.size, piece)?;
    }
    Ok(memory.span(0, len))
}
