//! The containers that PTX comes in: text, fat binaries, and the ELF that the linker returns.

use crate::settings::SETTINGS;
use crate::status::{Result, Status, require};
use std::ffi::CStr;
use std::slice;

const ELF_MAGIC: &[u8] = b"\x7fELF";
const FATBIN_MAGIC: &[u8] = &0xBA55_ED50_u32.to_le_bytes();
const EM_CUDA: usize = 190;
/// The size of both an ELF64 file header and a section header.
const HEADER: usize = 64;
/// Fills the padding of `e_ident` in the linker's output, where a real cubin has zeros.
const WRAPPER_MARK: &[u8; 7] = b"ptxwrap";
const FATBIN_PTX: usize = 1;
const FATBIN_COMPRESSED: usize = 0x2000 | 0x8000;

/// A little-endian field.
fn field(bytes: &[u8], offset: usize, size: usize) -> Result<usize> {
    let bytes = part(bytes, offset, size)?;
    Ok(bytes
        .iter()
        .rev()
        .fold(0, |value, &byte| value << 8 | usize::from(byte)))
}

fn part(bytes: &[u8], offset: usize, len: usize) -> Result<&[u8]> {
    bytes
        .get(offset..offset.saturating_add(len))
        .ok_or(Status::INVALID_IMAGE)
}

pub fn is_elf(image: &[u8]) -> bool {
    image.starts_with(ELF_MAGIC)
}

/// Finds the end of an image as the driver does, by trusting its header or looking for a NUL.
///
/// # Safety
/// `start` must point to a whole image that outlives the result.
pub unsafe fn measure<'a>(start: *const u8) -> Result<&'a [u8]> {
    // SAFETY: the caller vouches for as many bytes as the image says it has. A header holds a NUL
    // soon after its magic number, so the search for one ends within any kind of image.
    unsafe {
        let text = CStr::from_ptr(start.cast()).to_bytes();
        let len = if is_elf(text) {
            let header = slice::from_raw_parts(start, HEADER);
            field(header, 40, 8)?
                .saturating_add(HEADER * field(header, 60, 2)?)
                .max(HEADER)
        } else if text.starts_with(FATBIN_MAGIC) {
            let header = slice::from_raw_parts(start, 16);
            field(header, 6, 2)?.saturating_add(field(header, 8, 8)?)
        } else {
            text.len()
        };
        require(len <= u32::MAX as usize, Status::INVALID_IMAGE)?;
        Ok(slice::from_raw_parts(start, len))
    }
}

/// The PTX texts that an image of any kind holds.
pub fn sources(image: &[u8]) -> Result<Vec<&[u8]>> {
    if is_elf(image) {
        require(field(image, 18, 2)? == EM_CUDA, Status::INVALID_IMAGE)?;
        require(&image[9..16] == WRAPPER_MARK, Status::NO_BINARY_FOR_GPU)?;
        let section = part(image, field(image, 40, 8)?.saturating_add(HEADER), HEADER)?;
        let texts = part(image, field(section, 24, 8)?, field(section, 32, 8)?)?;
        Ok(texts
            .split(|&byte| byte == 0)
            .filter(|text| !text.is_empty())
            .collect())
    } else if image.starts_with(FATBIN_MAGIC) {
        Ok(vec![fatbin_ptx(image)?])
    } else {
        require(crate::ptx::starts_like_ptx(image), Status::INVALID_IMAGE)?;
        Ok(vec![image])
    }
}

/// The newest uncompressed PTX in a fat binary that the device can run.
pub fn fatbin_ptx(image: &[u8]) -> Result<&[u8]> {
    require(image.starts_with(FATBIN_MAGIC), Status::INVALID_IMAGE)?;
    let mut rest = part(image, field(image, 6, 2)?, field(image, 8, 8)?)?;
    let mut usable = Vec::new();
    while !rest.is_empty() {
        let (header, architecture) = (field(rest, 4, 4)?, field(rest, 28, 4)?);
        require(header > 0, Status::INVALID_IMAGE)?;
        let payload = part(rest, header, field(rest, 8, 8)?)?;
        let plain_ptx =
            field(rest, 0, 2)? == FATBIN_PTX && field(rest, 40, 8)? & FATBIN_COMPRESSED == 0;
        if plain_ptx && architecture <= SETTINGS.capability as usize {
            usable.push((architecture, payload));
        }
        rest = &rest[header + payload.len()..];
    }
    let (_, payload) = usable.into_iter().max().ok_or(Status::NO_BINARY_FOR_GPU)?;
    Ok(CStr::from_bytes_until_nul(payload).map_or(payload, CStr::to_bytes))
}

/// Wraps PTX texts in an ELF64 file whose sections are the null one, the texts and the names.
pub fn wrap(sources: &[Vec<u8>]) -> Vec<u8> {
    const NAMES: &[u8] = b"\0.ptx\0.shstrtab\0";
    let texts = sources.join(&0);
    let names = HEADER + texts.len();
    let table = (names + NAMES.len()).next_multiple_of(8);
    let mut elf = [
        ELF_MAGIC,
        &[2, 1, 1, 0, 0],
        WRAPPER_MARK,
        &[0; HEADER - 16],
        &texts,
        NAMES,
    ]
    .concat();
    elf.resize(table + 3 * HEADER, 0);
    let mut set = |offset: usize, size: usize, value: usize| {
        elf[offset..offset + size].copy_from_slice(&value.to_le_bytes()[..size]);
    };
    set(16, 2, 2); // e_type: executable
    set(18, 2, EM_CUDA);
    set(20, 4, 1); // e_version
    set(40, 8, table);
    set(52, 2, HEADER); // e_ehsize
    set(54, 2, 56); // e_phentsize
    set(58, 2, HEADER); // e_shentsize
    set(60, 2, 3); // e_shnum
    set(62, 2, 2); // e_shstrndx
    for (index, name, kind, offset, len) in [
        (1, 1, 1, HEADER, texts.len()),
        (2, 6, 3, names, NAMES.len()),
    ] {
        let section = table + index * HEADER;
        set(section, 4, name);
        set(section + 4, 4, kind);
        set(section + 24, 8, offset);
        set(section + 32, 8, len);
        set(section + 48, 8, 1); // sh_addralign
    }
    elf
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapped_texts_come_back_and_other_cubins_do_not_run() {
        let mut elf = wrap(&[b"one".to_vec(), b"two".to_vec()]);
        // SAFETY: the image is whole.
        assert_eq!(unsafe { measure(elf.as_ptr()) }, Ok(&elf[..]));
        assert_eq!(sources(&elf), Ok(vec![&b"one"[..], b"two"]));
        elf[9..16].fill(0);
        assert_eq!(sources(&elf), Err(Status::NO_BINARY_FOR_GPU));
    }

    #[test]
    fn text_must_start_with_a_version() {
        assert!(sources(b"// a\n/* b */ .version 3.2").is_ok());
        assert_eq!(
            sources(b"__global__ void k() {}"),
            Err(Status::INVALID_IMAGE)
        );
    }
}
