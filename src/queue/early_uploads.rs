//! Uploads that have returned before their data reached the device.
//!
//! Such an upload is on the default stream, with an event behind it. Whatever is not ordered after
//! that stream, and could tell, first waits for the event: the wait that the upload did not make.

use super::operation::Operation;
use super::stream_queue::{Locked, Queue};
use crate::device::Entered;
use crate::driver;
use crate::error::Result;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::{Arc, OnceLock};

/// Each number is that of an operation of the default stream.
#[derive(Default)]
pub struct EarlyUploads {
    event: OnceLock<Arc<driver::Event>>,
    /// The event's latest record, and the latest that has been waited for.
    latest: AtomicU64,
    arrived: AtomicU64,
    /// Up to here, all that has not finished is uploads.
    only_uploads_until: AtomicU64,
}

impl EarlyUploads {
    /// Whether the default stream has nothing left to do but uploads, which take a bounded time.
    pub fn only_uploads_remain(&self, default: &Queue) -> bool {
        default.accepted()
            <= default
                .finished()
                .max(self.only_uploads_until.load(Acquire))
    }

    /// Whether the default stream's latest operation is such an upload, and may not have finished.
    pub fn is_latest(&self, default: &Queue) -> bool {
        let latest = self.latest.load(Acquire);
        latest == default.accepted() && latest > default.finished()
    }

    /// Has `add` put an upload and then the given record on the locked default stream.
    pub fn add(
        &self,
        entered: &Entered,
        default: &Queue,
        locked: &mut Locked,
        add: impl FnOnce(&mut Locked, Operation) -> Result<()>,
    ) -> Result<()> {
        let event = match self.event.get() {
            Some(event) => event,
            None => {
                let event = driver::Event::create(entered, driver::Event::DISABLE_TIMING)?;
                self.event.get_or_init(|| Arc::new(event))
            }
        };
        let only_uploads = self.only_uploads_remain(default);
        add(locked, Operation::Record(event.clone()))?;
        self.latest.store(default.accepted(), Release);
        if only_uploads {
            self.only_uploads_until.store(default.accepted(), Release);
        }
        Ok(())
    }

    /// Waits until the data of every upload that has returned is on the device.
    #[inline(always)]
    pub fn wait(&self, entered: &Entered, default: &Arc<Queue>) -> Result<()> {
        let latest = self.latest.load(Acquire);
        if latest <= self.arrived.load(Acquire) {
            Ok(())
        } else {
            self.wait_for(entered, default, latest)
        }
    }

    #[cold]
    fn wait_for(&self, entered: &Entered, default: &Arc<Queue>, latest: u64) -> Result<()> {
        if default.submitted() < latest {
            default.submit(entered);
        }
        entered.context.require_healthy()?;
        if let Some(event) = self.event.get().filter(|_| default.finished() < latest) {
            event.synchronize(entered)?;
        }
        self.arrived.fetch_max(latest, AcqRel);
        Ok(())
    }
}
