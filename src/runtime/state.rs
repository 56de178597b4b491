//! What the library keeps for each device that is in use.

use crate::device::{Context, Device, Entered, caller, system};
use crate::driver::{self, Status};
use crate::error::Result;
use crate::idle::Remaining;
use crate::memory::{Pool, StreamPool, reachable};
use crate::queue::{QueueSet, Stream, switch};
use crate::transfer::Transfers;
use parking_lot::{Mutex, RwLock};
use std::sync::Arc;

/// Oldest first. A device that another library has reset appears once for each of its contexts.
static STATES: RwLock<Vec<&'static DeviceState>> = RwLock::new(Vec::new());

pub struct DeviceState {
    pub context: &'static Context,
    pub pool: &'static Pool,
    pub queues: &'static QueueSet,
    pub default_stream: Arc<Stream>,
    pub transfers: Transfers,
}

impl DeviceState {
    /// The state that goes with an object's context.
    pub fn of(context: &Context) -> &'static Self {
        Self::find(|state| std::ptr::eq(state.context, context)).expect("every context has a state")
    }

    fn find(wanted: impl Fn(&Self) -> bool) -> Option<&'static Self> {
        STATES
            .read()
            .iter()
            .rev()
            .copied()
            .find(|state| wanted(state))
    }

    /// The device's state, unless it has not been used since it was last reset.
    pub(super) fn existing(device: &Device) -> Option<&'static Self> {
        Self::latest(device).filter(|state| !state.context.driver.is_destroyed())
    }

    fn latest(device: &Device) -> Option<&'static Self> {
        Self::find(|state| state.context.device.id == device.id)
    }

    /// The state that new objects of a device get. It is made at the first use, and after a reset.
    pub fn current(device: &'static Device, operation: &'static str) -> Result<&'static Self> {
        caller::require_outside_callback(operation)?;
        Self::existing(device).map_or_else(|| Self::create(device, operation), Ok)
    }

    #[cold]
    fn create(device: &'static Device, operation: &'static str) -> Result<&'static Self> {
        static CREATING: Mutex<()> = Mutex::new(());
        let _creating = CREATING.lock();
        if let Some(state) = Self::existing(device) {
            return Ok(state);
        }
        let reset = Self::latest(device).inspect(|reset| reset.transfers.discard());
        let context = Context::retain(device).map_err(|error| error.during(operation))?;
        context.enter(operation, |entered| {
            let new_pool = || &*Box::leak(Box::new(StreamPool::new(device)));
            let for_streams = reset.map_or_else(new_pool, |reset| reset.pool.for_streams);
            let pool = Box::leak(Box::new(Pool::new(
                context,
                for_streams,
                Self::release_idle,
            )));
            if let Some(reset) = reset {
                // The new context works without that memory.
                let _ = pool.blocks.free_those_of(entered, &reset.pool.blocks);
            }
            let default_stream = Arc::new(Stream::default_of(entered, pool));
            let (queues, transfers) = (default_stream.queues, Transfers::default());
            let state = &*Box::leak(Box::new(Self {
                context,
                pool,
                queues,
                default_stream,
                transfers,
            }));
            STATES.write().push(state);
            reachable::pin_all(entered);
            Ok(state)
        })
    }

    /// Runs `allocate`. If that fails for lack of memory, stream memory may have been closed whose
    /// work is still running, so it waits for the device and tries once more.
    pub fn allocating<T>(
        &self,
        entered: &Entered,
        len: u64,
        allocate: impl Fn() -> Result<T>,
    ) -> Result<T> {
        let could_fit = || entered.memory().is_ok_and(|(_, total)| len <= total as u64);
        match allocate() {
            Err(error)
                if error.is(Status::OUT_OF_MEMORY)
                    && self.queues.may_free_memory(entered)
                    && could_fit() =>
            {
                self.queues.synchronize(entered)?;
                allocate()
            }
            outcome => outcome,
        }
    }

    /// Free bytes, which include those that closed buffers have left for reuse.
    pub fn free_memory(&self, entered: &Entered) -> Result<usize> {
        let cached = self.release_unused(entered)?;
        Ok(entered.memory()?.0 + cached as usize)
    }

    fn release_unused(&self, entered: &Entered) -> Result<u64> {
        self.queues.release_finished(entered);
        self.pool.release_unused()
    }

    fn release_idle(context: &'static Context) -> Remaining {
        let state = Self::of(context);
        let release = |entered: &Entered| {
            state.release_unused(entered)?;
            Ok(state.queues.has_closed_work(entered) || state.pool.for_streams.has_surplus())
        };
        // After a failure, the next use starts the timer again.
        match driver::ignoring_captures(|| context.enter("releasing idle memory", release)) {
            Ok(true) => Remaining::Something,
            _ => Remaining::Nothing,
        }
    }

    /// Another library that is given an address may enable peer access itself, which does not
    /// cover the driver's pool. So the pool is opened to every device that is in use.
    pub fn open_to_peers(&self) -> Result<()> {
        let is_peer =
            |device: &&Device| device.id != self.context.device.id && device.has_context();
        let mut peers = system::devices()?.iter().filter(is_peer);
        peers.try_for_each(|peer| self.pool.for_streams.open_to(peer))
    }

    /// Enters the present context of the device with that id.
    pub fn enter<T>(
        id: i32,
        operation: &'static str,
        body: impl FnOnce(&'static Self, &Entered) -> Result<T>,
    ) -> Result<T> {
        let state = Self::current(system::device(id)?, operation)?;
        state
            .context
            .enter(operation, |entered| body(state, entered))
    }

    /// Enters an object's context for a call that may need device memory, such as a lookup that
    /// loads code. If memory runs out, the cache is emptied and the call repeated.
    pub fn enter_reclaiming<T>(
        context: &'static Context,
        operation: &'static str,
        mut body: impl FnMut(&Entered) -> Result<T>,
    ) -> Result<T> {
        context.enter(operation, |entered| {
            Self::of(context).pool.reclaiming(|| body(entered))
        })
    }
}

/// The driver and its devices, and whether each queues work.
pub fn describe() -> String {
    system::describe(|device| {
        match switch::reason_off(DeviceState::existing(device).map(|state| state.context)) {
            None => "queues work".into(),
            Some(reason) => format!("does not queue work ({reason})"),
        }
    })
}
