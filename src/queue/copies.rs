//! Giving a fill or an asynchronous copy to a stream, or to the thread's recording.

use super::launch_guard::LaunchGuard;
use super::operation::Operation;
use super::queue_set::QueueSet;
use super::recording::{self, Recording};
use super::stream::Stream;
use super::stream_memory;
use super::stream_queue::Locked;
use crate::device::{Entered, caller};
use crate::driver::{DeviceCopy, Direction, Fill, Status};
use crate::error::{Error, Result};
use crate::memory::{PinnedSpan, Span};
use std::sync::Arc;

/// Checks the ranges of a fill or copy, of which the first is on the stream's device. Unless
/// that is empty, the work is then given to `record` or to `queue`.
fn move_bytes(
    entered: &Entered,
    stream: &Arc<Stream>,
    spans: &[&Span],
    record: impl FnOnce(&mut Recording) -> Result<()>,
    queue: impl FnOnce(&mut Locked) -> Result<()>,
) -> Result<()> {
    let admit = |mut guard: LaunchGuard| spans.iter().try_for_each(|span| guard.admit_span(span));
    spans
        .iter()
        .try_for_each(|span| span.buffer.check(span.view))?;
    stream.require_in(spans[0].buffer.context, "buffer")?;
    if spans[0].len == 0 {
        Ok(())
    } else if caller::is_recording() {
        let source = spans[spans.len() - 1].buffer.context;
        recording::add(&[source, stream.context()], |recording| {
            admit(LaunchGuard::collecting(
                stream.context(),
                &mut recording.uses,
            ))?;
            record(recording)
        })
    } else {
        let _claim = stream_memory::claim(entered, stream, spans.iter().map(|span| &*span.buffer))?;
        stream.add_work(entered, |locked| {
            admit(LaunchGuard::for_queue(stream.context(), locked))?;
            queue(locked)
        })
    }
}

/// Repeats the low `width` bytes of `value`; `width` is 1, 2 or 4.
pub fn fill(stream: &Arc<Stream>, to: &Span, value: u32, width: usize) -> Result<()> {
    stream.context().enter("filling a buffer", |entered| {
        let fill = || {
            if !to.address.is_multiple_of(width as u64) {
                let detail = format!(
                    "a fill of {width}-byte elements must start at a multiple of {width} bytes"
                );
                return Err(Error::cuda(Status::INVALID_VALUE, detail));
            }
            Ok(Operation::Fill(Fill {
                to: to.address,
                len: to.len,
                value,
                width,
            }))
        };
        let record = |recording: &mut Recording| fill().map(|fill| recording.operations.push(fill));
        move_bytes(entered, stream, &[to], record, |locked| {
            locked.add_write(fill()?, &to.buffer)
        })
    })
}

/// Copies between ranges of equal length, which may overlap. `source` has the queues of the
/// device that `from` is on.
pub fn copy(stream: &Arc<Stream>, to: &Span, from: &Span, source: &QueueSet) -> Result<()> {
    const OPERATION: &str = "copying between buffers";
    let copy = DeviceCopy {
        to: to.address,
        from: from.address,
        len: to.len,
    };
    let is_local = std::ptr::eq(source, stream.queues);
    if !is_local && !caller::is_recording() {
        source.context.accessors.insert(stream.context());
        source.context.enter(OPERATION, |entered| {
            source.submit_default(entered)?;
            source.wait_for_uploads(entered)
        })?;
    }
    stream.context().enter(OPERATION, |entered| {
        let record = |recording: &mut Recording| {
            let pieces = recording.scratch.split(entered, stream.queues.pool, copy)?;
            recording
                .operations
                .extend(pieces.into_iter().map(Operation::Copy));
            Ok(())
        };
        move_bytes(entered, stream, &[to, from], record, |locked| {
            if is_local {
                return locked.copy(copy, &to.buffer);
            }
            locked.issue(|driver| driver.copy_from_peer(entered, copy, &source.context.driver))?;
            // Later work on the other device may rely on the source having been read.
            stream.queues.uploads.note_visible(&stream.queue);
            Ok(())
        })
    })
}

/// Starts a copy to or from pinned memory. It is never held back, since the program can watch
/// that memory without calling the library.
pub fn copy_pinned(
    stream: &Arc<Stream>,
    span: &Span,
    direction: Direction,
    host: PinnedSpan,
) -> Result<()> {
    stream.context().enter("an asynchronous copy", |entered| {
        let copy = Operation::pinned_copy(entered, direction, span.address, host.clone())?;
        let record = |recording: &mut Recording| {
            recording.uses.lifetimes.push(host.lifetime().clone());
            recording.operations.push(copy.clone());
            Ok(())
        };
        move_bytes(entered, stream, &[span], record, |locked| {
            host.lifetime().check()?;
            let end = host.end_on(entered, &stream.queue)?;
            locked.run(&copy)?;
            stream.queues.uploads.note_visible(&stream.queue);
            let driver = locked.stream()?;
            // With no event to keep it, the memory is safe only once the copy has finished.
            (driver
                .record(entered, &end)
                .or_else(|_| driver.synchronize(entered)))
            .inspect_err(|_| std::mem::forget(host.clone()))?;
            Ok(())
        })
    })
}
