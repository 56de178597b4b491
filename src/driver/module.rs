//! Modules.

use super::call::{Result, check, fetch};
use super::context::Current;
use super::jit::JitOptions;
use super::owned::Owned;
use super::status::Status;
use super::{ffi, library};
use cust::sys::{self, CUfunction, CUmod_st, CUmodule, CUresult};
use parking_lot::{RwLock, RwLockReadGuard};
use std::ffi::{CString, c_char};

/// A module that can be unloaded while its functions are still referred to. They then fail.
pub struct Module(RwLock<Option<Owned<CUmod_st>>>);

/// Keeps a module from being unloaded.
pub(super) struct Loaded<'a> {
    raw: CUmodule,
    _guard: RwLockReadGuard<'a, Option<Owned<CUmod_st>>>,
}

type Lookup<T> = unsafe extern "C" fn(*mut T, CUmodule, *const c_char) -> CUresult;

impl Module {
    /// # Safety
    /// The driver trusts an image to say where it ends. `image` is text with a final NUL, or a
    /// binary whose headers describe nothing outside it.
    pub unsafe fn load(current: &Current, image: &[u8], options: &mut JitOptions) -> Result<Self> {
        let ((count, keys, values), start) = (options.raw(), image.as_ptr().cast());
        // SAFETY: the caller vouches for the image, the driver keeps none of these pointers, and
        // nothing else has the new module.
        let owned = unsafe {
            let raw = fetch(|raw| sys::cuModuleLoadDataEx(raw, start, count, keys, values))?;
            Owned::new(current, raw, Some(sys::cuModuleUnload))
        };
        Ok(Self(RwLock::new(Some(owned))))
    }

    /// Never waits: only `unload` writes, so a refused read means that it has begun.
    #[inline(always)]
    pub(super) fn hold(&self, current: &Current) -> Result<Loaded<'_>> {
        let guard = self.0.try_read().ok_or(Status::INVALID_HANDLE)?;
        let raw = guard.as_ref().ok_or(Status::INVALID_HANDLE)?.get(current)?;
        Ok(Loaded { raw, _guard: guard })
    }

    fn find<T: Default>(&self, current: &Current, name: &str, get: Lookup<T>) -> Result<T> {
        let (module, name) = (self.hold(current)?, symbol(name)?);
        // SAFETY: the module is held, and each lookup only reads the name and writes its answer.
        fetch(|found| unsafe { get(found, module.raw, name.as_ptr()) })
    }

    pub(super) fn function(&self, current: &Current, name: &str) -> Result<CUfunction> {
        self.find(current, name, sys::cuModuleGetFunction)
    }

    pub fn require_texture(&self, current: &Current, name: &str) -> Result<()> {
        self.find(current, name, sys::cuModuleGetTexRef).map(drop)
    }

    pub fn require_surface(&self, current: &Current, name: &str) -> Result<()> {
        self.find(current, name, sys::cuModuleGetSurfRef).map(drop)
    }

    /// The address and size of a variable.
    pub fn global(&self, current: &Current, name: &str) -> Result<(u64, u64)> {
        let (module, name, mut len) = (self.hold(current)?, symbol(name)?, 0);
        // SAFETY: the module is held, and the other pointers are to locals.
        let address = fetch(|address| unsafe {
            sys::cuModuleGetGlobal_v2(address, &mut len, module.raw, name.as_ptr())
        })?;
        Ok((address, len as u64))
    }

    /// The link names of its kernels.
    pub fn kernel_names(&self, current: &Current) -> Result<Vec<String>> {
        let module = self.hold(current)?;
        // SAFETY: the module is held, the array has room for `count` functions, and their names
        // last as long as the module.
        unsafe {
            let count = fetch(|count| ffi::cuModuleGetFunctionCount(count, module.raw))?;
            let mut functions: Vec<CUfunction> = vec![std::ptr::null_mut(); count as usize];
            if count > 0 {
                check(ffi::cuModuleEnumerateFunctions(
                    functions.as_mut_ptr(),
                    count,
                    module.raw,
                ))?;
            }
            let name = |function| {
                let name = fetch(|name| ffi::cuFuncGetName(name, function))?;
                Ok(library::text(name).unwrap_or_default())
            };
            functions.into_iter().map(name).collect()
        }
    }

    /// Waits for the driver calls that are using the module, and unloads it.
    pub fn unload(&self) -> Result<()> {
        let owned = self.0.write().take();
        owned.map_or(Ok(()), Owned::release)
    }
}

fn symbol(name: &str) -> Result<CString> {
    CString::new(name).map_err(|_| Status::NOT_FOUND)
}
