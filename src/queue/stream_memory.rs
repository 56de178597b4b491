//! Buffers that belong to a stream.
//!
//! All the unfinished work on such a buffer is ordered before the end of one stream, its owner.
//! Work on another stream first *moves* it: that stream waits for an event on the owner, and
//! becomes the owner. So the buffer can be freed in its owner's order, with no wait on the host.

use super::polling;
use super::queue_set::QueueSet;
use super::stream::Stream;
use super::stream_queue::Kind;
use crate::device::Entered;
use crate::driver;
use crate::error::Result;
use crate::memory::{Buffer, Memory, Owner, OwningStream, StreamAllocation};
use parking_lot::MutexGuard;
use smallvec::SmallVec;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

/// Keeps buffers with their owner until it is dropped.
pub struct Claim<'a> {
    _owners: SmallVec<[MutexGuard<'a, Option<OwningStream>>; 4]>,
}

fn as_stream(owner: &OwningStream) -> Arc<Stream> {
    owner.clone().downcast().expect("only streams own buffers")
}

/// An event behind the buffer's work, which is all on `owner`; `None` if that is over.
fn end_of(owner: &Stream, buffer: &Buffer) -> Result<Option<Arc<driver::Event>>> {
    let context = owner.context();
    match owner.mark_end() {
        // Another device's fault is not this buffer's. What that device still runs soon ends.
        Err(error) if error.is_fatal() && context.device.id != buffer.context.device.id => {
            let _ = context.release("using a stream's buffer", |entered| {
                Ok(entered.synchronize()?)
            });
            Ok(None)
        }
        end => end,
    }
}

/// Waits for the work on a buffer, of which the first is its allocation.
pub fn wait_for(entered: &Entered, buffer: &Buffer) -> Result<()> {
    let Some(owner) = buffer
        .owner
        .as_ref()
        .and_then(|owner| owner.stream.lock().clone())
    else {
        return Ok(());
    };
    let end = end_of(&as_stream(&owner), buffer)?;
    end.map_or(Ok(()), |end| polling::for_event(entered, &end, || false))
}

pub fn allocate(entered: &Entered, stream: &Arc<Stream>, len: u64) -> Result<Buffer> {
    let (queues, pool) = (stream.queues, stream.queues.pool);
    queues.closed_work.forget_some(entered);
    let memory = if len == 0 {
        None
    } else if let Some(cached) = stream
        .lifetime()
        .check()
        .map(|()| pool.for_streams.reuse(len))?
    {
        Some(Memory::Pooled(cached))
    } else if pool.for_streams.is_supported()? {
        let mut made = None;
        let allocate = |driver: &_| {
            pool.for_streams
                .allocate(entered, driver, len)
                .map(|memory| made = Some(memory))
        };
        let outcome = stream.add_work(entered, |locked| locked.issue(allocate));
        outcome.map_err(|error| pool.account_for(entered, error, len))?;
        made.map(Memory::Pooled)
    } else {
        pool.trim()?;
        Some(Memory::Block(pool.allocate(entered, len)?))
    };
    let owner = Owner::new(stream.id(), stream.clone());
    Ok(Buffer::owned(
        entered.context,
        pool,
        memory,
        len,
        Some(owner),
    ))
}

/// The stream of its own device that a buffer belongs to, which may have been closed.
pub fn stream_of(buffer: &Buffer) -> Option<Arc<Stream>> {
    let owner = as_stream(buffer.owner.as_ref()?.stream.lock().as_ref()?);
    std::ptr::eq(owner.context(), buffer.context).then_some(owner)
}

/// Moves those of `buffers` that belong to another stream to this one.
pub fn claim<'a>(
    entered: &Entered,
    stream: &Arc<Stream>,
    buffers: impl IntoIterator<Item = &'a Buffer>,
) -> Result<Claim<'a>> {
    let with_owner = |buffer: &'a Buffer| Some((buffer, buffer.owner.as_ref()?));
    let mut owners: SmallVec<[_; 4]> = buffers.into_iter().filter_map(with_owner).collect();
    // Locking in one order keeps two threads that want the same buffers from deadlocking.
    owners.sort_by_key(|(buffer, _)| std::ptr::from_ref(*buffer));
    owners.dedup_by_key(|(buffer, _)| std::ptr::from_ref(*buffer));
    let take = |(buffer, owner): (&Buffer, &'a Owner)| {
        let mut guard = owner.stream.lock();
        if owner.id.load(SeqCst) != stream.id()
            && let Some(old) = guard.as_ref().map(as_stream)
        {
            // From here on, a launch on the old stream has to claim the buffer too.
            owner.id.store(0, SeqCst);
            if let Some(end) = end_of(&old, buffer)? {
                stream.wait_for(entered, &end)?;
            }
            *guard = Some(stream.clone());
            owner.id.store(stream.id(), SeqCst);
        }
        Ok(guard)
    };
    Ok(Claim {
        _owners: owners.into_iter().map(take).collect::<Result<_>>()?,
    })
}

