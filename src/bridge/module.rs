//! `CudaModule`.

use super::convert::{code, deliver, jit_settings, optional_string, strings};
use super::error::{Result, Throw};
use super::handles;
use crate::code::compile::{self, Places, Request, Target};
use crate::code::image;
use crate::gpu::function::Function;
use crate::gpu::memory::Memory;
use crate::gpu::module::Module;
use crate::gpu::system;
use jni::objects::{JByteArray, JClass, JIntArray, JObject, JObjectArray, JString};
use jni::sys::{jint, jlong};
use jni::{Env, NativeMethod};
use std::mem::take;

pub const NATIVES: &[NativeMethod] = &[
    native!(module_load(device: jint, image: jbyte[], settings: jint[], results: com.ibm.cuda.JitResults) -> jlong),
    native!(module_compile(
        device: jint, name: JString, source: jbyte[], headers: JString[], folders: JString[], defines: JString[],
        instantiations: JString[], flags: JString[], nvrtc: JString, cache: JString
    ) -> jlong),
    native!(module_require_loaded(id: jlong)),
    native!(module_function(id: jlong, name: JString) -> jlong),
    native!(module_global(id: jlong, name: JString) -> jlong),
    native!(module_require_texture(id: jlong, name: JString)),
    native!(module_require_surface(id: jlong, name: JString)),
    native!(module_unload(id: jlong)),
];

type Strings<'local> = JObjectArray<'local, JString<'local>>;

fn module_load(
    env: &mut Env,
    _: JClass,
    device: jint,
    image: JByteArray,
    settings: JIntArray,
    results: JObject,
) -> Result<jlong> {
    let (image, settings) = (
        code(env, &image, image::check_size)?,
        jit_settings(env, &settings)?,
    );
    let mut report = None;
    let module = Module::load(system::device(device)?, &image, &settings, &mut report);
    deliver(env, report, &results)?;
    Ok(handles::insert::<Module>(module?))
}

/// `headers` holds names and texts in turn.
fn module_compile(
    env: &mut Env,
    _: JClass,
    device: jint,
    name: JString,
    source: JByteArray,
    headers: Strings,
    folders: Strings,
    defines: Strings,
    instantiations: Strings,
    flags: Strings,
    nvrtc: JString,
    cache: JString,
) -> Result<jlong> {
    let device = system::device(device)?;
    let request = Request {
        name: name.try_to_string(env)?,
        source: code(env, &source, compile::check_size)?,
        headers: strings(env, &headers)?
            .chunks_mut(2)
            .map(|pair| (take(&mut pair[0]), take(&mut pair[1])))
            .collect(),
        include_folders: strings(env, &folders)?,
        defines: strings(env, &defines)?,
        instantiations: strings(env, &instantiations)?,
        flags: strings(env, &flags)?,
    };
    let places = Places {
        nvrtc: optional_string(env, &nvrtc)?.map(Into::into),
        cache: optional_string(env, &cache)?.map(Into::into),
    };
    crate::gpu::caller::require_outside_callback("compile")?;
    let target = Target {
        capability: device.capability()?,
        driver_version: system::driver_version()?,
    };
    Ok(handles::insert::<Module>(Module::load_compiled(
        device,
        compile::compile(&request, &target, &places)?,
    )?))
}

fn module_require_loaded(_: &mut Env, _: JClass, id: jlong) -> Result<()> {
    Ok(handles::get::<Module>(id).map(drop)?)
}

fn module_function(env: &mut Env, _: JClass, id: jlong, name: JString) -> Result<jlong> {
    Ok(handles::insert::<Function>(
        handles::get::<Module>(id)?.function(&name.try_to_string(env)?)?,
    ))
}

fn module_global(env: &mut Env, _: JClass, id: jlong, name: JString) -> Result<jlong> {
    Ok(handles::insert::<Memory>(
        handles::get::<Module>(id)?.global(&name.try_to_string(env)?)?,
    ))
}

fn module_require_texture(env: &mut Env, _: JClass, id: jlong, name: JString) -> Result<()> {
    Ok(handles::get::<Module>(id)?.require_texture(&name.try_to_string(env)?)?)
}

fn module_require_surface(env: &mut Env, _: JClass, id: jlong, name: JString) -> Result<()> {
    Ok(handles::get::<Module>(id)?.require_surface(&name.try_to_string(env)?)?)
}

fn module_unload(_: &mut Env, _: JClass, id: jlong) -> Result<()> {
    Ok(handles::close::<Module>(id, |module| {
        let outcome = module.unload();
        handles::sweep();
        outcome
    })?)
}
