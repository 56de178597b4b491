//! `CudaStream` and `CudaBatch`. Where a device comes with an id, no id means its default stream.

use super::convert::stream_or_default;
use super::error::{Result, Throw};
use super::{codes, handles, jvm, recent};
use crate::driver::Status;
use crate::gpu::batch::Batch;
use crate::gpu::stream::{Callback, Stream};
use crate::gpu::{self, Error, system};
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

/// The code that `query()` returns instead of throwing.
pub fn query_code(is_ready: gpu::Result<bool>) -> Result<jint> {
    match is_ready {
        Ok(true) => Ok(0),
        Ok(false) => Ok(codes::code_of(Status::NOT_READY)),
        Err(Error::Cuda(failure)) => Ok(codes::code_of(failure.status)),
        Err(other) => Err(other.into()),
    }
}

/// Wraps a `Consumer` of the exception, if any, that the earlier work ended in.
pub fn callback(env: &Env, consumer: &JObject) -> Result<Callback> {
    let consumer = env.new_global_ref(consumer)?;
    Ok(Box::new(move |outcome| {
        if !jvm::attach(c"cuda4j-callback") {
            // The JVM is exiting, and deleting the reference would try to attach again.
            return std::mem::forget(consumer);
        }
        // Java has handed whatever the consumer threw to the thread's handler.
        let _ = jvm::with_env(|env| {
            let failure = outcome
                .err()
                .map(|error| jvm::exception(env, &error))
                .transpose()?;
            jvm::run_callback(env, &consumer, &failure.unwrap_or_default())
        });
    }))
}

fn stream_create(
    _: &mut Env,
    _: JClass,
    device: jint,
    flags: jint,
    priority: jint,
) -> Result<jlong> {
    Ok(handles::insert::<Stream>(Stream::create(
        system::device(device)?,
        flags as u32,
        priority,
    )?))
}

fn stream_wrap(_: &mut Env, _: JClass, device: jint, handle: jlong) -> Result<jlong> {
    // SAFETY: `CudaStream.wrap` states this contract to its caller.
    Ok(handles::insert::<Stream>(unsafe {
        Stream::wrap(system::device(device)?, handle as usize)
    }?))
}

fn stream_handle(_: &mut Env, _: JClass, id: jlong) -> Result<jlong> {
    let stream = handles::get::<Stream>(id)?;
    stream.expose()?;
    Ok(stream.raw() as jlong)
}

fn stream_flags(_: &mut Env, _: JClass, id: jlong) -> Result<jint> {
    Ok(handles::get::<Stream>(id)?.flags()? as jint)
}

fn stream_priority(_: &mut Env, _: JClass, id: jlong) -> Result<jint> {
    Ok(handles::get::<Stream>(id)?.priority()?)
}

fn stream_query(_: &mut Env, _: JClass, id: jlong) -> Result<jint> {
    query_code(handles::get::<Stream>(id)?.query())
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
    Ok(stream_or_default(id, system::device(device)?)?.add_callback(callback(env, &consumer)?)?)
}

fn stream_close(_: &mut Env, _: JClass, id: jlong) -> Result<()> {
    Ok(handles::close::<Stream>(id, |stream| {
        recent::forget_streams();
        stream.close()
    })?)
}

fn batch_open(_: &mut Env, _: JClass, device: jint, stream: jlong) -> Result<jlong> {
    Ok(handles::insert::<Batch>(Batch::open(stream_or_default(
        stream,
        system::device(device)?,
    )?)?))
}

fn batch_close(_: &mut Env, _: JClass, id: jlong) -> Result<()> {
    Ok(handles::close::<Batch>(id, |batch| batch.close())?)
}
