//! A loaded module, and the lookup of what is in it.

use super::function::Function;
use super::jit::{self, Report, Settings};
use super::linker;
use crate::code::compile::Compiled;
use crate::code::image::{self, Entries, Image};
use crate::code::names;
use crate::device::{Context, Entered, Lifetime};
use crate::driver::{self, Status};
use crate::error::{Error, Result};
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

pub const UNLOADED: &str =
    "the module has been unloaded; unload it only after the last use of its kernels and globals";

pub struct Module {
    pub context: &'static Context,
    /// Its functions and globals have the same one.
    pub lifetime: Arc<Lifetime>,
    pub driver: Arc<driver::Module>,
    /// NVRTC's warnings, if it was compiled from source.
    pub compile_log: String,
    entries: Entries,
    /// Built when a kernel is first sought by its C++ name.
    index: OnceLock<names::Index>,
    /// Link names by the canonical form of the instantiations that were asked for.
    aliases: HashMap<String, String>,
    launches_kernels: bool,
    may_grow_stack: bool,
}

impl Module {
    /// Leaves the compiler's results in `report`, also when it fails.
    pub fn load(
        entered: &Entered,
        bytes: &[u8],
        settings: &Settings,
        report: &mut Option<Report>,
    ) -> Result<Self> {
        *report = Some(Report::default());
        let image = Image::new(bytes, false)?;
        let entries = image.entries(entered.context.device.capability()?)?;
        if image.may_print() {
            entered.context.note_may_print();
        }
        let mut options = jit::options(settings, true)?;
        // SAFETY: an `Image` has been checked to be whole.
        let loaded = unsafe { driver::Module::load(entered, image.bytes(), &mut options) };
        *report = Some(Report::read(&options, settings));
        let refusal = |status: Status| jit::explain(&options, image.diagnose(status.into()));
        Ok(Self {
            context: entered.context,
            lifetime: Arc::new(Lifetime::new(UNLOADED)),
            driver: Arc::new(loaded.map_err(refusal)?),
            compile_log: String::new(),
            entries,
            index: OnceLock::new(),
            aliases: HashMap::new(),
            launches_kernels: image.launches_kernels(),
            may_grow_stack: image.may_grow_stack(),
        })
    }

    pub fn load_compiled(entered: &Entered, compiled: &Compiled) -> Result<Self> {
        let alias =
            |(name, link_name): &(String, String)| (names::canonical(name), link_name.clone());
        let load = |image: &[u8]| Self::load(entered, image, &[], &mut None);
        let loaded = match &compiled.device_runtime {
            Some(library) => linker::with_device_runtime(entered, &compiled.ptx, library)
                .and_then(|cubin| load(&cubin)),
            None => load(compiled.image()),
        };
        let loaded = loaded.map_err(|error| compiled.diagnose(error))?;
        Ok(Self {
            compile_log: compiled.log.clone(),
            entries: compiled.entries()?,
            launches_kernels: loaded.launches_kernels || compiled.device_runtime.is_some(),
            may_grow_stack: compiled.ptx.is_empty() || image::may_grow_stack(&compiled.ptx),
            aliases: compiled.link_names.iter().map(alias).collect(),
            ..loaded
        })
    }

    /// Finds a kernel by its link name, or else by its C++ name.
    pub fn function(&self, entered: &Entered, name: &str) -> Result<Function> {
        let _held = self.lifetime.hold()?;
        let find = |name: &str| driver::Function::find(entered, &self.driver, name);
        let (found, link_name) = match find(name) {
            Err(Status::NOT_FOUND) => {
                let link_name = match self.aliases.get(&names::canonical(name)) {
                    Some(link_name) => link_name.clone(),
                    None => self.index(entered)?.resolve(name)?.into(),
                };
                (find(&link_name)?, link_name)
            }
            exact => (exact?, name.into()),
        };
        Function::inspect(
            entered,
            self.lifetime.clone(),
            found,
            &link_name,
            self.entries.get(&link_name),
            self.launches_kernels,
            self.may_grow_stack,
        )
    }

    fn index(&self, entered: &Entered) -> Result<&names::Index> {
        if let Some(index) = self.index.get() {
            return Ok(index);
        }
        let link_names = self.driver.kernel_names(entered)?;
        Ok(self.index.get_or_init(|| names::Index::new(link_names)))
    }

    /// The address and size of a `__device__` or `__constant__` variable, found by its link name
    /// or its C++ name.
    pub fn global(&self, entered: &Entered, name: &str) -> Result<(u64, u64)> {
        let _held = self.lifetime.hold()?;
        let alias = self.aliases.get(&names::canonical(name)).cloned();
        let found = match (
            self.driver.global(entered, name),
            alias.or_else(|| names::mangle_variable(name)),
        ) {
            (Err(Status::NOT_FOUND), Some(link_name)) => self.driver.global(entered, &link_name),
            (exact, _) => exact,
        };
        found.map_err(|status| Error::cuda(status, format!("looking for the variable \"{name}\"")))
    }

    pub fn require_texture(&self, entered: &Entered, name: &str) -> Result<()> {
        self.require(name, || self.driver.require_texture(entered, name))
    }

    pub fn require_surface(&self, entered: &Entered, name: &str) -> Result<()> {
        self.require(name, || self.driver.require_surface(entered, name))
    }

    fn require(&self, name: &str, find: impl FnOnce() -> Result<(), Status>) -> Result<()> {
        let _held = self.lifetime.hold()?;
        find().map_err(|status| Error::cuda(status, format!("looking for \"{name}\"")))
    }

    /// Ends the lifetime, runs `wait` for the work that may use the module, and unloads it.
    pub fn unload(&self, operation: &'static str, wait: impl FnOnce() -> Result<()>) -> Result<()> {
        self.lifetime.end();
        let idle = wait();
        let unloaded = self.driver.unload();
        idle.and(unloaded.map_err(|status| self.context.explain(operation, status.into())))
    }
}
