//! Page-locked host memory, which a device copies by itself.

use super::copy_ends::CopyEnds;
use super::host_memory::HostMemory;
use super::pinned_pool::{self, Slot};
use crate::device::{Context, ContextSet, Device, Entered, Lifetime, caller};
use crate::driver::{Direction, Event, HostCopy, RegisteredMemory, Status};
use crate::error::{Error, Result};
use crate::idle::{IdleTimer, Remaining};
use parking_lot::Mutex;
use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;

const UNPINNED: &str = "the memory is no longer pinned; close its Pinning only after its last use";

/// Slots that have been dropped under a copy.
static IN_FLIGHT: Mutex<VecDeque<(Arc<Slot>, CopyEnds)>> = Mutex::new(VecDeque::new());
static IDLE: IdleTimer = IdleTimer::new();

/// Host memory that is pinned before each copy, if it is not already. Dropping it waits for
/// nothing: it goes back to the pool once its asynchronous copies have finished.
pub struct Pinned {
    /// Absent only while it is dropped.
    source: Option<Source>,
    address: usize,
    len: usize,
    ends: Mutex<CopyEnds>,
    /// Ends only for the program's own memory, which no owner here can keep.
    lifetime: Arc<Lifetime>,
}

enum Source {
    Pool(Arc<Slot>),
    /// With the contexts that have been given a copy of it.
    Program(HostMemory, ContextSet),
}

/// A range of a [`Pinned`].
#[derive(Clone)]
pub struct PinnedSpan {
    memory: Arc<Pinned>,
    address: usize,
    pub len: usize,
}

/// Gives back those of the `most` oldest dropped slots whose copies have finished.
fn give_back_finished(most: usize) -> Remaining {
    let count = most.min(IN_FLIGHT.lock().len());
    let oldest = std::iter::from_fn(|| IN_FLIGHT.lock().pop_front());
    oldest
        .take(count)
        .for_each(|(slot, ends)| give_back_after(slot, ends));
    if IN_FLIGHT.lock().is_empty() {
        Remaining::Nothing
    } else {
        Remaining::Something
    }
}

fn give_back_after(slot: Arc<Slot>, mut ends: CopyEnds) {
    if ends.have_passed() {
        // SAFETY: the slot's one `Pinned` has been dropped, and its copies have finished.
        return unsafe { slot.give_back() };
    }
    IN_FLIGHT.lock().push_back((slot, ends));
}

impl Pinned {
    /// Memory for the library's own use, which it can have without waiting for a device.
    pub fn allocate(entered: &Entered, len: usize) -> Result<Arc<Self>> {
        Self::from_pool(Some(entered), len, false)
    }

    /// With no context to pin the memory in, that is left for later.
    pub fn for_program(entered: Option<&Entered>, len: usize) -> Result<Arc<Self>> {
        Self::from_pool(entered, len, true)
    }

    fn from_pool(entered: Option<&Entered>, len: usize, may_wait: bool) -> Result<Arc<Self>> {
        /// More than an address space has, and far from an overflow.
        const TOO_LARGE: usize = 1 << 57;
        const SLOTS_FOR_A_CALL: usize = 4;
        let allocate = || {
            let slot = Slot::allocate(len.min(TOO_LARGE), may_wait)?;
            Self::new(entered, slot.address(), len, Source::Pool(Arc::new(slot)))
        };
        give_back_finished(SLOTS_FOR_A_CALL);
        match allocate() {
            Err(error) if error.is(Status::OUT_OF_MEMORY) => {
                give_back_finished(usize::MAX);
                pinned_pool::shrink_to(0, may_wait);
                allocate()
            }
            outcome => outcome,
        }
        .map_err(|error: Error| error.because(format!("asked for {len} bytes")))
    }

    /// Pins memory that the program has.
    ///
    /// # Safety
    /// The range stays allocated until [`unpin`](Self::unpin) has returned.
    pub unsafe fn borrow(
        entered: Option<&Entered>,
        address: usize,
        len: usize,
    ) -> Result<Arc<Self>> {
        // SAFETY: by the caller's promise.
        let memory = HostMemory::Registered(unsafe { RegisteredMemory::borrow(address, len) });
        Self::new(
            entered,
            address,
            len,
            Source::Program(memory, ContextSet::default()),
        )
    }

