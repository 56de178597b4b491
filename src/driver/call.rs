//! Turning the outcome of a driver call into a `Result`.

use super::status::Status;
use cust::sys::CUresult;

pub type Result<T> = std::result::Result<T, Status>;

/// Gives the real status of the driver call that this thread has just made.
#[inline(always)]
pub fn check(result: CUresult) -> Result<()> {
    match result {
        CUresult::CUDA_SUCCESS => Ok(()),
        _ => Err(Status::last_failure()),
    }
}

/// Makes a driver call that answers through a pointer, which is valid for the call.
#[inline(always)]
pub fn fetch<T: Default>(call: impl FnOnce(*mut T) -> CUresult) -> Result<T> {
    let mut value = T::default();
    check(call(&raw mut value)).map(|()| value)
}

/// Reads the outcome of a stream or event query.
pub fn is_ready(result: CUresult) -> Result<bool> {
    match check(result) {
        Err(Status::NOT_READY) => Ok(false),
        other => other.map(|()| true),
    }
}

/// An opaque driver handle that may cross threads.
pub struct Handle<T>(pub *mut T);

// SAFETY: the pointer is never dereferenced here, and the driver takes a handle from any thread.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as for `Send`. The methods that need sole use of a handle take `&mut self`.
unsafe impl<T> Sync for Handle<T> {}
