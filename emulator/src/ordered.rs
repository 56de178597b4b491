//! Memory pools, whose allocations begin and end in the order of a stream.
//!
//! A pool's reserve is only a number of bytes, charged to its device. Every allocation is a block
//! at a new address, so a stale one faults even after its bytes have been counted as reused.

use crate::device::Device;
use crate::handles::Table;
use crate::lock;
use crate::memory::{self, Block, Pool};
use crate::queue::Stream;
use crate::settings::SETTINGS;
use crate::status::{Result, Status, valid};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

pub static POOLS: Table<MemoryPool> = Table::new();

pub struct MemoryPool {
    /// The ordinal of the device that holds the memory.
    pub ordinal: usize,
    /// The ordinals of the other devices that may reach it.
    pub peers: Mutex<BTreeSet<usize>>,
    reserve: Mutex<Reserve>,
}

#[derive(Default)]
struct Reserve {
    bytes: u64,
    /// The part of `bytes` that any stream may reuse, and that a trim may release.
    idle: u64,
    /// By address, the frees that are queued: each one's stream, and the bytes not yet reused on it.
    freeing: BTreeMap<u64, (Stream, u64)>,
    threshold: u64,
    destroyed: bool,
}

/// What a block from a pool has beyond other blocks.
pub struct Lease {
    pool: Arc<MemoryPool>,
    /// Whether the allocating stream has reached the allocation.
    begun: AtomicBool,
    /// Whether a free has been asked for.
    ended: AtomicBool,
}

impl MemoryPool {
    pub fn new(ordinal: usize) -> Self {
        Self {
            ordinal,
            peers: Mutex::default(),
            reserve: Mutex::default(),
        }
    }

    /// Takes the bytes from the stream's own queued frees, then from idle ones, then from the device.
    pub fn allocate(self: Arc<Self>, stream: Stream, len: u64) -> Result<u64> {
        let mut guard = lock(&self.reserve);
        let Reserve {
            bytes,
            idle,
            freeing,
            ..
        } = &mut *guard;
        let own = freeing.values_mut().filter(|(on, _)| on.id == stream.id);
        let sources = Vec::from_iter(own.map(|(_, left)| left).chain([idle]));
        let growth = len.saturating_sub(sources.iter().map(|left| **left).sum());
        memory::charge(Pool::Device(self.ordinal), growth, SETTINGS.memory)?;
        let lease = Lease {
            pool: self.clone(),
            begun: AtomicBool::new(false),
            ended: AtomicBool::new(false),
        };
        let block = memory::allocate_leased(self.ordinal, len, lease)
            .inspect_err(|_| memory::refund(Pool::Device(self.ordinal), growth))?;
        *bytes += growth;
        let mut wanted = len - growth;
        for left in sources {
            let taken = wanted.min(*left);
            *left -= taken;
            wanted -= taken;
        }
        drop(guard);
        let address = block.address;
        stream.submit_even_after_fault(Arc::new(move || {
            lease_of(&block).map(|lease| lease.begun.store(true, Ordering::Release))
        }));
        Ok(address)
    }

    pub fn reserved(&self) -> u64 {
        lock(&self.reserve).bytes
    }

    pub fn set_threshold(&self, bytes: u64) {
        lock(&self.reserve).threshold = bytes;
    }

    /// Gives idle bytes back to the device, as far as `keep` stay reserved.
    pub fn trim(&self, keep: u64) {
        let mut reserve = lock(&self.reserve);
        let released = reserve.idle.min(reserve.bytes.saturating_sub(keep));
        reserve.idle -= released;
        reserve.bytes -= released;
        memory::refund(Pool::Device(self.ordinal), released);
    }

    /// Gives back the idle bytes now, and those of each allocation when it is freed.
    pub fn destroy(&self) {
        lock(&self.reserve).destroyed = true;
        self.trim(0);
    }

    fn take_back(&self, block: &Block) {
        block.release();
        let mut reserve = lock(&self.reserve);
        let queued = reserve.freeing.remove(&block.address);
        reserve.idle += queued.map_or(block.len, |(_, left)| left);
        if reserve.destroyed {
            drop(reserve);
            self.trim(0);
        }
    }
}

impl Lease {
    pub fn has_begun(&self) -> bool {
        self.begun.load(Ordering::Acquire)
    }

    pub fn is_open_to(&self, device: &Device) -> bool {
        self.pool.ordinal == device.ordinal || lock(&self.pool.peers).contains(&device.ordinal)
    }
}

fn lease_of(block: &Block) -> Result<&Lease> {
    block.lease.as_ref().ok_or(Status::INVALID_VALUE)
}

/// The pool allocation that starts at `address`, for the first caller that wants to free it.
fn claim(address: u64) -> Result<(Arc<Block>, Arc<MemoryPool>)> {
    let block = memory::find(address).filter(|block| block.address == address);
    let block = block.ok_or(Status::INVALID_VALUE)?;
    let lease = lease_of(&block)?;
    valid(!lease.ended.swap(true, Ordering::Relaxed))?;
    let pool = lease.pool.clone();
    Ok((block, pool))
}

/// Frees an allocation at once, without waiting for work that uses it.
pub fn free(address: u64) -> Result {
    claim(address).map(|(block, pool)| pool.take_back(&block))
}

/// Frees an allocation when the stream gets there.
pub fn free_on(stream: Stream, address: u64) -> Result {
    let (block, pool) = claim(address)?;
    lock(&pool.reserve)
        .freeing
        .insert(address, (stream, block.len));
    stream.submit_even_after_fault(Arc::new(move || {
        pool.take_back(&block);
        if block.has_begun() {
            return Ok(());
        }
        eprintln!("ferrocuda emulator: {address:#x} was freed before its stream had allocated it");
        Err(Status::ILLEGAL_ADDRESS)
    }));
    Ok(())
}

/// What a synchronize does: trims each of the device's pools to its release threshold.
pub fn release_surplus(device: &Device) {
    for pool in POOLS.all() {
        if pool.ordinal == device.ordinal {
            let threshold = lock(&pool.reserve).threshold;
            pool.trim(threshold);
        }
    }
}
