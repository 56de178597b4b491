//! A thread's view of memory. Every access is checked for bounds and alignment.

use super::{Outcome, fault};
use crate::device::Device;
use crate::memory::{self, Block};
use crate::ptx::types::{SHARED_RANK_SHIFT, Space};
use crate::status::Status;
use std::sync::Arc;

const CACHED_BLOCKS: usize = 16;

/// The blocks that a launch used last, which spares most accesses the registry's lock.
#[derive(Default)]
pub struct GlobalCache(Vec<Arc<Block>>);

pub struct Spaces<'a> {
    pub device: &'a Device,
    pub globals: &'a mut GlobalCache,
    /// The shared memory of each block of the cluster.
    pub shared: &'a mut [Vec<u8>],
    pub rank: usize,
}

/// The bytes of one checked access.
pub enum Cell<'a> {
    Private(&'a mut [u8]),
    Global(&'a Block, u64),
}

impl GlobalCache {
    fn find(&mut self, device: &Device, address: u64, len: u64) -> Option<&Block> {
        if let Some(index) = self.0.iter().position(|block| block.holds(address, len)) {
            return Some(&self.0[index]);
        }
        let block = memory::find(address).filter(|block| {
            block.holds(address, len) && block.has_begun() && block.visible_to(device)
        })?;
        self.0.truncate(CACHED_BLOCKS - 1);
        self.0.insert(0, block);
        Some(&self.0[0])
    }
}

impl Spaces<'_> {
    /// The `len` bytes at `address`, which must be a multiple of `len`, a power of two.
    pub fn cell<'c>(
        &'c mut self,
        local: &'c mut [u8],
        space: Space,
        address: u64,
        len: u64,
    ) -> Outcome<Cell<'c>> {
        let space = if space == Space::Generic {
            Space::of(address)
        } else {
            space
        };
        let address = space.truncate(address);
        let private = |bytes: &'c mut [u8], start: u64| {
            bytes
                .get_mut(start as usize..(start + len) as usize)
                .map(Cell::Private)
        };
        let cell = match space {
            Space::Local => private(local, address),
            Space::Shared => {
                let rank = (address as usize >> SHARED_RANK_SHIFT)
                    .checked_sub(1)
                    .unwrap_or(self.rank);
                self.shared
                    .get_mut(rank)
                    .and_then(|shared| private(shared, address % (1 << SHARED_RANK_SHIFT)))
            }
            _ => self
                .globals
                .find(self.device, address, len)
                .map(|block| Cell::Global(block, address)),
        };
        let (status, problem) = match cell {
            _ if address & (len - 1) != 0 => (Status::MISALIGNED_ADDRESS, "misaligned"),
            Some(cell) => return Ok(cell),
            None => (Status::ILLEGAL_ADDRESS, "illegal"),
        };
        Err(fault(
            status,
            format!("{problem} access of {len} bytes at {space:?} address {address:#x}"),
        ))
    }
}

/// The value of up to 8 little-endian bytes.
pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .rev()
        .fold(0, |value, &byte| value << 8 | u64::from(byte))
}

impl Cell<'_> {
    /// Reads element `index` of a vector whose elements have `size` bytes.
    pub fn load(&self, index: usize, size: u64) -> u64 {
        match self {
            Self::Private(bytes) => little_endian(&bytes[index * size as usize..][..size as usize]),
            Self::Global(block, address) => block.load(address + index as u64 * size, size),
        }
    }

    /// Atomically replaces an element, and gives its old value.
    pub fn update(&mut self, index: usize, size: u64, change: impl Fn(u64) -> u64) -> u64 {
        match self {
            Self::Private(bytes) => {
                let element = &mut bytes[index * size as usize..][..size as usize];
                let old = little_endian(element);
                element.copy_from_slice(&change(old).to_le_bytes()[..size as usize]);
                old
            }
            Self::Global(block, address) => {
                block.update(*address + index as u64 * size, size, change)
            }
        }
    }
}
