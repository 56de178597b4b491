//! `CudaKernel` and `CudaFunction`, apart from launches.

use super::error::{Result, Throw};
use super::handles;
use crate::kernel::Function;
use crate::runtime;
use jni::objects::{JClass, JString};
use jni::sys::{jint, jlong};
use jni::{Env, NativeMethod};

pub const NATIVES: &[NativeMethod] = &[
    native!(function_signature(id: jlong) -> JString),
    native!(function_attribute(id: jlong, attribute: jint) -> jint),
    native!(function_set_cache_config(id: jlong, config: jint)),
    native!(function_set_shared_mem_config(id: jlong, config: jint)),
    native!(function_grid_for(id: jlong, elements: jlong, shared: jint) -> jlong),
    native!(function_resident_blocks(id: jlong, threads: jint, shared: jint) -> jint),
];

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
    let function = handles::get::<Function>(id)?;
    Ok(runtime::change_settings(
        function.context,
        "setCacheConfig",
        |entered| function.set_cache_config(entered, config),
    )?)
}

fn function_set_shared_mem_config(_: &mut Env, _: JClass, id: jlong, config: jint) -> Result<()> {
    let function = handles::get::<Function>(id)?;
    Ok(runtime::change_settings(
        function.context,
        "setSharedMemConfig",
        |entered| function.set_shared_memory_config(entered, config),
    )?)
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
