//! Handing a buffer or stream to another library.

use super::state::DeviceState;
use crate::device::{Context, Lifetime};
use crate::error::Result;
use crate::memory::Buffer;
use crate::queue::stream_memory;

const OPERATION: &str = "sharing with another library";

/// Stops queueing in `context` until `lifetime` ends, and gives the driver what was queued,
/// because the other library has no way to submit it.
pub fn share(context: &'static Context, lifetime: &Lifetime) -> Result<()> {
    context.enter_outside_recording(OPERATION, |entered| {
        lifetime.share(context)?;
        let queues = DeviceState::of(context).queues;
        queues.submit_all(entered)?;
        queues.wait_for_uploads(entered)
    })?;
    for other in context
        .accessors
        .members()
        .into_iter()
        .filter(|other| other.is_usable())
    {
        other.enter(OPERATION, |entered| {
            DeviceState::of(other).queues.submit_all(entered)
        })?;
    }
    Ok(())
}

/// As [`share`], for a buffer. The other library may use it on any stream, so memory that belongs
/// to a stream must have been allocated by then.
pub fn share_buffer(buffer: &Buffer) -> Result<()> {
    if !buffer.lifetime.is_shared() {
        buffer
            .context
            .enter_outside_recording(OPERATION, |entered| {
                stream_memory::wait_for(entered, buffer)
            })?;
    }
    share(buffer.context, &buffer.lifetime)
}
