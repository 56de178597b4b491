//! Static libraries, which only the linker takes.

use super::reader::Reader;
use crate::error::Result;

pub const MAGIC: &[u8] = b"!<arch>\n";

/// Checks that the headers point only inside the file.
pub fn check(bytes: &[u8]) -> Result<()> {
    const HEADER: u64 = 60;
    let file = Reader {
        bytes,
        kind: "library",
    };
    let mut offset = file.part(0, MAGIC.len() as u64)?.bytes.len() as u64;
    // An image that was read from a stream ends in one extra NUL.
    while offset + 1 < file.bytes.len() as u64 {
        let digits = &file.part(offset, HEADER)?.bytes[48..58];
        let size = str::from_utf8(digits)
            .ok()
            .and_then(|text| text.trim().parse::<u64>().ok());
        file.require(size.is_some(), "a member has no size")?;
        offset += HEADER
            + file
                .part(offset + HEADER, size.unwrap_or(0))?
                .bytes
                .len()
                .next_multiple_of(2) as u64;
    }
    Ok(())
}
