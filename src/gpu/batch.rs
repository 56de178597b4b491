//! Queues a stream's launches, and submits them before anything could notice the delay.

use super::chain::{Chains, Group, LONGEST};
use super::device::Access;
use super::launch::Launch;
use super::stream::Stream;
use super::{Error, Result};
use parking_lot::{Mutex, RwLock};
use smallvec::SmallVec;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

/// A program that launches slowly gains nothing from full groups, and would starve the device.
const LONGEST_DELAY: Duration = Duration::from_micros(500);

/// The batching state of one stream.
#[derive(Default)]
pub(super) struct Queue {
    /// The number of open batches. Changed only with `state` locked.
    depth: AtomicUsize,
    /// Cleared only once the launches are with the driver.
    pending: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    group: Group,
    first_queued: Option<Instant>,
    chains: Chains,
    /// Found at submission, for the batch's next launch or its close.
    error: Option<Error>,
    /// Another library can use the stream, and could not submit the queue.
    exposed: bool,
    /// Whether the device's list of chain owners has the stream.
    listed: bool,
}

/// The batching streams of one device.
#[derive(Default)]
pub(super) struct Batches {
    /// A stream appears once for each open batch.
    open: RwLock<Vec<Arc<Stream>>>,
    any_open: AtomicBool,
    chain_owners: Mutex<Vec<Weak<Stream>>>,
}

/// While one is open, launches on its stream are queued.
pub struct Batch(Arc<Stream>);

impl Batch {
    pub fn open(stream: Arc<Stream>) -> Result<Self> {
        super::caller::require_ordinary("batch")?;
        let batches = &stream.device.batches;
        batches.change(|open| open.push(stream.clone()));
        let mut state = stream.queue.state.lock();
        stream.queue.depth.fetch_add(1, Release);
        let listed = std::mem::replace(&mut state.listed, true);
        drop(state);
        if !listed {
            let mut owners = batches.chain_owners.lock();
            owners.retain(|owner| owner.strong_count() > 0);
            owners.push(Arc::downgrade(&stream));
        }
        Ok(Self(stream))
    }

    /// Call it once.
    pub fn close(&self) -> Result<()> {
        let stream = &self.0;
        let mut state = stream.queue.state.lock();
        let entered = stream.device.enter("closing a batch", Access::Apart, || {
            stream.flush(&mut state);
            Ok(())
        });
        // What could not be submitted has been reported, and must not run at some later time.
        state.group.clear();
        stream.queue.pending.store(false, Release);
        stream.queue.depth.fetch_sub(1, Release);
        let error = state.error.take();
        drop(state);
        stream.device.batches.change(|open| {
            if let Some(index) = open.iter().position(|other| Arc::ptr_eq(other, stream)) {
                open.swap_remove(index);
            }
        });
        error.map_or(entered, Err)
    }
}

impl Batches {
    fn change(&self, change: impl FnOnce(&mut Vec<Arc<Stream>>)) {
        let mut open = self.open.write();
        change(&mut open);
        self.any_open.store(!open.is_empty(), Release);
    }

    /// Submits every queue that an operation with this access is ordered after.
    #[inline(always)]
    pub fn submit_before(&self, access: Access) {
        if self.any_open.load(Acquire) {
            self.submit_open_before(access);
        }
    }

    #[inline(never)]
    fn submit_open_before(&self, access: Access) {
        match access {
            Access::Apart => {}
            Access::Ordered => self.submit_where(|_| true),
            Access::Launch(stream) if stream.is_default() => {
                self.submit_where(|other| other.blocking)
            }
            Access::Launch(stream) if stream.blocking => {
                stream.device.default_stream().submit_queue()
            }
            Access::Launch(_) => {}
        }
    }

    fn submit_where(&self, wanted: impl Fn(&Stream) -> bool) {
        let due = |stream: &&Arc<Stream>| wanted(stream) && stream.queue.pending.load(Acquire);
        let streams: SmallVec<[_; 16]> = self.open.read().iter().filter(due).cloned().collect();
        streams.iter().for_each(|stream| stream.submit_queue());
    }

    /// Destroys every cached chain, because their nodes are about to go stale.
    pub fn drop_chains(&self) {
        let owners: Vec<_> = self
            .chain_owners
            .lock()
            .iter()
            .filter_map(Weak::upgrade)
            .collect();
        for stream in owners {
            stream.queue.state.lock().chains = Chains::default();
        }
    }
}

impl Stream {
    /// Stops batching for good, because another library can now order work against the stream.
    pub fn expose(&self) -> Result<()> {
        self.device
            .enter("sharing with another library", Access::Ordered, || {
                let mut state = self.queue.state.lock();
                state.exposed = true;
                self.flush(&mut state);
                Ok(())
            })
    }
}

/// These run inside [`Device::enter`](super::device::Device::enter).
impl Stream {
    /// Queues a checked launch if it can. If not, all earlier launches have been submitted.
    #[inline]
    pub(super) fn batch(&self, launch: Launch) -> Result<bool> {
        if self.queue.depth.load(Acquire) == 0 {
            Ok(false)
        } else {
            self.enqueue(launch)
        }
    }

    #[inline(never)]
    fn enqueue(&self, launch: Launch) -> Result<bool> {
        let state = &mut *self.queue.state.lock();
        let queued = launch.is_chainable() && !state.exposed && self.queue.depth.load(Acquire) > 0;
        if !queued {
            self.flush(state);
        }
        if let Some(error) = state.error.take() {
            return Err(error);
        }
        self.device.require_healthy()?;
        if queued {
            state.group.push(launch);
            self.queue.pending.store(true, Release);
            let len = state.group.len();
            let first = *state.first_queued.get_or_insert_with(Instant::now);
            if len == LONGEST
                || (len > 1 && len.is_power_of_two() && first.elapsed() > LONGEST_DELAY)
            {
                self.flush(state);
            }
        }
        Ok(queued)
    }

    #[inline]
    fn submit_queue(&self) {
        if self.queue.pending.load(Acquire) {
            self.flush(&mut self.queue.state.lock());
        }
    }

    /// Queued launches name only live objects, because a release submits them first.
    fn flush(&self, state: &mut State) {
        let mut plain = state.group.iter();
        // A program would have stopped at the launch that threw, so the rest do not run.
        if !state.chains.run(&state.group, self)
            && let Some(error) = plain.find_map(|launch| launch.issue(self).err())
        {
            let dropped = plain.by_ref().count();
            let error = error.because(format!(
                "the {dropped} launches queued after it did not run"
            ));
            state
                .error
                .get_or_insert(self.device.explain("a batched launch", error));
        }
        drop(plain);
        state.group.clear();
        state.first_queued = None;
        self.queue.pending.store(false, Release);
    }
}
