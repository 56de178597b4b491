//! The driver's entry points and the primary context of device 0.

use libloading::Library;
use std::ffi::{c_char, c_void};
use std::sync::OnceLock;

pub type Result<T> = std::result::Result<T, String>;

/// A context, stream, module or function of the driver, or a device address.
pub type Handle = i64;

macro_rules! entry_points {
    ($($name:ident($($parameter:ty),*);)*) => {
        pub struct Driver {
            $(pub $name: unsafe extern "C" fn($($parameter),*) -> i32,)*
            context: Handle,
            _library: Library,
        }

        impl Driver {
            fn resolve(library: Library) -> std::result::Result<Self, libloading::Error> {
                Ok(Self {
                    // SAFETY: the types are those of cuda.h, and the library lives as long as they do.
                    $($name: *unsafe { library.get(stringify!($name)) }?,)*
                    context: 0,
                    _library: library,
                })
            }
        }
    };
}

entry_points! {
    cuInit(u32);
    cuDeviceGet(*mut i32, i32);
    cuDevicePrimaryCtxRetain(*mut Handle, i32);
    cuCtxSetCurrent(Handle);
    cuMemAlloc_v2(*mut Handle, usize);
    cuMemFree_v2(Handle);
    cuMemHostAlloc(*mut *mut c_void, usize, u32);
    cuMemsetD8Async(Handle, u8, usize, Handle);
    cuMemcpyHtoD_v2(Handle, *const c_void, usize);
    cuMemcpyDtoH_v2(*mut c_void, Handle, usize);
    cuMemcpyHtoDAsync_v2(Handle, *const c_void, usize, Handle);
    cuMemcpyDtoHAsync_v2(*mut c_void, Handle, usize, Handle);
    cuStreamCreateWithPriority(*mut Handle, u32, i32);
    cuStreamSynchronize(Handle);
    cuModuleLoadDataEx(*mut Handle, *const c_char, u32, *mut i32, *mut *mut c_void);
    cuModuleGetFunction(*mut Handle, Handle, *const c_char);
    cuLaunchKernel(Handle, u32, u32, u32, u32, u32, u32, u32, Handle, *mut *mut c_void, *mut *mut c_void);
}

/// Calls an entry point and turns its status into a `Result`.
macro_rules! call {
    ($driver:ident.$name:ident($($argument:expr),*)) => {
        match ($driver.$name)($($argument),*) {
            0 => Ok(()),
            code => Err(format!("{} gave {code}", stringify!($name))),
        }
    };
}
pub(crate) use call;

static DRIVER: OnceLock<Driver> = OnceLock::new();

pub fn open(path: &str) -> Result<()> {
    // SAFETY: the path names a CUDA driver, whose initialisers ask nothing of the caller.
    let mut driver = unsafe { Library::new(path) }
        .and_then(Driver::resolve)
        .map_err(|error| format!("cannot use {path}: {error:?}"))?;
    let mut device = 0;
    // SAFETY: both pointers lead to live values of the types that the driver writes.
    unsafe {
        call!(driver.cuInit(0))?;
        call!(driver.cuDeviceGet(&mut device, 0))?;
        call!(driver.cuDevicePrimaryCtxRetain(&mut driver.context, device))?;
    }
    DRIVER.set(driver).map_err(|_| "opened twice".into())
}

/// Makes the primary context current on this thread.
pub fn enter() -> Result<&'static Driver> {
    let driver = opened()?;
    // SAFETY: the context was retained by `open` and is never released.
    unsafe { call!(driver.cuCtxSetCurrent(driver.context)) }?;
    Ok(driver)
}

/// For a thread that has entered already.
pub fn opened() -> Result<&'static Driver> {
    Ok(DRIVER.get().ok_or("the driver is not open")?)
}
