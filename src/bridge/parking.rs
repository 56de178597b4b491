//! `VirtualThreads`.

use super::error::{Result, Throw};
use super::{callback, handles};
use crate::device::system;
use crate::error;
use crate::memory::Buffer;
use crate::queue::stream_memory;
use crate::runtime::parking::{self, Advice, Awaited};
use crate::runtime::{self, DeviceState};
use jni::objects::{JClass, JObject};
use jni::sys::{jint, jlong};
use jni::{Env, NativeMethod};

pub const NATIVES: &[NativeMethod] = &[native!(
    advise_wait(call: jint, id: jlong, stream: jlong, wake: java.util.function.Consumer) -> jint
)];

/// The calls, as `VirtualThreads.java` numbers them.
const STREAM: jint = 0;
const EVENT: jint = 1;
const DEVICE: jint = 2;
const COPY: jint = 3;
const CLOSE: jint = 4;

fn advise_wait(
    env: &mut Env,
    _: JClass,
    call: jint,
    id: jlong,
    stream: jlong,
    consumer: JObject,
) -> Result<jint> {
    let wake = || {
        let callback = (!consumer.is_null()).then(|| callback::wrap(env, &consumer).ok())??;
        Some(Box::new(move || callback(Ok(()))) as Box<_>)
    };
    // The call itself reports an object that is closed.
    let awaited = awaited(call, id, stream).ok().flatten();
    Ok(awaited.map_or(Advice::Call, |awaited| parking::advise(&awaited, wake)) as jint)
}

fn awaited(call: jint, id: jlong, stream: jlong) -> error::Result<Option<Awaited>> {
    Ok(Some(match call {
        STREAM => Awaited::Stream(handles::get(id)?),
        EVENT => Awaited::Event(handles::get(id)?),
        DEVICE => Awaited::Device(system::device(id as jint)?),
        COPY if stream != handles::NONE => Awaited::Copy(handles::get(stream)?),
        COPY => {
            let buffer = handles::get::<Buffer>(id)?;
            let own = stream_memory::stream_of(&buffer).filter(|own| !own.lifetime().has_ended());
            let default = || DeviceState::of(buffer.context).default_stream.clone();
            Awaited::Copy(own.unwrap_or_else(default))
        }
        CLOSE => {
            let buffer = handles::get::<Buffer>(id)?;
            if runtime::closes_in_stream_order(&buffer) {
                return Ok(None);
            }
            Awaited::Device(buffer.context.device)
        }
        _ => return Ok(None),
    }))
}
