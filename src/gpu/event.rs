//! Events.

use super::device::{Access, Device};
use super::stream::{self, Callback, Stream};
use super::{Error, Result};
use crate::driver::{Handle, Status, check, fetch};
use cust::event::EventFlags;
use cust::sys::{self, CUevent_st};
use std::sync::Arc;

/// cust's event hides its handle, and records only on cust's streams.
pub struct Event {
    device: &'static Device,
    handle: Handle<CUevent_st>,
}

impl Event {
    pub fn create(device: &'static Device, flags: u32) -> Result<Self> {
        device.enter("creating an event", Access::Apart, || {
            if EventFlags::from_bits(flags).is_none() {
                let detail = format!(
                    "flags are {}; combine only the FLAG constants of CudaEvent",
                    flags as i32
                );
                return Err(Error::cuda(Status::INVALID_VALUE, detail));
            }
            // SAFETY: `fetch` supplies the only pointer.
            let raw =
                device.reclaiming(|| fetch(|raw| unsafe { sys::cuEventCreate(raw, flags) }))?;
            Ok(Self {
                device,
                handle: Handle(raw),
            })
        })
    }

    pub fn record(&self, stream: &Stream) -> Result<()> {
        self.device
            .enter("recording an event", Access::Ordered, || {
                stream.require_on(self.device, "event")?;
                self.mark(stream)
            })
    }

    /// Records behind the work that the driver has. Runs inside [`Device::enter`].
    pub(super) fn mark(&self, stream: &Stream) -> Result<()> {
        // SAFETY: the event and the stream are live.
        Ok(check(unsafe {
            sys::cuEventRecord(self.handle.0, stream.raw())
        })?)
    }

    pub fn query(&self) -> Result<bool> {
        self.device
            .enter("querying an event", Access::Ordered, || self.has_happened())
    }

    /// Runs inside [`Device::enter`].
    pub(super) fn has_happened(&self) -> Result<bool> {
        // SAFETY: the event is live.
        stream::is_ready(check(unsafe { sys::cuEventQuery(self.handle.0) }))
    }

    pub fn synchronize(&self) -> Result<()> {
        self.device
            .enter("synchronizing an event", Access::Ordered, || {
                // SAFETY: the event is live.
                Ok(check(unsafe { sys::cuEventSynchronize(self.handle.0) })?)
            })
    }

    pub fn milliseconds_since(&self, start: &Event) -> Result<f32> {
        self.device.enter("elapsedTimeSince", Access::Ordered, || {
            // SAFETY: both events are live, and `fetch` supplies the other pointer.
            Ok(fetch(|time| unsafe {
                sys::cuEventElapsedTime(time, start.handle.0, self.handle.0)
            })?)
        })
    }

    /// Holds back later work on `stream` until the event has happened.
    pub fn precede(&self, stream: &Stream) -> Result<()> {
        stream.device.enter("waitFor", Access::Ordered, || {
            // SAFETY: the event and the stream are live.
            Ok(check(unsafe {
                sys::cuStreamWaitEvent(stream.raw(), self.handle.0, 0)
            })?)
        })
    }

    /// Runs `callback` once the event has happened, from a stream that holds up nothing else.
    pub fn when_done(&self, callback: Callback) -> Result<()> {
        let watcher = Stream::create(self.device, stream::NON_BLOCKING, 0)?;
        self.precede(&watcher)?;
        watcher.add_callback(callback)
    }

    /// Gives up this owner. The last one destroys the event.
    pub fn close(self: Arc<Self>) -> Result<()> {
        Arc::into_inner(self).map_or(Ok(()), |mut event| event.destroy())
    }

    fn destroy(&mut self) -> Result<()> {
        let raw = std::mem::take(&mut self.handle.0);
        if raw.is_null() {
            return Ok(());
        }
        self.device.enter("closing an event", Access::Apart, || {
            // SAFETY: nothing else has the event, and its handle has been taken.
            Ok(check(unsafe { sys::cuEventDestroy_v2(raw) })?)
        })
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // The call that outlived `close` is not to blame for a failure here.
        let _ = self.destroy();
    }
}
