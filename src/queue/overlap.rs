//! Copies within one buffer whose ranges overlap, which the driver would scramble.

use crate::device::Entered;
use crate::driver::DeviceCopy;
use crate::error::Result;
use crate::memory::{Allocation, Pool};
use smallvec::{SmallVec, smallvec};

/// The most scratch memory that a copy goes through. A piece of this size takes about as long to
/// copy as to submit.
const LARGEST_SCRATCH: u64 = 8 << 20;
const SMALLEST_SCRATCH: u64 = 64 << 10;
/// Up to this many pieces are no slower than a trip through scratch memory.
const FEW_PIECES: u64 = 4;

/// Scratch memory for the copies of one stream or graph, which run one after another. It must be
/// kept until they have finished.
#[derive(Default)]
pub struct ScratchMemory(Vec<Allocation>);

impl ScratchMemory {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Turns a copy into ones that do not overlap and that, run in order, give the result of
    /// `System.arraycopy`.
    pub fn split(
        &mut self,
        entered: &Entered,
        pool: &'static Pool,
        copy: DeviceCopy,
    ) -> Result<SmallVec<[DeviceCopy; 2]>> {
        let (distance, len) = (copy.to.abs_diff(copy.from), copy.len as u64);
        if distance >= len {
            return Ok(smallvec![copy]);
        } else if distance == 0 {
            return Ok(smallvec![]);
        } else if len <= FEW_PIECES * distance || distance >= LARGEST_SCRATCH / 2 {
            return Ok(pieces(copy, distance).collect());
        }
        let wanted = len
            .next_power_of_two()
            .clamp(SMALLEST_SCRATCH, LARGEST_SCRATCH);
        if self.0.last().is_none_or(|largest| largest.len < wanted) {
            let why = "the ranges of the copy overlap, so it needs scratch memory";
            self.0.push(
                pool.allocate(entered, wanted)
                    .map_err(|error| error.because(why))?,
            );
        }
        let scratch = &self.0[self.0.len() - 1];
        Ok(pieces(copy, scratch.len)
            .flat_map(|piece| through(piece, scratch.address))
            .collect())
    }
}

/// Cuts a copy into pieces, in an order in which none overwrites what a later one reads.
fn pieces(copy: DeviceCopy, size: u64) -> impl Iterator<Item = DeviceCopy> {
    let (len, count) = (copy.len as u64, (copy.len as u64).div_ceil(size));
    (0..count).map(move |step| {
        let offset = size
            * if copy.to < copy.from {
                step
            } else {
                count - 1 - step
            };
        DeviceCopy {
            to: copy.to + offset,
            from: copy.from + offset,
            len: size.min(len - offset) as usize,
        }
    })
}

fn through(copy: DeviceCopy, scratch: u64) -> [DeviceCopy; 2] {
    [
        DeviceCopy {
            to: scratch,
            ..copy
        },
        DeviceCopy {
            from: scratch,
            ..copy
        },
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(copies: impl Iterator<Item = DeviceCopy>) -> Vec<u8> {
        let mut memory: Vec<u8> = (0..100).collect();
        for DeviceCopy { to, from, len } in copies {
            assert!(to.abs_diff(from) >= len as u64);
            memory.copy_within(from as usize..from as usize + len, to as usize);
        }
        memory[..80].into()
    }

    #[test]
    fn pieces_give_the_result_of_a_move() {
        for (to, from) in (0..30_u64).flat_map(|to| (0..30).map(move |from| (to, from))) {
            let copy = DeviceCopy { to, from, len: 47 };
            let mut expected: Vec<u8> = (0..80).collect();
            expected.copy_within(from as usize..from as usize + copy.len, to as usize);
            assert_eq!(
                run(pieces(copy, 20).flat_map(|piece| through(piece, 80))),
                expected
            );
            if to != from {
                assert_eq!(run(pieces(copy, to.abs_diff(from))), expected);
            }
        }
    }
}
