//! Device memory from `cuMemAlloc`. Freeing it waits for the device, and holds up other threads.

use super::call::{Result, fetch};
use super::context::Current;
use super::owned::Owned;
use cust::sys::{self, CUresult};
use std::ffi::c_void;

/// One `cuMemAlloc` block.
pub struct DeviceMemory {
    owned: Owned<c_void>,
    address: u64,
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
        })
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn free(self) -> Result<()> {
        self.owned.context().freeing(|| self.owned.release())
    }
}
