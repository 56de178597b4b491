//! `Cuda`, with its pinned buffers, and `CudaException`.

use super::codes;
use super::error::{Result, Throw};
use crate::device::system;
use crate::memory::pinned;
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
    native!(pinned_allocate(len: jint) -> JByteBuffer),
    native!(pinned_address(buffer: JByteBuffer) -> jlong),
    native!(pinned_release(address: jlong)),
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

fn pinned_allocate<'local>(
    env: &mut Env<'local>,
    _: JClass,
    len: jint,
) -> Result<JByteBuffer<'local>> {
    let address = runtime::allocate_pinned(len as usize)?;
    // SAFETY: Java releases the memory only once this buffer and its views are unreachable.
    let buffer = unsafe { env.new_direct_byte_buffer(address as *mut u8, len as usize) };
    Ok(buffer.inspect_err(|_| pinned::release(address))?)
}

fn pinned_address(env: &mut Env, _: JClass, buffer: JByteBuffer) -> Result<jlong> {
    Ok(env.get_direct_buffer_address(&buffer)? as jlong)
}

fn pinned_release(_: &mut Env, _: JClass, address: jlong) -> Result<()> {
    pinned::release(address as usize);
    Ok(())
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
