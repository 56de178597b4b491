//! Buffers that belong to a stream.
//!
//! All the unfinished work on such a buffer is ordered before the end of one stream, its owner.
//! Work on another stream first *moves* it: that stream waits for an event on the owner, and
//! becomes the owner. So the buffer can be freed in its owner's order, with no wait on the host.

use super::queue_set::QueueSet;
use super::stream::Stream;
use crate::device::Entered;
use crate::error::Result;
use crate::memory::{Buffer, Memory, Owner, OwningStream};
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

pub fn allocate(entered: &Entered, stream: &Arc<Stream>, len: u64) -> Result<Buffer> {
    let (queues, pool) = (stream.queues, stream.queues.pool);
    let memory = if len == 0 {
        None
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
        queues.closed_work.forget_finished(entered);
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
    let mut owners: SmallVec<[&Owner; 4]> = buffers
        .into_iter()
        .filter_map(|buffer| buffer.owner.as_ref())
        .collect();
    // Locking in one order keeps two threads that want the same buffers from deadlocking.
    owners.sort_by_key(|&owner| std::ptr::from_ref(owner));
    owners.dedup_by_key(|owner| std::ptr::from_ref(*owner));
    let take = |owner: &'a Owner| {
        let mut guard = owner.stream.lock();
        if owner.id.load(SeqCst) != stream.id()
            && let Some(old) = guard.as_ref().map(as_stream)
        {
            // From here on, a launch on the old stream has to claim the buffer too.
            owner.id.store(0, SeqCst);
            if let Some(end) = old.mark_end()? {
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
    // Memory that cannot be put behind its work must never be reused.
    let mut memory = Some(memory);
    let outcome = queues.context.release("closing a buffer", |entered| {
        free_behind(entered, queues, &owner, &mut memory).and(queues.context.require_healthy())
    });
    std::mem::forget(memory);
    outcome
}

fn free_behind(
    entered: &Entered,
    queues: &'static QueueSet,
    owner: &Stream,
    memory: &mut Option<Memory>,
) -> Result<()> {
    if matches!(memory, Some(Memory::Pooled(_))) && std::ptr::eq(owner.queues, queues) {
        let mut locked = owner.queue.lock(entered);
        locked.submit();
        if let Ok(stream) = locked.stream()
            && let Some(Memory::Pooled(pooled)) = memory.take()
        {
            return Ok(pooled.free(entered, stream)?);
        }
    }
    let end = owner.mark_end()?;
    match (memory.take(), end) {
        // The owner has been closed or is on another device, and no stream of the program may wait.
        (Some(Memory::Pooled(pooled)), end) => {
            let stream = queues.private_stream(entered)?;
            end.map_or(Ok(()), |end| stream.wait_for(entered, &end))?;
            pooled.free(entered, stream)?;
        }
        (Some(block), Some(end)) => queues.closed_work.add(entered, Some(end), Box::new(block)),
        _ => {}
    }
    Ok(())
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
