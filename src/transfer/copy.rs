//! Chooses the way in which a copy is made.

use super::host::Host;
use super::large_uploads;
use super::pipeline::{self, CopyStreams};
use super::small_uploads::SmallUploads;
use super::staging::{self, SLOTS};
use crate::device::{Entered, caller};
use crate::driver::{self, Direction, HostCopy};
use crate::error::Result;
use crate::idle::{IdleTimer, Remaining};
use crate::memory::Span;
use crate::queue::stream_memory::{self, Claim};
use crate::queue::{self, QueueSet, Stream};
use std::sync::Arc;

/// The piece size when nothing is pinned.
const PAGEABLE_PIECE: usize = 1 << 20;

/// What the copies of one context reuse.
#[derive(Default)]
pub struct Transfers {
    streams: CopyStreams,
    uploads: SmallUploads,
    /// For the staging memory of the uploads that have returned early.
    timer: IdleTimer,
}

impl Transfers {
    /// Returns once a download has arrived, or an upload's data has been taken and nothing can
    /// tell that it has not arrived. `stream` is the one that the program or the buffer has chosen,
    /// and `default` is the default stream of the span's context.
    pub fn copy(
        &'static self,
        default: &Arc<Stream>,
        stream: Option<&Arc<Stream>>,
        span: &Span,
        direction: Direction,
        host: &dyn Host,
    ) -> Result<()> {
        let is_upload = direction == Direction::ToDevice;
        let operation = if is_upload { "copyFrom" } else { "copyTo" };
        let is_in_stream_order = stream.is_some() || span.buffer.owner.is_some();
        let stream = stream.unwrap_or(default);
        if is_upload && is_in_stream_order && caller::is_recording() {
            let data = stream.context().enter(operation, |entered| {
                staging::snapshot(entered, host, span.len)
            })?;
            return queue::copy_pinned(stream, span, direction, data);
        }
        stream
            .context()
            .enter_outside_recording(operation, |entered| {
                let _held = span.hold()?;
                stream.require_in(span.buffer.context, "buffer")?;
                if span.len == 0 {
                    return Ok(());
                }
                if let Some(pinned) = host.pinned().filter(|pinned| pinned.lend(entered).is_ok()) {
                    // SAFETY: the span has been lent, and exists until the copy has finished.
                    let copy = unsafe { pinned.copy(direction, span.address) };
                    return stream.copy_and_wait(entered, copy, claim(entered, stream, span)?);
                }
                if is_upload
                    && !is_in_stream_order
                    && self.try_early(entered, default, span, host)?
                {
                    return Ok(());
                }
                self.copy_staged(entered, stream, span, direction, host)
            })
    }

    fn try_early(
        &'static self,
        entered: &Entered,
        default: &Stream,
        span: &Span,
        host: &dyn Host,
    ) -> Result<bool> {
        let queues = default.queues;
        let started = if span.len <= SLOTS.size {
            self.uploads.try_early(entered, default, span, host)
        } else {
            large_uploads::try_early(entered, default, span, host)
        };
        self.timer.restart(move || self.release_idle(queues));
        started
    }

    fn release_idle(&self, queues: &QueueSet) -> Remaining {
        let look = |entered: &Entered| queues.look_at_uploads(entered);
        let looked =
            driver::ignoring_captures(|| queues.context.enter("releasing idle memory", look));
        if looked.is_err() && !queues.context.is_usable() {
            self.discard();
        }
        let is_released = self.uploads.release_finished(queues);
        if large_uploads::release_finished() == 0 && is_released {
            Remaining::Nothing
        } else {
            Remaining::Something
        }
    }

    fn copy_staged(
        &self,
        entered: &Entered,
        stream: &Arc<Stream>,
        span: &Span,
        direction: Direction,
        host: &dyn Host,
    ) -> Result<()> {
        let is_small = span.len <= SLOTS.size;
        if is_small && let Some(mut slot) = SLOTS.lease(entered, 1) {
            if direction == Direction::ToHost {
                let (to, claim) = (slot.span(0..span.len), claim(entered, stream, span)?);
                stream.download(entered, span.address, to, claim)?;
                return host.exchange(direction, 0, slot.bytes(0..span.len));
            }
            let buffer = slot.bytes(0..span.len);
            return through(entered, stream, span, direction, host, buffer);
        }
        // Waiting first means that a copy behind a long kernel holds nothing.
        drop(claim(entered, stream, span)?);
        stream.wait_for_earlier_work(entered)?;
        large_uploads::release_finished();
        if !is_small {
            // The pipeline is not on the stream, so the buffer must not move while that runs. The
            // long wait came first, because other threads' calls on the buffer wait for a claim.
            let _claim = claim(entered, stream, span)?;
            if span.buffer.owner.is_some() {
                stream.wait(entered)?;
            }
            if let Some(outcome) = pipeline::run(entered, &self.streams, span, direction, host) {
                return outcome;
            }
        }
        let mut words = vec![0_u64; span.len.min(PAGEABLE_PIECE).div_ceil(8)];
        let buffer = bytemuck::cast_slice_mut(&mut words);
        through(entered, stream, span, direction, host, buffer)
    }

    /// Gives back the staging memory of a context that has been reset.
    pub fn discard(&self) {
        self.uploads.discard();
    }
}

fn claim<'a>(entered: &Entered, stream: &Arc<Stream>, span: &'a Span) -> Result<Claim<'a>> {
    stream_memory::claim(entered, stream, [&*span.buffer])
}

/// Copies through `buffer`, a piece at a time, on this thread.
fn through(
    entered: &Entered,
    stream: &Arc<Stream>,
    span: &Span,
    direction: Direction,
    host: &dyn Host,
    buffer: &mut [u8],
) -> Result<()> {
    let step = buffer.len();
    for offset in (0..span.len).step_by(step) {
        let piece = &mut buffer[..step.min(span.len - offset)];
        if direction == Direction::ToDevice {
            host.exchange(direction, offset, piece)?;
        }
        let (device, start) = (span.address + offset as u64, piece.as_mut_ptr() as usize);
        // SAFETY: `piece` is borrowed, and not used, until the copy has finished.
        let copy = unsafe { HostCopy::new(direction, device, start, piece.len()) };
        stream.copy_and_wait(entered, copy, claim(entered, stream, span)?)?;
        if direction == Direction::ToHost {
            host.exchange(direction, offset, piece)?;
        }
    }
    Ok(())
}
