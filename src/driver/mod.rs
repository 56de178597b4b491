//! Opening `libcuda`, its status codes, and the declarations that cust lacks.

pub mod ffi;
mod status;

pub use status::Status;

use cust::sys::CUresult;
use std::ffi::{CStr, CString, c_char};
use std::sync::OnceLock;

static OPENED: OnceLock<Result<(), String>> = OnceLock::new();

/// Loads the driver library. The first call's outcome holds for the life of the process.
pub fn open(path: &str) -> Result<(), String> {
    let load = || {
        let path = CString::new(path).map_err(|error| error.to_string())?;
        // SAFETY: `path` is NUL-terminated, and no forwarded call is made until `OPENED` is set.
        // The result is null or `dlerror`'s text, which lasts until this thread's next such call.
        unsafe { text(ffi::ferrocuda_open(path.as_ptr())) }.map_or(Ok(()), Err)
    };
    OPENED.get_or_init(load).clone()
}

fn is_open() -> bool {
    matches!(OPENED.get(), Some(Ok(())))
}

/// Turns the result of the driver call that this thread has just made into its real status.
#[inline]
pub fn check(result: CUresult) -> Result<(), Status> {
    match result {
        CUresult::CUDA_SUCCESS => Ok(()),
        _ => Err(Status::last_failure()),
    }
}

/// Makes a driver call that answers through a pointer, which is valid for the call.
#[inline]
pub fn fetch<T: Default>(call: impl FnOnce(*mut T) -> CUresult) -> Result<T, Status> {
    let mut value = T::default();
    check(call(&raw mut value)).map(|()| value)
}

/// Copies a C string; `None` for a null pointer.
///
/// # Safety
/// `string` is null or points to NUL-terminated bytes.
pub unsafe fn text(string: *const c_char) -> Option<String> {
    if string.is_null() {
        return None;
    }
    // SAFETY: by the caller's promise.
    let string = unsafe { CStr::from_ptr(string) };
    Some(string.to_string_lossy().into_owned())
}

/// The text before the first NUL of a buffer that C code has filled.
pub fn text_in(buffer: &[u8]) -> String {
    let end = memchr::memchr(0, buffer).unwrap_or(buffer.len());
    String::from_utf8_lossy(&buffer[..end]).into_owned()
}

/// An opaque driver handle that may cross threads.
pub struct Handle<T>(pub *mut T);

// SAFETY: the pointer is never dereferenced here, and the driver takes a handle from any thread.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as for `Send`. Owners of the handles that need exclusive use keep them behind a lock.
unsafe impl<T> Sync for Handle<T> {}
