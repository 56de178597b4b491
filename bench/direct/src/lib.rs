//! The native methods of `bench.Direct`: the CUDA driver called with nothing in between.
//!
//! Nothing is checked. Each method trusts `bench.Direct` for live handles, for addresses and arrays
//! that are long enough, and for text that ends in NUL.

#![allow(non_snake_case, reason = "the names are JNI's and the driver's")]

mod driver;
mod java;

use driver::{Driver, Handle, Result, call};
use java::Env;
use jni_sys::{jclass, jobject};
use std::cell::Cell;
use std::ffi::CStr;
use std::ptr::null_mut;
use std::time::{Duration, Instant};

// These repeat `bench.Launches`: its constants, and the ordinals of its enum `Before`.
const ARGUMENT_WORDS: usize = 17;
const STORED_WORDS: usize = 16;
const EVENTS: usize = 100;
const FILL: i32 = 1;
const UPLOAD: i32 = 2;
const EVENT: i32 = 3;

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_bench_Direct_open(env: Env, _: jclass, path: jobject) {
    // SAFETY: Java passes a byte array that ends in NUL.
    let path = unsafe { env.with_array(path, |text| Ok(CStr::from_ptr(text.cast()).to_owned())) };
    env.throwing(|| driver::open(&path?.to_string_lossy()))
}

/// Exports each function as a static native method. Its body has the JNI environment and the driver
/// under the two names given first, runs with the context current, and gives a `Result`.
macro_rules! natives {
    ($env:ident, $driver:ident; $(fn $name:ident($($parameter:ident: $type:ty),*) $(-> $result:ty)? $body:block)*) => {$(
        #[unsafe(export_name = concat!("Java_bench_Direct_", stringify!($name)))]
        unsafe extern "system" fn $name($env: Env, _: jclass, $($parameter: $type),*) $(-> $result)? {
            $env.throwing(|| {
                #[allow(unused_variables, reason = "not every body calls the driver")]
                let $driver = driver::enter()?;
                // SAFETY: `bench.Direct` passes what the top of this file asks for.
                unsafe { $body }
            })
        }
    )*};
}

