//! A program's hint that a long run of work is coming on a stream.

use super::queue_set::QueueSet;
use super::stream::Stream;
use super::stream_queue::Queue;
use crate::error::Result;
use std::sync::Arc;

/// While one exists, its stream's queue gathers full groups however slowly the calls come.
pub struct Batch {
    queues: &'static QueueSet,
    queue: Arc<Queue>,
}

impl Batch {
    pub fn open(stream: &Stream) -> Result<Self> {
        stream.context().enter_outside_recording("batch", |_| {
            stream.queue.count_batch(1);
            Ok(Self {
                queues: stream.queues,
                queue: stream.queue.clone(),
            })
        })
    }

    /// Submits what is queued, and gives up this owner.
    pub fn close(self: Arc<Self>) -> Result<()> {
        let context = self.queues.context;
        context.release("closing a batch", |entered| {
            self.queue.lock(entered).submit();
            context.require_healthy()
        })
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        self.queue.count_batch(-1);
    }
}
