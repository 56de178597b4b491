//! `CudaStream` and `CudaBatch`. Where a device comes with an id, no id means its default stream.

use super::convert::stream_of;
use super::error::{Result, Throw};
use super::{callback, codes, handles};
use crate::queue::{Batch, Stream};
use crate::runtime::{self, DeviceState};
use jni::objects::{JClass, JObject};
use jni::sys::{jint, jlong};
use jni::{Env, NativeMethod};

pub const NATIVES: &[NativeMethod] = &[
    native!(stream_create(device: jint, flags: jint, priority: jint) -> jlong),
    native!(stream_wrap(device: jint, handle: jlong) -> jlong),
    native!(stream_handle(id: jlong) -> jlong),
    native!(stream_flags(id: jlong) -> jint),
    native!(stream_priority(id: jlong) -> jint),
    native!(stream_query(id: jlong) -> jint),
    native!(stream_synchronize(id: jlong)),
    native!(stream_add_callback(device: jint, id: jlong, callback: java.util.function.Consumer)),
    native!(stream_close(id: jlong)),
    native!(batch_open(device: jint, stream: jlong) -> jlong),
    native!(batch_close(id: jlong)),
];

fn stream_create(
    _: &mut Env,
    _: JClass,
    device: jint,
    flags: jint,
    priority: jint,
) -> Result<jlong> {
    let stream = DeviceState::enter(device, "creating a stream", |state, entered| {
        Stream::create(entered, state.queues, flags as u32, priority)
    })?;
    Ok(handles::insert(stream))
}

fn stream_wrap(_: &mut Env, _: JClass, device: jint, handle: jlong) -> Result<jlong> {
    let stream = DeviceState::enter(device, "wrapping a stream", |state, entered| {
        // SAFETY: `CudaStream.wrap` states this contract to its caller.
        unsafe { Stream::wrap(entered, state.queues, handle as usize) }
    })?;
    runtime::share(stream.context(), stream.lifetime()).inspect_err(|_| drop(stream.close()))?;
    Ok(handles::insert(stream))
}

fn stream_handle(_: &mut Env, _: JClass, id: jlong) -> Result<jlong> {
    let stream = handles::get::<Stream>(id)?;
    runtime::share(stream.context(), stream.lifetime())?;
    Ok(stream.handle()? as jlong)
}

fn stream_flags(_: &mut Env, _: JClass, id: jlong) -> Result<jint> {
    Ok(handles::get::<Stream>(id)?.flags()? as jint)
}

fn stream_priority(_: &mut Env, _: JClass, id: jlong) -> Result<jint> {
    Ok(handles::get::<Stream>(id)?.priority()?)
}

fn stream_query(_: &mut Env, _: JClass, id: jlong) -> Result<jint> {
    Ok(codes::query_code(handles::get::<Stream>(id)?.query())?)
}

fn stream_synchronize(_: &mut Env, _: JClass, id: jlong) -> Result<()> {
    Ok(handles::get::<Stream>(id)?.synchronize()?)
}

fn stream_add_callback(
    env: &mut Env,
    _: JClass,
    device: jint,
    id: jlong,
    consumer: JObject,
) -> Result<()> {
    Ok(
        stream_of(device, id, "adding a callback")?
            .add_callback(callback::wrap(env, &consumer)?)?,
    )
}

fn stream_close(_: &mut Env, _: JClass, id: jlong) -> Result<()> {
    Ok(handles::close::<Stream>(id, |stream| stream.close())?)
}

fn batch_open(_: &mut Env, _: JClass, device: jint, stream: jlong) -> Result<jlong> {
    Ok(handles::insert(Batch::open(&*stream_of(
        device, stream, "batch",
    )?)?))
}

fn batch_close(_: &mut Env, _: JClass, id: jlong) -> Result<()> {
    Ok(handles::close(id, Batch::close)?)
}
