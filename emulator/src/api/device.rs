//! Initialisation, error texts, device queries and the primary context.

use super::{Out, call, graph, linker, module, stream};
use crate::attributes::attribute;
use crate::device::{self, Device, by_ordinal};
use crate::event::EVENTS;
use crate::handles::Handle;
use crate::settings::SETTINGS;
use crate::status::{Status, valid};
use crate::{memory, queue};
use std::ffi::c_char;
use std::ptr;

#[unsafe(no_mangle)]
pub extern "C" fn cuInit(flags: u32) -> Status {
    call("cuInit", || {
        valid(flags == 0).and_then(|()| device::initialize())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDriverGetVersion(version: Out<i32>) -> Status {
    call("cuDriverGetVersion", || {
        version.put(SETTINGS.driver_version)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGetErrorName(status: Status, name: Out<*const u8>) -> Status {
    call("cuGetErrorName", || {
        name.put(
            status
                .describe()
                .map_or(ptr::null(), |(name, _)| name.as_ptr()),
        )?;
        valid(status.describe().is_some())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGetErrorString(status: Status, text: Out<*const c_char>) -> Status {
    call("cuGetErrorString", || {
        text.put(
            status
                .describe()
                .map_or(ptr::null(), |(_, text)| text.as_ptr()),
        )?;
        valid(status.describe().is_some())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGetCount(count: Out<i32>) -> Status {
    call("cuDeviceGetCount", || {
        count.put(device::all()?.len() as i32)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGet(device: Out<i32>, ordinal: i32) -> Status {
    call("cuDeviceGet", || {
        device.put(by_ordinal(ordinal)?.ordinal as i32)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuDeviceGetName(buffer: *mut u8, size: i32, device: i32) -> Status {
    call("cuDeviceGetName", || {
        let mut name = format!("ferrocuda emulator {}", by_ordinal(device)?.ordinal);
        valid(!buffer.is_null() && size > 0)?;
        name.truncate(size as usize - 1);
        name.push('\0');
        // SAFETY: the caller's buffer has `size` bytes, and the name has no more.
        unsafe { buffer.copy_from_nonoverlapping(name.as_ptr(), name.len()) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGetAttribute(value: Out<u32>, number: i32, device: i32) -> Status {
    call("cuDeviceGetAttribute", || {
        value.put(attribute(by_ordinal(device)?.ordinal, number).ok_or(Status::INVALID_VALUE)?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceTotalMem_v2(bytes: Out<u64>, device: i32) -> Status {
    call("cuDeviceTotalMem_v2", || {
        by_ordinal(device).and_then(|_| bytes.put(SETTINGS.memory))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceCanAccessPeer(answer: Out<i32>, device: i32, peer: i32) -> Status {
    call("cuDeviceCanAccessPeer", || {
        answer.put((by_ordinal(device)? != by_ordinal(peer)?).into())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDevicePrimaryCtxRetain(context: Out<Handle>, device: i32) -> Status {
    call("cuDevicePrimaryCtxRetain", || {
        let device = by_ordinal(device)?;
        if let Some(&fault) = device.first_fault.get().filter(|_| device.id().is_err()) {
            return Err(fault);
        }
        device.retain();
        context.put(device.context)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDevicePrimaryCtxGetState(
    device: i32,
    flags: Out<u32>,
    active: Out<i32>,
) -> Status {
    call("cuDevicePrimaryCtxGetState", || {
        let device = by_ordinal(device)?;
        flags.put(0)?;
        active.put(device.id().is_ok().into())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDevicePrimaryCtxReset_v2(device: i32) -> Status {
    call("cuDevicePrimaryCtxReset_v2", || {
        by_ordinal(device).map(reset)
    })
}

/// Lets the device's work finish, then destroys its context with all that was made in it.
pub fn reset(device: &Device) {
    queue::wait(queue::pending_on(device));
    device.reset(|| {
        // Other threads may have submitted more meanwhile, which is now skipped.
        queue::wait(queue::pending_on(device));
        graph::EXECUTABLES.remove_all(device.context);
        graph::GRAPHS.remove_all(device.context);
        stream::STREAMS.remove_all(device.context);
        EVENTS.remove_all(device.context);
        linker::LINKERS.remove_all(device.context);
        for module in module::MODULES.remove_all(device.context) {
            module.unload();
        }
        memory::release_all(device);
    });
}

/// NVRTC calls this, without checking that it exists, in any `libcuda.so.1` on the loader's path.
#[unsafe(no_mangle)]
pub extern "C" fn cuGetExportTable(table: Out<*const u8>, _id: *const u8) -> Status {
    call("cuGetExportTable", || {
        table.offer(ptr::null());
        Err(Status::NOT_SUPPORTED)
    })
}
