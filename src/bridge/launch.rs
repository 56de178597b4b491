//! Launches. This native is written below the jni crate's checked layer, whose bookkeeping would
//! be a third of a launch's overhead; a failure goes through that layer like any other.

use super::error::{Result, Throw};
use super::handles;
use super::recent::{RECENT, Recent};
use super::words::Words;
use crate::gpu::function::Function;
use crate::gpu::launch::{Launch, Shape};
use crate::gpu::scratch::Scratch;
use crate::gpu::{self, caller, graph};
use jni::objects::{JClass, JLongArray};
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
            let mut storage = Scratch::<[i64; 2]>::new();
            let words = storage.zeroed(entries as usize);
            // SAFETY: `raw` is this thread's environment, and `words` has room for the region. If the
            // array is too short, an exception is pending and the zeros are refused below.
            unsafe {
                ((**raw).v1_1.GetLongArrayRegion)(
                    raw,
                    array,
                    0,
                    2 * entries,
                    words.as_mut_ptr().cast(),
                )
            };
            let mut recent = RECENT.take().unwrap_or_else(Recent::create);
            let outcome = submit(&mut recent, id, stream, &shape, words, count as usize);
            RECENT.replace(Some(recent));
            outcome
        },
    );
    if !matches!(outcome, Ok(Ok(()))) {
        report(env, outcome);
    }
}

#[cold]
fn report(mut env: EnvUnowned, outcome: std::thread::Result<gpu::Result<()>>) {
    let fail =
        |_: &mut Env| -> Result<()> { Ok(outcome.unwrap_or_else(|panic| resume_unwind(panic))?) };
    env.with_env(fail).resolve::<Throw>();
}

/// Resolves the ids, checks the arguments, and submits the launch.
#[inline(always)]
fn submit(
    recent: &mut Recent,
    id: jlong,
    stream: jlong,
    shape: &Shape,
    words: &[[i64; 2]],
    count: usize,
) -> gpu::Result<()> {
    let recording = caller::require_outside_callback(Launch::OPERATION)?;
    let function = recent.functions.function(id)?;
    let _pass = recent.passes.pass(function.device.id);
    function.lifetime.check()?;

    let mut storage = Scratch::new();
    let parameters = storage.zeroed(function.signature.words);
    let mut values = Words {
        words,
        buffers: Some(&mut recent.buffers),
        lifetimes: recording.then(Vec::new),
    };
    function.signature.pack(count, &mut values, parameters)?;

    let named = (stream != handles::NONE)
        .then(|| recent.streams.stream(stream))
        .transpose()?;
    let stream = named
        .as_ref()
        .unwrap_or_else(|| function.device.default_stream());
    let launch = Launch {
        function,
        shape,
        parameters,
    };
    match values.lifetimes {
        None => stream.launch(launch),
        Some(buffers) => graph::record_launch(launch, stream, buffers),
    }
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
    let mut words = vec![[0; 2]; entries as usize];
    array.get_region(env, 0, words.as_flattened_mut())?;
    let mut types = Words {
        words: &words,
        buffers: None,
        lifetimes: None,
    };
    Ok(signature.pack(count as usize, &mut types, &mut vec![0; signature.words])?)
}

#[cfg(test)]
mod tests;
