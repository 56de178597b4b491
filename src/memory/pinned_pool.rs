//! The pool that all pinned memory comes from: slabs, each cut into slots of one size.
//!
//! Java can still read and write a buffer that the program has released, until it is collected. So
//! such a slot is *detached*: its old address gets pages of its own, and the slot is lent again only
//! through a new mapping of the slab. The old mapping has to wait for the collector, because the
//! driver would unmap its addresses too.

use super::growth::Growth;
use super::host_memory::HostMemory;
use crate::driver::GRANULARITY;
use crate::error::Result;
use crate::idle::{IdleTimer, Remaining};
use crate::os;
use parking_lot::Mutex;
use slotmap::{DefaultKey, SlotMap};
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

/// The most that is kept in slabs of which no slot is lent.
const KEPT_BYTES: usize = 256 << 20;

static POOL: LazyLock<Mutex<Pool>> = LazyLock::new(Mutex::default);
static IDLE: IdleTimer = IdleTimer::new();
/// The bytes of all slabs.
static BYTES: Mutex<Growth> = Mutex::new(Growth::above(1 << 30));
/// The weight of all mappings, which the operating system allows only some 65,000 of.
static MAPPINGS: Mutex<Growth> = Mutex::new(Growth::above(4096));

#[derive(Default)]
struct Pool {
    slabs: SlotMap<DefaultKey, Slab>,
    /// The slabs that have a slot to lend, by the size of their slots.
    with_room: BTreeSet<(usize, DefaultKey)>,
    unused_bytes: usize,
}

struct Slab {
    mapping: Arc<Mapping>,
    slot_size: usize,
    /// The offsets of the slots that can be lent as they are, and of those detached in `mapping`.
    free: Vec<usize>,
    detached: Vec<usize>,
    lent: usize,
}

/// Counts in [`MAPPINGS`].
struct Mapping(HostMemory);

/// Part of a slab, which goes back to the pool when it is dropped.
pub struct Slot {
    slab: DefaultKey,
    /// Absent only while it is dropped.
    mapping: Option<Arc<Mapping>>,
    offset: usize,
    size: usize,
    is_back: AtomicBool,
}

/// A power of two up to the driver's granularity, and a multiple of that beyond.
fn slot_size(len: usize) -> usize {
    if len <= GRANULARITY {
        len.next_power_of_two().max(os::memory::page_size())
    } else {
        len.next_multiple_of(GRANULARITY)
    }
}

impl Mapping {
    fn new(memory: HostMemory) -> Arc<Self> {
        let mapping = Self(memory);
        MAPPINGS.lock().amount += mapping.weight();
        Arc::new(mapping)
    }

    /// A large one takes more of the devices' page tables.
    fn weight(&self) -> usize {
        self.0.size().div_ceil(16 << 20)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        MAPPINGS.lock().subtract(self.weight());
    }
}

impl Slab {
    fn size(&self) -> usize {
        self.mapping.0.size()
    }

    /// A new mapping is slow to make, so it has to be for at least half the slab.
    fn has_room(&self) -> bool {
        !self.free.is_empty() || 2 * self.detached.len() * self.slot_size >= self.size()
    }

    /// Whether dropping it would give its pages back.
    fn can_be_freed(&self, may_wait: bool) -> bool {
        Arc::strong_count(&self.mapping) == 1
            && self.lent == 0
            && (self.mapping.0.mapped()).map_or(may_wait, |pages| pages.is_only_mapping())
    }
}

impl Pool {
    /// The slab with the tightest slot that holds `len` bytes and is at most a quarter too large.
    fn find(&self, len: usize) -> Option<DefaultKey> {
        let size = slot_size(len);
        let &(found, key) = self
            .with_room
            .range((size - 1, DefaultKey::default())..)
            .next()?;
        (found <= size + size / 4).then_some(key)
    }

    fn add(&mut self, memory: HostMemory, slot_size: usize) -> DefaultKey {
        BYTES.lock().amount += memory.size();
        self.unused_bytes += memory.size();
        self.slabs.insert(Slab {
            free: (0..memory.size()).step_by(slot_size).rev().collect(),
            mapping: Mapping::new(memory),
            slot_size,
            detached: Vec::new(),
            lent: 0,
        })
    }

