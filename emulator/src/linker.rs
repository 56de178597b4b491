//! The linker. It checks that its inputs link, and returns them wrapped in an ELF file.

use crate::image;
use crate::jit::Jit;
use crate::ptx::{self, Externals};
use crate::status::{Result, Status, require, valid};
use std::ffi::CStr;

const CUBIN: u32 = 0;
const PTX: u32 = 1;
const FATBINARY: u32 = 2;
const OBJECT: u32 = 3;
const LIBRARY: u32 = 4;

pub struct Linker {
    jit: Jit,
    sources: Vec<Vec<u8>>,
    output: Option<Vec<u8>>,
}

impl Linker {
    pub fn new(mut jit: Jit) -> Result<Self> {
        jit.step(|_| Ok(()))?;
        Ok(Self {
            jit,
            sources: Vec::new(),
            output: None,
        })
    }

    /// Adds an input of the given `CUjitInputType`.
    pub fn add(&mut self, kind: u32, data: &[u8]) -> Result {
        valid(self.output.is_none())?;
        let source = self.jit.step(|jit| {
            let source = match kind {
                PTX => {
                    let unterminated =
                        |_| jit.fail(ptx::Error::at(1, "The input does not end with a NUL"));
                    CStr::from_bytes_until_nul(data)
                        .map_err(unterminated)?
                        .to_bytes()
                }
                FATBINARY => image::fatbin_ptx(data)?,
                CUBIN | OBJECT if image::is_elf(data) => return Err(Status::NO_BINARY_FOR_GPU),
                CUBIN | OBJECT | LIBRARY => return Err(Status::INVALID_IMAGE),
                _ => return Err(Status::INVALID_VALUE),
            };
            require(ptx::starts_like_ptx(source), Status::INVALID_IMAGE)?;
            let sources: Vec<_> = self
                .sources
                .iter()
                .map(Vec::as_slice)
                .chain([source])
                .collect();
            ptx::compile(&sources, Externals::Allowed, jit.register_limit())
                .map_err(|error| jit.fail(error))?;
            Ok(source.to_vec())
        })?;
        self.sources.push(source);
        Ok(())
    }

    /// The linked image, which lives as long as the linker.
    pub fn complete(&mut self) -> Result<&[u8]> {
        require(self.output.is_none(), Status::INVALID_HANDLE)?;
        self.jit.step(|jit| {
            let sources: Vec<_> = self.sources.iter().map(Vec::as_slice).collect();
            let program = ptx::compile(&sources, Externals::Refused, jit.register_limit());
            let program = program.map_err(|error| {
                jit.fail(ptx::Error {
                    status: Status::UNKNOWN,
                    ..error
                })
            })?;
            jit.describe(&program);
            Ok(())
        })?;
        Ok(self.output.insert(image::wrap(&self.sources)))
    }
}
