//! The largest image that is given to the driver. Each limit is far above what real code needs.

use super::reader::bad_image;
use crate::error::Result;

pub const MOST_BYTES: usize = 1 << 30;
const MOST_PTX_BRACKETS: usize = 1_000;

/// Refuses an image of that many bytes, so that a caller need not copy it first.
pub fn check_size(bytes: usize) -> Result<()> {
    if bytes <= MOST_BYTES {
        return Ok(());
    }
    Err(bad_image(format!(
        "the image has {bytes} bytes, and the limit is {MOST_BYTES}"
    )))
}

/// The driver compiles PTX on the caller's stack, which for a Java thread is small.
pub fn check_ptx_nesting(depth: usize) -> Result<()> {
    if depth <= MOST_PTX_BRACKETS {
        return Ok(());
    }
    Err(bad_image(format!(
        "the PTX exceeds the limit of {MOST_PTX_BRACKETS} levels of nested brackets"
    )))
}
