//! `CudaModule.compile` and `CudaCompiler`.

use super::convert::{code, optional_string, strings};
use super::error::{Result, Throw, Thrown};
use super::{handles, module};
use crate::code::compile::{self, JavaFolders, Places, ProcessLimits, Request, Target};
use crate::device::{caller, system};
use crate::error;
use crate::kernel::Module;
use crate::os::files;
use jni::objects::{JByteArray, JClass, JObject, JObjectArray, JString};
use jni::sys::{jint, jlong};
use jni::{Env, JValue, NativeMethod, jni_sig, jni_str};
use std::cell::RefCell;
use std::mem::take;
use std::path::PathBuf;

pub const NATIVES: &[NativeMethod] = &[native!(compile_source(
    device: jint, architectures: JString[], result: JObject, name: JString, source: jbyte[], headers: JString[],
    folders: JString[], defines: JString[], instantiations: JString[], flags: JString[], nvrtc: JString,
    cache: JString, seconds: jint, mebibytes: jint, java_folders: com.ibm.cuda.SourceFolders
) -> jlong)];

type Strings<'local> = JObjectArray<'local, JString<'local>>;

/// Gives a module on the device or, if there are `architectures`, fills `result` with an image for
/// those. `headers` holds names and texts in turn.
fn compile_source(
    env: &mut Env,
    _: JClass,
    device: jint,
    architectures: Strings,
    result: JObject,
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
    let architectures = strings(env, &architectures)?;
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
    let limits = ProcessLimits {
        seconds: seconds as u64,
        mebibytes: mebibytes as u64,
    };
    let (names, has_source) = describe_folders(env, &java_folders)?;
    // A failure leaves Java's exception pending, and that is the one that the caller gets.
    let pending = |cause: &dyn ToString| error::Error::State(cause.to_string());
    let env = RefCell::new(env);
    let mut unpack = || unpack_compiler(&mut env.borrow_mut()).map_err(|cause| pending(&cause));
    let mut java = JavaFolders {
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
    let mut run = |request, target: &Target| {
        compile::compile(request, &mut java, target, &places, limits, &mut unpack)
    };
    if architectures.is_empty() {
        let target = Target {
            capability: system::device(device)?.capability()?,
            driver_version: Some(system::driver_version()?),
        };
        let compiled = run(request, &target)?;
        let loaded = module::load(device, |entered| Module::load_compiled(entered, &compiled));
        return Ok(handles::insert(loaded?));
    }
    let (image, log) = compile::for_architectures(&request, &architectures, run)?;
    let env = env.into_inner();
    let (image, log) = (env.byte_array_from_slice(&image)?, env.new_string(log)?);
    let (signature, arguments) = (
        jni_sig!((jbyte[], JString) -> void),
        [(&image).into(), (&log).into()],
    );
    env.call_method(result, jni_str!("set"), signature, &arguments)?;
    Ok(handles::NONE)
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
