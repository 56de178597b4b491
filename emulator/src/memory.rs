//! Device and pinned memory.
//!
//! Device addresses are made up, so the host cannot dereference one. Only a reset lets them be
//! reused, and otherwise a stale one never becomes valid again. Device bytes are stored XORed with
//! [`POISON`]: the operating system's untouched zero pages then read as garbage and cost nothing.

use crate::device::Device;
use crate::host_pages::Access;
use crate::lock;
use crate::ordered::Lease;
use crate::status::{Result, Status, require};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::{ptr, slice};

/// What memory holds before it is written.
pub const POISON: u8 = 0xA5;

/// Pinned memory is visible to the host as it is, so only this much of a block is poisoned.
pub const POISONED_PINNED_BYTES: usize = 64 << 10;

/// What a block was allocated from. The number is a device's ordinal.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pool {
    /// `cuMemAlloc`. Its bytes include all that the device's memory pools have reserved.
    Device(usize),
    /// `cuMemAllocFromPoolAsync`.
    Ordered(usize),
    /// `malloc` in a kernel.
    Heap(usize),
    /// Module variables and the workspace of a cooperative grid.
    Internal(usize),
    /// Its bytes include the pages that `cuMemCreate` has made.
    Pinned,
    /// `cuMemMap`.
    Mapped,
}

pub struct Block {
    pub address: u64,
    pub len: u64,
    pub pool: Pool,
    /// Present if the block is from a memory pool, and so outlives a reset.
    pub lease: Option<Lease>,
    /// Only for a [`Pool::Mapped`] block.
    pub access: Access,
    /// The address of the mapping that holds the bytes.
    host: usize,
    /// The ordinal of the device whose reset releases the block.
    owner: usize,
    /// Whether the mapping is the program's own.
    registered: bool,
    live: AtomicBool,
}

/// A range that lies within one block.
#[derive(Clone)]
pub struct Span {
    block: Arc<Block>,
    offset: usize,
    len: usize,
}

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub bytes: u64,
    pub blocks: u64,
}

struct Registry {
    blocks: BTreeMap<u64, Arc<Block>>,
    usage: BTreeMap<Pool, Usage>,
    /// The length and address of each block that a reset took from a device's pool.
    vacated: BTreeMap<Pool, BTreeSet<(u64, u64)>>,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    blocks: BTreeMap::new(),
    usage: BTreeMap::new(),
    vacated: BTreeMap::new(),
});

/// Sets aside device addresses, with a gap after them that catches overruns.
pub fn reserve(len: u64) -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1 << 44);
    NEXT.fetch_add(len.next_multiple_of(512) + (64 << 10), Ordering::Relaxed)
}

impl Registry {
    fn check_room(&self, pool: Pool, len: u64, limit: u64) -> Result {
        let used = self.usage.get(&pool).map_or(0, |usage| usage.bytes);
        require(len <= limit.saturating_sub(used), Status::OUT_OF_MEMORY)
    }

    /// The address of the smallest vacated block that has room for `len` bytes.
    fn reuse(&mut self, pool: Pool, len: u64) -> Option<u64> {
        let vacated = self.vacated.get_mut(&pool)?;
        let found = *vacated.range((len, 0)..).next()?;
        vacated.take(&found).map(|(_, address)| address)
    }

    fn add(&mut self, block: Block) -> Arc<Block> {
        let usage = self.usage.entry(block.pool).or_default();
        usage.bytes += block.len;
        usage.blocks += 1;
        let block = Arc::new(block);
        self.blocks.insert(block.address, block.clone());
        block
    }
}

fn map(len: u64) -> Result<usize> {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: an anonymous mapping at an address of the kernel's choice disturbs nothing.
    let host = unsafe { libc::mmap(ptr::null_mut(), len as usize, access, flags, -1, 0) };
    require(host != libc::MAP_FAILED, Status::OUT_OF_MEMORY).map(|()| host as usize)
}

/// Allocates `len` bytes on a device, unless the pool would then exceed `limit`. The block is
/// placed at `reserved` if that is given.
pub fn allocate(pool: Pool, len: u64, limit: u64, reserved: Option<u64>) -> Result<Arc<Block>> {
    let (Pool::Device(owner) | Pool::Heap(owner) | Pool::Internal(owner)) = pool else {
        return Err(Status::INVALID_VALUE);
    };
    let mut registry = lock(&REGISTRY);
    registry.check_room(pool, len, limit)?;
    let host = map(len)?;
    let address = reserved
        .or_else(|| registry.reuse(pool, len))
        .unwrap_or_else(|| reserve(len));
    Ok(registry.add(Block {
        address,
        len,
        pool,
        lease: None,
        access: Access::default(),
        host,
        owner,
        registered: false,
        live: AtomicBool::new(true),
    }))
}

