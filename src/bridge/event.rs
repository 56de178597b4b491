//! `CudaEvent`.

use super::convert::stream_of;
use super::error::{Result, Throw};
use super::{callback, codes, handles};
use crate::queue::{Event, Stream};
use crate::runtime::DeviceState;
use jni::objects::{JClass, JObject};
use jni::sys::{jfloat, jint, jlong};
use jni::{Env, NativeMethod};

pub const NATIVES: &[NativeMethod] = &[
    native!(event_create(device: jint, flags: jint) -> jlong),
    native!(event_record(id: jlong, device: jint, stream: jlong)),
    native!(event_query(id: jlong) -> jint),
    native!(event_synchronize(id: jlong)),
    native!(event_elapsed(id: jlong, start: jlong) -> jfloat),
    native!(event_precede(id: jlong, stream: jlong)),
    native!(event_add_callback(id: jlong, callback: java.util.function.Consumer)),
    native!(event_close(id: jlong)),
];

fn event_create(_: &mut Env, _: JClass, device: jint, flags: jint) -> Result<jlong> {
    let event = DeviceState::enter(device, "creating an event", |state, entered| {
        Event::create(entered, state.queues, flags as u32)
    })?;
    Ok(handles::insert(event))
}

fn event_record(_: &mut Env, _: JClass, id: jlong, device: jint, stream: jlong) -> Result<()> {
    Ok(handles::get::<Event>(id)?.record(&*stream_of(device, stream, "recording an event")?)?)
}

fn event_query(_: &mut Env, _: JClass, id: jlong) -> Result<jint> {
    Ok(codes::query_code(handles::get::<Event>(id)?.query())?)
}

fn event_synchronize(_: &mut Env, _: JClass, id: jlong) -> Result<()> {
    Ok(handles::get::<Event>(id)?.synchronize()?)
}

fn event_elapsed(_: &mut Env, _: JClass, id: jlong, start: jlong) -> Result<jfloat> {
    Ok(handles::get::<Event>(id)?.milliseconds_since(&*handles::get::<Event>(start)?)?)
}

fn event_precede(_: &mut Env, _: JClass, id: jlong, stream: jlong) -> Result<()> {
    Ok(handles::get::<Event>(id)?.precede(&*handles::get::<Stream>(stream)?)?)
}

fn event_add_callback(env: &mut Env, _: JClass, id: jlong, consumer: JObject) -> Result<()> {
    Ok(handles::get::<Event>(id)?.when_done(callback::wrap(env, &consumer)?)?)
}

fn event_close(_: &mut Env, _: JClass, id: jlong) -> Result<()> {
    Ok(handles::close(id, Event::close)?)
}
