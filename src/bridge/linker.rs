//! `CudaLinker`.

use super::convert::{code, deliver, jit_settings, optional_string};
use super::error::{Result, Throw};
use super::handles;
use crate::code::image;
use crate::kernel::Linker;
use crate::runtime::DeviceState;
use jni::objects::{JByteArray, JClass, JIntArray, JObject, JString};
use jni::sys::{jint, jlong};
use jni::{Env, NativeMethod};

pub const NATIVES: &[NativeMethod] = &[
    native!(linker_create(device: jint, settings: jint[]) -> jlong),
    native!(linker_add(id: jlong, kind: jint, data: jbyte[], name: JString, settings: jint[], own: com.ibm.cuda.JitResults, input: com.ibm.cuda.JitResults)),
    native!(linker_complete(id: jlong, results: com.ibm.cuda.JitResults) -> jbyte[]),
    native!(linker_destroy(id: jlong)),
];

fn linker_create(env: &mut Env, _: JClass, device: jint, settings: JIntArray) -> Result<jlong> {
    let settings = jit_settings(env, &settings)?;
    let linker = DeviceState::enter(device, "creating a linker", |_, entered| {
        Linker::create(entered, settings)
    })?;
    Ok(handles::insert(linker))
}

fn linker_add(
    env: &mut Env,
    _: JClass,
    id: jlong,
    kind: jint,
    data: JByteArray,
    name: JString,
    settings: JIntArray,
    own: JObject,
    input: JObject,
) -> Result<()> {
    let (data, settings) = (
        code(env, &data, image::check_size)?,
        jit_settings(env, &settings)?,
    );
    let name = optional_string(env, &name)?.unwrap_or_else(|| "input".into());
    let mut reports = [None, None];
    let outcome = handles::get::<Linker>(id)?.add(kind, &data, &name, &settings, &mut reports);
    for (report, results) in reports.into_iter().zip([own, input]) {
        deliver(env, report, &results)?;
    }
    Ok(outcome?)
}

fn linker_complete<'local>(
    env: &mut Env<'local>,
    _: JClass,
    id: jlong,
    results: JObject,
) -> Result<JByteArray<'local>> {
    let mut report = None;
    let cubin = handles::get::<Linker>(id)?.complete(&mut report);
    deliver(env, report, &results)?;
    Ok(env.byte_array_from_slice(&cubin?)?)
}

fn linker_destroy(_: &mut Env, _: JClass, id: jlong) -> Result<()> {
    Ok(handles::close::<Linker>(id, |linker| linker.destroy())?)
}
