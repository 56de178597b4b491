//! `CudaDevice`. Enums arrive as the driver's numbers.

use super::error::{Result, Throw};
use crate::device::system::device;
use crate::device::{Device, Entered};
use crate::driver::Status;
use crate::runtime::{self, DeviceState};
use jni::objects::{JClass, JString};
use jni::sys::{jboolean, jint, jlong};
use jni::{Env, NativeMethod};

pub const NATIVES: &[NativeMethod] = &[
    native!(device_attribute(id: jint, attribute: jint) -> jint),
    native!(device_name(id: jint) -> JString),
    native!(device_memory(id: jint, free: jboolean) -> jlong),
    native!(device_priority(id: jint, greatest: jboolean) -> jint),
    native!(device_limit(id: jint, limit: jint) -> jlong),
    native!(device_set_limit(id: jint, limit: jint, value: jlong)),
    native!(device_cache_config(id: jint) -> jint),
    native!(device_set_cache_config(id: jint, config: jint)),
    native!(device_shared_mem_config(id: jint) -> jint),
    native!(device_set_shared_mem_config(id: jint, config: jint)),
    native!(device_can_access(id: jint, peer: jint) -> jboolean),
    native!(device_set_peer_access(id: jint, peer: jint, enabled: jboolean)),
    native!(device_synchronize(id: jint)),
];

fn read<T>(
    id: jint,
    operation: &'static str,
    query: impl FnOnce(&Entered) -> Result<T, Status>,
) -> Result<T> {
    Ok(DeviceState::enter(id, operation, |_, entered| {
        Ok(query(entered)?)
    })?)
}

fn change(
    id: jint,
    operation: &'static str,
    set: impl Fn(&Entered) -> Result<(), Status>,
) -> Result<()> {
    let context = DeviceState::current(device(id)?, operation)?.context;
    Ok(runtime::change_settings(context, operation, |entered| {
        Ok(set(entered)?)
    })?)
}

fn device_attribute(_: &mut Env, _: JClass, id: jint, attribute: jint) -> Result<jint> {
    Device::check_attribute(attribute)?;
    Ok(device(id)?.attribute(attribute)?)
}

fn device_name<'local>(env: &mut Env<'local>, _: JClass, id: jint) -> Result<JString<'local>> {
    Ok(env.new_string(device(id)?.name()?)?)
}

fn device_memory(_: &mut Env, _: JClass, id: jint, free: jboolean) -> Result<jlong> {
    Ok(if free {
        DeviceState::enter(id, "getFreeMemory", DeviceState::free_memory)?
    } else {
        read(id, "getTotalMemory", |entered| entered.memory())?.1
    } as jlong)
}

fn device_priority(_: &mut Env, _: JClass, id: jint, greatest: jboolean) -> Result<jint> {
    let range = read(id, "reading stream priorities", |entered| {
        entered.priority_range()
    })?;
    Ok(if greatest { range.1 } else { range.0 })
}

fn device_limit(_: &mut Env, _: JClass, id: jint, limit: jint) -> Result<jlong> {
    Ok(read(id, "getLimit", |entered| entered.limit(limit))? as jlong)
}

fn device_set_limit(_: &mut Env, _: JClass, id: jint, limit: jint, value: jlong) -> Result<()> {
    change(id, "setLimit", |entered| {
        entered.change_limit(limit, value as usize)
    })
}

fn device_cache_config(_: &mut Env, _: JClass, id: jint) -> Result<jint> {
    read(id, "getCacheConfig", |entered| entered.cache_config())
}

fn device_set_cache_config(_: &mut Env, _: JClass, id: jint, config: jint) -> Result<()> {
    change(id, "setCacheConfig", |entered| {
        entered.change_cache_config(config)
    })
}

fn device_shared_mem_config(_: &mut Env, _: JClass, id: jint) -> Result<jint> {
    read(id, "getSharedMemConfig", |entered| {
        entered.shared_memory_config()
    })
}

fn device_set_shared_mem_config(_: &mut Env, _: JClass, id: jint, config: jint) -> Result<()> {
    change(id, "setSharedMemConfig", |entered| {
        entered.set_shared_memory_config(config)
    })
}

fn device_can_access(_: &mut Env, _: JClass, id: jint, peer: jint) -> Result<jboolean> {
    Ok(device(id)?.can_access(device(peer)?)?)
}

fn device_set_peer_access(
    _: &mut Env,
    _: JClass,
    id: jint,
    peer: jint,
    enabled: jboolean,
) -> Result<()> {
    Ok(runtime::set_peer_access(
        device(id)?,
        device(peer)?,
        enabled,
    )?)
}

fn device_synchronize(_: &mut Env, _: JClass, id: jint) -> Result<()> {
    Ok(runtime::synchronize(device(id)?)?)
}
