//! Launches. This native is written below the jni crate's checked layer, whose bookkeeping would
//! be a third of a launch's overhead; a failure goes through that layer like any other.

use super::arguments::{Arguments, Entry};
use super::error::{Result, Throw};
use super::handle_cache::HandleCache;
use super::{convert, field_names, handles};
use crate::driver::Shape;
use crate::error;
use crate::kernel::Function;
use crate::queue;
use jni::objects::{JClass, JLongArray, JObjectArray, JString};
use jni::sys::{jboolean, jint, jlong};
use jni::{Env, EnvUnowned, NativeMethod};
use std::panic::{catch_unwind, resume_unwind};

pub const NATIVES: &[NativeMethod] = &[
    jni::native_method! {
        abi_check = UnsafeDebugOnly,
        static raw fn launch(
            id: jlong, stream: jlong, words: jlong[], count: jint, entries: jint,
            gx: jint, gy: jint, gz: jint, bx: jint, by: jint, bz: jint, shared: jint,
            clustered: jboolean, cx: jint, cy: jint, cz: jint, cooperative: jboolean
        )
    },
    native!(register_field_names(names: JString[]) -> jint),
    native!(function_check_types(id: jlong, words: jlong[], count: jint, entries: jint)),
];

#[inline(always)]
fn launch(
    env: EnvUnowned,
    _: JClass,
    id: jlong,
    stream: jlong,
    array: JLongArray,
    count: jint,
    entries: jint,
    gx: jint,
    gy: jint,
    gz: jint,
    bx: jint,
    by: jint,
    bz: jint,
    shared: jint,
    clustered: jboolean,
    cx: jint,
    cy: jint,
    cz: jint,
    cooperative: jboolean,
) {
    let size = |size: [jint; 3]| size.map(|axis| axis as u32);
    let shape = Shape {
        grid: size([gx, gy, gz]),
        block: size([bx, by, bz]),
        shared_bytes: shared as u32,
        cluster: clustered.then(|| size([cx, cy, cz])),
        cooperative,
    };
    let (raw, array) = (env.as_raw(), array.as_raw());
    let outcome = catch_unwind(
        #[inline(always)]
        || {
            HandleCache::with(
                #[inline(always)]
                |cache| {
                    let words = cache.room_for(entries as usize).as_mut_ptr().cast();
                    // SAFETY: `raw` is this thread's environment, and `words` has room for the
                    // region. If the array is too short, an exception is pending, and the empty
                    // last entry is refused below.
                    unsafe { ((**raw).v1_1.GetLongArrayRegion)(raw, array, 0, 3 * entries, words) };
                    submit(cache, id, stream, &shape, count as usize)
                },
            )
        },
    );
    if !matches!(outcome, Ok(Ok(()))) {
        report(env, outcome);
    }
}

#[cold]
fn report(mut env: EnvUnowned, outcome: std::thread::Result<error::Result<()>>) {
    let fail =
        |_: &mut Env| -> Result<()> { Ok(outcome.unwrap_or_else(|panic| resume_unwind(panic))?) };
    env.with_env(fail).resolve::<Throw>();
}

/// Resolves the ids, checks the arguments, and submits the launch.
#[inline(always)]
fn submit(
    cache: &mut HandleCache,
    id: jlong,
    stream: jlong,
    shape: &Shape,
    count: usize,
) -> error::Result<()> {
    let HandleCache {
        functions,
        buffers,
        streams,
        entries,
    } = cache;
    let (function, default) = functions.get(id)?;
    let stream = if stream == handles::NONE {
        *default
    } else {
        streams.get(stream)?
    };
    queue::launch(
        stream,
        function,
        shape,
        #[inline(always)]
        |guard, parameters| {
            let mut arguments = Arguments {
                entries,
                buffers: Some((&mut *buffers, guard)),
            };
            function.signature.pack(count, &mut arguments, parameters)
        },
    )
}

fn register_field_names(env: &mut Env, _: JClass, names: JObjectArray<JString>) -> Result<jint> {
    Ok(field_names::register(convert::strings(env, &names)?) as jint)
}

fn function_check_types(
    env: &mut Env,
    _: JClass,
    id: jlong,
    array: JLongArray,
    count: jint,
    entries: jint,
) -> Result<()> {
    let signature = &handles::get::<Function>(id)?.signature;
    let mut words = vec![Entry::default(); entries as usize];
    array.get_region(env, 0, words.as_flattened_mut())?;
    let mut types = Arguments {
        entries: &words,
        buffers: None,
    };
    Ok(signature.pack(count as usize, &mut types, &mut vec![0; signature.words])?)
}

#[cfg(test)]
mod tests;
