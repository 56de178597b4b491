//! Streams and their callbacks.

use super::batch::Queue;
use super::caller::{self, Role};
use super::device::{Access, Device};
use super::{Error, Result};
use crate::driver::{Handle, Status, check, fetch, ffi};
use cust::sys::{self, CUstream, CUstream_st};
use std::ffi::{c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::Arc;

pub const NON_BLOCKING: u32 = 1;
/// `CU_STREAM_LEGACY`, the default stream's other name.
const LEGACY: usize = 1;

pub struct Stream {
    pub device: &'static Device,
    handle: Handle<CUstream_st>,
    owned: bool,
    /// Whether it and the default stream wait for each other.
    pub(super) blocking: bool,
    pub(super) queue: Queue,
}

/// Told whether the work before it succeeded.
pub type Callback = Box<dyn FnOnce(Result<()>) + Send>;

impl Stream {
    fn new(device: &'static Device, raw: CUstream, flags: u32, owned: bool) -> Self {
        let blocking = flags & NON_BLOCKING == 0;
        Self {
            device,
            handle: Handle(raw),
            owned,
            blocking,
            queue: Queue::default(),
        }
    }

    pub(super) fn default_of(device: &'static Device) -> Self {
        Self::new(device, ptr::null_mut(), NON_BLOCKING, false)
    }

    pub fn create(device: &'static Device, flags: u32, priority: i32) -> Result<Self> {
        device.enter("creating a stream", Access::Apart, || {
            if flags > NON_BLOCKING {
                let detail = format!(
                    "flags are {}; use FLAG_DEFAULT or FLAG_NON_BLOCKING",
                    flags as i32
                );
                return Err(Error::cuda(Status::INVALID_VALUE, detail));
            }
            // SAFETY: `fetch` supplies the only pointer.
            let create =
                || fetch(|raw| unsafe { sys::cuStreamCreateWithPriority(raw, flags, priority) });
            Ok(Self::new(device, device.reclaiming(create)?, flags, true))
        })
    }

    /// A stream of another library.
    ///
    /// # Safety
    /// `handle` is a stream of the device's primary context, and outlives the result.
    pub unsafe fn wrap(device: &'static Device, handle: usize) -> Result<Arc<Self>> {
        let stream = if handle <= LEGACY {
            device.default_stream().clone()
        } else {
            let mut stream = Self::new(device, handle as CUstream, 0, false);
            stream.blocking = stream.flags()? & NON_BLOCKING == 0;
            Arc::new(stream)
        };
        stream.expose().map(|()| stream)
    }

    /// The handle, which is valid while `self` is.
    #[inline]
    pub fn raw(&self) -> CUstream {
        self.handle.0
    }

    #[inline]
    pub(super) fn is_default(&self) -> bool {
        self.raw().is_null()
    }

    pub fn flags(&self) -> Result<u32> {
        self.device.enter("getFlags", Access::Apart, || {
            // SAFETY: the stream is live, and `fetch` supplies the other pointer.
            Ok(fetch(|flags| unsafe {
                sys::cuStreamGetFlags(self.raw(), flags)
            })?)
        })
    }

    pub fn priority(&self) -> Result<i32> {
        self.device.enter("getPriority", Access::Apart, || {
            // SAFETY: the stream is live, and `fetch` supplies the other pointer.
            Ok(fetch(|priority| unsafe {
                sys::cuStreamGetPriority(self.raw(), priority)
            })?)
        })
    }

    /// Whether all work has finished.
    pub fn query(&self) -> Result<bool> {
        self.device.enter("querying a stream", Access::Ordered, || {
            // SAFETY: the stream is live.
            is_ready(check(unsafe { sys::cuStreamQuery(self.raw()) }))
        })
    }

    pub fn synchronize(&self) -> Result<()> {
        self.device
            .enter("synchronizing a stream", Access::Ordered, || self.wait())
    }

    /// Waits for the work that the driver has. Runs inside [`Device::enter`].
    pub(super) fn wait(&self) -> Result<()> {
        // SAFETY: the stream is live.
        Ok(check(unsafe { sys::cuStreamSynchronize(self.raw()) })?)
    }

    /// Runs `callback` once on a driver thread, after the work so far, even if that fails.
    pub fn add_callback(&self, callback: Callback) -> Result<()> {
        self.device.enter("adding a callback", Access::Ordered, || {
            let pending = Box::into_raw(Box::new(Pending {
                device: self.device,
                callback,
            }));
            // SAFETY: the stream is live. On success the driver owns `pending`, and gives it to
            // `deliver` once; on failure it has kept nothing, so the box is ours again.
            unsafe {
                check(ffi::cuStreamAddCallback(
                    self.raw(),
                    deliver,
                    pending.cast(),
                    0,
                ))
                .inspect_err(|_| drop(Box::from_raw(pending)))?;
            }
            Ok(())
        })
    }

    /// Submits what is batched and gives up this owner. The last one destroys the stream, which
    /// lets queued work finish.
    pub fn close(self: Arc<Self>) -> Result<()> {
        let submitted = self
            .device
            .enter("closing a stream", Access::Ordered, || Ok(()));
        Arc::into_inner(self)
            .map_or(Ok(()), |mut stream| stream.destroy())
            .and(submitted)
    }

    fn destroy(&mut self) -> Result<()> {
        if !std::mem::take(&mut self.owned) {
            return Ok(());
        }
        self.device.enter("closing a stream", Access::Apart, || {
            // SAFETY: nothing else has the stream, and `owned` makes this happen once.
            Ok(check(unsafe { sys::cuStreamDestroy_v2(self.raw()) })?)
        })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // The call that outlived `close` is not to blame for a failure here.
        let _ = self.destroy();
    }
}

/// Reads the result of a stream or event query.
pub(super) fn is_ready(result: Result<(), Status>) -> Result<bool> {
    match result {
        Ok(()) => Ok(true),
        Err(Status::NOT_READY) => Ok(false),
        Err(status) => Err(status.into()),
    }
}

struct Pending {
    device: &'static Device,
    callback: Callback,
}

/// # Safety
/// `pending` is a leaked `Box<Pending>` that nothing else will use.
unsafe extern "C" fn deliver(_: CUstream, status: c_int, pending: *mut c_void) {
    // SAFETY: by the caller's promise.
    let Pending { device, callback } = *unsafe { Box::from_raw(pending.cast::<Pending>()) };
    // A panic has been printed by its hook, and must not unwind into the driver.
    let _ = catch_unwind(AssertUnwindSafe(|| {
        let outcome = match status {
            0 => Ok(()),
            _ => Err(device.explain("the stream's work", Status(status).into())),
        };
        caller::acting_as(Role::Callback, || callback(outcome));
    }));
}
