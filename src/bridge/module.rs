//! `CudaModule`.

use super::convert::{code, deliver, jit_settings, optional_string, strings};
use super::error::{Result, Throw, Thrown};
use super::handles::{self, ModuleEntry, Tabled};
use crate::code::compile::{self, JavaFolders, Places, ProcessLimits, Request, Target};
use crate::code::image;
use crate::device::{Entered, caller, system};
use crate::error;
use crate::kernel::{Function, Module};
use crate::memory::Buffer;
use crate::os::files;
use crate::runtime::{self, DeviceState};
use jni::objects::{JByteArray, JClass, JIntArray, JObject, JObjectArray, JString};
use jni::sys::{jboolean, jint, jlong};
use jni::{Env, JValue, NativeMethod, jni_sig, jni_str};
use parking_lot::Mutex;
use std::cell::RefCell;
use std::mem::take;
use std::path::PathBuf;

pub const NATIVES: &[NativeMethod] = &[
    native!(module_load(device: jint, image: jbyte[], settings: jint[], results: com.ibm.cuda.JitResults) -> jlong),
    native!(module_compile(
        device: jint, name: JString, source: jbyte[], headers: JString[], folders: JString[], defines: JString[],
        instantiations: JString[], flags: JString[], nvrtc: JString, cache: JString,
        seconds: jint, mebibytes: jint, java_folders: com.ibm.cuda.SourceFolders
    ) -> jlong),
    native!(module_compile_log(id: jlong) -> JString),
    native!(module_check_size(bytes: jlong, is_source: jboolean)),
    native!(module_require_loaded(id: jlong)),
    native!(module_function(id: jlong, name: JString) -> jlong),
    native!(module_global(id: jlong, name: JString) -> jlong),
    native!(module_require_texture(id: jlong, name: JString)),
    native!(module_require_surface(id: jlong, name: JString)),
    native!(module_unload(id: jlong)),
];

type Strings<'local> = JObjectArray<'local, JString<'local>>;

fn load(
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
    seconds: jint,
    mebibytes: jint,
    java_folders: JObject,
) -> Result<jlong> {
    caller::require_outside_callback("compile")?;
    let capability = system::device(device)?.capability()?;
    let request = Request {
        name: name.try_to_string(env)?,
        source: code(env, &source, compile::check_size)?,
        headers: strings(env, &headers)?
            .chunks_mut(2)
            .map(|pair| (take(&mut pair[0]), take(&mut pair[1]).into()))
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
    let target = Target {
        capability,
        driver_version: system::driver_version()?,
    };
    let limits = ProcessLimits {
        seconds: seconds as u64,
        mebibytes: mebibytes as u64,
    };
    let (names, has_source) = describe_folders(env, &java_folders)?;
    // A failure leaves Java's exception pending, and that is the one that the caller gets.
    let pending = |cause: &dyn ToString| error::Error::State(cause.to_string());
    let env = RefCell::new(env);
    let mut unpack = || unpack_compiler(&mut env.borrow_mut()).map_err(|cause| pending(&cause));
    let java = JavaFolders {
        names: &names,
        has_source,
        read: &mut |index, path| {
            read_header(&mut env.borrow_mut(), &java_folders, index, path).map_err(|thrown| {
                match thrown {
                    Thrown::Own(error) => error,
                    other => pending(&other),
                }
            })
        },
    };
    let compiled = compile::compile(request, java, &target, &places, limits, &mut unpack)?;
    Ok(handles::insert(load(device, |entered| {
        Module::load_compiled(entered, &compiled)
    })?))
}

/// The names in a `SourceFolders`, which may be null, and whether the source is in the first.
fn describe_folders(env: &mut Env, folders: &JObject) -> Result<(Vec<String>, bool)> {
    if folders.is_null() {
        return Ok((Vec::new(), false));
    }
    let names = env
        .call_method(folders, jni_str!("names"), jni_sig!(() -> JString[]), &[])?
        .l()?;
    let names = env.cast_local::<Strings>(names)?;
    let has_source = env.get_field(folders, jni_str!("hasSource"), jni_sig!(jboolean))?;
    Ok((strings(env, &names)?, has_source.z()?))
}

fn read_header(
    env: &mut Env,
    folders: &JObject,
    index: usize,
    path: &str,
) -> Result<Option<Vec<u8>>> {
    env.with_local_frame(4, |env| {
        let path = env.new_string(path)?;
        let arguments = [JValue::Int(index as jint), (&path).into()];
        let signature = jni_sig!((jint, JString) -> jbyte[]);
        let text = env
            .call_method(folders, jni_str!("read"), signature, &arguments)?
            .l()?;
        let text = env.cast_local::<JByteArray>(text)?;
        (!text.is_null())
            .then(|| code(env, &text, compile::check_size))
            .transpose()
    })
}

fn module_compile_log<'local>(
    env: &mut Env<'local>,
    _: JClass,
    id: jlong,
) -> Result<JString<'local>> {
    Ok(env.new_string(&handles::get::<ModuleEntry>(id)?.module.compile_log)?)
}

fn unpack_compiler(env: &mut Env) -> jni::errors::Result<PathBuf> {
    let (class, method) = (
        jni_str!("com/ibm/cuda/NativeLibrary"),
        jni_str!("unpackCompiler"),
    );
    let class = env.find_class(class)?;
    let path = env
        .call_static_method(&class, method, jni_sig!(() -> jbyte[]), &[])?
        .l()?;
    let path = env.cast_local::<JByteArray>(path)?;
    Ok(files::path_from(&env.convert_byte_array(&path)?).into())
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
