//! Java values that several classes pass.

use super::error::Result;
use super::handles;
use crate::code::fallible;
use crate::device::{Context, system};
use crate::error;
use crate::kernel::Report;
use crate::queue::Stream;
use crate::runtime::DeviceState;
use jni::objects::{JByteArray, JIntArray, JObject, JObjectArray, JString};
use jni::{Env, JValue, jni_sig, jni_str};
use std::sync::Arc;

/// The stream of that id, or the context's default one for [`handles::NONE`].
pub fn stream_or_default(id: i64, context: &Context) -> error::Result<Arc<Stream>> {
    if id == handles::NONE {
        Ok(DeviceState::of(context).default_stream.clone())
    } else {
        handles::get(id)
    }
}

/// As [`stream_or_default`], where Java names a device.
pub fn stream_of(device: i32, id: i64, operation: &'static str) -> error::Result<Arc<Stream>> {
    if id != handles::NONE {
        return handles::get(id);
    }
    Ok(DeviceState::current(system::device(device)?, operation)?
        .default_stream
        .clone())
}

/// Copies source or an image, if `check_size` allows its length and there is memory for it.
pub fn code(
    env: &Env,
    array: &JByteArray,
    check_size: fn(usize) -> error::Result<()>,
) -> Result<Vec<u8>> {
    let len = array.len(env)?;
    check_size(len)?;
    let mut bytes = fallible::zeroed(len)?;
    array.get_region(env, 0, bytemuck::cast_slice_mut(&mut bytes))?;
    Ok(bytes)
}

pub fn optional_string(env: &Env, string: &JString) -> Result<Option<String>> {
    Ok((!string.is_null())
        .then(|| string.try_to_string(env))
        .transpose()?)
}

pub fn strings(env: &mut Env, array: &JObjectArray<JString>) -> Result<Vec<String>> {
    let element = |env: &mut Env, index| {
        let string = array.get_element(env, index)?;
        Ok(fallible::string(&[&string.mutf8_chars(env)?.to_str()])?)
    };
    (0..array.len(env)?)
        .map(|index| env.with_local_frame(4, |env| element(env, index)))
        .collect()
}

/// Pairs of `CU_JIT_*` number and value.
pub fn jit_settings(env: &Env, array: &JIntArray) -> Result<Vec<[i32; 2]>> {
    let mut pairs = vec![[0; 2]; array.len(env)? / 2];
    array.get_region(env, 0, pairs.as_flattened_mut())?;
    Ok(pairs)
}

/// Fills a `JitResults`, if there is anything to report.
pub fn deliver(env: &mut Env, report: Option<Report>, results: &JObject) -> Result<()> {
    if let Some(report) = report {
        let (info, error) = (
            env.new_string(report.info_log)?,
            env.new_string(report.error_log)?,
        );
        let arguments = [
            (&info).into(),
            (&error).into(),
            JValue::Float(report.wall_time),
            JValue::Int(report.threads_per_block),
        ];
        env.call_method(
            results,
            jni_str!("set"),
            jni_sig!((JString, JString, jfloat, jint) -> void),
            &arguments,
        )?;
    }
    Ok(())
}
