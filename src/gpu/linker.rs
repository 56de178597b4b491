//! The driver's linker. cust's takes no options.

use super::device::{Access, Device};
use super::jit::{Options, Report, Settings};
use super::{Error, Result};
use crate::code::image::Image;
use crate::driver::{Handle, check, fetch};
use cust::sys::{self, CUjitInputType, CUlinkState, CUlinkState_st};
use parking_lot::Mutex;
use std::ffi::CString;

pub const DESTROYED: &str = "the linker has been destroyed";

pub struct Linker {
    device: &'static Device,
    state: Mutex<State>,
}

struct State {
    /// `None` once destroyed.
    handle: Option<Handle<CUlinkState_st>>,
    /// The driver writes to these for as long as the handle lives.
    options: Options,
}

impl Linker {
    pub fn create(device: &'static Device, settings: &Settings) -> Result<Self> {
        device.enter("creating a linker", Access::Apart, || {
            let mut options = Options::new(settings, true)?;
            let (count, keys, values) = options.raw();
            // SAFETY: `options` is kept beside the handle, and `fetch` supplies the other pointer.
            let made = fetch(|handle| unsafe { sys::cuLinkCreate_v2(count, keys, values, handle) });
            let handle = Some(Handle(made.map_err(|status| options.explain(status))?));
            Ok(Self {
                device,
                state: Mutex::new(State { handle, options }),
            })
        })
    }

    /// Runs a step with the sole use of the handle, and leaves the linker's results in `report`.
    fn step<T>(
        &self,
        operation: &'static str,
        report: &mut Option<Report>,
        body: impl FnOnce(CUlinkState) -> Result<T>,
    ) -> Result<T> {
        self.device.enter(operation, Access::Apart, || {
            let state = self.state.lock();
            let handle = state
                .handle
                .as_ref()
                .ok_or_else(|| Error::State(DESTROYED.into()))?;
            let outcome = body(handle.0).map_err(|error| state.options.explain(error));
            *report = Some(state.options.report());
            outcome
        })
    }

    /// `reports` gets the results of the linker's own options, and those of `settings`.
    pub fn add(
        &self,
        kind: CUjitInputType,
        data: &[u8],
        name: &str,
        settings: &Settings,
        reports: &mut [Option<Report>; 2],
    ) -> Result<()> {
        let [own_report, input_report] = reports;
        self.step("adding to a linker", own_report, |handle| {
            let mut options = Options::new(settings, false)?;
            let image = Image::new(data, true)?;
            let (bytes, (count, keys, values)) = (image.bytes(), options.raw());
            let name = CString::new(name.replace('\0', "")).unwrap_or_default();
            // SAFETY: the handle is ours alone, the image has been checked and is only read, and
            // the driver keeps none of these pointers.
            let added = check(unsafe {
                sys::cuLinkAddData_v2(
                    handle,
                    kind,
                    bytes.as_ptr() as _,
                    bytes.len(),
                    name.as_ptr(),
                    count,
                    keys,
                    values,
                )
            });
            *input_report = Some(options.report());
            added.map_err(|status| image.diagnose(status.into()))
        })
    }

    pub fn complete(&self, report: &mut Option<Report>) -> Result<Vec<u8>> {
        self.step("linking", report, |handle| {
            let mut len = 0;
            // SAFETY: the handle is ours alone, and owns the `len` bytes that it points to.
            unsafe {
                let cubin = fetch(|cubin| sys::cuLinkComplete(handle, cubin, &mut len))?;
                Ok(if len == 0 {
                    Vec::new()
                } else {
                    std::slice::from_raw_parts(cubin.cast(), len).to_vec()
                })
            }
        })
    }

    pub fn destroy(&self) -> Result<()> {
        self.device.enter("destroying a linker", Access::Apart, || {
            let Some(handle) = self.state.lock().handle.take() else {
                return Ok(());
            };
            // SAFETY: the handle has been taken, so nothing else can use it.
            Ok(check(unsafe { sys::cuLinkDestroy(handle.0) })?)
        })
    }
}
