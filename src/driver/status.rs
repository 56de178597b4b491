//! The driver's status codes.

use super::{fetch, ffi};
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
    pub const NO_BINARY_FOR_GPU: Self = Self(209);
    pub const JIT_COMPILER_NOT_FOUND: Self = Self(221);
    pub const INVALID_SOURCE: Self = Self(300);
    pub const INVALID_HANDLE: Self = Self(400);
    pub const NOT_FOUND: Self = Self(500);
    pub const NOT_READY: Self = Self(600);
    pub const LAUNCH_OUT_OF_RESOURCES: Self = Self(701);
    pub const COOPERATIVE_LAUNCH_TOO_LARGE: Self = Self(720);
    pub const NOT_PERMITTED: Self = Self(800);
    pub const NOT_SUPPORTED: Self = Self(801);
    pub const UNKNOWN: Self = Self(999);

    /// The status of this thread's latest failed driver call.
    pub fn last_failure() -> Self {
        Self(ffi::ferrocuda_last_failure())
    }

    /// Whether the context that reported this can run nothing more.
    pub fn is_fatal(self) -> bool {
        matches!(self.0, 214 | 226 | 700 | 702 | 710 | 714..=719 | 721)
    }

    /// The driver's description, if a driver is loaded and knows the code.
    pub fn text(self) -> Option<String> {
        self.look_up(ffi::cuGetErrorString)
    }

    fn look_up(
        self,
        table: unsafe extern "C" fn(c_int, *mut *const c_char) -> CUresult,
    ) -> Option<String> {
        if !super::is_open() {
            return None;
        }
        // SAFETY: both tables take any code, and answer with a static string or fail.
        unsafe { super::text(fetch(|found| table(self.0, found)).ok()?) }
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
