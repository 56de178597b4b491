//! Fat binaries, which hold cubins and PTX for several devices, each perhaps compressed.

use super::cubin;
use super::limits;
use super::reader::{Reader, bad_image};
use crate::code::fallible;
use crate::error::Result;
use ruzstd::decoding::FrameDecoder;
use std::borrow::Cow;
use std::cmp::Reverse;
use std::hint::black_box;

pub const MAGIC: &[u8] = &0xba55_ed50_u32.to_le_bytes();

pub const PTX: u64 = 1;
pub const CUBIN: u64 = 2;
const LZ4: u64 = 0x2000;
const ZSTANDARD: u64 = 0x8000;

/// One cubin or PTX text.
#[derive(Clone, Copy)]
struct Member<'a> {
    header: Reader<'a>,
    /// With padding at the end.
    contents: Reader<'a>,
}

/// Checks that the headers point only inside the file.
pub fn check(bytes: &[u8]) -> Result<()> {
    for_each_member(bytes, |member| {
        member.compressed()?;
        // A compressed member can hold these bytes too, but only after a length.
        if member.contents.bytes.starts_with(cubin::MAGIC) {
            cubin::check(member.contents.bytes)?;
        }
        Ok(())
    })
}

/// The code that the driver picks for a device: the newest cubin of the device's generation that
/// it can run, or else the newest such PTX.
pub fn code_for(bytes: &[u8], capability: i32) -> Result<Option<Cow<'_, [u8]>>> {
    let capability = capability as u64;
    best(bytes, |kind, architecture| {
        let fits = kind == PTX || (kind == CUBIN && architecture / 10 == capability / 10);
        (fits && architecture <= capability).then_some((kind == CUBIN, architecture))
    })
}

/// The PTX that is nearest to a device's architecture, whether or not the device could run it.
pub fn ptx_near(bytes: &[u8], capability: i32) -> Result<Option<Cow<'_, [u8]>>> {
    best(bytes, |kind, architecture| {
        (kind == PTX).then_some(Reverse(architecture.abs_diff(capability as u64)))
    })
}

/// `rank` takes a member's kind and architecture.
fn best<R: Copy + Ord>(
    bytes: &[u8],
    rank: impl Fn(u64, u64) -> Option<R>,
) -> Result<Option<Cow<'_, [u8]>>> {
    let mut best = None;
    for_each_member(bytes, |member| {
        let rank = rank(member.header.number(0, 2)?, member.header.number(28, 4)?);
        if rank > best.map(|(rank, _)| rank) {
            best = rank.map(|rank| (rank, member));
        }
        Ok(())
    })?;
    best.map(|(_, member)| member.unpack()).transpose()
}

fn for_each_member<'a>(
    bytes: &'a [u8],
    mut visit: impl FnMut(Member<'a>) -> Result<()>,
) -> Result<()> {
    const SMALLEST_HEADER: u64 = 16;
    let file = Reader {
        bytes,
        kind: "fat binary",
    };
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
        visit(Member {
            contents: body.part(offset + header, payload)?,
            header: body.part(offset, header)?,
        })?;
        offset += header + payload;
    }
    Ok(())
}

impl<'a> Member<'a> {
    /// Empty if the member is not compressed.
    fn compressed(self) -> Result<&'a [u8]> {
        Ok(self.contents.part(0, self.header.number(16, 4)?)?.bytes)
    }

    fn unpack(self) -> Result<Cow<'a, [u8]>> {
        let flags = self.header.number(40, 8)?;
        if flags & (LZ4 | ZSTANDARD) == 0 {
            return Ok(self.contents.bytes.into());
        }
        let (packed, len) = (self.compressed()?, self.header.number(56, 8)? as usize);
        limits::check_size(len)?;
        let mut code = fallible::zeroed(len)?;
        let unpacked = if flags & LZ4 != 0 {
            lz4_flex::block::decompress_into(packed, &mut code).ok()
        } else {
            // The decoder aborts if it cannot allocate its window, so see first that there is room.
            drop(black_box(fallible::with_capacity::<u8>(3 * len)?));
            let mut decoder = FrameDecoder::new();
            decoder.set_max_window_size(limits::MOST_BYTES as u64);
            decoder.decode_all(packed, &mut code).ok()
        };
        let damaged = || bad_image("the fat binary is damaged: its code cannot be decompressed");
        code.truncate(unpacked.ok_or_else(damaged)?);
        Ok(code.into())
    }
}