/// Frees a buffer behind its work, once no new work can name it. `queues` is of the buffer's
/// device: of its own context, or of the one that has replaced that after a reset.
pub fn free(queues: &'static QueueSet, buffer: &Buffer) -> Result<()> {
    let owner = buffer
        .owner
        .as_ref()
        .and_then(|owner| owner.stream.lock().take());
    let (Some(owner), Some(memory)) = (owner.as_ref().map(as_stream), buffer.take_memory()) else {
        return Ok(());
    };
    if let Memory::Pooled(pooled) = &memory {
        queues.pool.for_streams.note_closed(pooled, buffer.len);
    }
    // Memory that cannot be put behind its work must never be reused.
    let mut memory = Some(memory);
    let outcome = queues.context.release("closing a buffer", |entered| {
        free_behind(entered, queues, &owner, buffer, &mut memory)
            .and(queues.context.require_healthy())
    });
    std::mem::forget(memory);
    outcome
}

fn free_behind(
    entered: &Entered,
    queues: &'static QueueSet,
    owner: &Stream,
    buffer: &Buffer,
    memory: &mut Option<Memory>,
) -> Result<()> {
    // Anything on the default stream would make the blocking streams wait for each other.
    let can_free = std::ptr::eq(owner.queues, queues) && owner.queue.kind != Kind::Default;
    if can_free && matches!(memory, Some(Memory::Pooled(_))) {
        let mut locked = owner.queue.lock(entered);
        let was_busy = owner.queue.holds_work();
        locked.submit();
        if let Ok(stream) = locked.stream()
            && let Some(Memory::Pooled(pooled)) = memory.take()
        {
            if was_busy || !locked.is_idle() {
                return Ok(pooled.free(entered, stream)?);
            }
            drop(locked);
            return queues
                .pool
                .blocks
                .free_finished(queues.pool.for_streams.keep(pooled));
        }
    }
    let end = end_of(owner, buffer)?;
    let unused = |memory| Unused {
        queues,
        memory: Some(memory),
    };
    match (memory.take(), end) {
        (Some(Memory::Pooled(pooled)), None) => unused(pooled).free(entered)?,
        (Some(Memory::Pooled(pooled)), end) => {
            queues
                .closed_work
                .add(entered, end, Box::new(unused(pooled)))
        }
        (Some(block), Some(end)) => queues.closed_work.add(entered, Some(end), Box::new(block)),
        _ => {}
    }
    Ok(())
}

/// Pool memory that is freed when this is dropped, by which time its work has finished.
struct Unused {
    queues: &'static QueueSet,
    memory: Option<StreamAllocation>,
}

impl Unused {
    fn free(&mut self, entered: &Entered) -> Result<()> {
        (self.queues.pool.blocks).free_pooled(entered, &mut self.memory)
    }
}

impl Drop for Unused {
    fn drop(&mut self) {
        let context = self.queues.context;
        // Nobody is left to be told of a failure, so it gets a second try.
        for _ in 0..2 {
            if self.memory.is_some() {
                let _ = context.release("closing a buffer", |entered| self.free(entered));
            }
        }
    }
}

/// A buffer that was closed inside a recording. It is freed with the graph.
pub struct Adopted {
    pub queues: &'static QueueSet,
    pub buffer: Arc<Buffer>,
}

impl Adopted {
    pub fn free(&self) -> Result<()> {
        free(self.queues, &self.buffer)
    }
}

impl Drop for Adopted {
    fn drop(&mut self) {
        // The recording has failed, or a call has outlived the graph's close and is not to blame.
        let _ = self.free();
    }
}
