//! The driver's pools, whose memory is allocated and freed in a stream's order.
//!
//! Unlike `cuMemFree`, nothing here waits for the device or holds up another thread. A pool and its
//! memory belong to a device and not to a context, so they outlast a reset.

use super::call::{Handle, Result, check, fetch};
use super::context::Current;
use super::device::Device;
use super::stream::Stream;
use cust::sys::{self, CUmemLocation, CUmemPool_attribute, CUmemPoolHandle_st};

/// Lasts as long as the process.
pub struct MemoryPool(Handle<CUmemPoolHandle_st>);

/// Stays allocated until it is given to [`free`](Self::free).
#[must_use]
pub struct PoolMemory(u64);

fn location(device: Device) -> CUmemLocation {
    CUmemLocation {
        type_: sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE,
        id: device.raw(),
    }
}

impl MemoryPool {
    /// Makes a pool that never has one stream wait for another in order to reuse its memory,
    /// and [opens](Self::open_to) it to `peers`.
    pub fn create(device: Device, mut peers: impl Iterator<Item = Device>) -> Result<Self> {
        let properties = sys::CUmemPoolProps {
            allocType: sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
            handleTypes: sys::CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_NONE,
            location: location(device),
            win32SecurityAttributes: std::ptr::null_mut(),
            reserved: [0; 64],
        };
        // SAFETY: the driver only reads the properties, and `fetch` supplies the other pointer.
        let pool = Self(Handle(fetch(|raw| unsafe {
            sys::cuMemPoolCreate(raw, &properties)
        })?));
        let waits = CUmemPool_attribute::CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES;
        if let Err(status) = pool
            .set(waits, 0)
            .and_then(|()| peers.try_for_each(|peer| pool.open_to(peer)))
        {
            // SAFETY: nothing else has the pool, and it has no memory.
            unsafe { sys::cuMemPoolDestroy(pool.0.0) };
            return Err(status);
        }
        Ok(pool)
    }

    fn set(&self, attribute: CUmemPool_attribute, mut value: u64) -> Result<()> {
        // SAFETY: the pool is live. Each attribute is an `int` or a `u64`, which on a little-endian
        // machine both start at the value's address.
        check(unsafe { sys::cuMemPoolSetAttribute(self.0.0, attribute, (&raw mut value).cast()) })
    }

    /// Unused memory beyond this many bytes in all goes back to the device at the next wait.
    pub fn keep_up_to(&self, bytes: u64) -> Result<()> {
        self.set(
            CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
            bytes,
        )
    }

    /// What it has taken from the device, in use or not.
    pub fn reserved_bytes(&self) -> Result<u64> {
        let attribute = CUmemPool_attribute::CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT;
        // SAFETY: the pool is live, and the attribute is a `u64`, which `fetch` supplies.
        fetch(|bytes: *mut u64| unsafe {
            sys::cuMemPoolGetAttribute(self.0.0, attribute, bytes.cast())
        })
    }

    /// Gives all unused memory back to the device.
    pub fn trim(&self) -> Result<()> {
        // SAFETY: the pool is live.
        check(unsafe { sys::cuMemPoolTrimTo(self.0.0, 0) })
    }

    /// Lets the kernels of another device reach the pool's memory.
    pub fn open_to(&self, peer: Device) -> Result<()> {
        let access = sys::CUmemAccessDesc {
            location: location(peer),
            flags: sys::CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
        };
        // SAFETY: the pool is live, and the driver reads one description.
        check(unsafe { sys::cuMemPoolSetAccess(self.0.0, &access, 1) })
    }

    /// The memory can be used by the stream's later work.
    pub fn allocate(&self, current: &Current, stream: &Stream, len: u64) -> Result<PoolMemory> {
        let stream = stream.raw(current)?;
        // SAFETY: the pool and the stream are live, and `fetch` supplies the other pointer.
        fetch(|address| unsafe {
            sys::cuMemAllocFromPoolAsync(address, len as usize, self.0.0, stream)
        })
        .map(PoolMemory)
    }
}

impl PoolMemory {
    pub fn address(&self) -> u64 {
        self.0
    }

    /// Frees the memory once the stream's earlier work has finished.
    pub fn free(self, current: &Current, stream: &Stream) -> Result<()> {
        let stream = stream.raw(current)?;
        // SAFETY: the stream is live, and consuming `self` makes this happen once.
        current
            .context()
            .freeing(|| check(unsafe { sys::cuMemFreeAsync(self.0, stream) }))
    }
}
