//! Uploads that fit whole in staging chunks, and so can return once their data is there.

use super::host::Host;
use super::pipeline::{self, Pipeline};
use super::staging::{CHUNKS, Lease};
use crate::device::Entered;
use crate::driver::Direction;
use crate::error::Result;
use crate::memory::Span;
use crate::queue::{QueueSet, Stream};
use parking_lot::Mutex;

/// The chunks that one upload may keep, and that those of all devices may.
const MOST_FOR_ONE: usize = 4;
const MOST_FOR_ALL: usize = 8;

/// Staging memory that DMA may be reading until the default stream's operation of that number ends.
struct InFlight {
    queues: &'static QueueSet,
    until: u64,
    lease: Lease,
}

static IN_FLIGHT: Mutex<Vec<InFlight>> = Mutex::new(Vec::new());

/// Gives back the chunks of the uploads that are known to be over, and counts those still kept.
pub fn release_finished() -> usize {
    let mut all = IN_FLIGHT.lock();
    all.retain(|upload| {
        !upload.queues.has_finished(upload.until) && upload.queues.context.is_usable()
    });
    all.iter()
        .map(|upload| upload.lease.addresses().len())
        .sum()
}

/// Starts an upload, or returns false if it has to be waited for.
pub fn try_early(
    entered: &Entered,
    default: &Stream,
    span: &Span,
    host: &dyn Host,
) -> Result<bool> {
    let chunks = span.len.div_ceil(CHUNKS.size);
    if chunks > MOST_FOR_ONE
        || release_finished() + chunks > MOST_FOR_ALL
        || !default.queues.upload_can_return_early(entered)
    {
        return Ok(false);
    }
    let Some(lease) = CHUNKS
        .lease(entered, chunks)
        .filter(|lease| lease.addresses().len() == chunks)
    else {
        return Ok(false);
    };
    let mut until = 0;
    let mut start = |offset: usize, len: usize| {
        until = default.upload_piece(entered, span, offset, lease.span(offset..offset + len))?;
        Ok(())
    };
    let copiers = pipeline::copiers_for(span.len);
    let filled =
        Pipeline::new(copiers, &lease, Direction::ToDevice, span.len).fill(host, &mut start);
    // A failed copy must leave no DMA reading memory that will be reused.
    filled.inspect_err(|_| drop(default.wait(entered)))?;
    IN_FLIGHT.lock().push(InFlight {
        queues: default.queues,
        until,
        lease,
    });
    Ok(true)
}
