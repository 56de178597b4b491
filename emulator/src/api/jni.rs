//! The native methods of the suite's `com.ibm.cuda.support.Emulator` and `EmulatedLibrary`.

use super::{Text, graph, linker, module, stream};
use crate::control::{BUSY_INSTANTIATIONS, KERNELS_RUN, LATEST_CACHE_CONFIG, STALE_USES, control};
use crate::device::{Device, STACK_SIZE, by_ordinal};
use crate::event::EVENTS;
use crate::memory::{self, Pool, usage};
use crate::ordered::POOLS;
use crate::queue::{self, Kind, Stream};
use crate::settings::SETTINGS;
use crate::status::{Result, Status};
use crate::{capture, host_pages, transfer};
use std::ffi::{CString, c_char};
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

/// A JNI reference, 0 for null.
type Object = usize;

/// `JNIEnv *`.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Env<'a>(&'a &'a Functions);

/// The JNI function table, up to the three string functions at indices 167, 169 and 170.
#[repr(C)]
struct Functions {
    earlier: [usize; 167],
    new_string: unsafe extern "system" fn(Env, *const c_char) -> Object,
    string_length: usize,
    get_chars: unsafe extern "system" fn(Env, Object, *mut u8) -> Text,
    release_chars: unsafe extern "system" fn(Env, Object, Text),
}

/// A `jstring` argument.
#[repr(transparent)]
struct JavaString(Object);

impl JavaString {
    fn read(self, env: Env) -> Option<String> {
        if self.0 == 0 {
            return None;
        }
        // SAFETY: the JVM passed this string and `env` to the native call that is in progress.
        let chars = unsafe { (env.0.get_chars)(env, self.0, ptr::null_mut()) };
        let text = chars.get()?.to_string_lossy().into_owned();
        // SAFETY: `chars` came from this string, and is not used again.
        unsafe { (env.0.release_chars)(env, self.0, chars) };
        Some(text)
    }
}

#[unsafe(no_mangle)]
extern "system" fn Java_com_ibm_cuda_support_Emulator_calls(
    env: Env,
    _: Object,
    symbol: JavaString,
) -> u64 {
    let symbol = symbol.read(env);
    control().calls(symbol.as_deref())
}

#[unsafe(no_mangle)]
extern "system" fn Java_com_ibm_cuda_support_Emulator_failCall(
    env: Env,
    _: Object,
    symbol: JavaString,
    skip: u64,
    status: Status,
) {
    let symbol = symbol.read(env);
    control().fail_call(symbol, skip, status);
}

#[unsafe(no_mangle)]
extern "system" fn Java_com_ibm_cuda_support_Emulator_disarm(env: Env, _: Object) -> Object {
    let symbol = control()
        .disarm()
        .and_then(|symbol| CString::new(symbol).ok());
    // SAFETY: `env` belongs to this call, and the symbol is NUL-terminated ASCII.
    symbol.map_or(0, |symbol| unsafe {
        (env.0.new_string)(env, symbol.as_ptr())
    })
}

/// Gives -1 for an unknown kind.
#[unsafe(no_mangle)]
extern "system" fn Java_com_ibm_cuda_support_Emulator_live(
    env: Env,
    _: Object,
    kind: JavaString,
) -> i64 {
    let devices = (0..SETTINGS.devices).map(|ordinal| usage(Pool::Device(ordinal)));
    let count = match kind.read(env).as_deref() {
        Some("deviceBytes") => devices.map(|usage| usage.bytes).sum(),
        Some("allocations") => devices.map(|usage| usage.blocks).sum(),
        Some("pinnedBytes") => usage(Pool::Pinned).bytes,
        Some("addressRanges") => host_pages::reservations(),
        Some("pools") => POOLS.count(),
        Some("poolAllocations") => (0..SETTINGS.devices)
            .map(|ordinal| usage(Pool::Ordered(ordinal)).blocks)
            .sum(),
        Some("streams") => stream::STREAMS.count(),
        Some("events") => EVENTS.count(),
        Some("modules") => module::MODULES.count(),
        Some("linkers") => linker::LINKERS.count(),
        Some("graphs") => graph::GRAPHS.count(),
        Some("graphExecs") => graph::EXECUTABLES.count(),
        _ => return -1,
    };
    count as i64
}

#[unsafe(no_mangle)]
extern "system" fn Java_com_ibm_cuda_support_Emulator_failEveryCall(
    env: Env,
    _: Object,
    symbol: JavaString,
    status: Status,
) {
    let symbol = symbol.read(env);
    control().fail_every_call(symbol, status);
}

