//! Page-locked host memory, which a device copies by itself.

use crate::device::{ContextSet, Entered, LaunchSettings};
use crate::driver::{Direction, HostCopy, HostMemory};
use crate::error::{Error, Result};
use parking_lot::RwLock;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Every allocation that the program has asked for and can still reach, by address.
static REACHABLE: RwLock<BTreeMap<usize, Arc<Pinned>>> = RwLock::new(BTreeMap::new());

/// Host memory that is pinned before each copy, if it is not already. Dropping it waits for the
/// devices that have been given a copy of it.
pub struct Pinned {
    memory: HostMemory,
    len: usize,
    users: ContextSet,
}

/// A range of a [`Pinned`].
#[derive(Clone)]
pub struct PinnedSpan {
    memory: Arc<Pinned>,
    address: usize,
    pub len: usize,
}

impl Pinned {
    /// With no context to pin the memory in, that is left for later.
    pub fn allocate(entered: Option<&Entered>, len: usize) -> Result<Arc<Self>> {
        let allocate = || {
            let pinned = Self {
                memory: HostMemory::allocate(len)?,
                len,
                users: ContextSet::default(),
            };
            entered.map_or(Ok(()), |entered| pinned.pin(entered))?;
            Ok(Arc::new(pinned))
        };
        allocate().map_err(|error: Error| error.because(format!("asked for {len} bytes")))
    }

    pub fn address(&self) -> usize {
        self.memory.address()
    }

    pub fn pin(&self, entered: &Entered) -> Result<()> {
        if self.memory.pin(entered)?.is_some() {
            // A graph of another device may name the pages as they were pinned before the reset.
            LaunchSettings::note_pinned_again();
        }
        Ok(())
    }

    pub fn span(self: &Arc<Self>, offset: usize, len: usize) -> PinnedSpan {
        assert!(offset + len <= self.len);
        PinnedSpan {
            memory: self.clone(),
            address: self.address() + offset,
            len,
        }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        for context in self.users.members() {
            let wait = || {
                context.release(
                    "freeing pinned memory",
                    |entered| Ok(entered.synchronize()?),
                )
            };
            // Nobody is left to be told of a failure, so the wait gets a second try. A device that
            // has faulted runs nothing more.
            if wait()
                .or_else(|_| wait())
                .is_err_and(|error| !error.is_fatal())
            {
                return self.memory.leak();
            }
        }
    }
}

impl PinnedSpan {
    /// Finds the program's allocation that holds these bytes.
    pub fn find(address: usize, len: usize) -> Option<Self> {
        let reachable = REACHABLE.read();
        let (&start, memory) = reachable.range(..=address).next_back()?;
        (address + len <= start + memory.len).then(|| memory.span(address - start, len))
    }

    /// Readies the memory for copies in the context, which may run after this span is dropped.
    pub fn lend(&self, entered: &Entered) -> Result<()> {
        self.memory.users.insert(entered.context);
        self.memory.pin(entered)
    }

    /// The copy between this span and the same number of bytes at `device`.
    ///
    /// # Safety
    /// It is run only in a context that the span has been [lent](Self::lend) to, while some span
    /// of this memory exists.
    pub unsafe fn copy(&self, direction: Direction, device: u64) -> HostCopy {
        // SAFETY: the range is within the memory, whose drop waits for that context.
        unsafe { HostCopy::new(direction, device, self.address, self.len) }
    }
}

/// Lets [`PinnedSpan::find`] find the memory until [`release`], and returns its address.
pub fn publish(memory: Arc<Pinned>) -> usize {
    let address = memory.address();
    REACHABLE.write().insert(address, memory);
    address
}

/// Notes that the program can no longer reach the allocation.
pub fn release(address: usize) {
    let memory = REACHABLE.write().remove(&address);
    // Freeing waits for the device, so it must happen outside the lock.
    drop(memory);
}

/// Pins what the program allocated before there was a context, or before a reset.
pub fn pin_all(entered: &Entered) {
    let all: Vec<_> = REACHABLE.read().values().cloned().collect();
    // A copy tries again, and reports the failure.
    all.iter().for_each(|memory| drop(memory.pin(entered)));
}