/// Makes a block out of bytes that a memory pool has reserved.
pub fn allocate_leased(owner: usize, len: u64, lease: Lease) -> Result<Arc<Block>> {
    let host = map(len)?;
    Ok(lock(&REGISTRY).add(Block {
        address: reserve(len),
        len,
        pool: Pool::Ordered(owner),
        lease: Some(lease),
        access: Access::default(),
        host,
        owner,
        registered: false,
        live: AtomicBool::new(true),
    }))
}

/// Makes a block, which no device can reach yet, of pages that `cuMemMap` has put at `address`.
///
/// # Safety
/// `host` is a mapping of `len` bytes that nothing else uses or unmaps.
pub unsafe fn add_mapped(address: u64, len: u64, host: u64) -> Arc<Block> {
    lock(&REGISTRY).add(Block {
        address,
        len,
        pool: Pool::Mapped,
        lease: None,
        access: Access::default(),
        host: host as usize,
        owner: usize::MAX,
        registered: false,
        live: AtomicBool::new(true),
    })
}

/// Counts `len` bytes that are in no block as part of `pool`, unless it would exceed `limit`.
pub fn charge(pool: Pool, len: u64, limit: u64) -> Result {
    let mut registry = lock(&REGISTRY);
    registry.check_room(pool, len, limit)?;
    registry.usage.entry(pool).or_default().bytes += len;
    Ok(())
}

/// Undoes a [`charge`].
pub fn refund(pool: Pool, len: u64) {
    lock(&REGISTRY).usage.entry(pool).or_default().bytes -= len;
}

/// Allocates `len` bytes of pinned memory, unless there would then be more than `limit`.
pub fn allocate_pinned(device: &Device, len: u64, limit: u64) -> Result<u64> {
    let mut registry = lock(&REGISTRY);
    registry.check_room(Pool::Pinned, len, limit)?;
    let host = map(len)?;
    // SAFETY: the range lies in the new mapping, which nobody else has seen.
    unsafe { (host as *mut u8).write_bytes(POISON, POISONED_PINNED_BYTES.min(len as usize)) };
    Ok(registry
        .add(Block::pinned(device, host as u64, len, false))
        .address)
}

/// Pins the program's own memory, unless there would then be more than `limit`.
///
/// # Safety
/// The range must stay readable and writable until it is unregistered or the device is reset.
pub unsafe fn register(device: &Device, address: u64, len: u64, limit: u64) -> Result {
    let end = address.checked_add(len).ok_or(Status::INVALID_VALUE)?;
    let mut registry = lock(&REGISTRY);
    let last = registry.blocks.range(..end).next_back();
    require(
        last.is_none_or(|(start, block)| start + block.len <= address),
        Status::HOST_MEMORY_ALREADY_REGISTERED,
    )?;
    registry.check_room(Pool::Pinned, len, limit)?;
    registry.add(Block::pinned(device, address, len, true));
    Ok(())
}

/// Makes registered memory pageable again, without waiting for work that uses it.
pub fn unregister(address: u64) -> Result {
    let block = find(address).filter(|block| block.address == address && block.registered);
    block.ok_or(Status::HOST_MEMORY_NOT_REGISTERED)?.release();
    Ok(())
}

/// Frees the block of `pool` that starts at `address`, without waiting for work that uses it.
pub fn free(pool: Pool, address: u64) -> Result {
    let block = find(address)
        .filter(|block| block.address == address && block.pool == pool && !block.registered);
    block.ok_or(Status::INVALID_VALUE)?.release();
    Ok(())
}

/// Releases all that was allocated or registered in a device's context. Later allocations get the
/// same device addresses where they fit.
pub fn release_all(device: &Device) {
    let mut blocks = Vec::from_iter(lock(&REGISTRY).blocks.values().cloned());
    blocks.retain(|block| block.owner == device.ordinal && block.lease.is_none());
    for block in blocks {
        block.release();
        if matches!(block.pool, Pool::Device(_)) {
            let mut registry = lock(&REGISTRY);
            registry
                .vacated
                .entry(block.pool)
                .or_default()
                .insert((block.len, block.address));
        }
    }
}

/// The live block that holds `address`.
pub fn find(address: u64) -> Option<Arc<Block>> {
    let registry = lock(&REGISTRY);
    let (_, block) = registry.blocks.range(..=address).next_back()?;
    block.holds(address, 1).then(|| block.clone())
}

pub fn usage(pool: Pool) -> Usage {
    lock(&REGISTRY)
        .usage
        .get(&pool)
        .copied()
        .unwrap_or_default()
}

