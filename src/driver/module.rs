//! Modules.

use super::call::{Result, check, fetch};
use super::context::Current;
use super::jit::JitOptions;
use super::owned::Owned;
use super::status::Status;
use super::{ffi, library};
use cust::sys::{self, CUfunction, CUmod_st, CUmodule, CUresult};
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::ffi::{CString, c_char};
use std::sync::{Arc, Weak};

/// A module that can be unloaded while its functions are still referred to. They then fail.
pub struct Module {
    /// `None` once unloaded.
    owner: Mutex<Option<Arc<Owned<CUmod_st>>>>,
    handle: Weak<Owned<CUmod_st>>,
}

/// Keeps modules loaded: one that is unloaded meanwhile goes when this is dropped. A caller that
/// keeps this between launches saves counting a reference, which threads would contend for.
#[derive(Default)]
pub struct HeldModules(SmallVec<[Arc<Owned<CUmod_st>>; 4]>);

impl HeldModules {
    /// The module's handle, which is live until `self` is dropped.
    #[inline(always)]
    pub(super) fn hold(&mut self, current: &Current, module: &Module) -> Result<CUmodule> {
        match self
            .0
            .iter()
            .rfind(|held| Arc::as_ptr(held) == module.handle.as_ptr())
        {
            Some(held) => held.get(current),
            None => self.add(current, module),
        }
    }

    #[cold]
    fn add(&mut self, current: &Current, module: &Module) -> Result<CUmodule> {
        let held = module.handle.upgrade().ok_or(Status::INVALID_HANDLE)?;
        let raw = held.get(current)?;
        self.0.push(held);
        Ok(raw)
    }

    /// Whether looking through them has become slower than starting afresh.
    #[inline(always)]
    pub fn are_many(&self) -> bool {
        self.0.len() > 16
    }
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
        let owned = Arc::new(owned);
        Ok(Self {
            handle: Arc::downgrade(&owned),
            owner: Mutex::new(Some(owned)),
        })
    }

    pub fn load_ptx(current: &Current, text: &str) -> Result<Self> {
        let text = CString::new(format!("\n{text}")).map_err(|_| Status::INVALID_VALUE)?;
        // SAFETY: it has a final NUL, and no binary image begins with a line break.
        unsafe { Self::load(current, text.as_bytes(), &mut JitOptions::default()) }
    }

    fn find<T: Default>(&self, current: &Current, name: &str, get: Lookup<T>) -> Result<T> {
        let mut held = HeldModules::default();
        let (module, name) = (held.hold(current, self)?, symbol(name)?);
        // SAFETY: the module is held, and each lookup only reads the name and writes its answer.
        fetch(|found| unsafe { get(found, module, name.as_ptr()) })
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
        let mut held = HeldModules::default();
        let (module, name, mut len) = (held.hold(current, self)?, symbol(name)?, 0);
        // SAFETY: the module is held, and the other pointers are to locals.
        let address = fetch(|address| unsafe {
            sys::cuModuleGetGlobal_v2(address, &mut len, module, name.as_ptr())
        })?;
        Ok((address, len as u64))
    }

    /// The link names of its kernels.
    pub fn kernel_names(&self, current: &Current) -> Result<Vec<String>> {
        let mut held = HeldModules::default();
        let module = held.hold(current, self)?;
        // SAFETY: the module is held, the array has room for `count` functions, and their names
        // last as long as the module.
        unsafe {
            let count = fetch(|count| ffi::cuModuleGetFunctionCount(count, module))?;
            let mut functions: Vec<CUfunction> = vec![std::ptr::null_mut(); count as usize];
            if count > 0 {
                check(ffi::cuModuleEnumerateFunctions(
                    functions.as_mut_ptr(),
                    count,
                    module,
                ))?;
            }
            let name = |function| {
                let name = fetch(|name| ffi::cuFuncGetName(name, function))?;
                Ok(library::text(name).unwrap_or_default())
            };
            functions.into_iter().map(name).collect()
        }
    }

    /// Unloads the module: now, unless it is [held](HeldModules).
    pub fn unload(&self) -> Result<()> {
        let owned = self.owner.lock().take().and_then(Arc::into_inner);
        owned.map_or(Ok(()), |owned| owned.context().freeing(|| owned.release()))
    }
}

fn symbol(name: &str) -> Result<CString> {
    CString::new(name).map_err(|_| Status::NOT_FOUND)
}
