//! Ownership of a handle that belongs to a context.

use super::call::{Handle, Result, check};
use super::context::{Context, Current};
use super::status::Status;
use cust::sys::CUresult;

pub type Destroy<T> = unsafe extern "C" fn(*mut T) -> CUresult;

/// Destroys its handle once, unless a reset of the device has done so already.
pub struct Owned<T> {
    context: &'static Context,
    handle: Handle<T>,
    /// `None` once destroyed, and for a handle that is only borrowed.
    destroy: Option<Destroy<T>>,
}

impl<T> Owned<T> {
    /// # Safety
    /// `raw` is a handle of the current context. Nothing but `destroy`, or a reset, ends it while
    /// the result lives.
    pub unsafe fn new(current: &Current, raw: *mut T, destroy: Option<Destroy<T>>) -> Self {
        Self {
            context: current.context(),
            handle: Handle(raw),
            destroy,
        }
    }

    pub fn context(&self) -> &'static Context {
        self.context
    }

    /// The handle, which is live for as long as `self` is borrowed.
    #[inline(always)]
    pub fn get(&self, current: &Current) -> Result<*mut T> {
        current.admit(self.context).map(|()| self.handle.0)
    }

    /// Does what dropping does, and reports a failure.
    pub fn release(mut self) -> Result<()> {
        self.destroy()
    }

    fn destroy(&mut self) -> Result<()> {
        let Some(destroy) = self.destroy.take() else {
            return Ok(());
        };
        let _current = match self.context.make_current() {
            Err(Status::CONTEXT_IS_DESTROYED) => return Ok(()),
            other => other?,
        };
        // SAFETY: the context has not been reset, and taking `destroy` makes this happen once.
        check(unsafe { destroy(self.handle.0) })
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // The call that happens to drop the last reference is not to blame for a failure.
        let _ = self.destroy();
    }
}
