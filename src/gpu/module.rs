//! A loaded module, and the lookup of what is in it.

use super::device::{Access, Device};
use super::function::Function;
use super::jit::{Options, Report, Settings};
use super::lifetime::Lifetime;
use super::memory::Memory;
use super::{Error, Result};
use crate::code::compile::Compiled;
use crate::code::image::{Entries, Image};
use crate::code::names;
use crate::driver::{self, Handle, Status, check, fetch, ffi};
use cust::sys::{self, CUfunction, CUmod_st, CUresult};
use std::collections::HashMap;
use std::ffi::{CString, c_char};
use std::sync::{Arc, OnceLock};

pub const UNLOADED: &str =
    "the module has been unloaded; unload it only after the last use of its kernels and globals";

pub struct Module {
    device: &'static Device,
    handle: Handle<CUmod_st>,
    lifetime: Arc<Lifetime>,
    entries: Entries,
    /// Built when a kernel is first sought by its C++ name.
    index: OnceLock<names::Index>,
    /// Link names by the canonical form of the instantiations that were asked for.
    aliases: HashMap<String, String>,
    launches_kernels: bool,
}

impl Module {
    /// Leaves the compiler's results in `report`, also when it fails.
    pub fn load(
        device: &'static Device,
        bytes: &[u8],
        settings: &Settings,
        report: &mut Option<Report>,
    ) -> Result<Self> {
        let capability = device
            .capability()
            .map_err(|error| error.during("loading a module"))?;
        device.enter("loading a module", Access::Apart, || {
            *report = Some(Report::default());
            let mut options = Options::default();
            let image = Image::new(bytes, false)?;
            let entries = image.entries(capability)?;
            let loaded = device.reclaiming(|| {
                // The driver overwrites the log sizes, so each try needs them afresh.
                options = Options::new(settings, true)?;
                let (count, keys, values) = options.raw();
                // SAFETY: the image has been checked, and the driver keeps none of these pointers.
                Ok::<_, Error>(fetch(|module| unsafe {
                    sys::cuModuleLoadDataEx(
                        module,
                        image.bytes().as_ptr().cast(),
                        count,
                        keys,
                        values,
                    )
                })?)
            });
            *report = Some(options.report());
            Ok(Self {
                device,
                handle: Handle(loaded.map_err(|error| options.explain(image.diagnose(error)))?),
                lifetime: Arc::new(Lifetime::new(UNLOADED)),
                entries,
                index: OnceLock::new(),
                aliases: HashMap::new(),
                launches_kernels: image.launches_kernels(),
            })
        })
    }

    pub fn load_compiled(device: &'static Device, compiled: Compiled) -> Result<Self> {
        let entries = compiled.entries()?;
        let loaded = Self::load(device, compiled.image(), &[], &mut None)
            .map_err(|error| compiled.diagnose(error))?;
        let aliases = compiled
            .link_names
            .into_iter()
            .map(|(name, link_name)| (names::canonical(&name), link_name));
        Ok(Self {
            entries,
            aliases: aliases.collect(),
            ..loaded
        })
    }

    fn enter<T>(&self, operation: &'static str, body: impl FnOnce() -> Result<T>) -> Result<T> {
        self.device.enter(operation, Access::Apart, || {
            let _held = self.lifetime.hold()?;
            body()
        })
    }

    /// Asks the driver for a link name through `get`, which is given a NUL-terminated string.
    fn find<T: Default>(
        &self,
        name: &str,
        mut get: impl FnMut(*mut T, *const c_char) -> CUresult,
    ) -> Result<T> {
        let name = CString::new(name).map_err(|_| Status::NOT_FOUND)?;
        // The driver loads code and data lazily, so even a lookup can need memory.
        self.device
            .reclaiming(|| fetch(|found| get(found, name.as_ptr())))
    }

