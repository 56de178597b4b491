//! Streams and callbacks.

use super::{Out, call, in_context};
use crate::attributes::GREATEST_PRIORITY;
use crate::device::Device;
use crate::handles::{Handle, Table};
use crate::queue::{self, Kind, Stream};
use crate::status::{Result, Status, require, valid};
use crate::{capture, lock, ordered};
use std::cell::RefCell;
use std::collections::BTreeMap;

pub static STREAMS: Table<Stream> = Table::new();

type Callback = unsafe extern "C" fn(stream: Handle, status: Status, data: usize);

/// The calling thread's own default stream.
fn per_thread(device: &'static Device) -> Stream {
    thread_local! {
        static BY_ORDINAL: RefCell<BTreeMap<usize, Stream>> = const { RefCell::new(BTreeMap::new()) };
    }
    BY_ORDINAL.with_borrow_mut(|streams| {
        *streams
            .entry(device.ordinal)
            .or_insert_with(|| Stream::new(device, Kind::Blocking, 0))
    })
}

/// The stream that a handle means in a device's context.
pub fn resolve(device: &'static Device, handle: Handle) -> Result<Stream> {
    Ok(match handle {
        0 | 1 => Stream::legacy(device),
        2 => per_thread(device),
        _ => *STREAMS.get(handle)?,
    })
}

/// Runs an entry point on a stream.
pub fn on_stream(
    symbol: &'static str,
    handle: Handle,
    body: impl FnOnce(Stream) -> Result,
) -> Status {
    in_context(symbol, |device| {
        let stream = resolve(device, handle)?;
        drop(lock(&stream.device.stall));
        stream.device.health()?;
        body(stream)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamCreateWithPriority(
    stream: Out<Handle>,
    flags: u32,
    priority: i32,
) -> Status {
    in_context("cuStreamCreateWithPriority", |device| {
        valid(flags <= 1)?;
        let kind = if flags == 0 {
            Kind::Blocking
        } else {
            Kind::NonBlocking
        };
        stream.put_with(|| {
            Ok(STREAMS.insert(Stream::new(
                device,
                kind,
                priority.clamp(GREATEST_PRIORITY, 0),
            )))
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamDestroy_v2(stream: Handle) -> Status {
    in_context("cuStreamDestroy_v2", |_| STREAMS.remove(stream).map(drop))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamGetFlags(stream: Handle, flags: Out<u32>) -> Status {
    on_stream("cuStreamGetFlags", stream, |stream| {
        flags.put((stream.kind == Kind::NonBlocking).into())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamGetPriority(stream: Handle, priority: Out<i32>) -> Status {
    on_stream("cuStreamGetPriority", stream, |stream| {
        priority.put(stream.priority)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamQuery(stream: Handle) -> Status {
    on_stream("cuStreamQuery", stream, |stream| {
        require(queue::query(&stream.pending()), Status::NOT_READY)?;
        stream.device.health()
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamSynchronize(stream: Handle) -> Status {
    on_stream("cuStreamSynchronize", stream, |stream| {
        queue::wait(stream.pending());
        ordered::release_surplus(stream.device);
        stream.device.health()
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuStreamAddCallback(
    handle: Handle,
    callback: Option<Callback>,
    data: usize,
    flags: u32,
) -> Status {
    on_stream("cuStreamAddCallback", handle, |stream| {
        valid(flags == 0)?;
        let callback = callback.ok_or(Status::INVALID_VALUE)?;
        // SAFETY: the caller asked for this function to be called once, on any thread, with `data`.
        stream.add_callback(Box::new(move |status| unsafe {
            callback(handle, status, data)
        }));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuThreadExchangeStreamCaptureMode(mode: Option<&mut u32>) -> Status {
    call("cuThreadExchangeStreamCaptureMode", || {
        let mode = mode
            .filter(|mode| **mode <= 2)
            .ok_or(Status::INVALID_VALUE)?;
        *mode = capture::MODE.replace(*mode);
        Ok(())
    })
}
