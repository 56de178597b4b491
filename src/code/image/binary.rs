//! Checks that the headers of a binary image point only inside it.

const ELF: &[u8] = b"\x7fELF";
const FAT_BINARY: &[u8] = &0xba55_ed50_u32.to_le_bytes();
const ARCHIVE: &[u8] = b"!<arch>\n";

/// Returns whether `bytes` is a binary image at all, or why it is a bad one.
pub fn check(bytes: &[u8], archives: bool) -> Result<bool, String> {
    let begins = |magic: &[u8]| bytes.len() > 1 && bytes.iter().zip(magic).all(|(a, b)| a == b);
    if begins(ELF) {
        elf(Reader {
            bytes,
            kind: "cubin",
        })?;
    } else if begins(FAT_BINARY) {
        fat_binary(Reader {
            bytes,
            kind: "fat binary",
        })?;
    } else if archives && begins(ARCHIVE) {
        archive(Reader {
            bytes,
            kind: "library",
        })?;
    } else {
        return Ok(false);
    }
    Ok(true)
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    bytes: &'a [u8],
    kind: &'static str,
}

impl Reader<'_> {
    fn part(self, offset: u64, len: u64) -> Result<Self, String> {
        let (end, have) = (offset.saturating_add(len), self.bytes.len());
        match self.bytes.get(offset as usize..end as usize) {
            Some(bytes) => Ok(Self { bytes, ..self }),
            None => Err(format!(
                "the {} is cut off or damaged: a header calls for {end} bytes where there are {have}",
                self.kind
            )),
        }
    }

    fn number(self, offset: u64, len: u64) -> Result<u64, String> {
        Ok(self
            .part(offset, len)?
            .bytes
            .iter()
            .rev()
            .fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    fn require(self, holds: bool, flaw: &str) -> Result<(), String> {
        if holds {
            Ok(())
        } else {
            Err(format!("the {} is damaged: {flaw}", self.kind))
        }
    }
}

fn elf(file: Reader) -> Result<(), String> {
    const SECTION: u64 = 64;
    const SEGMENT: u64 = 56;
    const SYMBOL: usize = 24;
    const SYMBOLS: u64 = 2;
    const STRINGS: u64 = 3;
    /// NULL and NOBITS, then CUDA's global, local, shared and reserved shared variables.
    const TAKES_NO_SPACE: [u64; 6] = [0, 8, 0x7000_0007, 0x7000_0009, 0x7000_000a, 0x7000_0015];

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

    let start = header.number(40, 8)?;
    // A file with very many sections keeps these two numbers in its first one.
    let count = match header.number(60, 2)? {
        0 if start != 0 => file.part(start, SECTION)?.number(32, 8)?,
        count => count,
    };
    let names = match header.number(62, 2)? {
        0xffff => file.part(start, SECTION)?.number(40, 4)?,
        index => index,
    };
    file.require(
        header.number(58, 2)? == SECTION && names < count,
        "its section table is malformed",
    )?;
    let table = file.part(start, count.saturating_mul(SECTION))?;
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

fn fat_binary(file: Reader) -> Result<(), String> {
    const SMALLEST_HEADER: u64 = 16;
    const COMPRESSED_LEN: u64 = 16;
    let start = file.number(6, 2)?;
    let body = file.part(start, file.number(8, 8)?)?;
    file.require(start >= SMALLEST_HEADER, "its header is too short")?;
    let mut offset = 0;
    while offset < body.bytes.len() as u64 {
        let (header, payload) = (body.number(offset + 4, 4)?, body.number(offset + 8, 8)?);
        file.require(
            header >= SMALLEST_HEADER,
            "the header of an entry is too short",
        )?;
        let contents = body.part(offset + header, payload)?;
        contents.part(0, body.number(offset + COMPRESSED_LEN, 4)?)?;
        // A compressed entry can begin with these bytes too, but only after a length.
        if contents.bytes.starts_with(ELF) {
            elf(contents)?;
        }
        offset += header + payload;
    }
    Ok(())
}

fn archive(file: Reader) -> Result<(), String> {
    const HEADER: u64 = 60;
    let mut offset = file.part(0, ARCHIVE.len() as u64)?.bytes.len() as u64;
    // An image that was read from a stream ends in one extra NUL.
    while offset + 1 < file.bytes.len() as u64 {
        let digits = &file.part(offset, HEADER)?.bytes[48..58];
        let size = str::from_utf8(digits)
            .ok()
            .and_then(|text| text.trim().parse::<u64>().ok());
        file.require(size.is_some(), "a member has no size")?;
        offset += HEADER
            + file
                .part(offset + HEADER, size.unwrap_or(0))?
                .bytes
                .len()
                .next_multiple_of(2) as u64;
    }
    Ok(())
}