    /// Finds a kernel by its link name, or else by its C++ name.
    pub fn function(&self, name: &str) -> Result<Function> {
        self.enter("getFunction", || {
            let get = |name: &str| {
                // SAFETY: the lifetime is held, and `find` supplies the pointers.
                self.find(name, |found, name| unsafe {
                    sys::cuModuleGetFunction(found, self.handle.0, name)
                })
            };
            let (raw, link_name) = match get(name) {
                Err(error) if error.is(Status::NOT_FOUND) => {
                    let link_name = match self.aliases.get(&names::canonical(name)) {
                        Some(link_name) => link_name.clone(),
                        None => self.index()?.resolve(name)?.into(),
                    };
                    (get(&link_name)?, link_name)
                }
                exact => (exact?, name.into()),
            };
            let (shown, entry) = (names::short(&link_name), self.entries.get(&link_name));
            // SAFETY: `raw` is of this module, whose lifetime is held.
            unsafe {
                Function::inspect(
                    self.device,
                    self.lifetime.clone(),
                    raw,
                    shown,
                    entry,
                    self.launches_kernels,
                )
            }
        })
    }

    fn index(&self) -> Result<&names::Index> {
        if let Some(index) = self.index.get() {
            return Ok(index);
        }
        let link_names = self.kernel_names()?;
        Ok(self.index.get_or_init(|| names::Index::new(link_names)))
    }

    fn kernel_names(&self) -> Result<Vec<String>> {
        // SAFETY: the lifetime is held, the array has room for `count` functions, and their names
        // last as long as the module.
        unsafe {
            let count = fetch(|count| ffi::cuModuleGetFunctionCount(count, self.handle.0))?;
            let mut functions: Vec<CUfunction> = vec![std::ptr::null_mut(); count as usize];
            if count > 0 {
                check(ffi::cuModuleEnumerateFunctions(
                    functions.as_mut_ptr(),
                    count,
                    self.handle.0,
                ))?;
            }
            let name = |function| {
                Ok(
                    driver::text(fetch(|name| ffi::cuFuncGetName(name, function))?)
                        .unwrap_or_default(),
                )
            };
            functions.into_iter().map(name).collect()
        }
    }

    /// Finds a `__device__` or `__constant__` variable, by its link name or its C++ name.
    pub fn global(&self, name: &str) -> Result<Memory> {
        self.enter("getGlobal", || {
            let mut len = 0;
            let mut get = |name: &str| {
                // SAFETY: the lifetime is held, `len` is a local, and `find` supplies the rest.
                self.find(name, |found, name| unsafe {
                    sys::cuModuleGetGlobal_v2(found, &mut len, self.handle.0, name)
                })
            };
            let other_name = self
                .aliases
                .get(&names::canonical(name))
                .cloned()
                .or_else(|| names::mangle_variable(name));
            let address = match (get(name), other_name) {
                (Err(error), Some(link_name)) if error.is(Status::NOT_FOUND) => get(&link_name),
                (exact, _) => exact,
            };
            let address = address
                .map_err(|error| error.because(format!("looking for the variable \"{name}\"")))?;
            Ok(Memory::borrow(
                self.device,
                address,
                len as u64,
                self.lifetime.clone(),
            ))
        })
    }

    pub fn require_texture(&self, name: &str) -> Result<()> {
        // SAFETY: `require` holds the lifetime and supplies the pointers.
        self.require("getTexture", name, |found, name| unsafe {
            sys::cuModuleGetTexRef(found, self.handle.0, name)
        })
    }

    pub fn require_surface(&self, name: &str) -> Result<()> {
        // SAFETY: `require` holds the lifetime and supplies the pointers.
        self.require("getSurface", name, |found, name| unsafe {
            sys::cuModuleGetSurfRef(found, self.handle.0, name)
        })
    }

    fn require<T: Default>(
        &self,
        operation: &'static str,
        name: &str,
        get: impl FnMut(*mut T, *const c_char) -> CUresult,
    ) -> Result<()> {
        self.enter(operation, || {
            self.find(name, get)
                .map(drop)
                .map_err(|error| error.because(format!("looking for \"{name}\"")))
        })
    }

    /// Waits for every use, and then releases the module. Call it once.
    pub fn unload(&self) -> Result<()> {
        const OPERATION: &str = "unloading a module";
        self.lifetime.end();
        let idle = self.device.quiesce(OPERATION);
        idle.and(self.device.enter(OPERATION, Access::Apart, || {
            self.device.batches.drop_chains();
            // SAFETY: the lifetime has ended, so nothing else will use the handle.
            Ok(check(unsafe { sys::cuModuleUnload(self.handle.0) })?)
        }))
    }
}
