//! Fills pinned memory without leaving it in this core's cache.
//!
//! DMA reads lines that are dirty in a core's own cache at about a third of the bus's speed.

use super::host::Host;
use crate::driver::Direction;
use crate::error::Result;
use std::arch::x86_64::{__m128i, _mm_loadu_si128, _mm_sfence, _mm_stream_si128};

/// Small enough to stay in the first-level cache between its two copies.
const STEP: usize = 16 << 10;

#[repr(align(64))]
struct Scratch([u8; STEP]);

/// Does what [`Host::exchange`] does for an upload.
pub fn fill(host: &dyn Host, offset: usize, piece: &mut [u8]) -> Result<()> {
    let mut scratch = Scratch([0; STEP]);
    for (index, part) in piece.chunks_mut(STEP).enumerate() {
        let staged = &mut scratch.0[..part.len()];
        host.exchange(Direction::ToDevice, offset + index * STEP, staged)?;
        // SAFETY: any 16 bytes are a valid vector.
        let (head, body, tail) = unsafe { part.align_to_mut::<__m128i>() };
        let (first, rest) = staged.split_at(head.len());
        head.copy_from_slice(first);
        tail.copy_from_slice(&rest[size_of_val(body)..]);
        // SAFETY: SSE2 is part of x86-64, each load reads one 16-byte chunk, and the fence
        // comes before anything else touches what was streamed.
        unsafe {
            for (to, from) in body.iter_mut().zip(rest.chunks_exact(16)) {
                _mm_stream_si128(to, _mm_loadu_si128(from.as_ptr().cast()));
            }
            _mm_sfence();
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transfer::plain::PlainMemory;

    #[test]
    fn fills_exactly_the_piece_at_any_alignment() {
        let source: Vec<u8> = (0..3 * STEP).map(|index| (index % 251) as u8).collect();
        // SAFETY: `source` outlives `host`, which only uploads.
        let host = unsafe { PlainMemory::new(source.as_ptr() as usize, source.len(), 1) };
        for (start, len) in [(0, 0), (8, 5), (8, 24), (0, STEP), (8, 2 * STEP + 13)] {
            let mut target = vec![0xff; start + len + 16];
            fill(&host, 40, &mut target[start..start + len]).unwrap();
            assert_eq!(
                target,
                [&vec![0xff; start], &source[40..40 + len], &[0xff; 16]].concat()
            );
        }
    }
}
