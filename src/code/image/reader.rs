//! Reads the fields of a binary image, and refuses any that lie outside it.

use crate::driver::Status;
use crate::error::{Error, Result};

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub bytes: &'a [u8],
    /// What messages call the image.
    pub kind: &'static str,
}

pub fn bad_image(cause: impl Into<String>) -> Error {
    Error::cuda(Status::INVALID_IMAGE, cause)
}

impl Reader<'_> {
    pub fn part(self, offset: u64, len: u64) -> Result<Self> {
        let (end, have) = (offset.saturating_add(len), self.bytes.len());
        match self.bytes.get(offset as usize..end as usize) {
            Some(bytes) => Ok(Self { bytes, ..self }),
            None => Err(bad_image(format!(
                "the {} is cut off or damaged: a header calls for {end} bytes where there are {have}",
                self.kind
            ))),
        }
    }

    /// A little-endian number of `len` bytes.
    pub fn number(self, offset: u64, len: u64) -> Result<u64> {
        let bytes = self.part(offset, len)?.bytes.iter().rev();
        Ok(bytes.fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    pub fn require(self, holds: bool, flaw: &str) -> Result<()> {
        if holds {
            Ok(())
        } else {
            Err(bad_image(format!("the {} is damaged: {flaw}", self.kind)))
        }
    }
}
