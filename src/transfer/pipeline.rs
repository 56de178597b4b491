//! A large copy: the caller drives DMA around a ring of pinned segments, while copier threads
//! fill or empty them.

use super::copier_pool::{Copiers, HostSide, Plan};
use super::faster_of_two::FasterOfTwo;
use super::host::Host;
use super::staging::{CHUNKS, Lease};
use crate::device::{Backoff, Entered};
use crate::driver::{self, Command, Direction, Event, HostCopy};
use crate::error::Result;
use crate::memory::Span;
use parking_lot::Mutex;
use std::time::Instant;

/// The most segments in a ring.
const RING: usize = 8;

/// Takes as long on the bus as starting its DMA does, so only the shortest copies use less.
const SHORT_SEGMENT: usize = 256 << 10;
/// A thread is inside the JVM for a whole piece, which delays a collection by that long.
const LARGEST_PIECE: usize = 256 << 10;
/// A copy of up to this size works from the caches, and a larger one is bound by main memory.
const CACHEABLE: usize = 64 << 20;
/// The copiers that fill the bus from the caches.
const CACHEABLE_COPIERS: usize = 8;
const BYTES_PER_COPIER: usize = 32 << 10;
/// With fewer copiers than this, the host is the slow side whatever the caches hold.
const ENOUGH_COPIERS: usize = 3;
/// So few copiers need no more to keep DMA out of their way, and these stay in the shared cache.
const CHUNKS_FOR_FEW_COPIERS: usize = 3;

/// Writing past the cache costs main-memory bandwidth, which a large upload may have none of to
/// spare. Either way can be the faster, by up to a factor of two.
static BYPASS_WHEN_LARGE: FasterOfTwo = FasterOfTwo::new();

/// A private stream, so that another thread's kernel cannot stall a ring that is half full, and
/// an event for each place in the ring.
struct CopyStream {
    stream: driver::Stream,
    events: Vec<Event>,
}

/// A context's idle copy streams. Each one in use has a chunk, which bounds their number.
#[derive(Default)]
pub struct CopyStreams(Mutex<Vec<CopyStream>>);

impl CopyStream {
    fn new(entered: &Entered) -> Result<Self> {
        let event = |_| Event::create(entered, Event::DISABLE_TIMING);
        Ok(Self {
            stream: driver::Stream::create(entered, driver::Stream::NON_BLOCKING, 0)?,
            events: (0..RING).map(event).collect::<Result<_, _>>()?,
        })
    }
}

/// Reserves the copier threads that a copy of `len` bytes can use.
pub fn copiers_for(len: usize) -> Copiers {
    Copiers::reserve(if len <= CACHEABLE {
        CACHEABLE_COPIERS.min(len / BYTES_PER_COPIER)
    } else {
        usize::MAX
    })
}

/// A copy that has been cut into segments, with the threads and memory that it will use.
pub struct Pipeline<'a> {
    copiers: Copiers,
    plan: Plan,
    _lease: &'a Lease,
}

impl<'a> Pipeline<'a> {
    pub fn new(copiers: Copiers, lease: &'a Lease, direction: Direction, len: usize) -> Self {
        // A ring needs a few places to overlap anything, even if it has been lent just one chunk.
        let largest = CHUNKS.size
            / 4_usize
                .div_ceil(lease.addresses().len())
                .next_power_of_two();
        let smallest = if len < 2 * SHORT_SEGMENT {
            SHORT_SEGMENT / 2
        } else {
            SHORT_SEGMENT
        };
        let segment = len
            .div_ceil(RING)
            .next_power_of_two()
            .clamp(smallest, largest);
        let places = |chunk: usize| (chunk..chunk + CHUNKS.size).step_by(segment);
        let plan = Plan {
            direction,
            len,
            segment,
            piece: LARGEST_PIECE.min(segment / 8),
            uncached: direction == Direction::ToDevice && copiers.count >= ENOUGH_COPIERS,
            ring: lease.addresses().flat_map(places).take(RING).collect(),
        };
        Self {
            copiers,
            plan,
            _lease: lease,
        }
    }

