//! The driver's pool of a device, if it has one. Stream memory and blocks both come from it.

use super::block_cache::{Block, BlockCache, size_class};
use crate::device::Device;
use crate::driver::{self, Current, MemoryPool, PoolMemory, Status};
use crate::error::Result;
use parking_lot::Mutex;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// The pool keeps between one and two times this much unused memory. Growing takes milliseconds.
const STEP: u64 = 256 << 20;
/// What live stream memory may waste by sitting in larger allocations that have been reused.
const SLACK: u64 = 64 << 20;

/// Outlasts a reset of its device, as the driver's pool does.
pub struct StreamPool {
    device: &'static Device,
    /// Made at the first use; `None` if the device has no pools.
    driver: OnceLock<Option<MemoryPool>>,
    /// The devices whose kernels may reach it. Locked while the pool is made.
    peers: Mutex<Vec<&'static Device>>,
    /// Stream memory whose work had finished when it was closed. Reusing it takes no driver call.
    cache: Mutex<BlockCache<StreamAllocation>>,
    live_bytes: AtomicU64,
    /// How much the driver has been told to keep.
    kept_bytes: AtomicU64,
    has_served_streams: AtomicBool,
}

/// Memory that has to be freed on a stream.
pub struct StreamAllocation {
    pool: &'static StreamPool,
    memory: PoolMemory,
    len: u64,
}

impl StreamPool {
    pub fn new(device: &'static Device) -> Self {
        Self {
            device,
            driver: OnceLock::new(),
            peers: Mutex::default(),
            cache: Mutex::new(BlockCache::new(SLACK)),
            live_bytes: AtomicU64::new(0),
            kept_bytes: AtomicU64::new(0),
            has_served_streams: AtomicBool::new(false),
        }
    }

    /// Makes the driver's pool unless that has been done, and returns whether there is one.
    pub fn is_supported(&self) -> Result<bool> {
        if self.driver.get().is_none() {
            let peers = self.peers.lock();
            if self.driver.get().is_none() {
                let create =
                    || MemoryPool::create(self.device.driver, peers.iter().map(|peer| peer.driver));
                let made = self.device.has_memory_pools()?.then(create).transpose()?;
                self.driver.get_or_init(|| made);
            }
        }
        Ok(self.exists())
    }

    fn existing(&self) -> Option<&MemoryPool> {
        self.driver.get()?.as_ref()
    }

    /// Whether stream memory has ever come from it.
    pub fn is_in_use(&self) -> bool {
        self.has_served_streams.load(Relaxed)
    }

    pub fn exists(&self) -> bool {
        self.existing().is_some()
    }

    /// Whether it holds more than its live memory explains, such as that of unfinished frees.
    pub fn has_surplus(&self) -> bool {
        /// The driver reserves in pieces of tens of mebibytes.
        const ROUNDING: u64 = 64 << 20;
        self.reserved_bytes() > self.live_bytes().next_multiple_of(ROUNDING)
    }

    /// What it has taken from the device, or 0 if the driver does not say.
    pub fn reserved_bytes(&self) -> u64 {
        self.existing()
            .and_then(|pool| pool.reserved_bytes().ok())
            .unwrap_or(0)
    }

    pub fn live_bytes(&self) -> u64 {
        self.live_bytes.load(Relaxed)
    }

    /// Lets the kernels of `peer` reach the memory, if the hardware allows that.
    pub fn open_to(&self, peer: &'static Device) -> Result<()> {
        let mut peers = self.peers.lock();
        if !peers.iter().any(|known| known.id == peer.id) && peer.can_access(self.device)? {
            self.existing()
                .map_or(Ok(()), |pool| pool.open_to(peer.driver))?;
            peers.push(peer);
        }
        Ok(())
    }

    /// Allocates stream memory.
    pub fn allocate(
        &'static self,
        current: &Current,
        stream: &driver::Stream,
        len: u64,
    ) -> Result<StreamAllocation, Status> {
        if !self.is_in_use() {
            self.has_served_streams.store(true, Relaxed);
        }
        let memory = self.take(current, stream, size_class(len))?;
        self.cache.lock().lend(&memory, len);
        Ok(memory)
    }

    /// Stream memory that any stream can use at once, if some of about that size is cached.
    pub fn reuse(&self, len: u64) -> Option<StreamAllocation> {
        self.cache.lock().reuse(len)
    }

    /// Notes that the buffer of `len` bytes in some stream memory has been closed.
    pub fn note_closed(&self, memory: &StreamAllocation, len: u64) {
        self.cache.lock().end_loan(memory, len);
    }

    /// Caches closed memory whose work has finished, and returns what has to be freed for it.
    pub fn keep(&self, memory: StreamAllocation) -> Vec<StreamAllocation> {
        let mut cache = self.cache.lock();
        cache.add(memory, true);
        cache.trim()
    }

    pub(super) fn empty_cache(&self) -> Vec<StreamAllocation> {
        self.cache.lock().shrink_to(0)
    }

    pub(super) fn take(
        &'static self,
        current: &Current,
        stream: &driver::Stream,
        len: u64,
    ) -> Result<StreamAllocation, Status> {
        let memory = self
            .existing()
            .ok_or(Status::NOT_SUPPORTED)?
            .allocate(current, stream, len)?;
        self.follow(self.live_bytes.fetch_add(len, Relaxed) + len);
        Ok(StreamAllocation {
            pool: self,
            memory,
            len,
        })
    }

    /// Keeps the driver's limit, which counts live memory too, a little above what is live.
    fn follow(&self, live_bytes: u64) {
        let wanted = live_bytes + STEP..=live_bytes + 2 * STEP;
        let halfway = live_bytes + STEP * 3 / 2;
        if !wanted.contains(&self.kept_bytes.load(Relaxed))
            && self
                .existing()
                .is_some_and(|pool| pool.keep_up_to(halfway).is_ok())
        {
            self.kept_bytes.store(halfway, Relaxed);
        }
    }

    pub fn trim(&self) -> Result<()> {
        Ok(self.existing().map_or(Ok(()), MemoryPool::trim)?)
    }
}

impl Block for StreamAllocation {
    fn size(&self) -> u64 {
        self.len
    }
}

impl StreamAllocation {
    pub fn address(&self) -> u64 {
        self.memory.address()
    }

    /// Frees the memory once the stream's earlier work has finished.
    pub fn free(self, current: &Current, stream: &driver::Stream) -> Result<(), Status> {
        let Self { pool, memory, len } = self;
        pool.follow(pool.live_bytes.fetch_sub(len, Relaxed) - len);
        memory.free(current, stream)
    }
}
