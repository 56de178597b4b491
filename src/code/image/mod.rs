//! Makes bytes safe to give to the driver, which trusts an image to say where it ends.

mod binary;
mod ptx;

pub use ptx::{Entry, entries};

use crate::driver::Status;
use crate::error::{Error, Result};
use memchr::memmem;

/// An image that is whole, in memory that is aligned and ends in a NUL.
pub struct Image {
    words: Vec<u64>,
    len: usize,
    is_ptx: bool,
}

impl Image {
    /// Takes PTX, a cubin or a fat binary. With `archives`, a static library too.
    pub fn new(bytes: &[u8], archives: bool) -> Result<Self> {
        let refuse = |cause: String| Error::cuda(Status::INVALID_IMAGE, cause);
        if binary::check(bytes, archives).map_err(refuse)? {
            Ok(Self::copy_of(bytes, false))
        } else {
            Ok(Self::copy_of(&ptx::clean(bytes).map_err(refuse)?, true))
        }
    }

    fn copy_of(bytes: &[u8], is_ptx: bool) -> Self {
        let mut words = vec![0; bytes.len() / 8 + 1];
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        Self {
            words,
            len: bytes.len(),
            is_ptx,
        }
    }

    /// The image; with the final NUL if it is text.
    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.len + usize::from(self.is_ptx)]
    }

    pub fn ptx(&self) -> Option<&[u8]> {
        self.is_ptx.then(|| &self.bytes()[..self.len])
    }

    /// Whether it names the device runtime's launch functions. A chain cannot carry such kernels.
    pub fn launches_kernels(&self) -> bool {
        ["cudaLaunchDevice", "__cudaCDP", "cudaGraphLaunch"]
            .iter()
            .any(|name| memmem::find(self.bytes(), name.as_bytes()).is_some())
    }

    /// Adds what can be told from the text to the driver's refusal of it.
    pub fn diagnose(&self, error: Error) -> Error {
        match self.ptx() {
            Some(text) if ptx::is_cut_off(text) => error.because("the PTX seems to be cut off"),
            _ => error,
        }
    }
}

#[cfg(test)]
mod fuzz;
