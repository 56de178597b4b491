//! Links several images into one.

use super::jit::{self, Report, Settings};
use crate::code::image::{self, Image};
use crate::code::types::stored::{self, Types};
use crate::device::{Context, Entered};
use crate::driver::{self, Status};
use crate::error::{Error, Result};
use parking_lot::Mutex;
use std::ffi::CString;
use std::fs;
use std::path::Path;

pub const DESTROYED: &str = "the linker has been destroyed";

/// Values of `CUjitInputType`.
const PTX: i32 = 1;
const LIBRARY: i32 = 4;

/// Links PTX whose kernels launch kernels with the device runtime at `library`, into a cubin.
pub fn with_device_runtime(entered: &Entered, ptx: &[u8], library: &Path) -> Result<Vec<u8>> {
    let runtime = fs::read(library).map_err(|cause| {
        Error::cuda(
            Status::OPERATING_SYSTEM,
            format!("{}: {cause}", library.display()),
        )
    })?;
    let linker = Linker::create(entered, Vec::new())?;
    let add = |kind, data, name| linker.add(kind, data, name, &[], &mut [None, None]);
    let cubin = add(PTX, ptx, "source")
        .and_then(|()| add(LIBRARY, &runtime, "cudadevrt"))
        .and_then(|()| linker.complete(&mut None));
    linker.destroy().and(cubin)
}

pub struct Linker {
    context: &'static Context,
    settings: Vec<[i32; 2]>,
    /// Of the inputs. Machine code has none, so they are stored behind the result.
    types: Mutex<Types>,
    /// `None` once destroyed.
    driver: Mutex<Option<driver::Linker>>,
}

impl Linker {
    pub fn create(entered: &Entered, settings: Vec<[i32; 2]>) -> Result<Self> {
        let mut options = jit::options(&settings, true)?;
        let made = driver::Linker::create(entered, &mut options);
        Ok(Self {
            context: entered.context,
            settings,
            types: Mutex::default(),
            driver: Mutex::new(Some(made.map_err(|status| jit::explain(&options, status))?)),
        })
    }

    /// Runs a step with the sole use of the linker, and leaves the linker's results in `report`.
    fn step<T>(
        &self,
        operation: &'static str,
        report: &mut Option<Report>,
        body: impl FnOnce(&Entered, &mut driver::Linker) -> Result<T>,
    ) -> Result<T> {
        self.context.enter(operation, |entered| {
            let mut guard = self.driver.lock();
            let linker = guard
                .as_mut()
                .ok_or_else(|| Error::State(DESTROYED.into()))?;
            let outcome = body(entered, linker);
            *report = Some(Report::read(linker.options(), &self.settings));
            outcome.map_err(|error| jit::explain(linker.options(), error))
        })
    }

    /// `kind` is a `CUjitInputType`. `reports` gets the results of the linker's own options, and
    /// those of `settings`.
    pub fn add(
        &self,
        kind: i32,
        data: &[u8],
        name: &str,
        settings: &Settings,
        reports: &mut [Option<Report>; 2],
    ) -> Result<()> {
        let [own_report, input_report] = reports;
        self.step("adding to a linker", own_report, |entered, linker| {
            let mut options = jit::options(settings, false)?;
            let image = Image::new(data, true)?;
            let name = CString::new(name.replace('\0', "")).unwrap_or_default();
            // SAFETY: an `Image` has been checked to be whole.
            let added = unsafe { linker.add(entered, kind, image.bytes(), &name, &mut options) };
            *input_report = Some(Report::read(&options, settings));
            added.map_err(|status| image.diagnose(status.into()))?;
            // The linker has taken the input, so it stays added even if it cannot be read here.
            let entries = image.entries(entered.context.device.capability()?);
            self.types
                .lock()
                .extend(entries.map(image::types_of).unwrap_or_default());
            Ok(())
        })
    }

    pub fn complete(&self, report: &mut Option<Report>) -> Result<Vec<u8>> {
        self.step("linking", report, |entered, linker| {
            let mut image = linker.complete(entered)?;
            stored::append(&mut image, &self.types.lock());
            Ok(image)
        })
    }

    pub fn destroy(&self) -> Result<()> {
        let linker = self.driver.lock().take();
        let outcome = linker.map_or(Ok(()), driver::Linker::destroy);
        self.context.release("destroying a linker", |_| {
            self.context.require_healthy().and(Ok(outcome?))
        })
    }
}
