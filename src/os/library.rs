//! Shared libraries that are opened at run time and stay for the life of the process.

use super::files;
use libloading::os::unix;
use std::error::Error;
use std::ffi::{CStr, c_char, c_void};
use std::fmt::Display;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

/// The public start of glibc's `link_map`, its record of a loaded library.
#[repr(C)]
pub(super) struct LinkMap {
    /// What to add to an address in the file to get one in memory.
    pub base: usize,
    name: *const c_char,
    /// The tags and values of the dynamic section, up to `DT_NULL`.
    pub dynamic: *const [usize; 2],
}

/// A library that is never unloaded, so that pointers into it stay valid.
pub struct Library {
    handle: *mut c_void,
}

/// The name of a version of a library, such as `libnvrtc.so.13`.
pub fn file_name(stem: &str, version: impl Display) -> String {
    format!("lib{stem}.so.{version}")
}

/// Where the dynamic loader finds a file name. It answers only by loading the library.
pub fn on_loader_path(file_name: &str) -> Option<PathBuf> {
    // SAFETY: the loader's path supplies this process's own libraries, and is trusted as they are.
    let library = unsafe { Library::open(Path::new(file_name)) }.ok()?;
    // SAFETY: the loader keeps the name, with its NUL, for as long as the library is loaded.
    let name = unsafe { CStr::from_ptr(library.link_map().name) };
    Some(files::path_from(name.to_bytes()).into())
}

impl Library {
    /// Loads a library, or gives the loader's reason for not doing so.
    ///
    /// # Safety
    /// The library's initializers must be sound to run.
    pub unsafe fn open(path: &Path) -> Result<Self, String> {
        // SAFETY: by the caller's promise.
        let handle = unsafe { unix::Library::new(path) }
            .map_err(reason)?
            .into_raw();
        Ok(Self { handle })
    }

    /// Looks up a function.
    ///
    /// # Safety
    /// `T` must be a function pointer of that function's signature.
    pub unsafe fn function<T: Copy>(&self, name: &str) -> Result<T, String> {
        // SAFETY: the handle is open and is not closed here; the caller vouches for `T`.
        unsafe {
            let library = ManuallyDrop::new(unix::Library::from_raw(self.handle));
            library.get(name).map(|symbol| *symbol).map_err(reason)
        }
    }

    pub(super) fn link_map(&self) -> &LinkMap {
        let mut map: *const LinkMap = std::ptr::null();
        // SAFETY: the handle is open, and the request writes one pointer, to a record that lasts
        // as long as the library.
        let map = unsafe {
            libc::dlinfo(self.handle, libc::RTLD_DI_LINKMAP, (&raw mut map).cast());
            map.as_ref()
        };
        map.expect("every open library has a link map")
    }
}

fn reason(error: libloading::Error) -> String {
    error.source().unwrap_or(&error).to_string()
}
