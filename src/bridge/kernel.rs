//! `CudaKernel` and `CudaFunction`.

use super::error::{Result, Throw};
use super::handles;
use super::words::Words;
use crate::gpu::function::Function;
use crate::gpu::launch::{INLINE_ARGUMENTS, Launch, ParameterBytes, Shape};
use crate::gpu::stream::Stream;
use crate::gpu::{self, caller, graph};
use cust::sys::{CUfunc_cache::*, CUsharedconfig::*};
use jni::objects::{JClass, JLongArray, JString};
use jni::sys::{jboolean, jint, jlong};
use jni::{Env, NativeMethod};
use smallvec::SmallVec;

pub const NATIVES: &[NativeMethod] = &[
    native!(launch(
        id: jlong, stream: jlong, words: jlong[], count: jint, entries: jint,
        gx: jint, gy: jint, gz: jint, bx: jint, by: jint, bz: jint, shared: jint,
        clustered: jboolean, cx: jint, cy: jint, cz: jint, cooperative: jboolean
    )),
    native!(function_check_types(id: jlong, words: jlong[], count: jint, entries: jint)),
    native!(function_signature(id: jlong) -> JString),
    native!(function_attribute(id: jlong, attribute: jint) -> jint),
    native!(function_set_cache_config(id: jlong, config: jint)),
    native!(function_set_shared_mem_config(id: jlong, config: jint)),
    native!(function_grid_for(id: jlong, elements: jlong, shared: jint) -> jlong),
    native!(function_resident_blocks(id: jlong, threads: jint, shared: jint) -> jint),
];

/// Lends a copy of the array's first `entries` pairs.
#[inline(always)]
fn with_words(
    env: &Env,
    array: &JLongArray,
    entries: jint,
    body: impl FnOnce(&[[i64; 2]]) -> gpu::Result<()>,
) -> Result<()> {
    let mut words = SmallVec::<[[i64; 2]; INLINE_ARGUMENTS]>::new();
    words.resize(entries as usize, [0; 2]);
    array.get_region(env, 0, words.as_flattened_mut())?;
    Ok(body(&words)?)
}

fn launch(
    env: &mut Env,
    _: JClass,
    id: jlong,
    stream: jlong,
    words: JLongArray,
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
) -> Result<()> {
    let size = |size: [jint; 3]| size.map(|axis| axis as u32);
    let shape = Shape {
        grid: size([gx, gy, gz]),
        block: size([bx, by, bz]),
        shared_bytes: shared as u32,
        cluster: clustered.then(|| size([cx, cy, cz])),
        cooperative,
    };
    with_words(env, &words, entries, |words| {
        submit(id, stream, shape, words, count as usize)
    })
}

/// Resolves every id under one shared lock, checks the arguments, and submits the launch.
#[inline]
fn submit(
    id: jlong,
    stream: jlong,
    shape: Shape,
    words: &[[i64; 2]],
    count: usize,
) -> gpu::Result<()> {
    let recording = caller::require_outside_callback(Launch::OPERATION)?;
    let tables = handles::read();
    let mut launch = Launch {
        function: tables.get::<Function>(id)?.clone(),
        shape,
        parameters: ParameterBytes::new(),
    };
    let device = launch.function.device;
    let _pass = device.launches.pass();
    launch.function.lifetime.check()?;
    let mut values = Words {
        words,
        tables: Some(&tables),
        lifetimes: recording.then(Vec::new),
    };
    launch
        .function
        .signature
        .pack(count, &mut values, &mut launch.parameters)?;
    let recorded = values.lifetimes;
    let named = (stream != handles::NONE)
        .then(|| tables.get::<Stream>(stream).cloned())
        .transpose()?;
    drop(tables);

    let stream = named.as_ref().unwrap_or_else(|| device.default_stream());
    match recorded {
        None => stream.launch(&launch),
        Some(buffers) => graph::record_launch(launch, stream, buffers),
    }
}

fn function_check_types(
    env: &mut Env,
    _: JClass,
    id: jlong,
    words: JLongArray,
    count: jint,
    entries: jint,
) -> Result<()> {
    let function = handles::get::<Function>(id)?;
    with_words(env, &words, entries, |words| {
        let mut types = Words {
            words,
            tables: None,
            lifetimes: None,
        };
        function
            .signature
            .pack(count as usize, &mut types, &mut ParameterBytes::new())
    })
}

fn function_signature<'local>(
    env: &mut Env<'local>,
    _: JClass,
    id: jlong,
) -> Result<JString<'local>> {
    Ok(env.new_string(handles::get::<Function>(id)?.signature.to_string())?)
}

fn function_attribute(_: &mut Env, _: JClass, id: jlong, attribute: jint) -> Result<jint> {
    Ok(handles::get::<Function>(id)?.attribute(attribute)?)
}

fn function_set_cache_config(_: &mut Env, _: JClass, id: jlong, config: jint) -> Result<()> {
    let configs = [
        CU_FUNC_CACHE_PREFER_NONE,
        CU_FUNC_CACHE_PREFER_SHARED,
        CU_FUNC_CACHE_PREFER_L1,
        CU_FUNC_CACHE_PREFER_EQUAL,
    ];
    Ok(handles::get::<Function>(id)?.set_cache_config(configs[config as usize])?)
}

fn function_set_shared_mem_config(_: &mut Env, _: JClass, id: jlong, config: jint) -> Result<()> {
    let configs = [
        CU_SHARED_MEM_CONFIG_DEFAULT_BANK_SIZE,
        CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE,
        CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE,
    ];
    Ok(handles::get::<Function>(id)?.set_shared_memory_config(configs[config as usize])?)
}

/// Blocks in the high half, and threads in the low.
fn function_grid_for(
    _: &mut Env,
    _: JClass,
    id: jlong,
    elements: jlong,
    shared: jint,
) -> Result<jlong> {
    let (blocks, threads) =
        handles::get::<Function>(id)?.grid_for(elements as u64, shared as u32)?;
    Ok(jlong::from(blocks) << 32 | jlong::from(threads))
}

fn function_resident_blocks(
    _: &mut Env,
    _: JClass,
    id: jlong,
    threads: jint,
    shared: jint,
) -> Result<jint> {
    Ok(handles::get::<Function>(id)?.max_resident_blocks(threads as u32, shared as u32)? as jint)
}

#[cfg(test)]
mod tests;