impl Block {
    fn pinned(device: &Device, address: u64, len: u64, registered: bool) -> Self {
        Self {
            address,
            len,
            pool: Pool::Pinned,
            lease: None,
            access: Access::default(),
            host: address as usize,
            owner: device.ordinal,
            registered,
            live: AtomicBool::new(true),
        }
    }

    /// Makes every later access fault. The mapping goes with the last reference.
    pub fn release(&self) {
        let mut registry = lock(&REGISTRY);
        if self.live.swap(false, Ordering::Relaxed) {
            registry.blocks.remove(&self.address);
            let usage = registry.usage.entry(self.pool).or_default();
            usage.bytes -= self.len;
            usage.blocks -= 1;
        }
    }

    pub fn holds(&self, address: u64, len: u64) -> bool {
        let offset = address.wrapping_sub(self.address);
        offset <= self.len && len <= self.len - offset && self.live.load(Ordering::Relaxed)
    }

    /// False until the stream that allocates the block from a memory pool has got that far.
    pub fn has_begun(&self) -> bool {
        self.lease.as_ref().is_none_or(Lease::has_begun)
    }

    pub fn visible_to(&self, device: &Device) -> bool {
        match self.pool {
            Pool::Device(owner) | Pool::Heap(owner) | Pool::Internal(owner) => {
                device.reaches(owner)
            }
            Pool::Ordered(_) => self.lease.iter().all(|lease| lease.is_open_to(device)),
            Pool::Pinned => true,
            Pool::Mapped => lock(&self.access).contains(&device.ordinal),
        }
    }

    pub fn is_on_host(&self) -> bool {
        matches!(self.pool, Pool::Pinned | Pool::Mapped)
    }

    fn key(&self) -> u8 {
        if self.is_on_host() { 0 } else { POISON }
    }

    /// The word around a naturally aligned value, with the value's shift and mask and the key.
    fn word(&self, address: u64, size: u64) -> (&AtomicU64, u64, u64, u64) {
        let offset = address - self.address;
        assert!(offset < self.len);
        let host = self.host as u64 + offset;
        // SAFETY: the mapping covers whole pages and lasts while the block is in use, so the
        // aligned word around an offset below `len` is valid.
        let word = unsafe { AtomicU64::from_ptr((host & !7) as *mut u64) };
        (
            word,
            host % 8 * 8,
            u64::MAX >> (64 - 8 * size),
            u64::from_ne_bytes([self.key(); 8]),
        )
    }

    /// Reads a naturally aligned value of up to 8 bytes.
    pub fn load(&self, address: u64, size: u64) -> u64 {
        let (word, shift, mask, key) = self.word(address, size);
        (word.load(Ordering::Acquire) ^ key) >> shift & mask
    }

    /// Atomically replaces a naturally aligned value of up to 8 bytes, and gives the old one.
    pub fn update(&self, address: u64, size: u64, change: impl Fn(u64) -> u64) -> u64 {
        let (word, shift, mask, key) = self.word(address, size);
        let value = |stored: u64| (stored ^ key) >> shift & mask;
        let replace =
            |stored| Some(stored ^ ((value(stored) ^ change(value(stored))) & mask) << shift);
        let (Ok(old) | Err(old)) = word.fetch_update(Ordering::AcqRel, Ordering::Acquire, replace);
        value(old)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if !self.registered {
            // SAFETY: this block owns the mapping, and every access holds a reference to the block.
            unsafe { libc::munmap(self.host as *mut _, self.len as usize) };
        }
    }
}

impl Span {
    /// The range, if a live block that `device` can reach holds all of it.
    pub fn new(device: &Device, address: u64, len: usize) -> Result<Self> {
        let block = find(address)
            .filter(|block| block.holds(address, len as u64) && block.visible_to(device));
        let block = block.ok_or(Status::INVALID_VALUE)?;
        Ok(Self {
            offset: (address - block.address) as usize,
            block,
            len,
        })
    }

    pub fn is_live(&self) -> bool {
        self.block.live.load(Ordering::Relaxed)
    }

    /// Where the range lies, with memory from a device's pools counted as that device's.
    pub fn pool(&self) -> Pool {
        match self.block.pool {
            Pool::Ordered(ordinal) => Pool::Device(ordinal),
            Pool::Mapped => Pool::Pinned,
            pool => pool,
        }
    }

    /// The first byte, unless the block has been freed or is yet to be allocated.
    fn start(&self) -> Result<*mut u8> {
        if !self.is_live() {
            eprintln!(
                "ferrocuda emulator: a copy or fill ran after {:#x} was freed",
                self.block.address
            );
            return Err(Status::ILLEGAL_ADDRESS);
        }
        if !self.block.has_begun() {
            eprintln!(
                "ferrocuda emulator: a copy or fill ran before its stream had allocated {:#x}",
                self.block.address
            );
            return Err(Status::ILLEGAL_ADDRESS);
        }
        Ok((self.block.host + self.offset) as *mut u8)
    }

