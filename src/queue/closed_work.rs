//! Work that may still be running although its stream, graph or buffer has been closed.

use crate::device::Entered;
use crate::driver;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::Arc;

struct Entry {
    number: u64,
    /// Recorded behind the work. Without one, only a wait for the device shows that it is over.
    event: Option<Arc<driver::Event>>,
    _memory: Box<dyn Send>,
}

/// The entries, and the number of the latest.
#[derive(Default)]
pub struct ClosedWork(Mutex<(VecDeque<Entry>, u64)>);

impl ClosedWork {
    /// Keeps `memory` until the work before `event` has finished.
    pub fn add(&self, entered: &Entered, event: Option<Arc<driver::Event>>, memory: Box<dyn Send>) {
        let (entries, latest) = &mut *self.0.lock();
        if entries.len() == entries.capacity() {
            drop_finished(entered, entries);
            entries.reserve(entries.len());
        }
        *latest += 1;
        entries.push_back(Entry {
            number: *latest,
            event,
            _memory: memory,
        });
    }

    /// Releases the memory of some work that has finished, at a cost that does not grow with the
    /// number of entries. Repeated calls get to them all.
    pub fn forget_some(&self, entered: &Entered) {
        const ENTRIES_FOR_A_CALL: usize = 4;
        let (entries, _) = &mut *self.0.lock();
        for _ in 0..entries.len().min(ENTRIES_FOR_A_CALL) {
            let unfinished = entries
                .pop_front()
                .filter(|entry| !entry.has_finished(entered));
            entries.extend(unfinished);
        }
    }

    /// Releases the memory of all the work that has finished.
    pub fn forget_finished(&self, entered: &Entered) {
        drop_finished(entered, &mut self.0.lock().0);
    }

    pub fn has_finished(&self, entered: &Entered) -> bool {
        let (entries, _) = &mut *self.0.lock();
        while entries
            .pop_back_if(|entry| entry.has_finished(entered))
            .is_some()
        {}
        entries.is_empty()
    }

    /// The number of the latest entry, for [`forget_up_to`](Self::forget_up_to).
    pub fn latest(&self) -> u64 {
        self.0.lock().1
    }

    /// Notes that the device has been waited for since the entry of that number was added.
    pub fn forget_up_to(&self, number: u64) {
        self.0.lock().0.retain(|entry| entry.number > number);
    }
}

impl Entry {
    fn has_finished(&self, entered: &Entered) -> bool {
        self.event
            .as_ref()
            .is_some_and(|event| event.query(entered) == Ok(true))
    }
}

fn drop_finished(entered: &Entered, entries: &mut VecDeque<Entry>) {
    entries.retain(|entry| !entry.has_finished(entered));
}
