//! Opening `libcuda`.

use super::ffi;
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

pub fn is_open() -> bool {
    matches!(OPENED.get(), Some(Ok(())))
}

/// Copies a C string; `None` for a null pointer.
///
/// # Safety
/// `string` is null or points to NUL-terminated bytes.
pub unsafe fn text(string: *const c_char) -> Option<String> {
    (!string.is_null()).then(|| {
        // SAFETY: by the caller's promise.
        unsafe { CStr::from_ptr(string) }
            .to_string_lossy()
            .into_owned()
    })
}

/// The text before the first NUL of a buffer that the driver has filled.
pub fn text_in(buffer: &[u8]) -> String {
    let end = memchr::memchr(0, buffer).unwrap_or(buffer.len());
    String::from_utf8_lossy(&buffer[..end]).into_owned()
}
