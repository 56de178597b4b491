//! `LeakWatch`: objects that Java has collected. Each native returns whether it was still open.
//!
//! Only graphs and batches are closed: a graph would keep pinned memory from being collected, and
//! a batch would go on changing when its stream submits.

use super::error::{Result, Throw};
use super::handles::{self, ModuleEntry, Tabled};
use crate::error;
use crate::kernel::Linker;
use crate::memory::Buffer;
use crate::queue::{Batch, Event, Graph, Stream};
use jni::objects::JClass;
use jni::sys::{jboolean, jlong};
use jni::{Env, NativeMethod};
use std::sync::Arc;

pub const NATIVES: &[NativeMethod] = &[
    native!(buffer_abandon(id: jlong) -> jboolean),
    native!(module_abandon(id: jlong) -> jboolean),
    native!(stream_abandon(id: jlong) -> jboolean),
    native!(event_abandon(id: jlong) -> jboolean),
    native!(graph_abandon(id: jlong) -> jboolean),
    native!(linker_abandon(id: jlong) -> jboolean),
    native!(batch_abandon(id: jlong) -> jboolean),
];

/// Closes an object if it is open. Nobody is left to be told of a failure.
fn close<T: Tabled>(
    id: jlong,
    release: impl FnOnce(Arc<T>) -> error::Result<()>,
) -> Result<jboolean> {
    let was_open = handles::get::<T>(id).is_ok();
    let _ = handles::close(id, release);
    Ok(was_open)
}

fn buffer_abandon(_: &mut Env, _: JClass, id: jlong) -> Result<jboolean> {
    Ok(handles::get::<Buffer>(id)
        .map(|buffer| buffer.abandon())
        .is_ok())
}

fn module_abandon(_: &mut Env, _: JClass, id: jlong) -> Result<jboolean> {
    Ok(handles::get::<ModuleEntry>(id).is_ok())
}

fn stream_abandon(_: &mut Env, _: JClass, id: jlong) -> Result<jboolean> {
    Ok(handles::get::<Stream>(id).is_ok())
}

fn event_abandon(_: &mut Env, _: JClass, id: jlong) -> Result<jboolean> {
    Ok(handles::get::<Event>(id).is_ok())
}

fn graph_abandon(_: &mut Env, _: JClass, id: jlong) -> Result<jboolean> {
    close(id, Graph::close)
}

fn linker_abandon(_: &mut Env, _: JClass, id: jlong) -> Result<jboolean> {
    Ok(handles::get::<Linker>(id).is_ok())
}

fn batch_abandon(_: &mut Env, _: JClass, id: jlong) -> Result<jboolean> {
    close(id, Batch::close)
}
