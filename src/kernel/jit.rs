//! Options for the driver's compiler and linker, and what they report back.

use crate::driver::{JitOptions, Status};
use crate::error::{Error, Result};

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

impl Report {
    /// What the driver has left in the options that were made from `settings`.
    pub(super) fn read(options: &JitOptions, settings: &Settings) -> Self {
        Self {
            info_log: options.info_log(),
            error_log: options.error_log(log_size(settings, JitOptions::ERROR_LOG_SIZE)),
            wall_time: f32::from_bits(options.value(JitOptions::WALL_TIME)),
            threads_per_block: options.value(JitOptions::THREADS_PER_BLOCK) as i32,
        }
    }
}

fn log_size(settings: &Settings, log: i32) -> usize {
    settings
        .iter()
        .find(|[key, _]| *key == log)
        .map_or(0, |[_, size]| *size as usize)
}

/// Checks the settings. `own_log` is false for an input to a linker, where the driver refuses logs.
pub fn options(settings: &Settings, own_log: bool) -> Result<JitOptions> {
    let mut numbers = Vec::new();
    for &[key, value] in settings {
        let refuse = |status, rule| Err(Error::cuda(status, format!("{rule}, but is {value}")));
        match (key, value) {
            (JitOptions::INFO_LOG_SIZE | JitOptions::ERROR_LOG_SIZE, ..0) => {
                return refuse(Status::OUT_OF_MEMORY, "a log size must not be negative");
            }
            (JitOptions::OPTIMIZATION_LEVEL, ..0 | 5..) => {
                return refuse(
                    Status::INVALID_VALUE,
                    "the optimization level must be from 0 to 4",
                );
            }
            (JitOptions::THREADS_PER_BLOCK, 0) => {
                return refuse(
                    Status::INVALID_VALUE,
                    "the number of threads per block must be positive",
                );
            }
            (JitOptions::INFO_LOG_SIZE | JitOptions::ERROR_LOG_SIZE, _)
            | (JitOptions::MAX_REGISTERS, 0) => {}
            _ => numbers.push([key, value]),
        }
    }
    let info_log = log_size(settings, JitOptions::INFO_LOG_SIZE);
    let error_log = log_size(settings, JitOptions::ERROR_LOG_SIZE);
    let least = if own_log { OWN_LOG_BYTES } else { 0 };
    Ok(JitOptions::new(&numbers, info_log, error_log.max(least))?)
}

/// Adds the compiler's log to its failure.
pub fn explain(options: &JitOptions, error: impl Into<Error>) -> Error {
    let (log, error) = (options.error_log(usize::MAX), error.into());
    // The driver has two codes for an unresolved symbol, and programs expect this one.
    if error.is(Status::INVALID_SOURCE) && log.contains("Undefined reference") {
        return Error::cuda(Status::UNKNOWN, log);
    }
    error.because(log)
}