    /// Copies an upload that fits in the lease into it, and gives `start` the offset and length
    /// of each segment as that is ready.
    pub fn fill(
        self,
        host: &dyn Host,
        start: &mut dyn FnMut(usize, usize) -> Result<()>,
    ) -> Result<()> {
        assert!(self.plan.segments() <= self.plan.ring.len());
        let drive = |side: &HostSide| {
            let plan = side.plan();
            side.open(plan.segments());
            for segment in 0..plan.segments() {
                let mut backoff = Backoff::default();
                while !side.is_done(segment)? {
                    if !side.copy_piece() {
                        backoff.pause();
                    }
                }
                start(segment * plan.segment, plan.segment_len(segment))?;
            }
            Ok(())
        };
        // SAFETY: the ring lies in the lease, and no place is used twice.
        unsafe { self.copiers.work(self.plan, host, drive) }
    }
}

/// Copies all of `span`, which the caller holds, or returns `None` at once if it lacks the means.
pub fn run(
    entered: &Entered,
    streams: &CopyStreams,
    span: &Span,
    direction: Direction,
    host: &dyn Host,
) -> Option<Result<()>> {
    let (len, copiers) = (span.len, copiers_for(span.len));
    let most_chunks = if copiers.count >= ENOUGH_COPIERS {
        RING
    } else {
        CHUNKS_FOR_FEW_COPIERS
    };
    let lease = CHUNKS.lease(entered, len.div_ceil(CHUNKS.size).min(most_chunks))?;
    let idle = streams.0.lock().pop();
    let own = idle.or_else(|| CopyStream::new(entered).ok())?;

    let Pipeline {
        copiers, mut plan, ..
    } = Pipeline::new(copiers, &lease, direction, len);
    let is_timed = plan.uncached && len > CACHEABLE;
    if is_timed {
        plan.uncached = BYPASS_WHEN_LARGE.choose();
    }
    let (uncached, started) = (plan.uncached, Instant::now());
    // SAFETY: the ring lies in the lease, and `drive` opens a segment only when no DMA uses its place.
    let outcome =
        unsafe { copiers.work(plan, host, |side| drive(entered, side, span.address, &own)) };
    // A failed copy must leave no DMA running into memory that will be reused.
    let outcome = outcome.inspect_err(|_| _ = own.stream.synchronize(entered));
    streams.0.lock().push(own);
    if is_timed && outcome.is_ok() {
        BYPASS_WHEN_LARGE.report(uncached, len as f64 / started.elapsed().as_secs_f64());
    }
    Some(outcome)
}

fn drive(entered: &Entered, side: &HostSide, address: u64, own: &CopyStream) -> Result<()> {
    let plan = side.plan();
    let (segments, ring) = (plan.segments(), plan.ring.len());
    // Counts of segments: given to DMA, finished by DMA, and finished by the host.
    let (mut issued, mut transferred, mut copied) = (0, 0, 0);
    let mut backoff = Backoff::default();
    // An upload waits for a segment only to reuse its place.
    let awaited = match plan.direction {
        Direction::ToDevice => segments.saturating_sub(ring),
        Direction::ToHost => segments,
    };
    while issued < segments || copied < segments {
        // One side follows the other, which may run at most a ring ahead.
        let (dma_limit, host_limit) = match plan.direction {
            Direction::ToDevice => (copied, transferred + ring),
            Direction::ToHost => (copied + ring, transferred),
        };
        side.open(host_limit);
        if copied < segments && side.is_done(copied)? {
            copied += 1;
        } else if issued < dma_limit.min(segments) {
            let (place, start) = (issued % ring, address + (issued * plan.segment) as u64);
            // SAFETY: the ring is leased until the stream has finished, and no copier uses this
            // place until the DMA has.
            let dma = unsafe {
                HostCopy::new(
                    plan.direction,
                    start,
                    plan.ring[place],
                    plan.segment_len(issued),
                )
            };
            own.stream.run(entered, Command::Host(dma))?;
            if issued < awaited {
                own.stream.record(entered, &own.events[place])?;
            }
            issued += 1;
        } else if transferred < issued.min(awaited)
            && own.events[transferred % ring].query(entered)?
        {
            transferred += 1;
        } else if !side.copy_piece() {
            backoff.pause();
            continue;
        }
        backoff.reset();
    }
    Ok(own.stream.synchronize(entered)?)
}
