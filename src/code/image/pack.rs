//! Writes a fat binary, as NVIDIA's `fatbinary` does without compression.

use super::fat_binary::{CUBIN, MAGIC, PTX};
use super::{cubin, ptx};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection};

/// Its code is for a 64-bit Linux host.
const COMMON_FLAGS: u64 = 0x11;
const ARCHITECTURE_SPECIFIC: u64 = 1 << 20;
const FAMILY_SPECIFIC: u64 = 1 << 21;
const HAS_COMPATIBILITY: u64 = 1 << 24;
/// From this architecture on, a cubin's header repeats its section `.nv.compat`.
const FIRST_WITH_COMPATIBILITY: u32 = 100;

/// A name such as `sm_90a` or `compute_75`.
#[derive(Clone, Copy)]
pub struct Architecture {
    /// Ten times the major compute capability, plus the minor.
    pub capability: u32,
    flags: u64,
}

impl Architecture {
    pub fn parse(name: &str) -> Option<Self> {
        let rest = name.strip_prefix("sm_").or(name.strip_prefix("compute_"))?;
        let digits = rest.trim_end_matches(['a', 'f']);
        let flags = match &rest[digits.len()..] {
            "" => 0,
            "a" => ARCHITECTURE_SPECIFIC,
            "f" => FAMILY_SPECIFIC,
            _ => return None,
        };
        let is_number = digits.bytes().all(|byte| byte.is_ascii_digit());
        let capability = digits.parse::<u16>().ok().filter(|_| is_number)?.into();
        Some(Self { capability, flags })
    }
}

/// Each member is a cubin, or PTX that ends in a NUL.
pub fn fat_binary(members: &[(Architecture, &[u8])]) -> Vec<u8> {
    let body = Vec::from_iter(
        members
            .iter()
            .flat_map(|&(architecture, code)| member(architecture, code)),
    );
    let (version, header_len, len) = (1_u16, 16_u16, body.len() as u64);
    [
        MAGIC,
        &version.to_le_bytes(),
        &header_len.to_le_bytes(),
        &len.to_le_bytes(),
        &body,
    ]
    .concat()
}

fn member(architecture: Architecture, code: &[u8]) -> Vec<u8> {
    const FIXED_LEN: usize = 64;
    let mut flags = COMMON_FLAGS | architecture.flags;
    // More may follow the fixed header: PTX has room for options, and a cubin for compatibility.
    let (kind, (major, minor), more) = if code.starts_with(cubin::MAGIC) {
        let is_recent = architecture.capability >= FIRST_WITH_COMPATIBILITY;
        let compatibility = is_recent.then(|| compatibility(code)).flatten();
        flags |= if compatibility.is_some() {
            HAS_COMPATIBILITY
        } else {
            0
        };
        let abi_version = code.get(8).copied().unwrap_or(0);
        (CUBIN, (1, abi_version.into()), compatibility)
    } else {
        (PTX, ptx::version(code).unwrap_or_default(), Some(&[][..]))
    };
    let padded = |len: usize| len.next_multiple_of(8);
    let header_len = more.map_or(FIXED_LEN, |more| FIXED_LEN + 8 + padded(more.len() + 1));
    let mut bytes = vec![0; header_len + padded(code.len())];
    let mut put =
        |offset: usize, field: &[u8]| bytes[offset..][..field.len()].copy_from_slice(field);
    put(0, &[kind as u8, 0, 1, 1]);
    put(4, &(header_len as u32).to_le_bytes());
    put(8, &(padded(code.len()) as u64).to_le_bytes());
    put(24, &minor.to_le_bytes());
    put(26, &major.to_le_bytes());
    put(28, &architecture.capability.to_le_bytes());
    put(40, &flags.to_le_bytes());
    if let Some(more) = more {
        put(20, &(FIXED_LEN as u32).to_le_bytes());
        put(FIXED_LEN, &(FIXED_LEN as u32 + 8).to_le_bytes());
        put(FIXED_LEN + 4, &(more.len() as u32).to_le_bytes());
        // An empty string of options comes first.
        put(FIXED_LEN + 8 + 1, more);
    }
    put(header_len, code);
    bytes
}

fn compatibility(cubin: &[u8]) -> Option<&[u8]> {
    let file = ElfFile64::<LittleEndian>::parse(cubin).ok()?;
    file.section_by_name(".nv.compat")?.data().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_the_bytes_that_nvcc_does() {
        let theirs = include_bytes!("../../../tests/resources/images/store-several.fatbin");
        let names = ["sm_75", "compute_75", "sm_90a", "sm_100f", "sm_120"];
        let (mut members, mut rest) = (Vec::new(), &theirs[16..]);
        for name in names {
            let number =
                |at: usize| u32::from_le_bytes(rest[at..at + 4].try_into().unwrap()) as usize;
            let (header, len) = (number(4), number(8));
            members.push((
                Architecture::parse(name).unwrap(),
                &rest[header..header + len],
            ));
            rest = &rest[header + len..];
        }
        assert!(fat_binary(&members) == theirs);
    }
}
