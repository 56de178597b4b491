//! The driver's entry points and the primary context of device 0.

use libloading::Library;
use std::cell::Cell;
use std::ffi::c_void;
use std::sync::OnceLock;

pub type Result<T> = std::result::Result<T, String>;

/// A context, stream, event, module or function of the driver, or a device address.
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
    cuCtxSynchronize();
    cuMemAlloc_v2(*mut Handle, usize);
    cuMemFree_v2(Handle);
    cuMemAllocFromPoolAsync(*mut Handle, usize, Handle, Handle);
    cuMemFreeAsync(Handle, Handle);
    cuMemPoolCreate(*mut Handle, *const [u32; 22]);
    cuMemPoolSetAttribute(Handle, i32, *const u64);
    cuMemHostAlloc(*mut *mut c_void, usize, u32);
    cuMemsetD32Async(Handle, i32, usize, Handle);
    cuMemcpyHtoD_v2(Handle, *const c_void, usize);
    cuMemcpyDtoH_v2(*mut c_void, Handle, usize);
    cuMemcpyHtoDAsync_v2(Handle, *const c_void, usize, Handle);
    cuMemcpyDtoHAsync_v2(*mut c_void, Handle, usize, Handle);
    cuStreamCreateWithPriority(*mut Handle, u32, i32);
    cuStreamSynchronize(Handle);
    cuStreamDestroy_v2(Handle);
    cuEventCreate(*mut Handle, u32);
    cuEventRecord(Handle, Handle);
    cuEventDestroy_v2(Handle);
    cuModuleLoadDataEx(*mut Handle, *const c_void, u32, *mut i32, *mut *mut c_void);
    cuModuleGetFunction(*mut Handle, Handle, *const c_void);
    cuLaunchKernel(Handle, i32, i32, i32, i32, i32, i32, u32, Handle, *const *const i64, *mut *mut c_void);
}

/// Calls an entry point and turns its status into a `Result`. With `new`, the entry point's first
/// parameter receives the value to return.
macro_rules! call {
    ($driver:ident.$name:ident(new $(, $argument:expr)*)) => {{
        let mut made = Default::default();
        call!($driver.$name(&mut made $(, $argument)*)).map(|()| made)
    }};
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
    // SAFETY: the only pointers are those that `call!` makes for the results.
    unsafe {
        call!(driver.cuInit(0))?;
        let device = call!(driver.cuDeviceGet(new, 0))?;
        driver.context = call!(driver.cuDevicePrimaryCtxRetain(new, device))?;
    }
    DRIVER.set(driver).map_err(|_| "opened twice".into())
}

/// Gives the driver, and makes the primary context current on a thread's first call.
pub fn enter() -> Result<&'static Driver> {
    thread_local!(static ENTERED: Cell<bool> = const { Cell::new(false) });
    let driver = DRIVER.get().ok_or("the driver is not open")?;
    if !ENTERED.replace(true) {
        // SAFETY: the context was retained by `open` and is never released.
        unsafe { call!(driver.cuCtxSetCurrent(driver.context)) }?;
    }
    Ok(driver)
}
