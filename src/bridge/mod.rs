//! JNI. Each file holds the natives of one Java class; all are declared in `Native.java`.

#![expect(
    clippy::too_many_arguments,
    reason = "JNI passes scalars far faster than objects"
)]

/// One row of a table of static natives, with this library's error policy.
macro_rules! native {
    ($($signature:tt)*) => {
        jni::native_method! {
            error_policy = Throw,
            abi_check = UnsafeDebugOnly,
            static fn $($signature)*
        }
    };
}

mod arguments;
mod buffer;
mod callback;
mod codes;
mod compile;
mod convert;
mod cuda;
mod device;
mod error;
mod event;
mod field_names;
mod graph;
mod handle_cache;
mod handles;
mod host;
mod jvm;
mod kernel;
mod launch;
mod leaks;
mod linker;
mod module;
mod parking;
mod stream;

use jni::sys::{JNI_ERR, JNI_VERSION_1_8, jint};
use jni::{JavaVM, NativeMethod};
use std::ffi::c_void;

const TABLES: [&[NativeMethod]; 13] = [
    buffer::NATIVES,
    compile::NATIVES,
    cuda::NATIVES,
    device::NATIVES,
    event::NATIVES,
    graph::NATIVES,
    kernel::NATIVES,
    launch::NATIVES,
    leaks::NATIVES,
    linker::NATIVES,
    module::NATIVES,
    parking::NATIVES,
    stream::NATIVES,
];

/// Registering every native here turns a wrong signature into a failure to load.
///
/// # Safety
/// Called by the JVM, with itself.
#[unsafe(no_mangle)]
unsafe extern "system" fn JNI_OnLoad(vm: *mut jni::sys::JavaVM, _: *mut c_void) -> jint {
    // SAFETY: by the caller's promise.
    let vm = unsafe { JavaVM::from_raw(vm) };
    let registered = vm.with_local_frame(8, |env| {
        let class = jvm::connect(env)?;
        // SAFETY: `native!` has checked each function against its signature, and all are static.
        TABLES
            .iter()
            .try_for_each(|table| unsafe { env.register_native_methods(&class, table) })
    });
    if registered.is_ok() {
        JNI_VERSION_1_8
    } else {
        JNI_ERR
    }
}
