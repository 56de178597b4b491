//! Starting the driver, and what can be asked of a device without a context.

use super::call::{Result, check, fetch};
use super::{ffi, library};
use cust::sys::{self, CUdevice};

#[derive(Clone, Copy)]
pub struct Device(cust::device::Device);

impl Device {
    /// 1000 times the major CUDA version that the driver supports, plus 10 times the minor.
    pub fn driver_version() -> Result<i32> {
        // SAFETY: `fetch` supplies the only pointer.
        fetch(|version| unsafe { sys::cuDriverGetVersion(version) })
    }

    /// Starts the driver and lists its devices.
    pub fn all() -> Result<Vec<Self>> {
        cust::init(cust::CudaFlags::empty())?;
        let devices = cust::device::Device::devices()?;
        devices.map(|found| Ok(Self(found?))).collect()
    }

    pub(super) fn raw(self) -> CUdevice {
        self.0.as_raw()
    }

    pub fn attribute(self, attribute: i32) -> Result<i32> {
        // SAFETY: `fetch` supplies the only pointer, and the driver checks the number.
        fetch(|value| unsafe { ffi::cuDeviceGetAttribute(value, attribute, self.raw()) })
    }

    pub fn name(self) -> Result<String> {
        // cust's version stops at 127 bytes.
        let mut name = [0_u8; 256];
        // SAFETY: the driver writes at most 255 bytes into 256.
        check(unsafe { sys::cuDeviceGetName(name.as_mut_ptr().cast(), 255, self.raw()) })?;
        Ok(library::text_in(&name))
    }

    pub fn total_memory(self) -> Result<usize> {
        Ok(self.0.total_memory()?)
    }

    pub fn can_access(self, peer: Self) -> Result<bool> {
        // SAFETY: `fetch` supplies the only pointer.
        fetch(|answer| unsafe { sys::cuDeviceCanAccessPeer(answer, self.raw(), peer.raw()) })
            .map(|answer| answer != 0)
    }

    /// Whether this or any other library has made the device's primary context.
    pub fn has_context(self) -> Result<bool> {
        let mut flags = 0;
        // SAFETY: both pointers are to locals.
        fetch(|active| unsafe { sys::cuDevicePrimaryCtxGetState(self.raw(), &mut flags, active) })
            .map(|active| active != 0)
    }
}