#[unsafe(no_mangle)]
extern "system" fn Java_com_ibm_cuda_support_Emulator_refuseKernel(
    env: Env,
    _: Object,
    name: JavaString,
    status: Status,
) {
    let name = name.read(env);
    control().refuse_kernel(name, status);
}

#[unsafe(no_mangle)]
extern "system" fn Java_com_ibm_cuda_support_Emulator_resetDevice(_: Env, _: Object, ordinal: i32) {
    if let Ok(device) = by_ordinal(ordinal) {
        super::device::reset(device);
    }
}

#[unsafe(no_mangle)]
extern "system" fn Java_com_ibm_cuda_support_Emulator_hasContext(
    _: Env,
    _: Object,
    ordinal: i32,
) -> bool {
    by_ordinal(ordinal).is_ok_and(|device| device.id().is_ok())
}

#[unsafe(no_mangle)]
extern "system" fn Java_com_ibm_cuda_support_Emulator_kernelsRun(_: Env, _: Object) -> u64 {
    KERNELS_RUN.get()
}

#[unsafe(no_mangle)]
extern "system" fn Java_com_ibm_cuda_support_Emulator_busyInstantiations(_: Env, _: Object) -> u64 {
    BUSY_INSTANTIATIONS.get()
}

#[unsafe(no_mangle)]
extern "system" fn Java_com_ibm_cuda_support_Emulator_staleUses(_: Env, _: Object) -> u64 {
    STALE_USES.get()
}

#[unsafe(no_mangle)]
extern "system" fn Java_com_ibm_cuda_support_Emulator_latestCacheConfig(_: Env, _: Object) -> u32 {
    LATEST_CACHE_CONFIG.load(Relaxed)
}

/// Acts on device 0 as a second library in the process would. Gives a failure's status negated.
fn as_other_library(body: impl FnOnce(&'static Device) -> Result<u64>) -> i64 {
    let outcome = by_ordinal(0).and_then(|device| {
        device.retain();
        device.health()?;
        body(device)
    });
    outcome.map_or_else(|status| -i64::from(status.0), |value| value as i64)
}

#[unsafe(no_mangle)]
extern "system" fn Java_com_ibm_cuda_support_EmulatedLibrary_allocate0(
    _: Env,
    _: Object,
    len: u64,
) -> i64 {
    as_other_library(|device| {
        let pool = Pool::Device(device.ordinal);
        Ok(memory::allocate(pool, len, SETTINGS.memory, None)?.address)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_com_ibm_cuda_support_EmulatedLibrary_write0(
    _: Env,
    _: Object,
    address: u64,
    value: u32,
) -> i64 {
    as_other_library(|device| {
        Stream::legacy(device).submit(transfer::fill(device, address, value, 4, 1)?.work);
        Ok(0)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_com_ibm_cuda_support_EmulatedLibrary_read0(
    _: Env,
    _: Object,
    address: u64,
    ordered: u8,
) -> i64 {
    as_other_library(|device| {
        let stream = match ordered {
            0 => Stream::new(device, Kind::NonBlocking, 0),
            _ => Stream::legacy(device),
        };
        queue::wait(vec![stream.submit(queue::nothing())]);
        let block = memory::find(address).ok_or(Status::INVALID_VALUE)?;
        Ok(block.load(address, 4))
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_com_ibm_cuda_support_EmulatedLibrary_setStackLimit0(
    _: Env,
    _: Object,
    bytes: u64,
) -> i64 {
    as_other_library(|device| device.set_limit(STACK_SIZE, bytes).map(|()| 0))
}

#[unsafe(no_mangle)]
extern "system" fn Java_com_ibm_cuda_support_EmulatedLibrary_setCacheConfig0(
    _: Env,
    _: Object,
    config: u32,
) -> i64 {
    as_other_library(|device| {
        device.cache_config.store(config, Relaxed);
        Ok(0)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_com_ibm_cuda_support_EmulatedLibrary_freeMemory0(_: Env, _: Object) -> i64 {
    as_other_library(|device| Ok(SETTINGS.memory - usage(Pool::Device(device.ordinal)).bytes))
}

#[unsafe(no_mangle)]
extern "system" fn Java_com_ibm_cuda_support_EmulatedLibrary_beginCapture(_: Env, _: Object) {
    capture::begin();
}

#[unsafe(no_mangle)]
extern "system" fn Java_com_ibm_cuda_support_EmulatedLibrary_endCapture(_: Env, _: Object) -> bool {
    capture::end()
}
