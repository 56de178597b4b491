//! A large copy: the caller drives DMA around a ring of pinned segments, while the crew fills or
//! empties them.

use super::crew::{Crew, Plan, Shift};
use super::staging::CHUNKS;
use super::trial::Trial;
use super::{Direction, Host, settle};
use crate::gpu::Result;
use crate::gpu::device::Device;
use crate::gpu::event::Event;
use crate::gpu::memory::Span;
use crate::gpu::patience::Patience;
use crate::gpu::stream::{NON_BLOCKING, Stream};
use cust::event::EventFlags;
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
const CACHEABLE_HELPERS: usize = 8;
const BYTES_PER_HELPER: usize = 32 << 10;
/// With fewer copiers than this, the host is the slow side whatever the caches hold.
const FAST_CREW: usize = 3;
/// A slow crew needs no more to keep DMA out of its way, and these stay in the shared cache.
const SLOW_CREW_CHUNKS: usize = 3;

/// Writing past the cache costs main-memory bandwidth, which a large upload may have none of to
/// spare. Either way can be the faster, by up to a factor of two.
static BYPASS_WHEN_LARGE: Trial = Trial::new();

/// A private stream, so that another thread's kernel cannot stall a ring that is half full, and
/// an event for each place in the ring.
struct Lane {
    stream: Stream,
    events: Vec<Event>,
}

/// A device's idle lanes. Each one in use has a chunk, which bounds their number.
#[derive(Default)]
pub struct Lanes(Mutex<Vec<Lane>>);

impl Lane {
    fn new(device: &'static Device) -> Result<Self> {
        let event = |_| Event::create(device, EventFlags::DISABLE_TIMING.bits());
        Ok(Self {
            stream: Stream::create(device, NON_BLOCKING, 0)?,
            events: (0..RING).map(event).collect::<Result<_>>()?,
        })
    }
}

/// Copies all of `span`, or returns `None` at once if it lacks the means.
/// Runs inside [`Device::enter`], with the span held.
pub fn run(span: &Span, direction: Direction, host: &dyn Host) -> Option<Result<()>> {
    let (device, len) = (span.memory.device, span.len);
    let crew = Crew::gather(if len <= CACHEABLE {
        CACHEABLE_HELPERS.min(len / BYTES_PER_HELPER)
    } else {
        usize::MAX
    });
    let is_fast = crew.helpers >= FAST_CREW;
    let most_chunks = if is_fast { RING } else { SLOW_CREW_CHUNKS };
    let lease = CHUNKS.lease(len.div_ceil(CHUNKS.size).min(most_chunks))?;
    let idle = device.lanes.0.lock().pop();
    let lane = idle.or_else(|| Lane::new(device).ok())?;

    // A ring needs a few places to overlap anything, even if it has been lent just one chunk.
    let largest = CHUNKS.size / 4_usize.div_ceil(lease.addresses.len()).next_power_of_two();
    let smallest = if len < 2 * SHORT_SEGMENT {
        SHORT_SEGMENT / 2
    } else {
        SHORT_SEGMENT
    };
    let segment = (len / RING).next_power_of_two().clamp(smallest, largest);
    let places = |&chunk: &usize| (chunk..chunk + CHUNKS.size).step_by(segment);
    let ring = lease.addresses.iter().flat_map(places).take(RING).collect();
    let may_bypass = direction == Direction::ToDevice && is_fast;
    let on_trial = may_bypass && len > CACHEABLE;
    let uncached = if on_trial {
        BYPASS_WHEN_LARGE.choose()
    } else {
        may_bypass
    };
    let started = Instant::now();
    let plan = Plan {
        direction,
        len,
        segment,
        piece: LARGEST_PIECE.min(segment / 8),
        uncached,
        ring,
    };

    // SAFETY: the ring lies in the lease, and `drive` opens a segment only when no DMA uses its place.
    let outcome = unsafe { crew.work(plan, host, |shift| drive(shift, span.address, &lane)) };
    let outcome = settle(outcome, &lane.stream);
    device.lanes.0.lock().push(lane);
    if on_trial && outcome.is_ok() {
        BYPASS_WHEN_LARGE.report(uncached, len as f64 / started.elapsed().as_secs_f64());
    }
    Some(outcome)
}

fn drive(shift: &Shift, address: u64, lane: &Lane) -> Result<()> {
    let plan = shift.plan();
    let (segments, ring) = (plan.segments(), plan.ring.len());
    // Counts of segments: given to DMA, finished by DMA, and finished by the host.
    let (mut issued, mut landed, mut copied) = (0, 0, 0);
    let mut patience = Patience::default();
    // An upload waits for a segment only to reuse its place.
    let awaited = match plan.direction {
        Direction::ToDevice => segments.saturating_sub(ring),
        Direction::ToHost => segments,
    };
    while issued < segments || copied < segments {
        // One side follows the other, which may run at most a ring ahead.
        let (dma_limit, host_limit) = match plan.direction {
            Direction::ToDevice => (copied, landed + ring),
            Direction::ToHost => (copied + ring, landed),
        };
        shift.open(host_limit);
        if copied < segments && shift.is_done(copied)? {
            copied += 1;
        } else if issued < dma_limit.min(segments) {
            let (place, start) = (issued % ring, address + (issued * plan.segment) as u64);
            // SAFETY: the span is held and the ring is leased until the stream has settled.
            unsafe {
                plan.direction.enqueue(
                    start,
                    plan.ring[place] as _,
                    plan.segment_len(issued),
                    &lane.stream,
                )
            }?;
            if issued < awaited {
                lane.events[place].mark(&lane.stream)?;
            }
            issued += 1;
        } else if landed < issued.min(awaited) && lane.events[landed % ring].has_happened()? {
            landed += 1;
        } else if !shift.lend_a_hand() {
            patience.pause();
            continue;
        }
        patience.reset();
    }
    lane.stream.wait()
}
