//! `CudaModule`.

use super::convert::{code, deliver, jit_settings};
use super::error::{Result, Throw};
use super::handles::{self, ModuleEntry, Tabled};
use crate::code::{compile, image};
use crate::device::Entered;
use crate::error;
use crate::kernel::{Function, Module};
use crate::memory::Buffer;
use crate::runtime::{self, DeviceState};
use jni::objects::{JByteArray, JClass, JIntArray, JObject, JString};
use jni::sys::{jboolean, jint, jlong};
use jni::{Env, NativeMethod};
use parking_lot::Mutex;

pub const NATIVES: &[NativeMethod] = &[
    native!(module_load(device: jint, image: jbyte[], settings: jint[], results: com.ibm.cuda.JitResults) -> jlong),
    native!(module_compile_log(id: jlong) -> JString),
    native!(module_check_size(bytes: jlong, is_source: jboolean)),
    native!(module_require_loaded(id: jlong)),
    native!(module_function(id: jlong, name: JString) -> jlong),
    native!(module_global(id: jlong, name: JString) -> jlong),
    native!(module_require_texture(id: jlong, name: JString)),
    native!(module_require_surface(id: jlong, name: JString)),
    native!(module_unload(id: jlong)),
];

pub fn load(
    device: jint,
    mut load: impl FnMut(&Entered) -> error::Result<Module>,
) -> error::Result<ModuleEntry> {
    let module = DeviceState::enter(device, "loading a module", |state, entered| {
        state.pool.reclaiming(|| load(entered))
    })?;
    Ok(ModuleEntry {
        module,
        functions: Mutex::default(),
        globals: Mutex::default(),
    })
}

/// Looks a name up in a module. The driver loads code and data lazily, so even that can need memory.
fn look_up<T>(
    env: &Env,
    entry: &ModuleEntry,
    name: &JString,
    operation: &'static str,
    find: impl Fn(&Module, &Entered, &str) -> error::Result<T>,
) -> Result<T> {
    let (module, name) = (&entry.module, name.try_to_string(env)?);
    Ok(DeviceState::enter_reclaiming(
        module.context,
        operation,
        |entered| find(module, entered, &name),
    )?)
}

/// Gives an id to something that has been found in a module, and adds it to `ids`.
fn adopt<T: Tabled>(module: &Module, ids: &Mutex<Vec<jlong>>, found: T) -> Result<jlong> {
    let _held = module.lifetime.hold()?;
    let id = handles::insert(found);
    ids.lock().push(id);
    Ok(id)
}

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
    let module = load(device, |entered| {
        Module::load(entered, &image, &settings, &mut report)
    });
    deliver(env, report, &results)?;
    Ok(handles::insert(module?))
}

fn module_compile_log<'local>(
    env: &mut Env<'local>,
    _: JClass,
    id: jlong,
) -> Result<JString<'local>> {
    Ok(env.new_string(&handles::get::<ModuleEntry>(id)?.module.compile_log)?)
}

fn module_check_size(_: &mut Env, _: JClass, bytes: jlong, is_source: jboolean) -> Result<()> {
    let check = if is_source {
        compile::check_size
    } else {
        image::check_size
    };
    Ok(check(bytes as usize)?)
}

fn module_require_loaded(_: &mut Env, _: JClass, id: jlong) -> Result<()> {
    Ok(handles::get::<ModuleEntry>(id)?
        .module
        .context
        .require_not_reset()?)
}

fn module_function(env: &mut Env, _: JClass, id: jlong, name: JString) -> Result<jlong> {
    let entry = handles::get::<ModuleEntry>(id)?;
    let function = look_up(
        env,
        &entry,
        &name,
        "getFunction",
        |module, entered, name| {
            DeviceState::of(module.context).queues.prepare(entered);
            module.function(entered, name)
        },
    )?;
    adopt(&entry.module, &entry.functions, function)
}

fn module_global(env: &mut Env, _: JClass, id: jlong, name: JString) -> Result<jlong> {
    let entry = handles::get::<ModuleEntry>(id)?;
    let ((address, len), module) = (
        look_up(env, &entry, &name, "getGlobal", Module::global)?,
        &entry.module,
    );
    adopt(
        module,
        &entry.globals,
        Buffer::variable(module.context, address, len, module.lifetime.clone()),
    )
}

fn module_require_texture(env: &mut Env, _: JClass, id: jlong, name: JString) -> Result<()> {
    look_up(
        env,
        &*handles::get(id)?,
        &name,
        "getTexture",
        Module::require_texture,
    )
}

fn module_require_surface(env: &mut Env, _: JClass, id: jlong, name: JString) -> Result<()> {
    look_up(
        env,
        &*handles::get(id)?,
        &name,
        "getSurface",
        Module::require_surface,
    )
}

fn module_unload(_: &mut Env, _: JClass, id: jlong) -> Result<()> {
    Ok(handles::close::<ModuleEntry>(id, |entry| {
        let outcome = runtime::unload_module(&entry.module);
        entry
            .functions
            .lock()
            .drain(..)
            .for_each(handles::remove::<Function>);
        entry
            .globals
            .lock()
            .drain(..)
            .for_each(handles::remove::<Buffer>);
        outcome
    })?)
}
