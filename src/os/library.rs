//! Finds shared libraries.

use super::files;
use libloading::os::unix::Library;
use std::ffi::{CStr, c_char};
use std::fmt::Display;
use std::path::PathBuf;

/// The public start of glibc's `link_map`, its record of a loaded library.
#[repr(C)]
struct LinkMap {
    _base: usize,
    name: *const c_char,
}

/// The name of a version of a library, such as `libnvrtc.so.13`.
pub fn file_name(stem: &str, version: impl Display) -> String {
    format!("lib{stem}.so.{version}")
}

/// Where the dynamic loader finds a file name. It answers only by loading the library, which then
/// stays for the life of the process.
pub fn on_loader_path(file_name: &str) -> Option<PathBuf> {
    // SAFETY: the loader's path supplies this process's own libraries, and is trusted as they are.
    let handle = unsafe { Library::new(file_name) }.ok()?.into_raw();
    let mut map: *const LinkMap = std::ptr::null();
    // SAFETY: the handle is open, and the request writes one pointer. The loader keeps that record,
    // and the name with its NUL, for as long as the library is loaded.
    let name = unsafe {
        libc::dlinfo(handle, libc::RTLD_DI_LINKMAP, (&raw mut map).cast());
        CStr::from_ptr(map.as_ref()?.name)
    };
    Some(files::path_from(name.to_bytes()).into())
}
