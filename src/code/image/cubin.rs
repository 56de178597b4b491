//! Cubins: ELF files of machine code.

use super::entry::{Entries, Entry, add_types, types_of};
use super::ptx;
use super::reader::{Reader, bad_image};
use crate::code::fallible;
use crate::code::types::dwarf;
use crate::error::Result;
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection};

pub const MAGIC: &[u8] = b"\x7fELF";

const KIND: &str = "cubin";
/// The size of a section's header.
const SECTION: u64 = 64;

/// The table of sections, their count, and which of them holds the names of all.
fn sections(file: Reader) -> Result<(Reader, u64, u64)> {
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
    Ok((
        file.part(start, count.saturating_mul(SECTION))?,
        count,
        names,
    ))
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

    let (table, count, names) = sections(file)?;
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

/// Reads the sections `.nv.info.KERNEL`, which hold what the PTX's directives said, and the types
/// if there is debugging information.
pub fn entries(bytes: &[u8]) -> Result<Entries> {
    let damaged = |cause: object::Error| bad_image(format!("the cubin is damaged: {cause}"));
    let file = ElfFile64::<LittleEndian>::parse(bytes).map_err(damaged)?;
    let mut found = Entries::new();
    for section in file.sections() {
        if let Some(kernel) = section
            .name()
            .ok()
            .and_then(|name| name.strip_prefix(".nv.info."))
        {
            let bytes = section.data().map_err(damaged)?;
            let entry = read_attributes(Reader { bytes, kind: KIND })?;
            fallible::insert(&mut found, fallible::string(&[kernel])?, entry)?;
        }
    }
    // Line numbers come with the PTX, whose lines then end in NULs.
    if let Some(section) = file.section_by_name(".nv_debug_ptx_txt") {
        let lines = section.data().map_err(damaged)?;
        let mut text = fallible::with_capacity(lines.len())?;
        text.extend(
            lines
                .iter()
                .map(|&byte| if byte == 0 { b'\n' } else { byte }),
        );
        add_types(&mut found, types_of(ptx::entries(&text)?));
    }
    for (name, declarations) in dwarf::read(&file, |name| found.contains_key(name)) {
        found.entry(name).or_default().types.declarations = declarations;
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
