//! A device's properties, limits, configuration and peer access.

use super::device::{Access, Device};
use super::{Error, Result, caller};
use crate::driver::{self, Status, check, fetch, ffi};
use cust::context::{CacheConfig, CurrentContext, ResourceLimit, SharedMemoryConfig};
use cust::device::DeviceAttribute as Attribute;
use cust::sys;

const COOPERATIVE_LAUNCH: i32 = 95;
const MAX_SHARED_MEMORY_OPTIN: i32 = 97;
const CLUSTER_LAUNCH: i32 = 120;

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
    /// Runs a query that needs no context.
    fn inspect<T>(&self, operation: &'static str, query: impl FnOnce() -> Result<T>) -> Result<T> {
        caller::require_outside_callback(operation)?;
        query().map_err(|error| self.explain(operation, error))
    }

    pub fn attribute(&self, attribute: i32) -> Result<i32> {
        let raw = self.hardware.as_raw();
        self.inspect("getAttribute", || {
            // SAFETY: `fetch` supplies the only pointer, and the driver checks the number.
            Ok(fetch(|value| unsafe {
                ffi::cuDeviceGetAttribute(value, attribute, raw)
            })?)
        })
    }

    /// Ten times the major compute capability, plus the minor.
    pub fn capability(&self) -> Result<i32> {
        Ok(
            10 * self.attribute(Attribute::ComputeCapabilityMajor as i32)?
                + self.attribute(Attribute::ComputeCapabilityMinor as i32)?,
        )
    }

    pub fn name(&self) -> Result<String> {
        self.inspect("getName", || {
            // cust's version stops at 127 bytes.
            let mut name = [0_u8; 256];
            let raw = self.hardware.as_raw();
            // SAFETY: the driver writes at most 255 bytes into 256.
            check(unsafe { sys::cuDeviceGetName(name.as_mut_ptr().cast(), 255, raw) })?;
            Ok(driver::text_in(&name))
        })
    }

    pub(super) fn summary(&self) -> Result<String> {
        let (name, capability) = (self.name()?, self.capability()?);
        let mebibytes = self.hardware.total_memory()? >> 20;
        Ok(format!(
            "{name}, compute capability {}.{}, {mebibytes} MiB",
            capability / 10,
            capability % 10
        ))
    }

    pub(super) fn limits(&self) -> Result<&Limits> {
        if let Some(limits) = self.limits.get() {
            return Ok(limits);
        }
        let get = |attribute: i32| self.attribute(attribute).map(|value| value as u32);
        let three = |x: i32| Ok::<_, Error>([get(x)?, get(x + 1)?, get(x + 2)?]);
        let limits = Limits {
            threads: get(Attribute::MaxThreadsPerBlock as i32)?,
            block: three(Attribute::MaxBlockDimX as i32)?,
            grid: three(Attribute::MaxGridDimX as i32)?,
            shared_bytes: get(MAX_SHARED_MEMORY_OPTIN)?
                .max(get(Attribute::MaxSharedMemoryPerBlock as i32)?),
            multiprocessors: get(Attribute::MultiprocessorCount as i32)?,
            cooperative: get(COOPERATIVE_LAUNCH)? != 0,
            clusters: get(CLUSTER_LAUNCH)? != 0,
            registers: get(Attribute::MaxRegistersPerBlock as i32)?,
        };
        Ok(self.limits.get_or_init(|| limits))
    }

    /// Free bytes, with the cached blocks given back first.
    pub fn free_memory(&self) -> Result<usize> {
        self.enter("getFreeMemory", Access::Apart, || {
            self.empty_cache()?;
            Ok(cust::memory::mem_get_info()?.0)
        })
    }

    pub fn total_memory(&self) -> Result<usize> {
        self.enter("getTotalMemory", Access::Apart, || {
            Ok(cust::memory::mem_get_info()?.1)
        })
    }

    /// The least and the greatest stream priority.
    pub fn priority_range(&self) -> Result<(i32, i32)> {
        self.enter("reading stream priorities", Access::Apart, || {
            let range = CurrentContext::get_stream_priority_range()?;
            Ok((range.least, range.greatest))
        })
    }

    pub fn limit(&self, limit: ResourceLimit) -> Result<usize> {
        self.enter("getLimit", Access::Apart, || {
            Ok(CurrentContext::get_resource_limit(limit)?)
        })
    }

    pub fn set_limit(&self, limit: ResourceLimit, value: usize) -> Result<()> {
        self.enter("setLimit", Access::Ordered, || {
            // A chain is built for the stack size that was in force.
            self.batches.drop_chains();
            self.reclaiming(|| {
                CurrentContext::set_resource_limit(limit, value).map_err(Error::from)
            })
        })
    }

    pub fn cache_config(&self) -> Result<CacheConfig> {
        self.enter("getCacheConfig", Access::Apart, || {
            Ok(CurrentContext::get_cache_config()?)
        })
    }

    pub fn set_cache_config(&self, config: CacheConfig) -> Result<()> {
        self.enter("setCacheConfig", Access::Ordered, || {
            Ok(CurrentContext::set_cache_config(config)?)
        })
    }

    pub fn shared_memory_config(&self) -> Result<SharedMemoryConfig> {
        self.enter("getSharedMemConfig", Access::Apart, || {
            Ok(CurrentContext::get_shared_memory_config()?)
        })
    }

    pub fn set_shared_memory_config(&self, config: SharedMemoryConfig) -> Result<()> {
        self.enter("setSharedMemConfig", Access::Ordered, || {
            Ok(CurrentContext::set_shared_memory_config(config)?)
        })
    }

    pub fn can_access(&self, peer: &Device) -> Result<bool> {
        let (own, other) = (self.hardware.as_raw(), peer.hardware.as_raw());
        self.inspect("canAccessPeer", || {
            // SAFETY: `fetch` supplies the only pointer.
            Ok(fetch(|answer| unsafe { sys::cuDeviceCanAccessPeer(answer, own, other) })? != 0)
        })
    }

    /// Lets this device's kernels reach `peer`'s memory, or stops them.
    pub fn set_peer_access(&self, peer: &Device, enabled: bool) -> Result<()> {
        const UNSUPPORTED: Status = Status(217);
        const NOT_ENABLED: Status = Status(705);
        let operation = if enabled {
            "enablePeerAccess"
        } else {
            "disablePeerAccess"
        };
        self.enter(operation, Access::Ordered, || {
            if peer.id == self.id {
                let status = if enabled { UNSUPPORTED } else { NOT_ENABLED };
                return Err(Error::cuda(status, "a device is not its own peer"));
            }
            let context = peer.context()?;
            if enabled {
                peer.visitors.insert(self);
                // SAFETY: `context` is retained for the life of the process.
                Ok(check(unsafe { sys::cuCtxEnablePeerAccess(context, 0) })?)
            } else {
                // SAFETY: as above.
                Ok(check(unsafe { sys::cuCtxDisablePeerAccess(context) })?)
            }
        })
    }
}