natives! {
    env, cu;
    fn memAlloc(bytes: usize) -> Handle { call!(cu.cuMemAlloc_v2(new, bytes)) }
    fn memFree(address: Handle) { call!(cu.cuMemFree_v2(address)) }
    fn memHostAlloc(bytes: usize) -> jobject {
        Ok(env.buffer(call!(cu.cuMemHostAlloc(new, bytes, 0))?, bytes as i64))
    }
    fn copyArray(device: Handle, array: jobject, bytes: usize, up: bool) {
        env.with_array(array, |host| match up {
            true => call!(cu.cuMemcpyHtoD_v2(device, host, bytes)),
            false => call!(cu.cuMemcpyDtoH_v2(host, device, bytes)),
        })
    }
    fn copyPinned(device: Handle, buffer: jobject, bytes: usize, up: bool) {
        match up {
            true => call!(cu.cuMemcpyHtoDAsync_v2(device, env.address(buffer), bytes, 0)),
            false => call!(cu.cuMemcpyDtoHAsync_v2(env.address(buffer), device, bytes, 0)),
        }
    }
    fn ctxSynchronize() { call!(cu.cuCtxSynchronize()) }
    fn streamCreate() -> Handle { call!(cu.cuStreamCreateWithPriority(new, 0, 0)) }
    fn streamDestroy(stream: Handle) { call!(cu.cuStreamDestroy_v2(stream)) }
    fn eventCreate() -> Handle { call!(cu.cuEventCreate(new, 0)) }
    fn eventDestroy(event: Handle) { call!(cu.cuEventDestroy_v2(event)) }
    fn moduleLoad(image: jobject) -> Handle {
        env.with_array(image, |image| call!(cu.cuModuleLoadDataEx(new, image, 0, null_mut(), null_mut())))
    }
    fn moduleGetFunction(module: Handle, name: jobject) -> Handle {
        env.with_array(name, |name| call!(cu.cuModuleGetFunction(new, module, name)))
    }
    fn launchKernel(function: Handle, blocks: i32, threads: i32, a: i64, b: i64, c: i64, d: i64) {
        launch(cu, function, blocks, threads, 0, &[&a, &b, &c, &d].map(std::ptr::from_ref))
    }
    fn copyForever(array: jobject, count: usize) -> Handle {
        env.with_array(array, |words| {
            let words = std::slice::from_raw_parts(words.cast::<i64>(), count);
            Ok(words.to_vec().leak().as_ptr() as Handle)
        })
    }

    // What `cuMemAllocAsync` uses is such a pool, but one that gives its memory up at each wait.
    fn poolCreate() -> Handle {
        const RELEASE_THRESHOLD: i32 = 4;
        let mut pinned_on_device_0 = [0; 22];
        (pinned_on_device_0[0], pinned_on_device_0[2]) = (1, 1);
        let pool = call!(cu.cuMemPoolCreate(new, &pinned_on_device_0))?;
        call!(cu.cuMemPoolSetAttribute(pool, RELEASE_THRESHOLD, &u64::MAX)).map(|()| pool)
    }
    fn allocateAndFreeAsync(pool: Handle, bytes: usize, stream: Handle) {
        let address = call!(cu.cuMemAllocFromPoolAsync(new, bytes, pool, stream))?;
        call!(cu.cuMemFreeAsync(address, stream))
    }

    // One request of `bench.ServiceBench`.
    fn request(pool: Handle, function: Handle, query: jobject, count: usize, hits: jobject, hit_count: usize) {
        let stream = call!(cu.cuStreamCreateWithPriority(new, 0, 0))?;
        let (query_bytes, hit_bytes) = (count * size_of::<f32>(), hit_count * size_of::<f32>());
        let input: Handle = call!(cu.cuMemAllocFromPoolAsync(new, query_bytes, pool, stream))?;
        let output: Handle = call!(cu.cuMemAllocFromPoolAsync(new, hit_bytes, pool, stream))?;
        env.with_array(query, |host| call!(cu.cuMemcpyHtoDAsync_v2(input, host, query_bytes, stream)))?;
        let arguments = [&output, &input, &(count as i64)];
        launch(cu, function, 1, hit_count as i32, stream, &arguments.map(std::ptr::from_ref))?;
        // A download to pageable memory has arrived when the call returns.
        env.with_array(hits, |host| call!(cu.cuMemcpyDtoHAsync_v2(host, output, hit_bytes, stream)))?;
        call!(cu.cuMemFreeAsync(output, stream))?;
        call!(cu.cuMemFreeAsync(input, stream))?;
        call!(cu.cuStreamDestroy_v2(stream))
    }

    // One run of `bench.Launches`, which explains the parameters, and the wait that follows it.
    fn launchRun(
        functions: *const Handle, pattern: *const [i64; 3], period: i32, arguments: *const [i64; ARGUMENT_WORDS],
        step_index: i32, before: i32, events: *const Handle, gap_nanos: i32, stream: Handle, first_step: i32,
        length: i32
    ) {
        // The driver takes a pointer to each argument, and Java gives each argument a 64-bit word.
        let words = (*arguments).map(Cell::new);
        let pointers = words.each_ref().map(|word| word.as_ptr().cast_const());
        let stored = words[1].get();
        let gap = Duration::from_nanos(gap_nanos as u64);
        for step in first_step..first_step + length {
            if !gap.is_zero() {
                let start = Instant::now();
                while start.elapsed() < gap {}
            }
            match before {
                FILL => call!(cu.cuMemsetD32Async(stored, step, STORED_WORDS, stream))?,
                // The driver has taken a small copy's pageable data when the call returns.
                UPLOAD => {
                    let data = [step; STORED_WORDS];
                    call!(cu.cuMemcpyHtoDAsync_v2(stored, data.as_ptr().cast(), size_of_val(&data), stream))?
                }
                EVENT => call!(cu.cuEventRecord(*events.add(step as usize % EVENTS), stream))?,
                _ => {}
            }
            let [kernel, blocks, mask] = *pattern.add((step % period) as usize);
            words[step_index as usize].set(i64::from(step) & mask);
            launch(cu, *functions.add(kernel as usize), blocks as i32, 1, stream, &pointers)?;
        }
        match stream {
            0 => call!(cu.cuCtxSynchronize()),
            _ => call!(cu.cuStreamSynchronize(stream)),
        }
    }
}

/// # Safety
/// The handles are live, and `arguments` has a pointer to a value for each of the function's parameters.
unsafe fn launch(
    cu: &Driver,
    function: Handle,
    blocks: i32,
    threads: i32,
    stream: Handle,
    arguments: &[*const i64],
) -> Result<()> {
    let (args, extra) = (arguments.as_ptr(), null_mut());
    // SAFETY: by the caller's promise.
    unsafe {
        call!(cu.cuLaunchKernel(
            function, blocks, 1, 1, threads, 1, 1, 0, stream, args, extra
        ))
    }
}
