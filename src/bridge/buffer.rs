//! `CudaBuffer`. A range arrives as a buffer's id, a view's number, an offset and a length.

use super::error::{Result, Throw};
use super::handles;
use super::host::{self, HeapBuffer};
use crate::device::caller;
use crate::driver::Direction;
use crate::error::{self, Error};
use crate::memory::{Buffer, Span, View, reachable};
use crate::queue::{self, Stream, stream_memory};
use crate::runtime::{self, DeviceState};
use crate::transfer::{Host, PlainMemory};
use jni::objects::{JClass, JObject};
use jni::sys::{jboolean, jint, jlong};
use jni::{Env, NativeMethod};
use std::sync::Arc;

pub const NATIVES: &[NativeMethod] = &[
    native!(buffer_allocate(device: jint, len: jlong) -> jlong),
    native!(stream_allocate(stream: jlong, len: jlong) -> jlong),
    native!(buffer_wrap(device: jint, address: jlong, len: jlong) -> jlong),
    native!(buffer_length(id: jlong, view: jlong) -> jlong),
    native!(buffer_address(id: jlong, view: jlong) -> jlong),
    native!(buffer_close(id: jlong)),
    native!(buffer_close_view(id: jlong, view: jlong, has_stream: jboolean)),
    native!(buffer_forget_view(id: jlong, view: jlong)),
    native!(buffer_fill(id: jlong, view: jlong, offset: jlong, len: jlong, value: jint, width: jint, stream: jlong)),
    native!(buffer_copy(id: jlong, view: jlong, offset: jlong, len: jlong, source: jlong, source_view: jlong, from: jlong, stream: jlong)),
    native!(buffer_copy_array(id: jlong, view: jlong, offset: jlong, len: jlong, up: jboolean, array: JObject, first: jint, stream: jlong)),
    native!(buffer_copy_heap(id: jlong, view: jlong, offset: jlong, len: jlong, up: jboolean, buffer: java.nio.Buffer, stream: jlong)),
    native!(check_mapping(buffer: java.nio.Buffer, from: jlong, len: jlong)),
    native!(buffer_copy_direct(id: jlong, view: jlong, offset: jlong, len: jlong, up: jboolean, buffer: java.nio.Buffer, from: jlong, swap: jint, stream: jlong)),
    native!(buffer_copy_pinned(id: jlong, view: jlong, offset: jlong, len: jlong, up: jboolean, buffer: java.nio.Buffer, from: jlong, stream: jlong)),
];

fn span(id: jlong, view: jlong, offset: jlong, len: jlong) -> Result<Span> {
    let buffer = handles::get::<Buffer>(id)?;
    buffer.check(View(view))?;
    Ok(buffer.span(View(view), offset as u64, len as u64))
}

fn direction(up: jboolean) -> Direction {
    if up {
        Direction::ToDevice
    } else {
        Direction::ToHost
    }
}

/// Gives `body` the stream that Java names, or else the one that the buffer belongs to if that is
/// open. It stays open meanwhile.
fn with_chosen_stream(
    id: jlong,
    span: &Span,
    body: impl FnOnce(Option<&Arc<Stream>>) -> error::Result<()>,
) -> Result<()> {
    let named = (id != handles::NONE)
        .then(|| handles::get::<Stream>(id))
        .transpose()?;
    let Some(stream) = named.or_else(|| stream_memory::stream_of(&span.buffer)) else {
        return Ok(body(None)?);
    };
    Ok(match stream.lifetime().hold() {
        Ok(_held) => body(Some(&stream)),
        Err(_) if id == handles::NONE => body(None),
        Err(closed) => Err(closed),
    }?)
}

/// As [`with_chosen_stream`], with the default stream where none has been chosen.
fn with_stream(
    id: jlong,
    span: &Span,
    body: impl FnOnce(&Arc<Stream>) -> error::Result<()>,
) -> Result<()> {
    let default = || &DeviceState::of(span.buffer.context).default_stream;
    with_chosen_stream(id, span, |stream| body(stream.unwrap_or_else(|| default())))
}

fn transfer(stream: jlong, span: &Span, up: jboolean, host: &dyn Host) -> Result<()> {
    let DeviceState {
        transfers,
        default_stream,
        ..
    } = DeviceState::of(span.buffer.context);
    with_chosen_stream(stream, span, |stream| {
        transfers.copy(default_stream, stream, span, direction(up), host)
    })
}

fn buffer_allocate(_: &mut Env, _: JClass, device: jint, len: jlong) -> Result<jlong> {
    let buffer = DeviceState::enter(device, "allocating a buffer", |state, entered| {
        state.allocating(entered, len as u64, || {
            Buffer::allocate(entered, state.pool, len as u64)
        })
    })?;
    Ok(handles::insert(buffer))
}

fn stream_allocate(_: &mut Env, _: JClass, stream: jlong, len: jlong) -> Result<jlong> {
    let (stream, len) = (handles::get::<Stream>(stream)?, len as u64);
    let buffer = stream.context().enter("allocating a buffer", |entered| {
        DeviceState::of(entered.context).allocating(entered, len, || {
            stream_memory::allocate(entered, &stream, len)
        })
    })?;
    Ok(handles::insert(buffer))
}

fn buffer_wrap(_: &mut Env, _: JClass, device: jint, address: jlong, len: jlong) -> Result<jlong> {
    let context = DeviceState::enter(device, "wrapping a buffer", |state, _| Ok(state.context))?;
    let buffer = Buffer::foreign(context, address as u64, len as u64);
    runtime::share_buffer(&buffer)?;
    Ok(handles::insert(buffer))
}

