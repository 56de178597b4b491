//! `CudaBuffer`. A range arrives as an id, an offset and a length, all in bytes.

use super::convert::stream_or_default;
use super::error::{Result, Throw};
use super::handles;
use super::host::{self, HeapBuffer, JavaArray};
use crate::gpu::memory::{Memory, Span};
use crate::gpu::pinned::PinnedSpan;
use crate::gpu::transfer::{self, Direction, PlainMemory};
use crate::gpu::work::Move;
use crate::gpu::{Error, system};
use jni::objects::{JClass, JObject};
use jni::sys::{jboolean, jint, jlong};
use jni::{Env, NativeMethod};

pub const NATIVES: &[NativeMethod] = &[
    native!(buffer_allocate(device: jint, len: jlong) -> jlong),
    native!(buffer_wrap(device: jint, address: jlong, len: jlong) -> jlong),
    native!(buffer_length(id: jlong) -> jlong),
    native!(buffer_address(id: jlong) -> jlong),
    native!(buffer_close(id: jlong)),
    native!(buffer_abandon(id: jlong) -> jboolean),
    native!(buffer_fill(id: jlong, offset: jlong, len: jlong, value: jint, width: jint, stream: jlong)),
    native!(buffer_copy(id: jlong, offset: jlong, len: jlong, source: jlong, from: jlong, stream: jlong)),
    native!(buffer_copy_array(id: jlong, offset: jlong, len: jlong, up: jboolean, array: JObject, kind: jint, first: jint)),
    native!(buffer_copy_heap(id: jlong, offset: jlong, len: jlong, up: jboolean, buffer: java.nio.Buffer)),
    native!(buffer_copy_direct(id: jlong, offset: jlong, len: jlong, up: jboolean, buffer: java.nio.Buffer, from: jlong, swap: jint)),
    native!(buffer_copy_pinned(id: jlong, offset: jlong, len: jlong, up: jboolean, buffer: java.nio.Buffer, from: jlong, stream: jlong)),
];

fn span(id: jlong, offset: jlong, len: jlong) -> Result<Span> {
    Ok(handles::get::<Memory>(id)?.span(offset as u64, len as u64))
}

fn direction(up: jboolean) -> Direction {
    if up {
        Direction::ToDevice
    } else {
        Direction::ToHost
    }
}

fn submit(work: Move, stream: jlong) -> Result<()> {
    Ok(stream_or_default(stream, work.target().memory.device)?.submit(work)?)
}

fn buffer_allocate(_: &mut Env, _: JClass, device: jint, len: jlong) -> Result<jlong> {
    Ok(handles::insert::<Memory>(Memory::allocate(
        system::device(device)?,
        len as u64,
    )?))
}

fn buffer_wrap(_: &mut Env, _: JClass, device: jint, address: jlong, len: jlong) -> Result<jlong> {
    Ok(handles::insert::<Memory>(Memory::wrap(
        system::device(device)?,
        address as u64,
        len as u64,
    )?))
}

fn buffer_length(_: &mut Env, _: JClass, id: jlong) -> Result<jlong> {
    let memory = handles::get::<Memory>(id)?;
    memory.lifetime.check()?;
    Ok(memory.len as jlong)
}

fn buffer_address(_: &mut Env, _: JClass, id: jlong) -> Result<jlong> {
    Ok(handles::get::<Memory>(id)?.expose()? as jlong)
}

fn buffer_close(_: &mut Env, _: JClass, id: jlong) -> Result<()> {
    Ok(handles::close::<Memory>(id, |memory| memory.close())?)
}

/// The id stays valid, because a call that was passed it may still be on its way.
fn buffer_abandon(_: &mut Env, _: JClass, id: jlong) -> Result<jboolean> {
    Ok(handles::get::<Memory>(id)
        .map(|memory| memory.abandon())
        .is_ok())
}

fn buffer_fill(
    _: &mut Env,
    _: JClass,
    id: jlong,
    offset: jlong,
    len: jlong,
    value: jint,
    width: jint,
    stream: jlong,
) -> Result<()> {
    submit(
        Move::Fill {
            to: span(id, offset, len)?,
            value: value as u32,
            width: width as usize,
        },
        stream,
    )
}

fn buffer_copy(
    _: &mut Env,
    _: JClass,
    id: jlong,
    offset: jlong,
    len: jlong,
    source: jlong,
    from: jlong,
    stream: jlong,
) -> Result<()> {
    submit(
        Move::Copy {
            to: span(id, offset, len)?,
            from: span(source, from, len)?,
        },
        stream,
    )
}

fn buffer_copy_array(
    env: &mut Env,
    _: JClass,
    id: jlong,
    offset: jlong,
    len: jlong,
    up: jboolean,
    array: JObject,
    kind: jint,
    first: jint,
) -> Result<()> {
    // SAFETY: each overload in Java passes the kind of its own array type.
    let array = unsafe { JavaArray::new(env, &array, kind, first) }?;
    Ok(transfer::copy(
        &span(id, offset, len)?,
        direction(up),
        &array,
    )?)
}

fn buffer_copy_heap(
    env: &mut Env,
    _: JClass,
    id: jlong,
    offset: jlong,
    len: jlong,
    up: jboolean,
    buffer: JObject,
) -> Result<()> {
    Ok(transfer::copy(
        &span(id, offset, len)?,
        direction(up),
        &HeapBuffer::new(env, &buffer)?,
    )?)
}

fn buffer_copy_direct(
    env: &mut Env,
    _: JClass,
    id: jlong,
    offset: jlong,
    len: jlong,
    up: jboolean,
    buffer: JObject,
    from: jlong,
    swap: jint,
) -> Result<()> {
    let address = host::direct_address(env, &buffer) + from as usize;
    // SAFETY: Java has checked the range and that a target is writable, and the reference that
    // this call holds keeps the buffer's memory.
    let memory = unsafe { PlainMemory::new(address, len as usize, swap as usize) };
    Ok(transfer::copy(
        &span(id, offset, len)?,
        direction(up),
        &memory,
    )?)
}

fn buffer_copy_pinned(
    env: &mut Env,
    _: JClass,
    id: jlong,
    offset: jlong,
    len: jlong,
    up: jboolean,
    buffer: JObject,
    from: jlong,
    stream: jlong,
) -> Result<()> {
    let host = PinnedSpan::find(
        host::direct_address(env, &buffer) + from as usize,
        len as usize,
    )
    .ok_or_else(|| {
        let blocking = if up { "copyFrom" } else { "copyTo" };
        Error::Argument(format!(
            "an asynchronous copy needs pinned memory, and this buffer is pageable; get one from \
             Cuda.allocatePinnedHostBuffer, or use {blocking}"
        ))
    })?;
    submit(
        Move::Host {
            span: span(id, offset, len)?,
            host,
            direction: direction(up),
        },
        stream,
    )
}
