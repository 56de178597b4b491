//! The result of a compilation.

use crate::code::image::{self, Entries};
use crate::error::{Error, Result};
use memchr::memmem;
use std::path::PathBuf;

#[derive(Debug, Default, PartialEq)]
pub struct Compiled {
    /// Empty when the driver has to compile the PTX.
    pub cubin: Vec<u8>,
    /// Ends in a NUL, which the kernels' types may follow.
    pub ptx: Vec<u8>,
    /// Each instantiation and its link name.
    pub link_names: Vec<(String, String)>,
    /// NVRTC's warnings.
    pub log: String,
    /// The library to link the PTX with, if kernels launch kernels. It is not cached.
    pub device_runtime: Option<PathBuf>,
    /// A hash of the headers that were read without an `#include`. Empty if none was.
    pub(super) implicit_headers: String,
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

    /// Whether the PTX declares a function that only the device runtime defines.
    pub(super) fn needs_device_runtime(&self) -> bool {
        memmem::find_iter(&self.ptx, "\n.extern .func").any(|at| {
            let mut lines = self.ptx[at + 1..].split(|&byte| byte == b'\n');
            let line = lines.next().unwrap_or_default();
            let names = [" __cudaCDP", " cudaLaunchDevice", " cudaGetParameterBuffer"];
            names
                .iter()
                .any(|name| memmem::find(line, name.as_bytes()).is_some())
        })
    }

    /// Adds a mismatch of versions, if there is one, to the driver's refusal of the image.
    pub fn diagnose(&self, error: Error) -> Error {
        error.because(&self.version_advice)
    }
}
