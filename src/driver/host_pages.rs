//! Pinned host memory from `cuMemCreate`.
//!
//! It belongs to no context, so making it needs none and a reset leaves it alone. Releasing it
//! neither waits for a device nor holds up another thread.

use super::call::{Result, check, fetch};
use super::capture::ignoring_captures;
use super::context::Context;
use super::device::Device;
use super::ffi::{self, Access, AllocationProperties, Location};
use super::status::Status;
use crate::os;
use cust::sys;
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Every size is a multiple of this.
pub const GRANULARITY: usize = 2 << 20;

struct Pages {
    handle: u64,
    size: usize,
    node: Location,
}

/// Pages at an address, which is the same for the host and for the devices.
pub struct MappedPages {
    pages: Arc<Pages>,
    pub address: usize,
    is_mapped: bool,
    open_to: Mutex<SmallVec<[Location; 4]>>,
}

impl Pages {
    /// Prefers the calling thread's NUMA node, as the operating system does.
    fn create(size: usize) -> Result<Self> {
        let mut first_failure = None;
        for node in os::memory::numa_nodes().map(Location::numa_node) {
            let properties = AllocationProperties::pinned(node);
            // SAFETY: `fetch` supplies the only raw pointer.
            match fetch(|handle| unsafe { ffi::cuMemCreate(handle, size, &properties, 0) }) {
                Ok(handle) => return Ok(Self { handle, size, node }),
                Err(status) => first_failure = first_failure.or(Some(status)),
            }
        }
        Err(first_failure.unwrap_or(Status::NOT_SUPPORTED))
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: this value owns the handle.
        ignoring_captures(|| unsafe { sys::cuMemRelease(self.handle) });
    }
}

impl MappedPages {
    /// Gives `None` if this driver or machine seems to have no such memory. They refuse in many
    /// ways, so a failure counts as an error only once an allocation has worked.
    pub fn allocate(size: usize) -> Result<Option<Self>> {
        static HAS_WORKED: AtomicBool = AtomicBool::new(false);
        match Pages::create(size).and_then(|pages| Self::map(Arc::new(pages))) {
            Ok(mapped) if os::memory::is_readable(mapped.address) => {
                HAS_WORKED.store(true, Relaxed);
                Ok(Some(mapped))
            }
            Err(status) if HAS_WORKED.load(Relaxed) => Err(status),
            _ => Ok(None),
        }
    }

    fn map(pages: Arc<Pages>) -> Result<Self> {
        // SAFETY: `fetch` supplies the only pointer.
        let address =
            fetch(|start| unsafe { sys::cuMemAddressReserve(start, pages.size, 0, 0, 0) })?;
        // SAFETY: the range has just been reserved, and the pages are live.
        let outcome = check(unsafe { sys::cuMemMap(address, pages.size, 0, pages.handle, 0) });
        let mapped = Self {
            pages,
            address: address as usize,
            is_mapped: outcome.is_ok(),
            open_to: Mutex::default(),
        };
        outcome.and_then(|()| mapped.open(mapped.pages.node))?;
        Ok(mapped)
    }

    /// The same pages at a new address.
    pub fn map_again(&self) -> Result<Self> {
        Self::map(self.pages.clone())
    }

    pub fn is_only_mapping(&self) -> bool {
        Arc::strong_count(&self.pages) == 1
    }

    pub fn size(&self) -> usize {
        self.pages.size
    }

    /// Lets a device's copies and kernels reach the memory.
    pub fn open_to(&self, device: Device) -> Result<()> {
        self.open(Location::device(device.raw()))
    }

    fn open(&self, location: Location) -> Result<()> {
        let mut open_to = self.open_to.lock();
        if !open_to.contains(&location) {
            let access = Access::read_write(location);
            // SAFETY: the range is this value's mapping, and the driver reads one description.
            check(unsafe { ffi::cuMemSetAccess(self.address as u64, self.size(), &access, 1) })?;
            open_to.push(location);
        }
        Ok(())
    }
}

impl Drop for MappedPages {
    fn drop(&mut self) {
        let (address, size) = (self.address as u64, self.size());
        // SAFETY: this value owns the range and the mapping.
        let release = || unsafe {
            if !self.is_mapped || check(sys::cuMemUnmap(address, size)).is_ok() {
                sys::cuMemAddressFree(address, size);
            }
        };
        Context::freeing_host_memory(|| ignoring_captures(release));
    }
}
