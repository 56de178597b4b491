//! The process's own memory, pinned with `cuMemHostRegister`.
//!
//! A reset of a device only unpins it. Unregistering waits for the device, and holds up other
//! threads meanwhile.

use super::call::{Result, check};
use super::context::{Context, Current};
use super::owned::Owned;
use super::status::Status;
use crate::os::memory::Mapping;
use cust::sys;
use parking_lot::Mutex;
use std::ffi::c_void;

pub struct RegisteredMemory {
    pub address: usize,
    pub size: usize,
    /// Absent if the memory is the program's.
    mapping: Option<Mapping>,
    /// The registration with the driver, if there has been one.
    pinned: Mutex<Option<Owned<c_void>>>,
}

impl RegisteredMemory {
    pub fn allocate(len: usize) -> Result<Self> {
        let mapping = Mapping::new(len).map_err(|_| Status::OUT_OF_MEMORY)?;
        Ok(Self {
            address: mapping.address(),
            size: mapping.size(),
            mapping: Some(mapping),
            pinned: Mutex::new(None),
        })
    }

    /// # Safety
    /// The range stays allocated until it has been [unpinned](Self::unpin) for the last time.
    pub unsafe fn borrow(address: usize, size: usize) -> Self {
        Self {
            address,
            size,
            mapping: None,
            pinned: Mutex::new(None),
        }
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
        let flags = sys::CU_MEMHOSTREGISTER_PORTABLE | sys::CU_MEMHOSTREGISTER_DEVICEMAP;
        // SAFETY: the range outlives the registration.
        let owned = unsafe {
            check(sys::cuMemHostRegister_v2(start, self.size, flags))?;
            Owned::new(current, start, Some(sys::cuMemHostUnregister))
        };
        Ok(pinned.replace(owned).map(|stale| stale.context()))
    }

    pub fn unpin(&self) -> Result<()> {
        let Some(owned) = self.pinned.lock().take() else {
            return Ok(());
        };
        let context = owned.context();
        // The driver would mistake later memory at this address for pages that it still knows.
        let try_again = |_| {
            let _current = context.make_current()?;
            // SAFETY: the driver checks that the address is registered, and does not read it.
            check(unsafe { sys::cuMemHostUnregister(self.address as *mut c_void) })
        };
        Context::freeing_host_memory(|| owned.release().or_else(try_again))
    }
}

impl Drop for RegisteredMemory {
    fn drop(&mut self) {
        // Pages that the driver still knows must keep their address.
        if self.unpin().is_err() {
            std::mem::forget(self.mapping.take());
        }
    }
}
