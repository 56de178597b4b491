//! Virtual memory management, for host memory.

use super::pool::{Access, Location};
use super::{Out, array, call};
use crate::device;
use crate::handles::Handle;
use crate::host_pages::{self, PAGES, Pages};
use crate::queue::IN_CALLBACK;
use crate::settings::SETTINGS;
use crate::status::{Result, Status, require, valid};

const HOST_NUMA: u32 = 3;

/// `CUmemAllocationProp`.
#[repr(C)]
pub struct AllocationProp {
    allocation_type: u32,
    handle_types: u32,
    location: Location,
    security_attributes: usize,
    flags: [u8; 8],
}

/// Runs an entry point that needs no context.
fn on_pages(symbol: &'static str, body: impl FnOnce() -> Result) -> Status {
    call(symbol, || {
        require(!IN_CALLBACK.get(), Status::NOT_PERMITTED)?;
        device::all()?;
        require(SETTINGS.host_pages, Status::NOT_SUPPORTED)?;
        body()
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemCreate(
    pages: Out<Handle>,
    len: u64,
    props: Option<&AllocationProp>,
    flags: u64,
) -> Status {
    const PINNED: u32 = 1;
    on_pages("cuMemCreate", || {
        let props = props.ok_or(Status::INVALID_VALUE)?;
        valid(props.allocation_type == PINNED && props.security_attributes == 0 && flags == 0)?;
        let plain = props.handle_types == 0 && props.flags == [0; 8];
        require(
            plain && props.location.kind == HOST_NUMA,
            Status::NOT_SUPPORTED,
        )?;
        valid(props.location.id == 0)?;
        pages.put_with(|| Ok(PAGES.insert(Pages::create(len)?)))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemRelease(pages: Handle) -> Status {
    on_pages("cuMemRelease", || PAGES.remove(pages).map(drop))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemAddressReserve(
    address: Out<u64>,
    len: u64,
    alignment: u64,
    _hint: u64,
    flags: u64,
) -> Status {
    on_pages("cuMemAddressReserve", || {
        valid(flags == 0)?;
        require(alignment == 0, Status::NOT_SUPPORTED)?;
        address.put_with(|| host_pages::reserve(len))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemAddressFree(address: u64, len: u64) -> Status {
    on_pages("cuMemAddressFree", || host_pages::free_range(address, len))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemMap(
    address: u64,
    len: u64,
    offset: u64,
    pages: Handle,
    flags: u64,
) -> Status {
    on_pages("cuMemMap", || {
        valid(offset == 0 && flags == 0)?;
        host_pages::map(address, len, PAGES.get(pages)?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemUnmap(address: u64, len: u64) -> Status {
    on_pages("cuMemUnmap", || host_pages::unmap(address, len))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemSetAccess(
    address: u64,
    len: u64,
    accesses: *const Access,
    count: usize,
) -> Status {
    const READ_WRITE: u32 = 3;
    on_pages("cuMemSetAccess", || {
        // SAFETY: the caller's array has `count` elements.
        for access in unsafe { array(accesses, count) }? {
            require(access.flags == READ_WRITE, Status::NOT_SUPPORTED)?;
            let device = (access.location.kind != HOST_NUMA).then(|| access.location.device());
            host_pages::open_to(address, len, device.transpose()?)?;
        }
        Ok(())
    })
}
