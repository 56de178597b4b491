//! The books of a device's memory: what is live, and the freed blocks kept for reuse.

use std::collections::VecDeque;

/// The driver's own granularities, so that rounding up costs no memory: it packs blocks of up to
/// a page, and gives larger ones whole pages.
const GRANULE: u64 = 512;
const PAGE: u64 = 2 << 20;
const LARGEST_CACHED: u64 = 128 << 20;
const CACHED_BYTES: u64 = 256 << 20;
const CACHED_BLOCKS: usize = 128;
/// The most that all live buffers together may waste by sitting in larger blocks. Unlike the
/// cache, this cannot be given back when memory runs out, so it stays within the driver's rounding.
const SLACK: u64 = PAGE / 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Block {
    pub address: u64,
    pub size: u64,
}

#[derive(Default)]
pub struct Blocks {
    /// Oldest first.
    cached: VecDeque<Block>,
    cached_bytes: u64,
    slack: u64,
    pub live_bytes: u64,
    pub abandoned_bytes: u64,
}

/// The size of a new block for `len` bytes.
pub fn size_class(len: u64) -> u64 {
    let unit = if len > PAGE { PAGE } else { GRANULE };
    len.checked_next_multiple_of(unit).unwrap_or(len)
}

impl Blocks {
    /// Takes the tightest cached block that holds `len` bytes and is at most twice too large.
    pub fn reuse(&mut self, len: u64) -> Option<Block> {
        let size = size_class(len);
        let fitting = size..=size.saturating_add(size.min(SLACK - self.slack));
        let candidates = self
            .cached
            .iter()
            .enumerate()
            .rev()
            .filter(|(_, block)| fitting.contains(&block.size));
        let (index, _) = candidates.min_by_key(|(_, block)| block.size)?;
        let block = self.cached.remove(index)?;
        self.cached_bytes -= block.size;
        self.lend(block, len);
        Some(block)
    }

    /// Notes that `block` now holds a buffer of `len` bytes.
    pub fn lend(&mut self, block: Block, len: u64) {
        self.live_bytes += len;
        self.slack += block.size - size_class(len);
    }

    /// Takes back a lent block, and returns the blocks that must go to the driver.
    pub fn take_back(&mut self, block: Block, len: u64, reusable: bool) -> Vec<Block> {
        self.live_bytes -= len;
        self.slack -= block.size - size_class(len);
        if !reusable || block.size > LARGEST_CACHED {
            return vec![block];
        }
        self.cached.push_back(block);
        self.cached_bytes += block.size;
        self.shrink_to(CACHED_BYTES)
    }

    /// Evicts the oldest blocks until the cache is within `bytes`.
    pub fn shrink_to(&mut self, bytes: u64) -> Vec<Block> {
        let mut evicted = Vec::new();
        while (self.cached_bytes > bytes || self.cached.len() > CACHED_BLOCKS)
            && let Some(block) = self.cached.pop_front()
        {
            self.cached_bytes -= block.size;
            evicted.push(block);
        }
        evicted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn free(blocks: &mut Blocks, address: u64, size: u64) -> Vec<Block> {
        let block = Block { address, size };
        blocks.lend(block, size);
        blocks.take_back(block, size, true)
    }

    #[test]
    fn reuses_the_tightest_block_within_a_factor_of_two() {
        let mut blocks = Blocks::default();
        for (address, size) in [(1, 8192), (2, 5120), (3, 1 << 20)] {
            free(&mut blocks, address, size);
        }
        let mut take = |len| blocks.reuse(len).map(|block| block.address);
        assert_eq!(
            [take(5000), take(5000), take(5000)],
            [Some(2), Some(1), None]
        );
    }

    #[test]
    fn evicts_the_oldest_and_never_keeps_a_very_large_block() {
        let mut blocks = Blocks::default();
        assert_eq!(free(&mut blocks, 1, LARGEST_CACHED + PAGE).len(), 1);
        free(&mut blocks, 2, LARGEST_CACHED);
        free(&mut blocks, 3, LARGEST_CACHED);
        assert_eq!(
            free(&mut blocks, 4, GRANULE),
            [Block {
                address: 2,
                size: LARGEST_CACHED
            }]
        );
    }

    #[test]
    fn bounds_the_waste_of_live_buffers() {
        let mut blocks = Blocks::default();
        (0..4).for_each(|address| drop(free(&mut blocks, address, SLACK)));
        let mut take = |len| blocks.reuse(len).is_some();
        assert_eq!(
            [
                take(SLACK / 2),
                take(SLACK / 2),
                take(SLACK / 2),
                take(SLACK)
            ],
            [true, true, false, true]
        );
    }
}
