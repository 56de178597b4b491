//! The option arrays of the driver's compiler and linker.

use super::call::Result;
use super::library::text_in;
use super::status::Status;
use cust::sys::CUjit_option::{self, *};
use std::ffi::c_void;

/// The arrays and logs that the driver reads and writes. They are all on the heap, so their
/// addresses survive a move, as a linker needs.
#[derive(Default)]
pub struct JitOptions {
    keys: Vec<u32>,
    values: Vec<usize>,
    info_log: Vec<u8>,
    error_log: Vec<u8>,
}

impl JitOptions {
    pub const MAX_REGISTERS: i32 = CU_JIT_MAX_REGISTERS as i32;
    pub const THREADS_PER_BLOCK: i32 = CU_JIT_THREADS_PER_BLOCK as i32;
    pub const WALL_TIME: i32 = CU_JIT_WALL_TIME as i32;
    pub const INFO_LOG_SIZE: i32 = CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES as i32;
    pub const ERROR_LOG_SIZE: i32 = CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES as i32;
    pub const OPTIMIZATION_LEVEL: i32 = CU_JIT_OPTIMIZATION_LEVEL as i32;

    /// Takes pairs of `CU_JIT_*` number and value, and the sizes of the two logs. Options whose
    /// value is a pointer are refused.
    pub fn new(numbers: &[[i32; 2]], info_log: usize, error_log: usize) -> Result<Self> {
        let log = |size| bytemuck::try_zeroed_vec(size).map_err(|()| Status::OUT_OF_MEMORY);
        let mut options = Self {
            info_log: log(info_log)?,
            error_log: log(error_log)?,
            ..Self::default()
        };
        let before_logs = Self::MAX_REGISTERS..=Self::WALL_TIME;
        let after_logs = Self::OPTIMIZATION_LEVEL..=CU_JIT_CACHE_MODE as i32;
        for [key, value] in numbers {
            if !before_logs.contains(key) && !after_logs.contains(key) {
                return Err(Status::INVALID_VALUE);
            }
            options.keys.push(*key as u32);
            options.values.push(*value as u32 as usize);
        }
        for (log, buffer, size) in [
            (
                &mut options.info_log,
                CU_JIT_INFO_LOG_BUFFER,
                Self::INFO_LOG_SIZE,
            ),
            (
                &mut options.error_log,
                CU_JIT_ERROR_LOG_BUFFER,
                Self::ERROR_LOG_SIZE,
            ),
        ] {
            if !log.is_empty() {
                options.keys.extend([buffer as u32, size as u32]);
                options
                    .values
                    .extend([log.as_mut_ptr() as usize, log.len()]);
            }
        }
        Ok(options)
    }

    /// The count, keys and values, as the driver takes them.
    pub(super) fn raw(&mut self) -> (u32, *mut CUjit_option, *mut *mut c_void) {
        let count = self.keys.len() as u32;
        (
            count,
            self.keys.as_mut_ptr().cast(),
            self.values.as_mut_ptr().cast(),
        )
    }

    /// What the driver has left in an option; 0 if it was not given.
    pub fn value(&self, key: i32) -> u32 {
        let index = self.keys.iter().position(|&other| other == key as u32);
        index.map_or(0, |index| self.values[index] as u32)
    }

    pub fn info_log(&self) -> String {
        text_in(&self.info_log[..self.info_log.len().saturating_sub(1)])
    }

    /// The error log, cut to what fits in `size` bytes with a NUL.
    pub fn error_log(&self, size: usize) -> String {
        text_in(&self.error_log[..size.min(self.error_log.len()).saturating_sub(1)])
    }
}
