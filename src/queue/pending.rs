//! The work that a stream had given to the driver at some moment.

use super::common::Common;
use super::polling;
use super::stream_queue::{Kind, Queue};
use crate::device::Entered;
use crate::driver;
use crate::error::Result;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

pub struct Pending {
    common: &'static Common,
    queue: Arc<Queue>,
    stream: Arc<driver::Stream>,
    /// The number of its last operation.
    pub latest: u64,
    since: Instant,
    /// Recorded behind it once the stream's own state may not tell when it ends.
    end: Option<Arc<driver::Event>>,
}

impl Pending {
    pub fn new(common: &'static Common, queue: Arc<Queue>, stream: Arc<driver::Stream>) -> Self {
        Self {
            common,
            latest: queue.progress.submitted(),
            queue,
            stream,
            since: Instant::now(),
            end: None,
        }
    }

    /// Never waits, and does not depend on work that keeps coming.
    pub fn has_finished(&mut self, entered: &Entered) -> Result<bool> {
        if let Some(end) = &self.end {
            return Ok(end.query(entered)?);
        }
        let has_finished = self.stream.query(entered)?;
        if !has_finished && self.needs_event() {
            self.end = Some(self.stream.record_new_event(entered)?);
        }
        Ok(has_finished)
    }

    /// Whether a query of the stream may be covering later work. An event is not recorded in any
    /// case, because on a blocking stream it would also wait for the default stream's later work.
    fn needs_event(&self) -> bool {
        let common = self.common;
        // Another library's work is not counted, so it is allowed for once a moment has passed.
        let is_long = || self.since.elapsed() > polling::SPIN;
        self.queue.progress.submitted() != self.latest
            || match self.queue.kind {
                Kind::Default => common.busy.load(Relaxed) > 0 || is_long(),
                Kind::Blocking if !common.default_progress.is_done() => false,
                _ => common.context.is_shared() && is_long(),
            }
    }

    /// Has the driver wait for it.
    pub fn synchronize(&self, entered: &Entered) -> Result<()> {
        Ok(match &self.end {
            Some(end) => end.synchronize(entered),
            None => self.stream.synchronize(entered),
        }?)
    }
}
