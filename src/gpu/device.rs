//! A GPU, and the one function that enters it.

use super::batch::Batches;
use super::blocks::Blocks;

use super::settings::Limits;
use super::stream::Stream;
use super::transfer::Lanes;
use super::{Error, Result, caller, gate, system};
use crate::driver::{Handle, Status, check, fetch};
use cust::context::CurrentContext;
use cust::sys::{self, CUcontext, CUctx_st};
use parking_lot::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};

pub struct Device {
    pub id: usize,
    pub(super) hardware: cust::device::Device,
    context: OnceLock<Handle<CUctx_st>>,
    /// The error that killed the context, and the operation that first met it.
    fault: OnceLock<(Status, &'static str)>,
    default_stream: OnceLock<Arc<Stream>>,
    pub(super) limits: OnceLock<Limits>,
    pub(super) batches: Batches,
    pub(super) blocks: Mutex<Blocks>,
    pub(super) lanes: Lanes,

    /// The other devices whose work has ever been able to touch this one's memory.
    pub(super) visitors: DeviceSet,
}

/// How an operation relates to the work on a device's streams.
#[derive(Clone, Copy)]
pub enum Access<'a> {
    /// It neither sees nor affects that work, so batches stay queued and a recording may do it.
    Apart,
    /// It is a launch on this stream.
    Launch(&'a Stream),
    /// Anything else: all batches are submitted first.
    Ordered,
}

impl Device {
    pub(super) fn new(id: usize, hardware: cust::device::Device) -> Self {
        Self {
            id,
            hardware,
            context: OnceLock::new(),
            fault: OnceLock::new(),
            default_stream: OnceLock::new(),
            limits: OnceLock::new(),
            batches: Batches::default(),
            blocks: Mutex::default(),
            lanes: Lanes::default(),

            visitors: DeviceSet::default(),
        }
    }

    /// Runs `body` with the primary context current and the batches that it could observe
    /// submitted. An error leaves with the name of the operation and of any earlier fault.
    #[inline(always)]
    pub fn enter<T>(
        &self,
        operation: &'static str,
        access: Access,
        body: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        match access {
            Access::Apart => drop(caller::require_outside_callback(operation)?),
            _ => caller::require_ordinary(operation)?,
        }
        let outcome = match self.make_current() {
            Ok(_restore) => {
                self.batches.submit_before(access);
                body()
            }
            Err(error) => Err(error),
        };
        outcome.map_err(|error| self.explain(operation, error))
    }

    #[inline(always)]
    fn make_current(&self) -> Result<Option<Restore>> {
        // SAFETY: `fetch` supplies the only pointer.
        let previous = fetch(|current| unsafe { sys::cuCtxGetCurrent(current) });
        // If that failed there is nothing to put back, and a release must still go ahead.
        let previous = previous.unwrap_or_default();
        if self
            .context
            .get()
            .is_some_and(|context| context.0 == previous)
        {
            Ok(None)
        } else {
            self.switch_from(previous)
        }
    }

    #[cold]
    fn switch_from(&self, previous: CUcontext) -> Result<Option<Restore>> {
        let context = self.context()?;
        // SAFETY: the primary context is retained for the life of the process.
        check(unsafe { sys::cuCtxSetCurrent(context) })?;
        // To CUDA's runtime, a thread with no context is on device 0, so that one may stay.
        Ok((self.id != 0 || !previous.is_null()).then(|| Restore(previous)))
    }

    pub(super) fn context(&self) -> Result<CUcontext> {
        if let Some(context) = self.context.get() {
            return Ok(context.0);
        }
        let raw = self.hardware.as_raw();
        // SAFETY: `fetch` supplies the only pointer. Threads that race here get the same context.
        let context = fetch(|context| unsafe { sys::cuDevicePrimaryCtxRetain(context, raw) })?;
        Ok(self.context.get_or_init(|| Handle(context)).0)
    }

    /// Whether the device has a context that works.
    pub(super) fn is_in_use(&self) -> bool {
        self.context.get().is_some() && self.fault.get().is_none()
    }

    /// Names the operation in an error of this device, and remembers or cites the first fault.
    #[cold]
    pub(super) fn explain(&self, operation: &'static str, error: Error) -> Error {
        let Error::Cuda(mut failure) = error else {
            return error;
        };
        if failure.operation.is_some() {
            return Error::Cuda(failure);
        }
        failure.operation = Some(operation);
        let id = self.id;
        let detail = if failure.fatal && self.fault.set((failure.status, operation)).is_ok() {
            format!("earlier work on device {id} faulted, and this process cannot use it again")
        } else if let Some((status, reporter)) = self.fault.get() {
            failure.fatal = true;
            format!("device {id} is unusable since its first fault, {status}, seen by {reporter}")
        } else {
            String::new()
        };
        Error::Cuda(failure).because(detail)
    }

    /// Fails as the driver would, for the paths that do not reach it.
    #[inline]
    pub(super) fn require_healthy(&self) -> Result<()> {
        self.fault
            .get()
            .map_or(Ok(()), |(status, _)| Err((*status).into()))
    }

    #[inline]
    pub fn default_stream(&'static self) -> &'static Arc<Stream> {
        self.default_stream
            .get_or_init(|| Arc::new(Stream::default_of(self)))
    }

    pub fn synchronize(&self, operation: &'static str) -> Result<()> {
        self.enter(operation, Access::Ordered, || {
            Ok(CurrentContext::synchronize()?)
        })
    }

    /// Waits until no work, queued or on its way, can touch an object whose lifetime has ended.
    pub(super) fn quiesce(&self, operation: &'static str) -> Result<()> {
        let mut outcome = Ok(());
        for device in self.visitors.iter().chain([self]) {
            gate::drain(device.id);
            match device.synchronize(operation) {
                // A dead visitor runs nothing, and its fault is not this device's.
                Err(error) if error.is_fatal() && device.id != self.id => {}
                result => outcome = outcome.and(result),
            }
        }
        outcome
    }
}

/// Puts back the context that was current before a device was entered.
struct Restore(CUcontext);

impl Drop for Restore {
    fn drop(&mut self) {
        // SAFETY: this context, or none, was current on this thread a moment ago.
        unsafe { sys::cuCtxSetCurrent(self.0) };
    }
}

/// A growing set of devices. Ids that differ by 64 count as one, which costs only a spare wait.
#[derive(Default)]
pub(super) struct DeviceSet(AtomicU64);

impl DeviceSet {
    pub fn insert(&self, device: &Device) {
        self.0.fetch_or(Self::bit(device), SeqCst);
    }

    pub fn iter<'a>(&self) -> impl Iterator<Item = &'a Device> + use<'a> {
        let members = self.0.load(SeqCst);
        let all: &'a [Device] = system::devices().unwrap_or_default();
        all.iter()
            .filter(move |device| members & Self::bit(device) != 0)
    }

    fn bit(device: &Device) -> u64 {
        1 << (device.id % 64)
    }
}
