//! Page-locked host memory that a program has asked for.

use super::device::{Access, Device, DeviceSet};
use super::{Result, system};
use crate::driver::{Status, fetch};
use cust::sys;
use parking_lot::RwLock;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::Arc;

/// Every allocation that the program can still reach, by address.
static REACHABLE: RwLock<BTreeMap<usize, Arc<Pinned>>> = RwLock::new(BTreeMap::new());

/// Freed once the program and every graph have let go, and queued copies have finished.
pub struct Pinned {
    address: usize,
    len: usize,
    device: &'static Device,
    /// The devices that have been given an asynchronous copy of it.
    users: DeviceSet,
}

/// A range of a [`Pinned`].
#[derive(Clone)]
pub struct PinnedSpan {
    memory: Arc<Pinned>,
    address: usize,
}

/// Pins memory for all devices. Runs inside [`Device::enter`].
pub(super) fn pin(len: usize) -> Result<usize, Status> {
    // SAFETY: `fetch` supplies the only pointer.
    fetch(|address| unsafe { sys::cuMemHostAlloc(address, len, sys::CU_MEMHOSTALLOC_PORTABLE) })
        .map(|address: *mut c_void| address as usize)
}

/// Returns the address of `len` new bytes, valid until [`release`].
pub fn allocate(len: usize) -> Result<usize> {
    // A context costs hundreds of megabytes, so use a device that has one already.
    let devices = system::devices()?;
    let device = devices
        .iter()
        .find(|device| device.is_in_use())
        .unwrap_or(&devices[0]);
    let address = device.enter("allocatePinnedHostBuffer", Access::Apart, || {
        pin(len.max(1))
            .map_err(|status| super::Error::cuda(status, format!("asked for {len} bytes")))
    })?;
    let memory = Pinned {
        address,
        len,
        device,
        users: DeviceSet::default(),
    };
    REACHABLE.write().insert(address, Arc::new(memory));
    Ok(address)
}

/// Notes that the program can no longer reach the allocation.
pub fn release(address: usize) {
    let memory = REACHABLE.write().remove(&address);
    // Freeing waits for the device, so it must happen outside the lock.
    drop(memory);
}

impl PinnedSpan {
    /// Finds the allocation that holds these bytes.
    pub fn find(address: usize, len: usize) -> Option<Self> {
        let reachable = REACHABLE.read();
        let (_, memory) = reachable.range(..=address).next_back()?;
        (address + len <= memory.address + memory.len).then(|| Self {
            memory: memory.clone(),
            address,
        })
    }

    pub(super) fn pointer(&self) -> *mut c_void {
        self.address as *mut c_void
    }

    /// The pointer, for a copy that `device` may run after this span has been dropped.
    pub(super) fn lend_to(&self, device: &Device) -> *mut c_void {
        self.memory.users.insert(device);
        self.pointer()
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        const OPERATION: &str = "freeing pinned memory";
        let busy = |device: &Device| {
            device
                .synchronize(OPERATION)
                .is_err_and(|error| !error.is_fatal())
        };
        if self.users.iter().any(busy) {
            return;
        }
        // Nobody is left to be told of a failure.
        let _ = self.device.enter(OPERATION, Access::Apart, || {
            // SAFETY: this is the last owner, and every device that used it is idle or dead.
            unsafe { sys::cuMemFreeHost(self.address as *mut c_void) };
            Ok(())
        });
    }
}
