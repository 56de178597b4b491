//! Options for the driver's compiler and linker, and what they report back.

use super::{Error, Result};
use crate::driver::{self, Status};
use cust::sys::CUjit_option::{self, *};
use std::ffi::c_void;

/// The error log that is kept even when none was asked for, so that a failure can explain itself.
const OWN_LOG_BYTES: usize = 16 << 10;

/// `CU_JIT_*` numbers and their values. A log is asked for by its size alone.
pub type Settings = [[i32; 2]];

#[derive(Default)]
pub struct Report {
    pub info_log: String,
    pub error_log: String,
    pub wall_time: f32,
    pub threads_per_block: i32,
}

/// The arrays and buffers that the driver reads and writes. They are all on the heap, so their
/// addresses survive a move, as a linker needs.
#[derive(Default)]
pub(super) struct Options {
    keys: Vec<u32>,
    values: Vec<usize>,
    info_log: Vec<u8>,
    error_log: Vec<u8>,
    /// The size of error log that the program asked for.
    error_log_shown: usize,
}

impl Options {
    /// `own_log` is false for an input to a linker, where the driver refuses logs.
    pub fn new(settings: &Settings, own_log: bool) -> Result<Self> {
        let mut options = Self::default();
        for &[key, value] in settings {
            let is = |option: CUjit_option| key == option as i32;
            let refuse = |status, rule| Err(Error::cuda(status, format!("{rule}, but is {value}")));
            let is_log =
                is(CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES) || is(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
            if is_log && value < 0 {
                return refuse(Status::OUT_OF_MEMORY, "a log size must not be negative");
            } else if is(CU_JIT_OPTIMIZATION_LEVEL) && !(0..=4).contains(&value) {
                return refuse(
                    Status::INVALID_VALUE,
                    "the optimization level must be from 0 to 4",
                );
            } else if is(CU_JIT_THREADS_PER_BLOCK) && value == 0 {
                return refuse(
                    Status::INVALID_VALUE,
                    "the number of threads per block must be positive",
                );
            } else if is(CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES) {
                options.info_log = vec![0; value as usize];
            } else if is_log {
                options.error_log_shown = value as usize;
            } else if !is(CU_JIT_MAX_REGISTERS) || value != 0 {
                options.keys.push(key as u32);
                options.values.push(value as u32 as usize);
            }
        }
        options.error_log =
            vec![
                0;
                options
                    .error_log_shown
                    .max(if own_log { OWN_LOG_BYTES } else { 0 })
            ];
        for (log, buffer, size) in [
            (
                &mut options.info_log,
                CU_JIT_INFO_LOG_BUFFER,
                CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES,
            ),
            (
                &mut options.error_log,
                CU_JIT_ERROR_LOG_BUFFER,
                CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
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
    pub fn raw(&mut self) -> (u32, *mut CUjit_option, *mut *mut c_void) {
        (
            self.keys.len() as u32,
            self.keys.as_mut_ptr().cast(),
            self.values.as_mut_ptr().cast(),
        )
    }

    pub fn report(&self) -> Report {
        let value = |option: CUjit_option| {
            let index = self.keys.iter().position(|&key| key == option as u32);
            index.map_or(0, |index| self.values[index] as u32)
        };
        let cut = |log: &[u8], size: usize| driver::text_in(&log[..size.saturating_sub(1)]);
        Report {
            info_log: cut(&self.info_log, self.info_log.len()),
            error_log: cut(&self.error_log, self.error_log_shown),
            wall_time: f32::from_bits(value(CU_JIT_WALL_TIME)),
            threads_per_block: value(CU_JIT_THREADS_PER_BLOCK) as i32,
        }
    }

    /// Adds the compiler's log to its failure.
    pub fn explain(&self, error: impl Into<Error>) -> Error {
        let (log, error) = (driver::text_in(&self.error_log), error.into());
        // The driver has two codes for an unresolved symbol, and programs expect this one.
        let unresolved = error.is(Status::INVALID_SOURCE) && log.contains("Undefined reference");
        if unresolved {
            Status::UNKNOWN.into()
        } else {
            error
        }
        .because(log)
    }
}