    fn new(
        entered: Option<&Entered>,
        address: usize,
        len: usize,
        source: Source,
    ) -> Result<Arc<Self>> {
        let pinned = Arc::new(Self {
            source: Some(source),
            address,
            len,
            ends: Mutex::default(),
            lifetime: Arc::new(Lifetime::new(UNPINNED)),
        });
        entered.map_or(Ok(()), |entered| pinned.pin(entered))?;
        Ok(pinned)
    }

    pub fn address(&self) -> usize {
        self.address
    }

    pub(super) fn size(&self) -> usize {
        self.len
    }

    /// Absent for the program's own memory.
    pub(super) fn slot(&self) -> Option<&Arc<Slot>> {
        match self.source.as_ref()? {
            Source::Pool(slot) => Some(slot),
            Source::Program(..) => None,
        }
    }

    /// Does what can be done of [`pin`](Self::pin) without entering the device's context.
    pub fn open_to(&self, device: &Device) -> Result<()> {
        let pages = self.slot().and_then(|slot| slot.memory().mapped());
        Ok(pages.map_or(Ok(()), |pages| pages.open_to(device.driver))?)
    }

    pub fn pin(&self, entered: &Entered) -> Result<()> {
        match self
            .source
            .as_ref()
            .expect("the memory has not been dropped")
        {
            Source::Pool(slot) => slot.memory().pin(entered),
            Source::Program(memory, users) => {
                let _held = self.lifetime.hold()?;
                users.insert(entered.context);
                memory.pin(entered)
            }
        }
    }

    /// Refuses further copies of [borrowed](Self::borrow) memory, runs `wait` for each context that
    /// may be using it, and unpins it.
    pub fn unpin(&self, wait: impl Fn(&'static Context) -> Result<()>) -> Result<()> {
        let Some(Source::Program(HostMemory::Registered(memory), users)) = &self.source else {
            return Ok(());
        };
        self.lifetime.end();
        let idle = users
            .members()
            .into_iter()
            .map(wait)
            .fold(Ok(()), Result::and);
        idle.and(memory.unpin().map_err(Error::from))
    }

    pub fn span(self: &Arc<Self>, offset: usize, len: usize) -> PinnedSpan {
        assert!(offset + len <= self.len);
        PinnedSpan {
            memory: self.clone(),
            address: self.address + offset,
            len,
        }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        if let Some(Source::Pool(slot)) = self.source.take() {
            let ends = std::mem::take(self.ends.get_mut());
            // Giving it back may call the driver, which a callback must not.
            if caller::require_outside_callback("releasing pinned memory").is_ok() {
                give_back_after(slot, ends);
            } else {
                IN_FLIGHT.lock().push_back((slot, ends));
            }
            if !IN_FLIGHT.lock().is_empty() {
                IDLE.restart(|| give_back_finished(usize::MAX));
            }
        }
    }
}

impl PinnedSpan {
    /// Readies the memory for copies in the context.
    pub fn lend(&self, entered: &Entered) -> Result<()> {
        self.memory.pin(entered)
    }

    /// A copy that is not waited for has to check this while it has its queue locked.
    pub fn lifetime(&self) -> &Arc<Lifetime> {
        &self.memory.lifetime
    }

    /// The event to record behind a copy that may outlast this span. `stream` stands for the copy's
    /// stream, which has to stay locked until then.
    pub fn end_on(
        &self,
        entered: &Entered,
        stream: &Arc<impl Any + Send + Sync>,
    ) -> Result<Arc<Event>> {
        self.memory
            .ends
            .lock()
            .on(entered, Arc::downgrade(stream) as _)
    }

    /// Keeps the memory from being reused until an event, which has been recorded, has happened.
    pub fn keep_until(&self, context: &'static Context, end: &Arc<Event>) {
        self.memory.ends.lock().add(context, end);
    }

    /// The copy between this span and the same number of bytes at `device`.
    ///
    /// # Safety
    /// It is run only in a context that the span has been [lent](Self::lend) to, and it finishes
    /// while some span of this memory exists, or before an event that keeps the memory.
    pub unsafe fn copy(&self, direction: Direction, device: u64) -> HostCopy {
        // SAFETY: the range is within the memory, which by the caller's promise outlasts the copy.
        unsafe { HostCopy::new(direction, device, self.address, self.len) }
    }
}
