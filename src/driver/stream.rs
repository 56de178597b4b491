//! Streams.

use super::call::{Result, check, fetch, is_ready};
use super::command::{Command, DeviceCopy, Direction, Fill, HostCopy};
use super::context::{Context, Current};
use super::event::Event;
use super::ffi;
use super::kernel::KernelCall;
use super::module::HeldModules;
use super::owned::Owned;
use super::status::Status;
use cust::stream::StreamFlags;
use cust::sys::{self, CUstream, CUstream_st};
use std::ffi::{c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

pub struct Stream(Owned<CUstream_st>);

/// Told whether the work before it succeeded.
type Callback = Box<dyn FnOnce(Result<()>) + Send>;

impl Stream {
    pub const NON_BLOCKING: u32 = StreamFlags::NON_BLOCKING.bits();

    /// The context's default stream.
    pub fn legacy(current: &Current) -> Self {
        // SAFETY: the null stream lasts as long as its context.
        unsafe { Self::borrow(current, 0) }
    }

    pub fn create(current: &Current, flags: u32, priority: i32) -> Result<Self> {
        // SAFETY: `fetch` supplies the only pointer, and nothing else has the new stream.
        unsafe {
            let raw = fetch(|raw| sys::cuStreamCreateWithPriority(raw, flags, priority))?;
            Ok(Self(Owned::new(
                current,
                raw,
                Some(sys::cuStreamDestroy_v2),
            )))
        }
    }

    /// # Safety
    /// `handle` is a stream of the current context, and outlives the result.
    pub unsafe fn borrow(current: &Current, handle: usize) -> Self {
        // SAFETY: by the caller's promise.
        Self(unsafe { Owned::new(current, handle as CUstream, None) })
    }

    #[inline(always)]
    pub(super) fn raw(&self, current: &Current) -> Result<CUstream> {
        self.0.get(current)
    }

    /// The `CUstream`, for another library.
    pub fn handle(&self, current: &Current) -> Result<usize> {
        self.raw(current).map(|raw| raw as usize)
    }

    pub fn flags(&self, current: &Current) -> Result<u32> {
        let raw = self.raw(current)?;
        // SAFETY: the stream is live, and `fetch` supplies the other pointer.
        fetch(|flags| unsafe { sys::cuStreamGetFlags(raw, flags) })
    }

    pub fn priority(&self, current: &Current) -> Result<i32> {
        let raw = self.raw(current)?;
        // SAFETY: the stream is live, and `fetch` supplies the other pointer.
        fetch(|priority| unsafe { sys::cuStreamGetPriority(raw, priority) })
    }

    /// Whether all its work has finished.
    pub fn query(&self, current: &Current) -> Result<bool> {
        // SAFETY: the stream is live.
        is_ready(unsafe { sys::cuStreamQuery(self.raw(current)?) })
    }

    pub fn synchronize(&self, current: &Current) -> Result<()> {
        // SAFETY: the stream is live.
        check(unsafe { sys::cuStreamSynchronize(self.raw(current)?) })
    }

    /// Holds back later work until the event, as last recorded, has happened.
    pub fn wait_for(&self, current: &Current, event: &Event) -> Result<()> {
        // SAFETY: the stream and the event are live.
        check(unsafe { sys::cuStreamWaitEvent(self.raw(current)?, event.raw(current)?, 0) })
    }

    pub fn record(&self, current: &Current, event: &Event) -> Result<()> {
        // SAFETY: the stream and the event are live.
        check(unsafe { sys::cuEventRecord(event.raw(current)?, self.raw(current)?) })
    }

    /// An event behind the work so far.
    pub fn record_new_event(&self, current: &Current) -> Result<Arc<Event>> {
        let event = Event::create(current, Event::DISABLE_TIMING)?;
        self.record(current, &event).map(|()| Arc::new(event))
    }

    #[inline(always)]
    pub fn launch(
        &self,
        current: &Current,
        held: &mut HeldModules,
        call: KernelCall,
    ) -> Result<()> {
        // SAFETY: the stream is live.
        unsafe { call.launch(current, held, self.raw(current)?) }
    }

    pub fn run(&self, current: &Current, command: Command) -> Result<()> {
        self.run_holding(current, &mut HeldModules::default(), command)
    }

    pub fn run_holding(
        &self,
        current: &Current,
        held: &mut HeldModules,
        command: Command,
    ) -> Result<()> {
        let raw = self.raw(current)?;
        // SAFETY: the stream is live, and the maker of a `HostCopy` vouches for its host memory.
        check(unsafe {
            match command {
                Command::Kernel(call) => {
                    return self.launch(current, held, call);
                }
                Command::Record(event) => return self.record(current, event),
                Command::Fill(Fill {
                    to,
                    len,
                    value,
                    width,
                }) => match width {
                    1 => sys::cuMemsetD8Async(to, value as u8, len, raw),
                    2 => sys::cuMemsetD16Async(to, value as u16, len / 2, raw),
                    _ => sys::cuMemsetD32Async(to, value, len / 4, raw),
                },
                Command::Copy(DeviceCopy { to, from, len }) => {
                    sys::cuMemcpyDtoDAsync_v2(to, from, len, raw)
                }
                Command::Host(HostCopy {
                    direction,
                    device,
                    host,
                    len,
                }) => match direction {
                    Direction::ToDevice => sys::cuMemcpyHtoDAsync_v2(device, host as _, len, raw),
                    Direction::ToHost => sys::cuMemcpyDtoHAsync_v2(host as _, device, len, raw),
                },
            }
        })
    }

    /// Copies from the memory of `source` to that of the current context. On the default stream,
    /// the copy is in order with the default streams of both.
    pub fn copy_from_peer(
        &self,
        current: &Current,
        copy: DeviceCopy,
        source: &Context,
    ) -> Result<()> {
        let DeviceCopy { to, from, len } = copy;
        let (raw, own, other) = (self.raw(current)?, current.raw(), source.raw()?);
        // SAFETY: the stream and both contexts are live.
        check(unsafe {
            if raw.is_null() {
                sys::cuMemcpyPeer(to, own, from, other, len)
            } else {
                sys::cuMemcpyPeerAsync(to, own, from, other, len, raw)
            }
        })
    }

    /// Runs `callback` once on a driver thread, after the work so far, even if that fails.
    pub fn add_callback(&self, current: &Current, callback: Callback) -> Result<()> {
        let raw = self.raw(current)?;
        let data = Box::into_raw(Box::new(callback));
        // SAFETY: the stream is live. On success the driver owns `data`, and gives it to
        // `deliver` once; on failure it has kept nothing, so the box is ours again.
        unsafe {
            check(ffi::cuStreamAddCallback(raw, deliver, data.cast(), 0))
                .inspect_err(|_| drop(Box::from_raw(data)))
        }
    }

    /// Work that the driver already has still runs.
    pub fn destroy(self) -> Result<()> {
        self.0.release()
    }
}

/// # Safety
/// `data` is a leaked `Box<Callback>` that nothing else will use.
unsafe extern "C" fn deliver(_: CUstream, status: c_int, data: *mut c_void) {
    // SAFETY: by the caller's promise.
    let callback = unsafe { Box::from_raw(data.cast::<Callback>()) };
    let outcome = if status == 0 {
        Ok(())
    } else {
        Err(Status(status))
    };
    // A panic has been printed by its hook, and must not unwind into the driver.
    let _ = catch_unwind(AssertUnwindSafe(|| callback(outcome)));
}
