//! Cubins: ELF files of machine code.

use super::entry::{Entries, Entry};
use super::reader::Reader;
use crate::code::fallible;
use crate::error::Result;
use std::ffi::CStr;

pub const MAGIC: &[u8] = b"\x7fELF";

const KIND: &str = "cubin";
/// The size of a section's header.
const SECTION: u64 = 64;

/// A file's table of sections.
struct Sections<'a> {
    file: Reader<'a>,
    table: Reader<'a>,
    count: u64,
    /// The section that holds the names of all.
    names: u64,
}

impl<'a> Sections<'a> {
    fn of(file: Reader<'a>) -> Result<Self> {
        let start = file.number(40, 8)?;
        // A file with very many sections keeps these two numbers in its first one.
        let count = match file.number(60, 2)? {
            0 if start != 0 => file.part(start, SECTION)?.number(32, 8)?,
            count => count,
        };
        let names = match file.number(62, 2)? {
            0xffff => file.part(start, SECTION)?.number(40, 4)?,
            index => index,
        };
        file.require(
            file.number(58, 2)? == SECTION && names < count,
            "its section table is malformed",
        )?;
        let table = file.part(start, count.saturating_mul(SECTION))?;
        Ok(Self {
            file,
            table,
            count,
            names,
        })
    }

    fn header(&self, index: u64) -> Result<Reader<'a>> {
        self.table.part(index * SECTION, SECTION)
    }

    fn contents(&self, index: u64) -> Result<Reader<'a>> {
        let header = self.header(index)?;
        self.file.part(header.number(24, 8)?, header.number(32, 8)?)
    }
}

/// Checks that the headers point only inside the file.
pub fn check(bytes: &[u8]) -> Result<()> {
    const SEGMENT: u64 = 56;
    const SYMBOL: usize = 24;
    const SYMBOLS: u64 = 2;
    const STRINGS: u64 = 3;
    /// NULL and NOBITS, then CUDA's global, local, shared and reserved shared variables.
    const TAKES_NO_SPACE: [u64; 6] = [0, 8, 0x7000_0007, 0x7000_0009, 0x7000_000a, 0x7000_0015];

    let file = Reader { bytes, kind: KIND };
    let header = file.part(0, 64)?;
    file.require(
        header.bytes[4..6] == [2, 1],
        "it is not a 64-bit little-endian ELF file",
    )?;

    let (start, count) = (header.number(32, 8)?, header.number(56, 2)?);
    file.require(
        count == 0 || header.number(54, 2)? == SEGMENT,
        "its segments have the wrong size",
    )?;
    for index in 0..count {
        let segment = file
            .part(start, count * SEGMENT)?
            .part(index * SEGMENT, SEGMENT)?;
        file.part(segment.number(8, 8)?, segment.number(32, 8)?)?;
    }

    let Sections {
        table,
        count,
        names,
        ..
    } = Sections::of(file)?;
    let len_of = |section: u64| table.number(section * SECTION + 32, 8);
    let names_len = len_of(names)?;
    for index in 0..count {
        let section = table.part(index * SECTION, SECTION)?;
        file.require(
            section.number(0, 4)? <= names_len,
            "a section's name is outside its table",
        )?;
        let (kind, link) = (section.number(4, 4)?, section.number(40, 4)?);
        file.require(
            link < count,
            "a section is linked to one that does not exist",
        )?;
        if !TAKES_NO_SPACE.contains(&kind) {
            let contents = file.part(section.number(24, 8)?, section.number(32, 8)?)?;
            file.require(
                kind != STRINGS || contents.bytes.last().is_none_or(|&last| last == 0),
                "a string table has no end",
            )?;
            if kind == SYMBOLS {
                for symbol in (0..contents.bytes.len()).step_by(SYMBOL) {
                    file.require(
                        contents.number(symbol as u64, 4)? <= len_of(link)?,
                        "a symbol's name is outside its table",
                    )?;
                }
            }
        }
    }
    Ok(())
}

/// Reads the sections `.nv.info.KERNEL`, which hold what the PTX's directives said.
pub fn entries(bytes: &[u8]) -> Result<Entries> {
    let file = Reader { bytes, kind: KIND };
    let sections = Sections::of(file)?;
    let names = sections.contents(sections.names)?.bytes;
    let mut found = Entries::new();
    for index in 0..sections.count {
        let name = names.get(sections.header(index)?.number(0, 4)? as usize..);
        let name = name.and_then(|name| CStr::from_bytes_until_nul(name).ok()?.to_str().ok());
        if let Some(kernel) = name.and_then(|name| name.strip_prefix(".nv.info.")) {
            let entry = read_attributes(sections.contents(index)?)?;
            fallible::insert(&mut found, fallible::string(&[kernel])?, entry)?;
        }
    }
    Ok(found)
}

/// Each attribute is a format, a name and a 16-bit value, which in one format is the length of
/// the data that follows.
fn read_attributes(info: Reader) -> Result<Entry> {
    const EIFMT_SVAL: u64 = 4;
    const EIATTR_REQNTID: u64 = 0x10;
    const EIATTR_BLOCKS_ARE_CLUSTERS: u64 = 0x5b;
    let mut entry = Entry::default();
    let mut offset = 0;
    while offset < info.bytes.len() as u64 {
        let len = match info.number(offset, 1)? {
            EIFMT_SVAL => info.number(offset + 2, 2)?,
            _ => 0,
        };
        let data = info.part(offset + 4, len)?;
        match info.number(offset + 1, 1)? {
            EIATTR_REQNTID => {
                let extent = |axis: u64| data.number(4 * axis, 4).map(|extent| extent as u32);
                entry.block = Some([extent(0)?, extent(1)?, extent(2)?]);
            }
            EIATTR_BLOCKS_ARE_CLUSTERS => entry.blocks_are_clusters = true,
            _ => {}
        }
        offset += 4 + len;
    }
    Ok(entry)
}
