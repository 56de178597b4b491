//! Entry points newer than cust, and those whose enum arguments are passed on here as numbers.

use cust::sys::{
    CUcontext, CUdevice, CUfunction, CUgraphNode, CUjit_option, CUlinkState, CUmodule, CUresult,
    CUstream,
};
use std::ffi::{c_char, c_int, c_void};

/// `CUlaunchAttribute`, for the attributes whose value is up to three integers.
#[repr(C, align(8))]
pub struct LaunchAttribute {
    pub id: u32,
    padding: u32,
    pub value: [u32; 16],
}

impl LaunchAttribute {
    pub fn cooperative() -> Self {
        Self::new(2, [1, 0, 0])
    }

    pub fn cluster(size: [u32; 3]) -> Self {
        Self::new(4, size)
    }

    fn new(id: u32, numbers: [u32; 3]) -> Self {
        let mut value = [0; 16];
        value[..3].copy_from_slice(&numbers);
        Self {
            id,
            padding: 0,
            value,
        }
    }
}

/// `CUlaunchConfig`.
#[repr(C)]
pub struct LaunchConfig {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub stream: CUstream,
    pub attributes: *const LaunchAttribute,
    pub attribute_count: u32,
}

/// `CUmemLocation`.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Location {
    kind: u32,
    id: c_int,
}

impl Location {
    pub fn device(id: CUdevice) -> Self {
        Self { kind: 1, id }
    }

    pub fn numa_node(id: c_int) -> Self {
        Self { kind: 3, id }
    }
}

/// `CUmemAllocationProp`.
#[repr(C)]
pub struct AllocationProperties {
    kind: u32,
    handle_types: u32,
    location: Location,
    security_attributes: usize,
    flags: [u8; 8],
}

impl AllocationProperties {
    pub fn pinned(location: Location) -> Self {
        Self {
            kind: 1,
            handle_types: 0,
            location,
            security_attributes: 0,
            flags: [0; 8],
        }
    }
}

/// `CUmemAccessDesc`.
#[repr(C)]
pub struct Access {
    location: Location,
    flags: u32,
}

impl Access {
    pub fn read_write(location: Location) -> Self {
        Self { location, flags: 3 }
    }
}

pub type StreamCallback = unsafe extern "C" fn(CUstream, c_int, *mut c_void);

unsafe extern "C" {
    pub fn ferrocuda_open(path: *const c_char) -> *const c_char;
    pub safe fn ferrocuda_last_failure() -> c_int;

    pub fn cuGetErrorName(status: c_int, name: *mut *const c_char) -> CUresult;
    pub fn cuGetErrorString(status: c_int, text: *mut *const c_char) -> CUresult;
    pub fn cuDeviceGetAttribute(value: *mut c_int, attribute: c_int, device: CUdevice) -> CUresult;
    pub fn cuCtxGetId(context: CUcontext, id: *mut u64) -> CUresult;
    pub safe fn cuCtxSetFlags(flags: u32) -> CUresult;
    pub fn cuCtxGetLimit(value: *mut usize, limit: c_int) -> CUresult;
    pub safe fn cuCtxSetLimit(limit: c_int, value: usize) -> CUresult;
    pub fn cuCtxGetCacheConfig(config: *mut c_int) -> CUresult;
    pub safe fn cuCtxSetCacheConfig(config: c_int) -> CUresult;
    pub fn cuCtxGetSharedMemConfig(config: *mut c_int) -> CUresult;
    pub safe fn cuCtxSetSharedMemConfig(config: c_int) -> CUresult;
    pub fn cuMemCreate(
        pages: *mut u64,
        len: usize,
        properties: &AllocationProperties,
        flags: u64,
    ) -> CUresult;
    pub fn cuMemSetAccess(
        address: u64,
        len: usize,
        accesses: *const Access,
        count: usize,
    ) -> CUresult;
    pub safe fn cuThreadExchangeStreamCaptureMode(mode: &mut c_int) -> CUresult;
    pub fn cuLinkAddData_v2(
        linker: CUlinkState,
        kind: c_int,
        data: *const u8,
        len: usize,
        name: *const c_char,
        count: u32,
        keys: *mut CUjit_option,
        values: *mut *mut c_void,
    ) -> CUresult;
    pub fn cuFuncSetCacheConfig(function: CUfunction, config: c_int) -> CUresult;
    pub fn cuFuncSetSharedMemConfig(function: CUfunction, config: c_int) -> CUresult;
    pub fn cuStreamAddCallback(
        stream: CUstream,
        callback: StreamCallback,
        data: *mut c_void,
        flags: u32,
    ) -> CUresult;
    pub fn cuModuleGetFunctionCount(count: *mut u32, module: CUmodule) -> CUresult;
    pub fn cuModuleEnumerateFunctions(
        functions: *mut CUfunction,
        count: u32,
        module: CUmodule,
    ) -> CUresult;
    pub fn cuFuncGetName(name: *mut *const c_char, function: CUfunction) -> CUresult;
    pub fn cuFuncGetParamInfo(
        function: CUfunction,
        index: usize,
        offset: *mut usize,
        size: *mut usize,
    ) -> CUresult;
    pub fn cuFuncGetAttribute(
        value: *mut c_int,
        attribute: c_int,
        function: CUfunction,
    ) -> CUresult;
    pub fn cuFuncSetAttribute(function: CUfunction, attribute: c_int, value: c_int) -> CUresult;
    pub fn cuLaunchKernelEx(
        config: *const LaunchConfig,
        function: CUfunction,
        parameters: *mut *mut c_void,
        extra: *mut *mut c_void,
    ) -> CUresult;
    pub fn cuGraphKernelNodeSetAttribute(node: CUgraphNode, id: u32, value: *const u32)
    -> CUresult;
}
