//! The native methods of `bench.Direct`: the CUDA driver called with nothing in between.
//!
//! The timed ones run whole loops, so that one JNI call is shared among many driver calls. Nothing
//! is checked: each trusts `bench.Direct` for live handles and non-null objects.

#![allow(non_snake_case, reason = "the names are JNI's and the driver's")]

mod driver;
mod java;

use driver::{Driver, Handle, call, enter};
use java::Env;
use jni_sys::{jclass, jlongArray, jobject, jstring};
use std::ffi::c_void;
use std::ptr::null_mut;

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_bench_Direct_open(env: Env, _: jclass, path: jstring) {
    // SAFETY: Java passes a string.
    env.throwing(|| driver::open(&unsafe { env.text(path) }?.to_string_lossy()))
}

#[unsafe(no_mangle)]
extern "system" fn Java_bench_Direct_allocate(env: Env, _: jclass, bytes: i64) -> Handle {
    env.throwing(|| {
        let (driver, mut address) = (enter()?, 0);
        // SAFETY: the driver writes one address.
        unsafe { call!(driver.cuMemAlloc_v2(&mut address, bytes as usize)) }?;
        Ok(address)
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_bench_Direct_free(env: Env, _: jclass, address: Handle) {
    env.throwing(|| {
        let driver = enter()?;
        // SAFETY: the address came from `allocate`.
        unsafe { call!(driver.cuMemFree_v2(address)) }
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_bench_Direct_zero(env: Env, _: jclass, address: Handle, bytes: i64) {
    env.throwing(|| {
        let driver = enter()?;
        // SAFETY: the range lies in an allocation.
        unsafe {
            call!(driver.cuMemsetD8Async(address, 0, bytes as usize, 0))?;
            call!(driver.cuStreamSynchronize(0))
        }
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_bench_Direct_pinned(env: Env, _: jclass, bytes: i32) -> jobject {
    env.throwing(|| {
        let (driver, mut address) = (enter()?, null_mut());
        // SAFETY: the driver writes one address, and the memory is never freed.
        unsafe {
            call!(driver.cuMemHostAlloc(&mut address, bytes as usize, 0))?;
            Ok(env.buffer(address, bytes.into()))
        }
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_bench_Direct_newStream(env: Env, _: jclass) -> Handle {
    env.throwing(|| {
        let (driver, mut stream) = (enter()?, 0);
        // SAFETY: the driver writes one handle.
        unsafe { call!(driver.cuStreamCreateWithPriority(&mut stream, 0, 0)) }?;
        Ok(stream)
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_bench_Direct_module(env: Env, _: jclass, ptx: jstring) -> Handle {
    env.throwing(|| {
        let (driver, mut module) = (enter()?, 0);
        // SAFETY: Java passes a string, whose copy ends in NUL and outlives the call.
        unsafe {
            let ptx = env.text(ptx)?;
            call!(driver.cuModuleLoadDataEx(&mut module, ptx.as_ptr(), 0, null_mut(), null_mut()))?;
        }
        Ok(module)
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_bench_Direct_function(
    env: Env,
    _: jclass,
    module: Handle,
    name: jstring,
) -> Handle {
    env.throwing(|| {
        let (driver, mut function) = (enter()?, 0);
        // SAFETY: the module is loaded, and the name's copy ends in NUL and outlives the call.
        unsafe {
            let name = env.text(name)?;
            call!(driver.cuModuleGetFunction(&mut function, module, name.as_ptr()))?;
        }
        Ok(function)
    })
}

/// Copies all of `host`, `times` times: blocking copies if `stream` is 0, else queued ones and a wait.
#[unsafe(no_mangle)]
unsafe extern "system" fn Java_bench_Direct_copy(
    env: Env,
    _: jclass,
    device: Handle,
    host: jobject,
    up: bool,
    stream: Handle,
    times: i32,
) {
    env.throwing(|| {
        let driver = enter()?;
        // SAFETY: `host` is direct and no larger than the allocation, and every copy has ended on return.
        unsafe {
            let (host, bytes) = env.memory(host);
            for _ in 0..times {
                match (up, stream) {
                    (true, 0) => call!(driver.cuMemcpyHtoD_v2(device, host, bytes)),
                    (false, 0) => call!(driver.cuMemcpyDtoH_v2(host, device, bytes)),
                    (true, _) => call!(driver.cuMemcpyHtoDAsync_v2(device, host, bytes, stream)),
                    (false, _) => call!(driver.cuMemcpyDtoHAsync_v2(host, device, bytes, stream)),
                }?;
            }
            call!(driver.cuStreamSynchronize(stream))
        }
    })
}

/// Runs `repeats` bursts of `length` launches, and waits after each burst. `bench.Series` says how
/// the step picks the function and the grid.
#[unsafe(no_mangle)]
unsafe extern "system" fn Java_bench_Direct_launch(
    env: Env,
    _: jclass,
    functions: jlongArray,
    grids: i32,
    arguments: *mut *mut c_void,
    step_index: i32,
    stream: Handle,
    first_step: i32,
    length: i32,
    repeats: i32,
) {
    env.throwing(|| {
        let driver = enter()?;
        // SAFETY: Java passes an array.
        let functions = unsafe { env.longs(functions) };
        let mut step = first_step as u32;
        for _ in 0..repeats {
            for _ in 0..length {
                let function = functions[(step % functions.len() as u32) as usize];
                let blocks = 1 + step % grids as u32;
                // SAFETY: Java passes what `arguments` made for this function.
                unsafe {
                    launch(
                        driver, function, blocks, stream, arguments, step_index, step,
                    )
                }?;
                step = step.wrapping_add(1);
            }
            // SAFETY: the stream is the default one or came from `newStream`.
            unsafe { call!(driver.cuStreamSynchronize(stream)) }?;
        }
        Ok(())
    })
}

/// One launch on the default stream: the least that any binding over JNI has to do.
#[unsafe(no_mangle)]
unsafe extern "system" fn Java_bench_Direct_launchOnce(
    env: Env,
    _: jclass,
    function: Handle,
    arguments: *mut *mut c_void,
    step_index: i32,
    step: i32,
) {
    // SAFETY: Java passes what `arguments` made for this function, on a thread that has entered.
    env.throwing(|| unsafe {
        launch(
            driver::opened()?,
            function,
            1,
            0,
            arguments,
            step_index,
            step as u32,
        )
    })
}

/// Makes a pointer to each of `words`, all of which last as long as the process.
#[unsafe(no_mangle)]
unsafe extern "system" fn Java_bench_Direct_arguments(
    env: Env,
    _: jclass,
    words: jlongArray,
) -> *mut *mut c_void {
    // SAFETY: Java passes an array.
    let words = unsafe { env.longs(words) }.leak();
    let pointers: Vec<_> = words
        .iter_mut()
        .map(|word| (&raw mut *word).cast())
        .collect();
    pointers.leak().as_mut_ptr()
}

/// # Safety
/// `arguments` has a pointer to a word for each parameter, and this thread has them to itself.
#[inline(always)]
unsafe fn launch(
    driver: &Driver,
    function: Handle,
    blocks: u32,
    stream: Handle,
    arguments: *mut *mut c_void,
    step_index: i32,
    step: u32,
) -> Result<(), String> {
    // SAFETY: by the caller's promise.
    unsafe {
        (*arguments.add(step_index as usize))
            .cast::<u32>()
            .write(step);
        call!(driver.cuLaunchKernel(
            function,
            blocks,
            1,
            1,
            1,
            1,
            1,
            0,
            stream,
            arguments,
            null_mut()
        ))
    }
}
