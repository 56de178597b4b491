//! `CUresult`, with the driver's names and texts.

use std::ffi::CStr;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Status(pub i32);

pub type Result<T = ()> = std::result::Result<T, Status>;

macro_rules! errors {
    ($($name:ident = $code:literal, $text:literal;)*) => {
        impl Status {
            pub const SUCCESS: Self = Self(0);
            $(pub const $name: Self = Self($code);)*

            /// The NUL-terminated name and the text of a known code.
            pub fn describe(self) -> Option<(&'static str, &'static CStr)> {
                match self {
                    Self::SUCCESS => Some(("CUDA_SUCCESS\0", c"no error")),
                    $(Self::$name => Some((concat!("CUDA_ERROR_", stringify!($name), "\0"), $text)),)*
                    _ => None,
                }
            }
        }
    };
}

errors! {
    INVALID_VALUE = 1, c"invalid argument";
    OUT_OF_MEMORY = 2, c"out of memory";
    NOT_INITIALIZED = 3, c"initialization error";
    DEINITIALIZED = 4, c"driver shutting down";
    PROFILER_DISABLED = 5, c"profiler disabled while using external profiling tool";
    STUB_LIBRARY = 34, c"CUDA driver is a stub library";
    DEVICE_UNAVAILABLE = 46, c"CUDA-capable device(s) is/are busy or unavailable";
    NO_DEVICE = 100, c"no CUDA-capable device is detected";
    INVALID_DEVICE = 101, c"invalid device ordinal";
    INVALID_IMAGE = 200, c"device kernel image is invalid";
    INVALID_CONTEXT = 201, c"invalid device context";
    MAP_FAILED = 205, c"mapping of buffer object failed";
    UNMAP_FAILED = 206, c"unmapping of buffer object failed";
    NO_BINARY_FOR_GPU = 209, c"no kernel image is available for execution on the device";
    ECC_UNCORRECTABLE = 214, c"uncorrectable ECC error encountered";
    UNSUPPORTED_LIMIT = 215, c"limit is not supported on this architecture";
    CONTEXT_ALREADY_IN_USE = 216, c"exclusive-thread device already in use by a different thread";
    PEER_ACCESS_UNSUPPORTED = 217, c"peer access is not supported between these two devices";
    INVALID_PTX = 218, c"a PTX JIT compilation failed";
    JIT_COMPILER_NOT_FOUND = 221, c"PTX JIT compiler library not found";
    UNSUPPORTED_PTX_VERSION = 222, c"the provided PTX was compiled with an unsupported toolchain.";
    INVALID_SOURCE = 300, c"device kernel image is invalid";
    FILE_NOT_FOUND = 301, c"file not found";
    SHARED_OBJECT_SYMBOL_NOT_FOUND = 302, c"shared object symbol not found";
    SHARED_OBJECT_INIT_FAILED = 303, c"shared object initialization failed";
    OPERATING_SYSTEM = 304, c"OS call failed or operation not supported on this OS";
    INVALID_HANDLE = 400, c"invalid resource handle";
    ILLEGAL_STATE = 401, c"the operation cannot be performed in the present state";
    NOT_FOUND = 500, c"named symbol not found";
    NOT_READY = 600, c"device not ready";
    ILLEGAL_ADDRESS = 700, c"an illegal memory access was encountered";
    LAUNCH_OUT_OF_RESOURCES = 701, c"too many resources requested for launch";
    LAUNCH_TIMEOUT = 702, c"the launch timed out and was terminated";
    PEER_ACCESS_ALREADY_ENABLED = 704, c"peer access is already enabled";
    PEER_ACCESS_NOT_ENABLED = 705, c"peer access has not been enabled";
    PRIMARY_CONTEXT_ACTIVE = 708, c"cannot set while device is active in this process";
    CONTEXT_IS_DESTROYED = 709, c"context is destroyed";
    ASSERT = 710, c"device-side assert triggered";
    TOO_MANY_PEERS = 711, c"peer mapping resources exhausted";
    HOST_MEMORY_ALREADY_REGISTERED = 712, c"part or all of the requested memory range is already mapped";
    HOST_MEMORY_NOT_REGISTERED = 713, c"pointer does not correspond to a registered memory region";
    HARDWARE_STACK_ERROR = 714, c"hardware stack error";
    ILLEGAL_INSTRUCTION = 715, c"an illegal instruction was encountered";
    MISALIGNED_ADDRESS = 716, c"misaligned address";
    INVALID_ADDRESS_SPACE = 717, c"operation not supported on global/shared address space";
    INVALID_PC = 718, c"invalid program counter";
    LAUNCH_FAILED = 719, c"unspecified launch failure";
    COOPERATIVE_LAUNCH_TOO_LARGE = 720, c"too many blocks in cooperative launch";
    NOT_PERMITTED = 800, c"operation not permitted";
    NOT_SUPPORTED = 801, c"operation not supported";
    SYSTEM_NOT_READY = 802, c"system not yet initialized";
    SYSTEM_DRIVER_MISMATCH = 803, c"system has unsupported display driver / cuda driver combination";
    MPS_CLIENT_TERMINATED = 810, c"MPS client has been terminated by the server";
    GRAPH_EXEC_UPDATE_FAILURE = 910, c"the graph update was not performed because it included changes which violated constraints specific to instantiated graph update";
    EXTERNAL_DEVICE = 911, c"an async error has occured in external entity outside of CUDA";
    INVALID_CLUSTER_SIZE = 912, c"a kernel launch error has occurred due to cluster misconfiguration";
    UNKNOWN = 999, c"unknown error";
}

impl From<Result> for Status {
    fn from(result: Result) -> Self {
        result.err().unwrap_or(Self::SUCCESS)
    }
}

/// Fails with `status` unless `condition` holds.
pub fn require(condition: bool, status: Status) -> Result {
    if condition { Ok(()) } else { Err(status) }
}

/// Fails with `INVALID_VALUE` unless `condition` holds.
pub fn valid(condition: bool) -> Result {
    require(condition, Status::INVALID_VALUE)
}

/// Runs `body`, turning a panic into `UNKNOWN`.
pub fn guarded(body: impl FnOnce() -> Result) -> Result {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or(Err(Status::UNKNOWN))
}
