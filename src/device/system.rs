//! The one probe for a driver and its devices.

use super::properties::Device;
use crate::driver::{self, Status};
use crate::error::{Error, Result};
use std::sync::OnceLock;

/// CUDA 12.4, the first with `cuFuncGetParamInfo`.
const OLDEST_DRIVER: i32 = 12040;

static DRIVER_PATH: OnceLock<String> = OnceLock::new();
static SYSTEM: OnceLock<System> = OnceLock::new();

struct System {
    version: Option<i32>,
    /// The devices, or the reason for none.
    devices: Result<Vec<Device>, String>,
}

/// Names the driver library to open. Has no effect after the first probe.
pub fn use_driver(path: String) {
    DRIVER_PATH.get_or_init(|| path);
}

fn driver_path() -> &'static str {
    DRIVER_PATH.get_or_init(|| "libcuda.so.1".into())
}

fn system() -> &'static System {
    SYSTEM.get_or_init(|| match open_driver() {
        Ok(version) => System {
            version: Some(version),
            devices: find_devices(version),
        },
        Err(reason) => System {
            version: None,
            devices: Err(reason),
        },
    })
}

fn open_driver() -> Result<i32, String> {
    let path = driver_path();
    driver::open(path).map_err(|cause| {
        format!(
            "no NVIDIA driver library could be loaded ({cause}); install the driver, or give \
             the path of libcuda.so.1 in the system property ferrocuda.driver"
        )
    })?;
    driver::Device::driver_version()
        .map_err(|status| format!("{path} is not a working CUDA driver library: {status}"))
}

fn find_devices(version: i32) -> Result<Vec<Device>, String> {
    if version < OLDEST_DRIVER {
        return Err(format!(
            "the driver supports CUDA {}, which is older than the minimum, CUDA {} (driver 550)",
            dotted(version),
            dotted(OLDEST_DRIVER)
        ));
    }
    match driver::Device::all() {
        Ok(found) if !found.is_empty() => Ok((0..)
            .zip(found)
            .map(|(id, driver)| Device::new(id, driver))
            .collect()),
        Err(status) if status != Status::NO_DEVICE => {
            Err(format!("the driver did not start: {status}"))
        }
        _ => Err(match std::env::var("CUDA_VISIBLE_DEVICES") {
            Ok(list) => format!("no visible device (CUDA_VISIBLE_DEVICES is \"{list}\")"),
            Err(_) => "the driver is installed, but there is no visible device".into(),
        }),
    }
}

fn dotted(version: i32) -> String {
    format!("{}.{}", version / 1000, version % 1000 / 10)
}

pub fn devices() -> Result<&'static [Device]> {
    let found = system().devices.as_deref();
    found.map_err(|reason| Error::cuda(Status::NO_DEVICE, reason))
}

pub fn device(id: i32) -> Result<&'static Device> {
    let all = devices()?;
    usize::try_from(id)
        .ok()
        .and_then(|id| all.get(id))
        .ok_or_else(|| {
            let detail = format!(
                "there is no device {id}: ids run from 0 to {}",
                all.len() - 1
            );
            Error::cuda(Status::INVALID_DEVICE, detail)
        })
}

pub fn driver_version() -> Result<i32> {
    devices().map(|_| system().version.unwrap_or_default())
}

/// A line for the driver and one for each device, or the reason for none. `more` ends a
/// device's line.
pub fn describe(more: impl Fn(&Device) -> String) -> String {
    let mut lines = vec![format!("ferrocuda {}", env!("CARGO_PKG_VERSION"))];
    if let Some(version) = system().version {
        lines.push(format!(
            "Driver: CUDA {} ({})",
            dotted(version),
            driver_path()
        ));
    }
    match &system().devices {
        Ok(devices) => lines.extend(devices.iter().map(|device| {
            let summary = device.summary().unwrap_or_else(|error| error.to_string());
            format!("Device {}: {summary}; {}", device.id, more(device))
        })),
        Err(reason) => lines.push(format!("No usable GPU: {reason}")),
    }
    lines.join("\n")
}
