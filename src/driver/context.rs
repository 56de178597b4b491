//! A device's primary context, and the token which shows that it is current.

use super::call::{Handle, Result, check, fetch};
use super::device::Device;
use super::ffi;
use super::status::Status;
use cust::context::CurrentContext;
use cust::sys::{self, CUcontext, CUctx_st};
use parking_lot::{Mutex, MutexGuard};
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

/// Counts the releases of pinned host memory, which a graph of any context may name.
static HOST_FREES: AtomicU64 = AtomicU64::new(0);

/// A primary context, until another library resets its device. The handle stays the same across a
/// reset and the id does not, so the context after a reset is another value of this type.
pub struct Context {
    handle: Handle<CUctx_st>,
    id: u64,
    /// To CUDA's runtime a thread with no context is on device 0, so that one need not be unset.
    may_stay_current: bool,
    destroyed: AtomicBool,
    frees: AtomicU64,
    /// How many threads are in [`Current::synchronize_asleep`] with the flags changed.
    sleepers: Mutex<usize>,
}

/// Shows that a context exists and is current on this thread. Dropping it puts back the context
/// that was current before.
pub struct Current {
    context: &'static Context,
    previous: Option<CUcontext>,
}

/// The id of a context; of the current one for null.
///
/// # Safety
/// `context` is null or has been retained.
#[inline(always)]
unsafe fn id_of(context: CUcontext) -> Result<u64> {
    // SAFETY: by the caller's promise; `fetch` supplies the other pointer.
    fetch(|id| unsafe { ffi::cuCtxGetId(context, id) })
}

impl Context {
    /// Retains the device's primary context for the life of the process.
    pub fn retain(device: Device) -> Result<Self> {
        // SAFETY: `fetch` supplies the only pointer.
        let raw = fetch(|raw| unsafe { sys::cuDevicePrimaryCtxRetain(raw, device.raw()) })?;
        Ok(Self {
            handle: Handle(raw),
            // SAFETY: the context has just been retained.
            id: unsafe { id_of(raw) }?,
            may_stay_current: device.raw() == 0,
            destroyed: AtomicBool::new(false),
            frees: AtomicU64::new(0),
            sleepers: Mutex::new(0),
        })
    }

    /// Asks the driver whether the device has been reset.
    pub fn is_destroyed(&self) -> bool {
        if self.destroyed.load(Relaxed) {
            return true;
        }
        // SAFETY: the handle is retained, and a reset leaves it valid.
        let destroyed = match unsafe { id_of(self.handle.0) } {
            Ok(id) => id != self.id,
            Err(status) => {
                [Status::CONTEXT_IS_DESTROYED, Status::INVALID_CONTEXT].contains(&status)
            }
        };
        if destroyed {
            self.destroyed.store(true, Relaxed);
        }
        destroyed
    }

    /// The handle, unless the device has been reset.
    pub(super) fn raw(&self) -> Result<CUcontext> {
        if self.is_destroyed() {
            Err(Status::CONTEXT_IS_DESTROYED)
        } else {
            Ok(self.handle.0)
        }
    }

    #[inline(always)]
    pub fn make_current(&'static self) -> Result<Current> {
        // SAFETY: null names the current context. One call shows that it is ours and not reset.
        let is_current = unsafe { id_of(ptr::null_mut()) } == Ok(self.id);
        Ok(Current {
            context: self,
            previous: if is_current { None } else { self.switch()? },
        })
    }

    /// Makes the context current, and returns the one to put back.
    #[cold]
    fn switch(&self) -> Result<Option<CUcontext>> {
        let raw = self.raw()?;
        // SAFETY: `fetch` supplies the only pointer.
        let previous = fetch(|current| unsafe { sys::cuCtxGetCurrent(current) });
        // If that failed there is nothing to put back, and a release must still go ahead.
        let previous = previous.unwrap_or_default();
        // SAFETY: the handle is retained.
        check(unsafe { sys::cuCtxSetCurrent(raw) })?;
        Ok((!previous.is_null() || !self.may_stay_current).then_some(previous))
    }

    /// Changes whenever memory or a module's variables are freed, which makes a graph that names
    /// them stale.
    pub fn frees(&self) -> u64 {
        self.frees.load(Acquire) + HOST_FREES.load(Acquire)
    }

    /// Counts a release before and after it, since another thread may build a graph meanwhile.
    pub(super) fn freeing<T>(&self, release: impl FnOnce() -> T) -> T {
        self.frees.fetch_add(1, Release);
        let outcome = release();
        self.frees.fetch_add(1, Release);
        outcome
    }

