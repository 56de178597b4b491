//! Makes bytes safe to give to the driver, which trusts an image to say where it ends.

mod archive;
mod cubin;
mod entry;
mod fat_binary;
mod limits;
pub mod pack;
mod ptx;
mod reader;

pub use entry::{Entries, Entry, types_of};
pub use limits::check_size;

use crate::code::fallible;
use crate::code::types::stored::{self, Types};
use crate::error::{Error, Result};
use entry::add_types;
use memchr::memmem;

/// An image that is whole, in memory that is aligned and ends in a NUL.
pub struct Image {
    words: Vec<u64>,
    len: usize,
    is_ptx: bool,
    /// What was stored behind it.
    types: Types,
}

/// Whether PTX has calls or `alloca`. Any other use of those words only makes the answer cautious.
pub fn may_grow_stack(ptx: &[u8]) -> bool {
    ["call", "alloca"]
        .iter()
        .any(|word| memmem::find(ptx, word.as_bytes()).is_some())
}

fn read(code: &[u8]) -> Result<Entries> {
    if code.starts_with(cubin::MAGIC) {
        cubin::entries(code)
    } else {
        ptx::entries(code)
    }
}

/// The kernels of PTX that a compiler has written, with the types that may be stored behind it.
pub fn ptx_entries(bytes: &[u8]) -> Result<Entries> {
    let (text, types) = stored::split(bytes)?;
    let mut entries = ptx::entries(text)?;
    add_types(&mut entries, types);
    Ok(entries)
}

impl Image {
    /// Takes PTX, a cubin or a fat binary. With `archives`, a static library too.
    pub fn new(bytes: &[u8], archives: bool) -> Result<Self> {
        check_size(bytes.len())?;
        let (bytes, types) = stored::split(bytes)?;
        Ok(Self {
            types,
            ..Self::without_types(bytes, archives)?
        })
    }

    fn without_types(bytes: &[u8], archives: bool) -> Result<Self> {
        // An image that stops within its magic number is reported as cut off.
        let begins = |magic: &[u8]| bytes.len() > 1 && bytes.iter().zip(magic).all(|(a, b)| a == b);
        if begins(cubin::MAGIC) {
            cubin::check(bytes)?;
        } else if begins(fat_binary::MAGIC) {
            fat_binary::check(bytes)?;
        } else if archives && begins(archive::MAGIC) {
            archive::check(bytes)?;
        } else {
            let mut image = Self::copy_of(ptx::text_in(bytes), true)?;
            let text = &mut bytemuck::cast_slice_mut(&mut image.words)[..image.len];
            ptx::blank_comments(text);
            return ptx::check(text, bytes).map(|()| image);
        }
        Self::copy_of(bytes, false)
    }

    fn copy_of(bytes: &[u8], is_ptx: bool) -> Result<Self> {
        let mut words = fallible::zeroed(bytes.len() / 8 + 1)?;
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        Ok(Self {
            words,
            len: bytes.len(),
            is_ptx,
            types: Types::new(),
        })
    }

    /// The kernels that a device gets from this image. Its compute capability, as ten times the
    /// major plus the minor, picks among the members of a fat binary.
    pub fn entries(&self, capability: i32) -> Result<Entries> {
        let bytes = self.bytes();
        let mut entries = if bytes.starts_with(fat_binary::MAGIC) {
            let code = fat_binary::code_for(bytes, capability)?.unwrap_or_default();
            let mut entries = read(&code)?;
            if code.starts_with(cubin::MAGIC) {
                let ptx = fat_binary::ptx_near(bytes, capability)?.unwrap_or_default();
                add_types(&mut entries, types_of(ptx::entries(&ptx)?));
            }
            entries
        } else {
            read(bytes)?
        };
        add_types(&mut entries, self.types.clone());
        Ok(entries)
    }

    /// The image; with the final NUL if it is text.
    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.len + usize::from(self.is_ptx)]
    }

    fn ptx(&self) -> Option<&[u8]> {
        self.is_ptx.then(|| &self.bytes()[..self.len])
    }

    /// Whether its kernels may need more stack than the driver can work out beforehand.
    pub fn may_grow_stack(&self) -> bool {
        self.ptx().is_none_or(may_grow_stack)
    }

    /// Whether its kernels may call `printf`. A fat binary may be compressed.
    pub fn may_print(&self) -> bool {
        self.bytes().starts_with(fat_binary::MAGIC)
            || memmem::find(self.bytes(), b"vprintf").is_some()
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
#[cfg(test)]
mod tests;
