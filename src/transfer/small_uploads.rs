//! Small uploads that return once their data is in pinned memory.

use super::host::Host;
use super::staging::{Lease, SLOTS};
use crate::device::Entered;
use crate::driver::Direction;
use crate::error::Result;
use crate::memory::Span;
use crate::queue::{QueueSet, Stream};
use parking_lot::Mutex;

/// When this many slots are full, the next upload waits, which empties them all.
const MOST_SLOTS: usize = 4;
/// A cache line, so that the host never writes to one that DMA is reading.
const ALIGNMENT: usize = 64;

#[derive(Default)]
pub struct SmallUploads(Mutex<Staged>);

#[derive(Default)]
struct Staged {
    slots: Vec<Lease>,
    /// The bytes taken in the last slot.
    used: usize,
    /// The number of the default stream's operation that ends the latest upload.
    until: u64,
}

impl SmallUploads {
    /// Starts an upload of at most one slot, or returns false if it has to be waited for.
    pub fn try_early(
        &self,
        entered: &Entered,
        default: &Stream,
        span: &Span,
        host: &dyn Host,
    ) -> Result<bool> {
        let Some(mut staged) = self
            .0
            .try_lock()
            .filter(|_| default.queues.upload_can_return_early(entered))
        else {
            return Ok(false);
        };
        if default.queues.has_finished(staged.until) {
            staged.slots.truncate(1);
            staged.used = 0;
        }
        if staged.slots.is_empty() || staged.used + span.len > SLOTS.size {
            let Some(slot) = (staged.slots.len() < MOST_SLOTS)
                .then(|| SLOTS.lease(entered, 1))
                .flatten()
            else {
                return Ok(false);
            };
            staged.slots.push(slot);
            staged.used = 0;
        }
        let (range, last) = (staged.used..staged.used + span.len, staged.slots.len() - 1);
        let slot = &mut staged.slots[last];
        host.exchange(Direction::ToDevice, 0, slot.bytes(range.clone()))?;
        staged.until = default.upload_piece(entered, span, 0, slot.span(range.clone()))?;
        staged.used = range.end.next_multiple_of(ALIGNMENT);
        Ok(true)
    }

    /// Gives back the slots if their uploads are known to be over, and returns whether it did.
    pub fn release_finished(&self, queues: &QueueSet) -> bool {
        let staged = self
            .0
            .try_lock()
            .filter(|staged| queues.has_finished(staged.until));
        staged.map(|mut staged| staged.slots.clear()).is_some()
    }

    pub fn discard(&self) {
        *self.0.lock() = Staged::default();
    }
}