    pub fn write(&self, bytes: &[u8]) -> Result {
        assert_eq!(bytes.len(), self.len);
        // SAFETY: both ranges have `len` bytes, and the span keeps its mapping alive.
        unsafe { copy(self.start()?, bytes.as_ptr(), self.len, self.block.key()) };
        Ok(())
    }

    /// # Safety
    /// `target` must be writable for the span's length.
    pub unsafe fn read(&self, target: *mut u8) -> Result {
        // SAFETY: the caller vouches for the target, and the span keeps its mapping alive.
        unsafe { copy(target, self.start()?, self.len, self.block.key()) };
        Ok(())
    }

    pub fn copy_from(&self, source: &Self) -> Result {
        assert_eq!(source.len, self.len);
        let distance = self.offset.abs_diff(source.offset);
        if Arc::ptr_eq(&self.block, &source.block) && (1..self.len).contains(&distance) {
            return self.scramble_from(source, distance);
        }
        let key = self.block.key() ^ source.block.key();
        // SAFETY: both spans have `len` bytes and keep their mappings alive.
        unsafe { copy(self.start()?, source.start()?, self.len, key) };
        Ok(())
    }

    /// Copies between overlapping spans from the wrong end, so that bytes are overwritten before
    /// they are read.
    fn scramble_from(&self, source: &Self, distance: usize) -> Result {
        let (to, from) = (self.start()?, source.start()?);
        for done in (0..self.len).step_by(distance) {
            let len = distance.min(self.len - done);
            let offset = if to > from {
                done
            } else {
                self.len - done - len
            };
            // SAFETY: the piece lies within both spans, which keep their mapping alive.
            unsafe { ptr::copy(from.add(offset), to.add(offset), len) };
        }
        Ok(())
    }

    /// Repeats `pattern`, whose length divides the span's and is a power of two up to 4096.
    pub fn fill(&self, pattern: &[u8]) -> Result {
        let page = pattern.repeat(self.len.min(4096) / pattern.len());
        let start = self.start()?;
        for offset in (0..self.len).step_by(4096) {
            let len = page.len().min(self.len - offset);
            // SAFETY: `len` bytes lie within both the page and the rest of the span.
            unsafe { copy(start.add(offset), page.as_ptr(), len, self.block.key()) };
        }
        Ok(())
    }
}

/// Copies bytes, XORing each with `key`. Work that races on a range gets a mix of old and new
/// bytes, as on a GPU; the emulator itself never depends on them.
///
/// # Safety
/// Both ranges must be valid for `len` bytes, and may overlap only if `key` is 0.
unsafe fn copy(target: *mut u8, source: *const u8, len: usize, key: u8) {
    // SAFETY: the caller vouches for both ranges, and for their being disjoint where they are
    // viewed as slices.
    unsafe {
        if key == 0 {
            return ptr::copy(source, target, len);
        }
        let target = slice::from_raw_parts_mut(target, len);
        for (to, from) in target.iter_mut().zip(slice::from_raw_parts(source, len)) {
            *to = from ^ key;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_block_is_poisoned_and_bounded() {
        let device = Device::new(70);
        let block = allocate(Pool::Device(70), 5 << 30, 6 << 30, None).unwrap();
        let last = block.address + block.len - 4;
        assert_eq!(block.load(last, 4), 0xA5A5_A5A5);
        Span::new(&device, last, 4).unwrap().fill(&[1, 2]).unwrap();
        assert_eq!(block.update(last + 1, 1, |old| old + 0x105), 2);
        assert_eq!(block.load(last - 4, 8), 0x0201_0701_A5A5_A5A5);
        assert!(Span::new(&device, last, 5).is_err());
        assert!(allocate(Pool::Device(70), 2 << 30, 6 << 30, None).is_err());
    }

    #[test]
    fn other_devices_need_peer_access_and_freed_memory_faults() {
        let device = Device::new(71);
        let block = allocate(Pool::Device(72), 8, 8, None).unwrap();
        assert!(Span::new(&device, block.address, 8).is_err());
        lock(&device.peers).insert(72);
        let span = Span::new(&device, block.address, 8).unwrap();
        free(Pool::Device(72), block.address).unwrap();
        assert_eq!(span.fill(&[0]), Err(Status::ILLEGAL_ADDRESS));
        assert_eq!(usage(Pool::Device(72)).bytes, 0);
    }
}
