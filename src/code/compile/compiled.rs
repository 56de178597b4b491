//! The result of a compilation.

use crate::code::image::{self, Entries};
use crate::error::{Error, Result};

#[derive(Debug, Default, PartialEq)]
pub struct Compiled {
    /// Empty when the driver has to compile the PTX.
    pub cubin: Vec<u8>,
    /// Ends in a NUL, which the kernels' types may follow.
    pub ptx: Vec<u8>,
    /// Each instantiation and its link name.
    pub link_names: Vec<(String, String)>,
    /// What to say if the driver refuses the code. Empty unless NVRTC is newer than the driver.
    pub(super) version_advice: String,
}

impl Compiled {
    /// What to give to the driver.
    pub fn image(&self) -> &[u8] {
        if self.cubin.is_empty() {
            &self.ptx
        } else {
            &self.cubin
        }
    }

    /// The kernels, with the types that the cubin does not show.
    pub fn entries(&self) -> Result<Entries> {
        image::ptx_entries(&self.ptx)
    }

    /// Adds a mismatch of versions, if there is one, to the driver's refusal of the image.
    pub fn diagnose(&self, error: Error) -> Error {
        error.because(&self.version_advice)
    }
}
