//! What one compilation may take. Each limit is far above what real code needs.

use crate::driver::Status;
use crate::error::{Error, Result};
use std::fmt::Display;

pub const SOURCE_BYTES: usize = 64 << 20;
pub const NESTED_BRACKETS: usize = 10_000;

/// The limits of the compiler's process, which the user can change.
#[derive(Clone, Copy, PartialEq)]
pub struct ProcessLimits {
    pub seconds: u64,
    pub mebibytes: u64,
}

pub fn exceeded(most: impl Display, unit: &str) -> Error {
    let detail = format!("the limit of {most} {unit} is exceeded");
    Error::cuda(Status::INVALID_SOURCE, detail)
}

/// Refuses a source of that many bytes, so that a caller need not copy it first.
pub fn check_size(bytes: usize) -> Result<()> {
    if bytes <= SOURCE_BYTES {
        return Ok(());
    }
    let unit = "bytes in a source with its headers and options";
    Err(exceeded(SOURCE_BYTES, unit).during("compile"))
}
