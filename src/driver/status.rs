//! The driver's status codes.

use super::{ffi, library};
use cust::error::CudaError;
use cust::sys::CUresult;
use std::ffi::{c_char, c_int};
use std::fmt;

/// A `CUresult` of any driver version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status(pub i32);

impl Status {
    pub const INVALID_VALUE: Self = Self(1);
    pub const OUT_OF_MEMORY: Self = Self(2);
    pub const NO_DEVICE: Self = Self(100);
    pub const INVALID_DEVICE: Self = Self(101);
    pub const INVALID_IMAGE: Self = Self(200);
    pub const INVALID_CONTEXT: Self = Self(201);
    pub const NO_BINARY_FOR_GPU: Self = Self(209);
    pub const PEER_ACCESS_UNSUPPORTED: Self = Self(217);
    pub const JIT_COMPILER_NOT_FOUND: Self = Self(221);
    pub const INVALID_SOURCE: Self = Self(300);
    pub const OPERATING_SYSTEM: Self = Self(304);
    pub const INVALID_HANDLE: Self = Self(400);
    pub const NOT_FOUND: Self = Self(500);
    pub const NOT_READY: Self = Self(600);
    pub const LAUNCH_OUT_OF_RESOURCES: Self = Self(701);
    pub const PEER_ACCESS_ALREADY_ENABLED: Self = Self(704);
    pub const PEER_ACCESS_NOT_ENABLED: Self = Self(705);
    pub const CONTEXT_IS_DESTROYED: Self = Self(709);
    pub const COOPERATIVE_LAUNCH_TOO_LARGE: Self = Self(720);
    pub const NOT_PERMITTED: Self = Self(800);
    pub const NOT_SUPPORTED: Self = Self(801);
    pub const UNKNOWN: Self = Self(999);

    /// The status of this thread's latest failed driver call.
    pub(super) fn last_failure() -> Self {
        Self(ffi::ferrocuda_last_failure())
    }

    /// Whether the context that reported this can run nothing more. These are the codes of which
    /// `cuda.h` says that the process must be relaunched, and an uncorrectable ECC error.
    pub fn is_fatal(self) -> bool {
        matches!(
            self.0,
            214 | 226 | 700 | 702 | 710 | 714..=719 | 721 | 810 | 911
        )
    }

    /// The driver's description, if a driver is loaded and knows the code.
    pub fn text(self) -> Option<String> {
        self.look_up(ffi::cuGetErrorString)
    }

    fn look_up(
        self,
        table: unsafe extern "C" fn(c_int, *mut *const c_char) -> CUresult,
    ) -> Option<String> {
        if !library::is_open() {
            return None;
        }
        let mut found = std::ptr::null();
        // SAFETY: both tables take any code, and answer with a static string or leave null.
        unsafe {
            table(self.0, &mut found);
            library::text(found)
        }
    }
}

/// cust is told only that a call failed; see `import.c`.
impl From<CudaError> for Status {
    fn from(_: CudaError) -> Self {
        Self::last_failure()
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.look_up(ffi::cuGetErrorName), self.text()) {
            (Some(name), Some(text)) => write!(f, "{name} ({text})"),
            _ if *self == Self::NO_DEVICE => f.write_str("CUDA_ERROR_NO_DEVICE"),
            _ => write!(f, "CUDA driver error {}", self.0),
        }
    }
}
