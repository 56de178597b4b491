//! Kernels: their properties, and launching them.

use super::context::{check_cache_config, check_shared_config};
use super::stream::on_stream;
use super::{Out, array, in_context};
use crate::attributes::{MULTIPROCESSORS, WARP};
use crate::control::control;
use crate::exec::Shape;
use crate::handles::Handle;
use crate::launch::{Conditions, Launch};
use crate::module::{FUNCTIONS, Function};
use crate::queue::Stream;
use crate::settings::SETTINGS;
use crate::status::{Result, Status, require, valid};
use std::ffi::c_char;

/// `CUDA_KERNEL_NODE_PARAMS_v1`, which also describes a plain launch.
#[repr(C)]
pub struct KernelParams {
    pub function: Handle,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared: u32,
    pub arguments: *const *const u8,
    pub extra: *const usize,
}

/// `CUlaunchConfig`.
#[repr(C)]
pub struct LaunchConfig {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared: u32,
    pub stream: Handle,
    pub attributes: *const LaunchAttribute,
    pub attribute_count: u32,
}

/// `CUlaunchAttribute`.
#[repr(C, align(8))]
pub struct LaunchAttribute {
    pub id: u32,
    pub padding: u32,
    pub value: [u32; 3],
    pub rest: [u32; 13],
}

impl KernelParams {
    /// Copies the arguments, following one pointer for each parameter that the kernel declares.
    ///
    /// # Safety
    /// There must be that many pointers, each to a value of its parameter's size.
    pub unsafe fn capture(&self) -> Result<Launch> {
        let function = FUNCTIONS.get(self.function)?;
        require(self.extra.is_null(), Status::NOT_SUPPORTED)?;
        let parameters = &function.kernel().parameters;
        let mut arguments = Vec::with_capacity(parameters.last().map_or(0, |last| last.end));
        // SAFETY: the caller vouches for the pointers.
        for (&pointer, parameter) in unsafe { array(self.arguments, parameters.len()) }?
            .iter()
            .zip(parameters)
        {
            arguments.resize(parameter.start, 0);
            // SAFETY: the caller vouches for the values.
            arguments.extend(unsafe { array(pointer, parameter.len()) }?);
        }
        let Self {
            grid,
            block,
            dynamic_shared,
            ..
        } = *self;
        let shape = Shape {
            grid,
            block,
            dynamic_shared,
            cluster: None,
            cooperative: false,
        };
        Ok(Launch {
            function,
            shape,
            arguments,
        })
    }
}

fn submit(stream: Stream, launch: Launch) -> Result {
    require(
        launch.function.code.device == stream.device,
        Status::INVALID_HANDLE,
    )?;
    let function = &launch.function;
    control().admit_kernel(&function.kernel().name)?;
    launch.check_sizes()?;
    let conditions = Conditions {
        stack_limit: stream.device.grow_stack(function.local_bytes().into()),
        cache_config: function.cache_config(),
    };
    stream.submit(launch.into_work(conditions)?);
    Ok(())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuLaunchKernel(
    function: Handle,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    dynamic_shared: u32,
    stream: Handle,
    arguments: *const *const u8,
    extra: *const usize,
) -> Status {
    if SETTINGS.idle_launch {
        return Status::SUCCESS;
    }
    let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
    let params = KernelParams {
        function,
        grid,
        block,
        dynamic_shared,
        arguments,
        extra,
    };
    on_stream("cuLaunchKernel", stream, |stream| {
        // SAFETY: the caller passes the arguments that the kernel declares.
        submit(stream, unsafe { params.capture() }?)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuLaunchKernelEx(
    config: Option<&LaunchConfig>,
    function: Handle,
    arguments: *const *const u8,
    extra: *const usize,
) -> Status {
    on_stream(
        "cuLaunchKernelEx",
        config.map_or(0, |config| config.stream),
        |stream| {
            let &LaunchConfig {
                grid,
                block,
                dynamic_shared,
                attributes,
                attribute_count,
                ..
            } = config.ok_or(Status::INVALID_VALUE)?;
            let params = KernelParams {
                function,
                grid,
                block,
                dynamic_shared,
                arguments,
                extra,
            };
            // SAFETY: the caller passes the arguments that the kernel declares, and that many attributes.
            let (mut launch, attributes) = unsafe {
                (
                    params.capture()?,
                    array(attributes, attribute_count as usize)?,
                )
            };
            for attribute in attributes {
                launch.set_attribute(attribute.id, attribute.value)?;
            }
            submit(stream, launch)
        },
    )
}

fn on_function(
    symbol: &'static str,
    function: Handle,
    body: impl FnOnce(&Function) -> Result,
) -> Status {
    in_context(symbol, |_| body(&*FUNCTIONS.get(function)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuFuncGetName(name: Out<*const c_char>, function: Handle) -> Status {
    on_function("cuFuncGetName", function, |function| {
        name.put(function.kernel().name.as_ptr())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuFuncGetParamInfo(
    function: Handle,
    index: usize,
    offset: Out<usize>,
    size: Out<usize>,
) -> Status {
    on_function("cuFuncGetParamInfo", function, |function| {
        let parameter = function
            .kernel()
            .parameters
            .get(index)
            .ok_or(Status::INVALID_VALUE)?;
        size.offer(parameter.len());
        offset.put(parameter.start)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuFuncGetAttribute(value: Out<i32>, number: i32, function: Handle) -> Status {
    on_function("cuFuncGetAttribute", function, |function| {
        value.put(function.attribute(number)?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuFuncSetAttribute(function: Handle, number: i32, value: i32) -> Status {
    on_function("cuFuncSetAttribute", function, |function| {
        function.set_attribute(number, value)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuFuncSetCacheConfig(function: Handle, config: u32) -> Status {
    on_function("cuFuncSetCacheConfig", function, |function| {
        check_cache_config(config).map(|()| function.set_cache_config(config))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuFuncSetSharedMemConfig(function: Handle, config: u32) -> Status {
    on_function("cuFuncSetSharedMemConfig", function, |_| {
        check_shared_config(config)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
    blocks: Out<u32>,
    function: Handle,
    threads: i32,
    dynamic_shared: usize,
) -> Status {
    on_function(
        "cuOccupancyMaxActiveBlocksPerMultiprocessor",
        function,
        |function| {
            valid(threads > 0)?;
            blocks.put(function.occupancy(threads as u32, dynamic_shared))
        },
    )
}

#[unsafe(no_mangle)]
pub extern "C" fn cuOccupancyMaxPotentialBlockSize(
    blocks: Out<u32>,
    threads: Out<u32>,
    function: Handle,
    shared_for: Option<extern "C" fn(u32) -> usize>,
    dynamic_shared: usize,
    limit: i32,
) -> Status {
    on_function("cuOccupancyMaxPotentialBlockSize", function, |function| {
        valid(limit >= 0)?;
        let limit = function
            .max_threads()
            .min(if limit == 0 { u32::MAX } else { limit as u32 });
        let (size, resident) = (1..=limit.div_ceil(WARP))
            .map(|warps| limit.min(warps * WARP))
            .map(|size| {
                (
                    size,
                    function.occupancy(
                        size,
                        shared_for.map_or(dynamic_shared, |shared| shared(size)),
                    ),
                )
            })
            .filter(|&(_, resident)| resident > 0)
            .max_by_key(|&(size, resident)| size * resident)
            .unwrap_or((0, 0));
        blocks.put(resident * MULTIPROCESSORS)?;
        threads.put(size)
    })
}
