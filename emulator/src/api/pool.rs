//! Memory pools and stream-ordered allocation.

use super::stream::on_stream;
use super::{Out, array, call};
use crate::device::{self, Device, by_ordinal};
use crate::handles::Handle;
use crate::lock;
use crate::ordered::{self, MemoryPool, POOLS};
use crate::queue::IN_CALLBACK;
use crate::settings::SETTINGS;
use crate::status::{Result, Status, require, valid};

/// `CUmemLocation`.
#[repr(C)]
pub struct Location {
    pub kind: u32,
    pub id: i32,
}

/// `CUmemPoolProps`.
#[repr(C)]
pub struct PoolProps {
    pub allocation_type: u32,
    pub handle_types: u32,
    pub location: Location,
    pub security_attributes: usize,
    pub max_size: usize,
    pub usage: u16,
    pub reserved: [u8; 54],
}

/// `CUmemAccessDesc`.
#[repr(C)]
pub struct Access {
    pub location: Location,
    pub flags: u32,
}

impl Location {
    pub fn device(&self) -> Result<&'static Device> {
        match self.kind {
            1 => by_ordinal(self.id),
            2..=4 => Err(Status::NOT_SUPPORTED),
            _ => Err(Status::INVALID_VALUE),
        }
    }
}

fn supported() -> Result {
    require(SETTINGS.pools, Status::NOT_SUPPORTED)
}

/// Runs an entry point on a pool, which belongs to no context.
fn on_pool(symbol: &'static str, body: impl FnOnce() -> Result) -> Status {
    call(symbol, || {
        require(!IN_CALLBACK.get(), Status::NOT_PERMITTED)?;
        device::all()?;
        supported()?;
        body()
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemPoolCreate(pool: Out<Handle>, props: Option<&PoolProps>) -> Status {
    const PINNED: u32 = 1;
    on_pool("cuMemPoolCreate", || {
        let props = props.ok_or(Status::INVALID_VALUE)?;
        valid(props.allocation_type == PINNED)?;
        valid(props.security_attributes == 0 && props.reserved == [0; 54])?;
        let plain = props.handle_types == 0 && props.max_size == 0 && props.usage == 0;
        require(plain, Status::NOT_SUPPORTED)?;
        let ordinal = props.location.device()?.ordinal;
        pool.put_with(|| Ok(POOLS.insert(MemoryPool::new(ordinal))))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemPoolDestroy(pool: Handle) -> Status {
    on_pool("cuMemPoolDestroy", || {
        POOLS.remove(pool).map(|pool| pool.destroy())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemPoolSetAttribute(
    pool: Handle,
    attribute: u32,
    value: *const u8,
) -> Status {
    const RELEASE_THRESHOLD: u32 = 4;
    on_pool("cuMemPoolSetAttribute", || {
        let pool = POOLS.get(pool)?;
        valid(!value.is_null())?;
        match attribute {
            // The reuse flags.
            1..=3 => {}
            RELEASE_THRESHOLD => {
                // SAFETY: the caller's value for this attribute is a `cuuint64_t`.
                pool.set_threshold(unsafe { value.cast::<u64>().read_unaligned() })
            }
            _ => return Err(Status::INVALID_VALUE),
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemPoolGetAttribute(pool: Handle, attribute: u32, value: Out<u64>) -> Status {
    const RESERVED_MEM_CURRENT: u32 = 5;
    on_pool("cuMemPoolGetAttribute", || {
        require(attribute == RESERVED_MEM_CURRENT, Status::NOT_SUPPORTED)?;
        value.put(POOLS.get(pool)?.reserved())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemPoolSetAccess(
    pool: Handle,
    accesses: *const Access,
    count: usize,
) -> Status {
    const NONE: u32 = 0;
    const READ: u32 = 1;
    const READ_WRITE: u32 = 3;
    on_pool("cuMemPoolSetAccess", || {
        let pool = POOLS.get(pool)?;
        let mut peers = lock(&pool.peers);
        let mut changed = peers.clone();
        // SAFETY: the caller's array has `count` elements.
        for access in unsafe { array(accesses, count) }? {
            let ordinal = access.location.device()?.ordinal;
            match access.flags {
                READ_WRITE => changed.insert(ordinal),
                NONE if ordinal != pool.ordinal => changed.remove(&ordinal),
                READ => return Err(Status::NOT_SUPPORTED),
                _ => return Err(Status::INVALID_VALUE),
            };
        }
        *peers = changed;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemPoolTrimTo(pool: Handle, keep: u64) -> Status {
    on_pool("cuMemPoolTrimTo", || {
        POOLS.get(pool).map(|pool| pool.trim(keep))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemAllocFromPoolAsync(
    address: Out<u64>,
    len: u64,
    pool: Handle,
    stream: Handle,
) -> Status {
    on_stream("cuMemAllocFromPoolAsync", stream, |stream| {
        supported()?;
        valid(len > 0)?;
        address.put_with(|| POOLS.get(pool)?.allocate(stream, len))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemFreeAsync(address: u64, stream: Handle) -> Status {
    on_stream("cuMemFreeAsync", stream, |stream| {
        supported()?;
        match address {
            0 => Ok(()),
            _ => ordered::free_on(stream, address),
        }
    })
}
