//! `Cuda`, with its pinned buffers, and `CudaException`.

use super::codes;
use super::error::{Result, Throw};
use super::host;
use crate::device::system;
use crate::memory::{pinned_pool, reachable};
use crate::queue::switch;
use crate::runtime;
use jni::objects::{JByteBuffer, JClass, JString};
use jni::sys::{jboolean, jint, jlong};
use jni::{Env, NativeMethod};

pub const NATIVES: &[NativeMethod] = &[
    native!(use_driver(path: JString)),
    native!(device_count() -> jint),
    native!(driver_version() -> jint),
    native!(describe() -> JString),
    native!(turn_queue_off()),
    native!(pinned_wants_collection(len: jlong) -> jboolean),
    native!(pinned_allocate(len: jlong) -> jlong),
    native!(pinned_buffer(address: jlong, len: jint) -> JByteBuffer),
    native!(pinned_pin(address: jlong, len: jlong)),
    native!(pinned_release(buffer: JByteBuffer, len: jint)),
    native!(pinned_unpin(address: jlong)),
    native!(pinned_free(address: jlong)),
    native!(error_text(code: jint) -> JString),
    native!(error_is_fatal(code: jint) -> jboolean),
];

fn use_driver(env: &mut Env, _: JClass, path: JString) -> Result<()> {
    system::use_driver(path.try_to_string(env)?);
    Ok(())
}

fn device_count(_: &mut Env, _: JClass) -> Result<jint> {
    Ok(system::devices().map_or(0, |devices| devices.len() as jint))
}

fn driver_version(_: &mut Env, _: JClass) -> Result<jint> {
    Ok(system::driver_version()?)
}

fn describe<'local>(env: &mut Env<'local>, _: JClass) -> Result<JString<'local>> {
    Ok(env.new_string(runtime::describe())?)
}

fn turn_queue_off(_: &mut Env, _: JClass) -> Result<()> {
    switch::turn_off();
    Ok(())
}

fn pinned_wants_collection(_: &mut Env, _: JClass, len: jlong) -> Result<jboolean> {
    Ok(pinned_pool::wants_collection(len as usize))
}

fn pinned_allocate(_: &mut Env, _: JClass, len: jlong) -> Result<jlong> {
    Ok(runtime::allocate_pinned(len as usize)? as jlong)
}

fn pinned_buffer<'local>(
    env: &mut Env<'local>,
    _: JClass,
    address: jlong,
    len: jint,
) -> Result<JByteBuffer<'local>> {
    // SAFETY: Java frees the memory only once this buffer and its views are unreachable.
    Ok(unsafe { env.new_direct_byte_buffer(address as *mut u8, len as usize) }?)
}

fn pinned_pin(_: &mut Env, _: JClass, address: jlong, len: jlong) -> Result<()> {
    // SAFETY: Java keeps the memory's arena open until `pinned_unpin` has returned.
    Ok(unsafe { runtime::pin(address as usize, len as usize) }?)
}

fn pinned_release(env: &mut Env, _: JClass, buffer: JByteBuffer, len: jint) -> Result<()> {
    Ok(reachable::release(
        host::direct_address(env, &buffer),
        len as usize,
    )?)
}

fn pinned_free(_: &mut Env, _: JClass, address: jlong) -> Result<()> {
    reachable::remove(address as usize);
    Ok(())
}

fn pinned_unpin(_: &mut Env, _: JClass, address: jlong) -> Result<()> {
    Ok(runtime::unpin(address as usize)?)
}

fn error_text<'local>(env: &mut Env<'local>, _: JClass, code: jint) -> Result<JString<'local>> {
    Ok(codes::text_of(code)
        .map(|text| env.new_string(text))
        .transpose()?
        .unwrap_or_default())
}

fn error_is_fatal(_: &mut Env, _: JClass, code: jint) -> Result<jboolean> {
    Ok(codes::status_of(code).is_some_and(|status| status.is_fatal()))
}
