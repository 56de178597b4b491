//! Decides which blocks of closed buffers are kept for reuse, and counts the memory in use.

use std::collections::VecDeque;

/// The driver's own granularities, so that rounding up costs no memory: it packs blocks of up to
/// a page, and gives larger ones whole pages.
const GRANULE: u64 = 512;
pub const PAGE: u64 = 2 << 20;
const LARGEST_CACHED: u64 = 128 << 20;
const CACHED_BYTES: u64 = 256 << 20;
const CACHED_BLOCKS: usize = 128;

/// A piece of device memory.
pub trait Block {
    fn size(&self) -> u64;
}

pub struct BlockCache<B> {
    /// Oldest first.
    cached: VecDeque<B>,
    pub cached_bytes: u64,
    unwanted: Vec<B>,
    /// What all live buffers together waste by sitting in larger blocks. Unlike the cache, this
    /// cannot be given back when memory runs out.
    slack: u64,
    most_slack: u64,
    pub live_bytes: u64,
    pub abandoned_bytes: u64,
}

/// The size of a new block for `len` bytes.
pub fn size_class(len: u64) -> u64 {
    let unit = if len > PAGE { PAGE } else { GRANULE };
    len.checked_next_multiple_of(unit).unwrap_or(len)
}

impl<B: Block> BlockCache<B> {
    pub fn new(most_slack: u64) -> Self {
        Self {
            cached: VecDeque::new(),
            cached_bytes: 0,
            unwanted: Vec::new(),
            slack: 0,
            most_slack,
            live_bytes: 0,
            abandoned_bytes: 0,
        }
    }

    /// Takes the tightest cached block that holds `len` bytes and is at most twice too large.
    pub fn reuse(&mut self, len: u64) -> Option<B> {
        let size = size_class(len);
        let fitting = size..=size.saturating_add(size.min(self.most_slack - self.slack));
        let candidates = self
            .cached
            .iter()
            .enumerate()
            .rev()
            .filter(|(_, block)| fitting.contains(&block.size()));
        let (index, _) = candidates.min_by_key(|(_, block)| block.size())?;
        let block = self.cached.remove(index)?;
        self.cached_bytes -= block.size();
        self.lend(&block, len);
        Some(block)
    }

    /// Notes that `block` now holds a buffer of `len` bytes.
    pub fn lend(&mut self, block: &B, len: u64) {
        self.live_bytes += len;
        self.slack += block.size() - size_class(len);
    }

    /// Takes back a lent block. The next [`trim`](Self::trim) gives it up, unless it is `reusable`
    /// and fits.
    pub fn take_back(&mut self, block: B, len: u64, reusable: bool) {
        self.end_loan(&block, len);
        self.add(block, reusable);
    }

    /// Notes that `block` no longer holds its buffer.
    pub fn end_loan(&mut self, block: &B, len: u64) {
        self.live_bytes -= len;
        self.slack -= block.size() - size_class(len);
    }

    /// As [`take_back`](Self::take_back), for a block whose loan has ended.
    pub fn add(&mut self, block: B, reusable: bool) {
        if reusable && block.size() <= LARGEST_CACHED {
            self.cached_bytes += block.size();
            self.cached.push_back(block);
        } else {
            self.unwanted.push(block);
        }
    }

    /// Gives up the blocks that are over the cache's limits.
    pub fn trim(&mut self) -> Vec<B> {
        self.shrink_to(CACHED_BYTES)
    }

    /// Evicts the oldest blocks until the cache is within `bytes`.
    pub fn shrink_to(&mut self, bytes: u64) -> Vec<B> {
        let mut evicted = std::mem::take(&mut self.unwanted);
        while (self.cached_bytes > bytes || self.cached.len() > CACHED_BLOCKS)
            && let Some(block) = self.cached.pop_front()
        {
            self.cached_bytes -= block.size();
            evicted.push(block);
        }
        evicted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SLACK: u64 = PAGE / 2;

    /// An address and a size.
    impl Block for (u64, u64) {
        fn size(&self) -> u64 {
            self.1
        }
    }

    fn free(blocks: &mut BlockCache<(u64, u64)>, address: u64, size: u64) -> Vec<(u64, u64)> {
        blocks.lend(&(address, size), size);
        blocks.take_back((address, size), size, true);
        blocks.trim()
    }

    #[test]
    fn reuses_the_tightest_block_within_a_factor_of_two() {
        let mut blocks = BlockCache::new(SLACK);
        for (address, size) in [(1, 8192), (2, 5120), (3, 1 << 20)] {
            free(&mut blocks, address, size);
        }
        let mut take = |len| blocks.reuse(len).map(|block| block.0);
        assert_eq!(
            [take(5000), take(5000), take(5000)],
            [Some(2), Some(1), None]
        );
    }

    #[test]
    fn evicts_the_oldest_and_never_keeps_a_very_large_block() {
        let mut blocks = BlockCache::new(SLACK);
        assert_eq!(free(&mut blocks, 1, LARGEST_CACHED + PAGE).len(), 1);
        free(&mut blocks, 2, LARGEST_CACHED);
        free(&mut blocks, 3, LARGEST_CACHED);
        assert_eq!(free(&mut blocks, 4, GRANULE), [(2, LARGEST_CACHED)]);
    }

    #[test]
    fn bounds_the_waste_of_live_buffers() {
        let mut blocks = BlockCache::new(SLACK);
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