    /// Gives `None` if the slab needs a new mapping and the driver refuses.
    fn lend(&mut self, key: DefaultKey) -> Option<Slot> {
        let slab = &mut self.slabs[key];
        if slab.free.is_empty() {
            let again = slab.mapping.0.mapped()?.map_again().ok()?;
            slab.mapping = Mapping::new(HostMemory::Mapped(again));
            slab.free = std::mem::take(&mut slab.detached);
        }
        let offset = slab.free.pop()?;
        if slab.lent == 0 {
            self.unused_bytes -= slab.size();
        }
        slab.lent += 1;
        let slot = Slot {
            slab: key,
            mapping: Some(slab.mapping.clone()),
            offset,
            size: slab.slot_size,
            is_back: AtomicBool::new(false),
        };
        self.note_room(key);
        Some(slot)
    }

    fn take_back(&mut self, slot: &Slot, is_detached: bool) {
        slot.is_back.store(true, Relaxed);
        let slab = &mut self.slabs[slot.slab];
        if is_detached && std::ptr::eq(slot.memory(), &slab.mapping.0) {
            slab.detached.push(slot.offset);
        } else {
            slab.free.push(slot.offset);
        }
        slab.lent -= 1;
        if slab.lent == 0 {
            self.unused_bytes += slab.size();
        }
        self.note_room(slot.slab);
    }

    fn note_room(&mut self, key: DefaultKey) {
        let slab = &self.slabs[key];
        if slab.has_room() {
            self.with_room.insert((slab.slot_size, key));
        } else {
            self.with_room.remove(&(slab.slot_size, key));
        }
    }

    /// Removes the largest slab that can be freed, if more than `bytes` are unused.
    fn evict(&mut self, bytes: usize, may_wait: bool) -> Option<Slab> {
        if self.unused_bytes <= bytes {
            return None;
        }
        let can_be_freed =
            |(_, key): &&(usize, DefaultKey)| self.slabs[*key].can_be_freed(may_wait);
        let entry = *self.with_room.iter().rfind(can_be_freed)?;
        self.with_room.remove(&entry);
        let slab = self.slabs.remove(entry.1)?;
        self.unused_bytes -= slab.size();
        BYTES.lock().subtract(slab.size());
        Some(slab)
    }
}

/// Frees slabs, outside the lock, until at most `bytes` are unused or no more can be freed.
/// Registered slabs are freed only if the caller `may_wait` for the device.
pub(super) fn shrink_to(bytes: usize, may_wait: bool) {
    std::iter::from_fn(|| POOL.lock().evict(bytes, may_wait)).for_each(drop);
}

/// Frees the unused slabs, as far as that waits for nothing.
pub fn release_unused() -> Remaining {
    shrink_to(0, false);
    Remaining::Nothing
}

/// Whether to look for unreachable buffers before allocating `len` bytes: the collector cannot see
/// how much they hold, and Linux may kill the process before pinning fails.
pub fn wants_collection(len: usize) -> bool {
    let must_grow = POOL.lock().find(len).is_none();
    let has_doubled = |growth: &Mutex<Growth>| growth.lock().has_doubled();
    must_grow && has_doubled(&BYTES) || has_doubled(&MAPPINGS)
}

impl Slot {
    /// `may_wait` is as for [`shrink_to`].
    pub fn allocate(len: usize, may_wait: bool) -> Result<Self> {
        let mut pool = POOL.lock();
        if let Some(slot) = pool.find(len).and_then(|key| pool.lend(key)) {
            return Ok(slot);
        }
        drop(pool);
        shrink_to(KEPT_BYTES, may_wait);
        let memory = HostMemory::allocate(slot_size(len).max(GRANULARITY))?;
        let mut pool = POOL.lock();
        let key = pool.add(memory, slot_size(len));
        Ok(pool.lend(key).expect("a new slab has a free slot"))
    }

    pub fn memory(&self) -> &HostMemory {
        &self
            .mapping
            .as_ref()
            .expect("the slot has not been dropped")
            .0
    }

    pub fn address(&self) -> usize {
        self.memory().address() + self.offset
    }

    /// Gives the slot back, at once even if another owner keeps its address in use. If it cannot be
    /// detached, it goes back with its last owner.
    ///
    /// # Safety
    /// It is called once, when no copy and no Rust reference can use the slot any more.
    pub unsafe fn give_back(self: Arc<Self>) {
        // SAFETY: a slot is whole pages; the rest is the caller's promise.
        if Arc::strong_count(&self) > 1 && unsafe { self.memory().detach(self.offset, self.size) } {
            POOL.lock().take_back(&self, true);
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        if !self.is_back.load(Relaxed) {
            POOL.lock().take_back(self, false);
        }
        self.mapping = None;
        shrink_to(KEPT_BYTES, false);
        IDLE.restart(release_unused);
    }
}