    /// As [`freeing`](Self::freeing), for every context. No graph is built with the memory by now.
    pub(super) fn freeing_host_memory<T>(release: impl FnOnce() -> T) -> T {
        HOST_FREES.fetch_add(1, Release);
        release()
    }
}

impl Current {
    #[inline(always)]
    pub(super) fn context(&self) -> &'static Context {
        self.context
    }

    pub(super) fn raw(&self) -> CUcontext {
        self.context.handle.0
    }

    /// Fails if the handles that were made in `context` are gone.
    #[inline(always)]
    pub(super) fn admit(&self, context: &Context) -> Result<()> {
        if ptr::eq(self.context, context) {
            Ok(())
        } else {
            context.raw().map(drop)
        }
    }

    pub fn synchronize(&self) -> Result<()> {
        Ok(CurrentContext::synchronize()?)
    }

    /// As [`synchronize`](Self::synchronize), but the thread sleeps. That is a setting of the
    /// whole context, so it is changed only meanwhile, and not if the program has chosen one.
    pub fn synchronize_asleep(&self) -> Result<()> {
        const SCHEDULING: u32 = 7;
        const BLOCKING_SYNC: u32 = 4;
        // SAFETY: `fetch` supplies the only pointer.
        let flags = || fetch(|flags| unsafe { sys::cuCtxGetFlags(flags) });
        let set = |flags| check(ffi::cuCtxSetFlags(flags));
        let mut sleepers = self.context.sleepers.lock();
        let is_automatic = |flags: &u32| flags & SCHEDULING == 0;
        let sleeps = *sleepers > 0
            || (flags().ok().filter(is_automatic))
                .is_some_and(|old| set(old | BLOCKING_SYNC).is_ok());
        *sleepers += usize::from(sleeps);
        let outcome = MutexGuard::unlocked(&mut sleepers, || self.synchronize());
        *sleepers -= usize::from(sleeps);
        if sleeps && *sleepers == 0 {
            // A failure leaves waits a little slower, and nothing else.
            let _ = flags().and_then(|flags| set(flags & !SCHEDULING));
        }
        outcome
    }

    /// Free and total bytes.
    pub fn memory(&self) -> Result<(usize, usize)> {
        Ok(cust::memory::mem_get_info()?)
    }

    /// The least and the greatest stream priority.
    pub fn priority_range(&self) -> Result<(i32, i32)> {
        let range = CurrentContext::get_stream_priority_range()?;
        Ok((range.least, range.greatest))
    }

    /// `limit` is a `CUlimit`.
    pub fn limit(&self, limit: i32) -> Result<usize> {
        // SAFETY: `fetch` supplies the only pointer.
        fetch(|value| unsafe { ffi::cuCtxGetLimit(value, limit) })
    }

    pub fn set_limit(&self, limit: i32, value: usize) -> Result<()> {
        check(ffi::cuCtxSetLimit(limit, value))
    }

    /// A `CUfunc_cache`.
    pub fn cache_config(&self) -> Result<i32> {
        // SAFETY: `fetch` supplies the only pointer.
        fetch(|config| unsafe { ffi::cuCtxGetCacheConfig(config) })
    }

    pub fn set_cache_config(&self, config: i32) -> Result<()> {
        check(ffi::cuCtxSetCacheConfig(config))
    }

    /// A `CUsharedconfig`.
    pub fn shared_memory_config(&self) -> Result<i32> {
        // SAFETY: `fetch` supplies the only pointer.
        fetch(|config| unsafe { ffi::cuCtxGetSharedMemConfig(config) })
    }

    pub fn set_shared_memory_config(&self, config: i32) -> Result<()> {
        check(ffi::cuCtxSetSharedMemConfig(config))
    }

    pub fn set_peer_access(&self, peer: &Context, enabled: bool) -> Result<()> {
        let peer = peer.raw()?;
        // SAFETY: the peer's handle is retained.
        check(unsafe {
            if enabled {
                sys::cuCtxEnablePeerAccess(peer, 0)
            } else {
                sys::cuCtxDisablePeerAccess(peer)
            }
        })
    }
}

impl Drop for Current {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(previous) = self.previous {
            // SAFETY: this context, or none, was current on this thread a moment ago.
            unsafe { sys::cuCtxSetCurrent(previous) };
        }
    }
}
