//! `CudaDevice`. Enums arrive as the driver's numbers.

use super::error::{Result, Throw};
use crate::gpu::system::device;
use cust::context::{CacheConfig, ResourceLimit, SharedMemoryConfig};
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

const COMPUTE_CAPABILITY: jint = -1;
const LIMITS: [ResourceLimit; 5] = {
    use ResourceLimit::*;
    [
        StackSize,
        PrintfFifoSize,
        MallocHeapSize,
        DeviceRuntimeSynchronizeDepth,
        DeviceRuntimePendingLaunchCount,
    ]
};

fn device_attribute(_: &mut Env, _: JClass, id: jint, attribute: jint) -> Result<jint> {
    let device = device(id)?;
    Ok(if attribute == COMPUTE_CAPABILITY {
        device.capability()
    } else {
        device.attribute(attribute)
    }?)
}

fn device_name<'local>(env: &mut Env<'local>, _: JClass, id: jint) -> Result<JString<'local>> {
    Ok(env.new_string(device(id)?.name()?)?)
}

fn device_memory(_: &mut Env, _: JClass, id: jint, free: jboolean) -> Result<jlong> {
    let device = device(id)?;
    Ok(if free {
        device.free_memory()
    } else {
        device.total_memory()
    }? as jlong)
}

fn device_priority(_: &mut Env, _: JClass, id: jint, greatest: jboolean) -> Result<jint> {
    let range = device(id)?.priority_range()?;
    Ok(if greatest { range.1 } else { range.0 })
}

fn device_limit(_: &mut Env, _: JClass, id: jint, limit: jint) -> Result<jlong> {
    Ok(device(id)?.limit(LIMITS[limit as usize])? as jlong)
}

fn device_set_limit(_: &mut Env, _: JClass, id: jint, limit: jint, value: jlong) -> Result<()> {
    Ok(device(id)?.set_limit(LIMITS[limit as usize], value as usize)?)
}

fn device_cache_config(_: &mut Env, _: JClass, id: jint) -> Result<jint> {
    Ok(device(id)?.cache_config()? as jint)
}

fn device_set_cache_config(_: &mut Env, _: JClass, id: jint, config: jint) -> Result<()> {
    use CacheConfig::*;
    Ok(device(id)?
        .set_cache_config([PreferNone, PreferShared, PreferL1, PreferEqual][config as usize])?)
}

fn device_shared_mem_config(_: &mut Env, _: JClass, id: jint) -> Result<jint> {
    Ok(device(id)?.shared_memory_config()? as jint)
}

fn device_set_shared_mem_config(_: &mut Env, _: JClass, id: jint, config: jint) -> Result<()> {
    use SharedMemoryConfig::*;
    Ok(device(id)?.set_shared_memory_config(
        [DefaultBankSize, FourByteBankSize, EightByteBankSize][config as usize],
    )?)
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
    Ok(device(id)?.set_peer_access(device(peer)?, enabled)?)
}

fn device_synchronize(_: &mut Env, _: JClass, id: jint) -> Result<()> {
    Ok(device(id)?.synchronize("synchronizing a device")?)
}
