//! The pinned memory that the program can reach, found by its address.

use super::pinned::{Pinned, PinnedSpan};
use super::pinned_pool::Slot;
use crate::device::Entered;
use crate::error::{Error, Result};
use parking_lot::RwLock;
use std::collections::BTreeMap;
use std::sync::Arc;

static REACHABLE: RwLock<BTreeMap<usize, Entry>> = RwLock::new(BTreeMap::new());

struct Entry {
    len: usize,
    /// Absent once the program has released it.
    memory: Option<Arc<Pinned>>,
    /// Keeps the addresses from other use.
    slot: Option<Arc<Slot>>,
}

/// Lets [`find`] find the memory until [`remove`], and returns its address.
pub fn publish(memory: Arc<Pinned>) -> usize {
    let address = memory.address();
    let entry = Entry {
        len: memory.size(),
        slot: memory.slot().cloned(),
        memory: Some(memory),
    };
    REACHABLE.write().insert(address, entry);
    address
}

/// Finds the allocation that holds these bytes, and refuses one that has been released.
pub fn find(address: usize, len: usize) -> Result<Option<PinnedSpan>> {
    let reachable = REACHABLE.read();
    let nearest = reachable.range(..=address).next_back();
    let Some((&start, entry)) =
        nearest.filter(|&(start, entry)| address + len <= start + entry.len)
    else {
        return Ok(None);
    };
    match &entry.memory {
        Some(memory) => Ok(Some(memory.span(address - start, len))),
        None => Err(Error::State(
            "the pinned buffer has been released; release it only after its last use".into(),
        )),
    }
}

/// Whether any of these bytes are in an allocation.
pub fn overlaps(address: usize, len: usize) -> bool {
    let reachable = REACHABLE.read();
    let nearest = reachable.range(..address + len).next_back();
    nearest.is_some_and(|(start, entry)| address < start + entry.len)
}

/// Gives up an allocation that the program can still reach. Its addresses stay valid.
pub fn release(address: usize, len: usize) -> Result<()> {
    let mut reachable = REACHABLE.write();
    let is_whole = |entry: &&mut Entry| entry.len == len && entry.slot.is_some();
    let entry = reachable.get_mut(&address).filter(is_whole).ok_or_else(|| {
        Error::Argument("only a whole buffer from allocatePinnedHostBuffer can be released, and this is another buffer or part of one".into())
    })?;
    let memory = entry.memory.take();
    // Giving memory back calls the driver, which must not hold up other threads' lookups.
    drop(reachable);
    drop(memory);
    Ok(())
}

/// Notes that the program can no longer reach the allocation, and returns it unless it has been
/// released.
pub fn remove(address: usize) -> Option<Arc<Pinned>> {
    let entry = REACHABLE.write().remove(&address)?;
    entry.memory
}

/// Pins what the program allocated before there was a context, or before a reset.
pub fn pin_all(entered: &Entered) {
    let all: Vec<_> = (REACHABLE.read().values())
        .filter_map(|entry| entry.memory.clone())
        .collect();
    // A copy tries again, and reports the failure.
    all.iter().for_each(|memory| drop(memory.pin(entered)));
}