fn buffer_length(_: &mut Env, _: JClass, id: jlong, view: jlong) -> Result<jlong> {
    Ok(span(id, view, 0, 0)?.buffer.len as jlong)
}

fn buffer_address(_: &mut Env, _: JClass, id: jlong, view: jlong) -> Result<jlong> {
    let buffer = span(id, view, 0, 0)?.buffer;
    let is_first = !buffer.lifetime.is_shared();
    runtime::share_buffer(&buffer)?;
    if is_first {
        // The address is right for the buffer's own device in any case.
        let _ = DeviceState::of(buffer.context).open_to_peers();
    }
    Ok(buffer.address as jlong)
}

fn buffer_close(_: &mut Env, _: JClass, id: jlong) -> Result<()> {
    if handles::get::<Buffer>(id).is_ok_and(|buffer| runtime::closes_in_stream_order(&buffer)) {
        return Ok(handles::close_even_in_recording(id, runtime::close_buffer)?);
    }
    Ok(handles::close(id, runtime::close_buffer)?)
}

/// A view whose work goes in a stream's order can be closed inside a recording too.
fn buffer_close_view(
    _: &mut Env,
    _: JClass,
    id: jlong,
    view: jlong,
    has_stream: jboolean,
) -> Result<()> {
    let buffer = handles::get::<Buffer>(id).ok();
    // A buffer that is gone may have been closed in this very recording.
    if has_stream || buffer.as_ref().is_none_or(|buffer| buffer.owner.is_some()) {
        caller::require_outside_callback("close")?;
    } else {
        caller::require_ordinary("close")?;
    }
    if let Some(buffer) = buffer {
        if caller::is_recording() {
            queue::exempt(buffer.views.lifetime(View(view)));
        }
        buffer.views.close(View(view));
    }
    Ok(())
}

/// Java has collected a closed view.
fn buffer_forget_view(_: &mut Env, _: JClass, id: jlong, view: jlong) -> Result<()> {
    if let Ok(buffer) = handles::get::<Buffer>(id) {
        buffer.views.forget(View(view));
    }
    Ok(())
}

fn buffer_fill(
    _: &mut Env,
    _: JClass,
    id: jlong,
    view: jlong,
    offset: jlong,
    len: jlong,
    value: jint,
    width: jint,
    stream: jlong,
) -> Result<()> {
    let to = span(id, view, offset, len)?;
    with_stream(stream, &to, |stream| {
        queue::fill(stream, &to, value as u32, width as usize)
    })
}

fn buffer_copy(
    _: &mut Env,
    _: JClass,
    id: jlong,
    view: jlong,
    offset: jlong,
    len: jlong,
    source: jlong,
    source_view: jlong,
    from: jlong,
    stream: jlong,
) -> Result<()> {
    let (to, from) = (
        span(id, view, offset, len)?,
        span(source, source_view, from, len)?,
    );
    let source = DeviceState::of(from.buffer.context).queues;
    with_stream(stream, &to, |stream| {
        queue::copy(stream, &to, &from, source)
    })
}

fn buffer_copy_array(
    env: &mut Env,
    _: JClass,
    id: jlong,
    view: jlong,
    offset: jlong,
    len: jlong,
    up: jboolean,
    array: JObject,
    first: jint,
    stream: jlong,
) -> Result<()> {
    transfer(
        stream,
        &span(id, view, offset, len)?,
        up,
        &*host::array(env, &array, first as usize)?,
    )
}

fn buffer_copy_heap(
    env: &mut Env,
    _: JClass,
    id: jlong,
    view: jlong,
    offset: jlong,
    len: jlong,
    up: jboolean,
    buffer: JObject,
    stream: jlong,
) -> Result<()> {
    transfer(
        stream,
        &span(id, view, offset, len)?,
        up,
        &HeapBuffer::new(env, &buffer)?,
    )
}

fn check_mapping(env: &mut Env, _: JClass, buffer: JObject, from: jlong, len: jlong) -> Result<()> {
    let address = host::direct_address(env, &buffer) + from as usize;
    Ok(PlainMemory::check_mapping(address, len as usize)?)
}

fn buffer_copy_direct(
    env: &mut Env,
    _: JClass,
    id: jlong,
    view: jlong,
    offset: jlong,
    len: jlong,
    up: jboolean,
    buffer: JObject,
    from: jlong,
    swap: jint,
    stream: jlong,
) -> Result<()> {
    let span = span(id, view, offset, len)?;
    let address = host::direct_address(env, &buffer) + from as usize;
    // SAFETY: Java has checked the range and that a target is writable, and the reference that
    // this call holds keeps the buffer's memory.
    let memory = unsafe { PlainMemory::new(address, span.len, swap as usize) };
    transfer(stream, &span, up, &memory)
}

fn buffer_copy_pinned(
    env: &mut Env,
    _: JClass,
    id: jlong,
    view: jlong,
    offset: jlong,
    len: jlong,
    up: jboolean,
    buffer: JObject,
    from: jlong,
    stream: jlong,
) -> Result<()> {
    let span = span(id, view, offset, len)?;
    let address = host::direct_address(env, &buffer) + from as usize;
    let host = reachable::find(address, span.len)?.ok_or_else(|| {
        let blocking = if up { "copyFrom" } else { "copyTo" };
        Error::Argument(format!(
            "an asynchronous copy needs pinned memory, and this buffer is pageable; get one from \
             Cuda.allocatePinnedHostBuffer, or use {blocking}"
        ))
    })?;
    with_stream(stream, &span, |stream| {
        queue::copy_pinned(stream, &span, direction(up), host)
    })
}
