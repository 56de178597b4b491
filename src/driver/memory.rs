//! Device memory, and host memory that a device can copy by itself.

use super::call::{Result, check, fetch};
use super::context::{Context, Current};
use super::owned::Owned;
use super::status::Status;
use crate::os::memory::Mapping;
use cust::sys::{self, CUresult};
use parking_lot::Mutex;
use std::ffi::c_void;

/// One `cuMemAlloc` block.
pub struct DeviceMemory {
    owned: Owned<c_void>,
    address: u64,
    size: u64,
}

impl DeviceMemory {
    pub fn allocate(current: &Current, size: u64) -> Result<Self> {
        unsafe extern "C" fn free(address: *mut c_void) -> CUresult {
            // SAFETY: `Owned` passes the address of a live block, once.
            unsafe { sys::cuMemFree_v2(address as u64) }
        }
        // SAFETY: `fetch` supplies the only pointer.
        let address = fetch(|address| unsafe { sys::cuMemAlloc_v2(address, size as usize) })?;
        Ok(Self {
            // SAFETY: the block is new, and nothing else frees it.
            owned: unsafe { Owned::new(current, address as *mut c_void, Some(free)) },
            address,
            size,
        })
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn free(self) -> Result<()> {
        self.owned.context().freeing(|| self.owned.release())
    }
}

/// Host memory that can be pinned for every device.
///
/// A reset of a device unmaps what `cuMemHostAlloc` gave in its context. These pages are the
/// process's own, so a reset only unpins them, and making them needs no context.
pub struct HostMemory {
    address: usize,
    /// Absent only while it is dropped.
    mapping: Option<Mapping>,
    /// The registration with the driver, if there has been one.
    pinned: Mutex<Option<Owned<c_void>>>,
}

impl HostMemory {
    pub fn allocate(len: usize) -> Result<Self> {
        let mapping = Mapping::new(len).map_err(|_| Status::OUT_OF_MEMORY)?;
        Ok(Self {
            address: mapping.address(),
            mapping: Some(mapping),
            pinned: Mutex::new(None),
        })
    }

    pub fn address(&self) -> usize {
        self.address
    }

    /// Pins the memory if it is not pinned. Returns the context that it had been pinned in, if a
    /// reset of that one made this necessary.
    pub fn pin(&self, current: &Current) -> Result<Option<&'static Context>> {
        let mut pinned = self.pinned.lock();
        if pinned
            .as_ref()
            .is_some_and(|owned| owned.get(current).is_ok())
        {
            return Ok(None);
        }
        let start = self.address as *mut c_void;
        let size = self.mapping.as_ref().map_or(0, Mapping::size);
        let flags = sys::CU_MEMHOSTREGISTER_PORTABLE | sys::CU_MEMHOSTREGISTER_DEVICEMAP;
        // SAFETY: the range is this value's mapping, which outlives the registration.
        let owned = unsafe {
            check(sys::cuMemHostRegister_v2(start, size, flags))?;
            Owned::new(current, start, Some(sys::cuMemHostUnregister))
        };
        Ok(pinned.replace(owned).map(|stale| stale.context()))
    }

    /// Keeps the memory mapped for good, because a device may still be using it.
    pub fn leak(&mut self) {
        std::mem::forget((self.pinned.get_mut().take(), self.mapping.take()));
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        // Pages that the driver still knows must not be unmapped, or it would mistake later
        // memory at this address for them.
        if self
            .pinned
            .get_mut()
            .take()
            .is_some_and(|owned| owned.release().is_err())
        {
            self.leak();
        }
    }
}
