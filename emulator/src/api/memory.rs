//! Allocation, copies and fills.

use super::stream::on_stream;
use super::{Out, array, in_context};
use crate::device::{Device, by_context};
use crate::handles::Handle;
use crate::memory::{self, Pool, Span};
use crate::queue::{self, Stream, Work, nothing};
use crate::settings::SETTINGS;
use crate::status::{Result, Status, require, valid};
use crate::{lock, ordered, transfer};
use std::sync::Arc;

#[unsafe(no_mangle)]
pub extern "C" fn cuMemGetInfo_v2(free: Out<u64>, total: Out<u64>) -> Status {
    in_context("cuMemGetInfo_v2", |device| {
        free.offer(SETTINGS.memory - memory::usage(Pool::Device(device.ordinal)).bytes);
        total.offer(SETTINGS.memory);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemAlloc_v2(address: Out<u64>, len: u64) -> Status {
    in_context("cuMemAlloc_v2", |device| {
        valid(len > 0)?;
        address.put_with(|| {
            Ok(memory::allocate(Pool::Device(device.ordinal), len, SETTINGS.memory, None)?.address)
        })
    })
}

/// Waits for all the device's work, and holds up other threads' calls on its streams meanwhile.
fn stall(device: &Device) {
    let _stalling = lock(&device.stall);
    queue::wait(queue::pending_on(device));
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemFree_v2(address: u64) -> Status {
    in_context("cuMemFree_v2", |device| match address {
        0 => Ok(()),
        _ => ordered::free(address).or_else(|_| {
            memory::free(Pool::Device(device.ordinal), address).map(|()| stall(device))
        }),
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemHostAlloc(address: Out<u64>, len: u64, flags: u32) -> Status {
    in_context("cuMemHostAlloc", |device| {
        valid(flags < 8)?;
        address.put_with(|| match len {
            0 => Ok(0),
            _ => memory::allocate_pinned(device, len, SETTINGS.pinned_limit),
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemFreeHost(address: u64) -> Status {
    in_context("cuMemFreeHost", |device| match address {
        0 => Ok(()),
        _ => memory::free(Pool::Pinned, address).map(|()| stall(device)),
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemHostRegister_v2(address: u64, len: u64, flags: u32) -> Status {
    const PORTABLE_AND_MAPPED: u32 = 3;
    in_context("cuMemHostRegister_v2", |device| {
        valid(address != 0 && len > 0)?;
        require(flags & !PORTABLE_AND_MAPPED == 0, Status::NOT_SUPPORTED)?;
        // SAFETY: the caller keeps the range mapped while it is registered.
        unsafe { memory::register(device, address, len, SETTINGS.pinned_limit) }
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemHostUnregister(address: u64) -> Status {
    in_context("cuMemHostUnregister", |device| {
        memory::unregister(address).map(|()| stall(device))
    })
}

fn is_pinned(host: *const u8) -> bool {
    memory::find(host as u64).is_some_and(|block| block.is_on_host())
}

fn submit(stream: Stream, work: Work, wait: bool) -> Result {
    let point = stream.submit(work);
    if wait {
        queue::wait(vec![point]);
        stream.device.health()?;
    }
    Ok(())
}

fn copy(stream: Stream, target: u64, source: u64, len: usize, wait: bool) -> Result {
    submit(
        stream,
        transfer::copy((stream.device, target), (stream.device, source), len)?.work,
        wait,
    )
}

/// Pinned memory is read when the copy runs. Pageable memory is read now, and nothing waits for
/// it to reach the device.
///
/// # Safety
/// `source` must be readable for `len` bytes.
unsafe fn upload(stream: Stream, target: u64, source: *const u8, len: usize, wait: bool) -> Result {
    if len == 0 || is_pinned(source) {
        return copy(stream, target, source as u64, len, wait);
    }
    let target = Span::new(stream.device, target, len)?;
    // SAFETY: the caller vouches for the source.
    let snapshot = unsafe { array(source, len) }?.to_vec();
    submit(stream, Arc::new(move || target.write(&snapshot)), false)
}

/// A copy to pageable memory always waits.
///
/// # Safety
/// `target` must be writable for `len` bytes.
unsafe fn download(stream: Stream, target: *mut u8, source: u64, len: usize, wait: bool) -> Result {
    if len == 0 || is_pinned(target) {
        return copy(stream, target as u64, source, len, wait);
    }
    valid(!target.is_null())?;
    let (target, source) = (target as usize, Span::new(stream.device, source, len)?);
    // SAFETY: the caller vouches for the target, and this call does not return before the work ends.
    submit(
        stream,
        Arc::new(move || unsafe { source.read(target as *mut u8) }),
        true,
    )
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemcpyHtoD_v2(target: u64, source: *const u8, len: usize) -> Status {
    // SAFETY: the caller's source has `len` bytes.
    on_stream("cuMemcpyHtoD_v2", 0, |stream| unsafe {
        upload(stream, target, source, len, true)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemcpyHtoDAsync_v2(
    target: u64,
    source: *const u8,
    len: usize,
    stream: Handle,
) -> Status {
    // SAFETY: the caller's source has `len` bytes.
    on_stream("cuMemcpyHtoDAsync_v2", stream, |stream| unsafe {
        upload(stream, target, source, len, false)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemcpyDtoH_v2(target: *mut u8, source: u64, len: usize) -> Status {
    // SAFETY: the caller's target has `len` bytes.
    on_stream("cuMemcpyDtoH_v2", 0, |stream| unsafe {
        download(stream, target, source, len, true)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemcpyDtoHAsync_v2(
    target: *mut u8,
    source: u64,
    len: usize,
    stream: Handle,
) -> Status {
    // SAFETY: the caller's target has `len` bytes.
    on_stream("cuMemcpyDtoHAsync_v2", stream, |stream| unsafe {
        download(stream, target, source, len, false)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemcpyDtoDAsync_v2(
    target: u64,
    source: u64,
    len: usize,
    stream: Handle,
) -> Status {
    on_stream("cuMemcpyDtoDAsync_v2", stream, |stream| {
        copy(stream, target, source, len, false)
    })
}

/// Ordered against the default streams of the current context and of both ends.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemcpyPeer(
    target: u64,
    to: Handle,
    source: u64,
    from: Handle,
    len: usize,
) -> Status {
    on_stream("cuMemcpyPeer", 0, |stream| {
        let (to, from) = (by_context(to)?, by_context(from)?);
        to.health().and(from.health())?;
        let work = transfer::copy((to, target), (from, source), len)?.work;
        let ends = [to, from].map(Stream::legacy);
        let copied = stream.submit_after(work, ends.map(|end| end.submit(nothing())).to_vec());
        for end in ends {
            end.submit_after(nothing(), vec![copied]);
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemcpyPeerAsync(
    target: u64,
    to: Handle,
    source: u64,
    from: Handle,
    len: usize,
    stream: Handle,
) -> Status {
    on_stream("cuMemcpyPeerAsync", stream, |stream| {
        submit(
            stream,
            transfer::copy((by_context(to)?, target), (by_context(from)?, source), len)?.work,
            false,
        )
    })
}

fn fill<T: Into<u32>>(stream: Stream, address: u64, value: T, count: usize) -> Result {
    submit(
        stream,
        transfer::fill(stream.device, address, value.into(), size_of::<T>(), count)?.work,
        false,
    )
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemsetD8Async(address: u64, value: u8, count: usize, stream: Handle) -> Status {
    on_stream("cuMemsetD8Async", stream, |stream| {
        fill(stream, address, value, count)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemsetD16Async(
    address: u64,
    value: u16,
    count: usize,
    stream: Handle,
) -> Status {
    on_stream("cuMemsetD16Async", stream, |stream| {
        fill(stream, address, value, count)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemsetD32Async(
    address: u64,
    value: u32,
    count: usize,
    stream: Handle,
) -> Status {
    on_stream("cuMemsetD32Async", stream, |stream| {
        fill(stream, address, value, count)
    })
}
