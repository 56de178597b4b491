//! A GPU, and the facts about it that need no context.

use super::caller;
use crate::driver::{self, Status};
use crate::error::{Error, Result};
use std::sync::OnceLock;

/// Numbers of `CUdevice_attribute`. Each X is followed by its Y and Z.
const MAX_THREADS_PER_BLOCK: i32 = 1;
const MAX_BLOCK_DIM_X: i32 = 2;
const MAX_GRID_DIM_X: i32 = 5;
const MAX_SHARED_MEMORY_PER_BLOCK: i32 = 8;
const MAX_REGISTERS_PER_BLOCK: i32 = 12;
const MULTIPROCESSOR_COUNT: i32 = 16;
const CAPABILITY_MAJOR: i32 = 75;
const CAPABILITY_MINOR: i32 = 76;
const CAN_USE_HOST_POINTER: i32 = 91;
const COOPERATIVE_LAUNCH: i32 = 95;
const MAX_SHARED_MEMORY_OPTIN: i32 = 97;
const MEMORY_POOLS_SUPPORTED: i32 = 115;
const CLUSTER_LAUNCH: i32 = 120;
/// `CudaDevice`'s own attribute, which combines two of the driver's.
const CAPABILITY: i32 = -1;

pub struct Device {
    pub id: usize,
    pub driver: driver::Device,
    limits: OnceLock<Limits>,
}

/// What launches are checked against.
pub struct Limits {
    pub threads: u32,
    pub block: [u32; 3],
    pub grid: [u32; 3],
    /// Static and dynamic shared memory of a block together, after opting in.
    pub shared_bytes: u32,
    pub multiprocessors: u32,
    pub cooperative: bool,
    pub clusters: bool,
    registers: u32,
}

impl Limits {
    /// Whether a block needs more registers than there are. A thread's come in eights, and warps
    /// of 32 threads in fours.
    pub fn lack_registers(&self, threads: u32, each: u32) -> bool {
        threads.next_multiple_of(4 * 32) * each.next_multiple_of(8) > self.registers
    }
}

impl Device {
    pub(super) fn new(id: usize, driver: driver::Device) -> Self {
        Self {
            id,
            driver,
            limits: OnceLock::new(),
        }
    }

    fn ask<T>(
        &self,
        operation: &'static str,
        query: impl FnOnce(driver::Device) -> Result<T, Status>,
    ) -> Result<T> {
        caller::require_outside_callback(operation)?;
        query(self.driver).map_err(|status| Error::from(status).during(operation))
    }

    /// Refuses an attribute that `CudaDevice` has no constant for.
    pub fn check_attribute(attribute: i32) -> Result<()> {
        if matches!(attribute, CAPABILITY | 1..=14 | 16..=43 | 45..=78) {
            return Ok(());
        }
        let detail = format!("{attribute} is not an ATTRIBUTE constant of CudaDevice");
        Err(Error::cuda(Status::INVALID_VALUE, detail).during("getAttribute"))
    }

    pub fn attribute(&self, attribute: i32) -> Result<i32> {
        match attribute {
            CAPABILITY => self.capability(),
            _ => self.ask("getAttribute", |device| device.attribute(attribute)),
        }
    }

    /// Ten times the major compute capability, plus the minor.
    pub fn capability(&self) -> Result<i32> {
        Ok(10 * self.attribute(CAPABILITY_MAJOR)? + self.attribute(CAPABILITY_MINOR)?)
    }

    pub fn name(&self) -> Result<String> {
        self.ask("getName", driver::Device::name)
    }

    pub fn can_access(&self, peer: &Self) -> Result<bool> {
        self.ask("canAccessPeer", |device| device.can_access(peer.driver))
    }

    pub fn has_memory_pools(&self) -> Result<bool> {
        Ok(self.driver.attribute(MEMORY_POOLS_SUPPORTED)? != 0)
    }

    /// Whether kernels find registered host memory at the host's own address.
    pub fn uses_host_pointers(&self) -> Result<bool> {
        Ok(self.driver.attribute(CAN_USE_HOST_POINTER)? != 0)
    }

    /// Whether this or any other library has made the device's primary context.
    pub fn has_context(&self) -> bool {
        self.driver.has_context() == Ok(true)
    }

    /// Its name, compute capability and memory, for people to read.
    pub fn summary(&self) -> Result<String> {
        let (name, capability) = (self.name()?, self.capability()?);
        let (major, minor) = (capability / 10, capability % 10);
        let mebibytes = self.driver.total_memory()? >> 20;
        Ok(format!(
            "{name}, compute capability {major}.{minor}, {mebibytes} MiB"
        ))
    }

    pub fn limits(&self) -> Result<&Limits> {
        if let Some(limits) = self.limits.get() {
            return Ok(limits);
        }
        let get = |attribute: i32| self.driver.attribute(attribute).map(|value| value as u32);
        let three = |x: i32| Ok::<_, Status>([get(x)?, get(x + 1)?, get(x + 2)?]);
        let limits = Limits {
            threads: get(MAX_THREADS_PER_BLOCK)?,
            block: three(MAX_BLOCK_DIM_X)?,
            grid: three(MAX_GRID_DIM_X)?,
            shared_bytes: get(MAX_SHARED_MEMORY_OPTIN)?.max(get(MAX_SHARED_MEMORY_PER_BLOCK)?),
            multiprocessors: get(MULTIPROCESSOR_COUNT)?,
            cooperative: get(COOPERATIVE_LAUNCH)? != 0,
            clusters: get(CLUSTER_LAUNCH)? != 0,
            registers: get(MAX_REGISTERS_PER_BLOCK)?,
        };
        Ok(self.limits.get_or_init(|| limits))
    }
}
