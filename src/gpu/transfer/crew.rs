//! The threads that help move bytes between host memory and a pipeline's ring.

use super::{Direction, Host};
use crate::gpu::patience::Patience;
use crate::gpu::{Error, Result};
use crossbeam_channel::{Receiver, Sender};
use parking_lot::RwLock;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, LazyLock, OnceLock};
use std::thread;
use std::time::Duration;

/// A thread copies about 4 GB/s from main memory, so this many fill a PCIe 5 bus.
const MOST_COPIERS: usize = 12;
/// How long a copier stays awake for the next copy. Waking one takes longer than a 1 MiB copy.
const LINGER: Duration = Duration::from_micros(300);

static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
/// The threads that are driving a pipeline.
static CALLERS: AtomicUsize = AtomicUsize::new(0);
/// Each message invites one copier to a job.
static INVITATIONS: LazyLock<Sender<Arc<Job>>> = LazyLock::new(|| {
    let (sender, receiver) = crossbeam_channel::bounded(4 * MOST_COPIERS);
    for _ in 0..MOST_COPIERS.min(*CORES - 1) {
        let receiver = receiver.clone();
        // Callers copy too, so a thread that cannot be made costs only speed.
        let _ = thread::Builder::new()
            .name("ferrocuda-copy".into())
            .spawn(move || serve(&receiver));
    }
    sender
});

/// How a transfer is cut: into segments, one DMA each, and those into pieces, one thread each.
pub struct Plan {
    pub direction: Direction,
    pub len: usize,
    pub segment: usize,
    /// Divides `segment`.
    pub piece: usize,
    /// Whether an upload's pieces are written past the cache, where the processor can do that.
    pub uncached: bool,
    /// Segment `s` is staged at `ring[s % ring.len()]`.
    pub ring: Vec<usize>,
}

impl Plan {
    pub fn segments(&self) -> usize {
        self.len.div_ceil(self.segment)
    }

    pub fn segment_len(&self, segment: usize) -> usize {
        self.segment.min(self.len - segment * self.segment)
    }
}

struct Job {
    plan: Plan,
    /// Read-locked for each use, and emptied before the caller's borrow ends.
    host: RwLock<Option<&'static dyn Host>>,
    /// The offset of the first piece that nobody has claimed.
    claimed: AtomicUsize,
    /// Pieces may be claimed below this offset.
    opened: AtomicUsize,
    /// The bytes done, for each segment.
    done: Vec<AtomicUsize>,
    vacancies: AtomicUsize,
    over: AtomicBool,
    failure: OnceLock<Error>,
}

/// The calling thread's handle on the host's side of a transfer.
pub struct Shift(Arc<Job>);

/// One transfer's claim on the cores.
pub struct Crew {
    /// The copiers that it will invite.
    pub helpers: usize,
}

impl Crew {
    /// Asks for up to `wanted` copiers, leaving a core for each calling thread.
    pub fn gather(wanted: usize) -> Self {
        let callers = CALLERS.fetch_add(1, Relaxed) + 1;
        Self {
            helpers: wanted.min(MOST_COPIERS).min(CORES.saturating_sub(callers)),
        }
    }

    /// Runs `drive` while copiers work on the segments that it opens.
    ///
    /// # Safety
    /// Each place in the plan's ring is valid for a segment, and nothing else touches it between the
    /// opening of a segment there and its being done.
    pub unsafe fn work(
        &self,
        plan: Plan,
        host: &dyn Host,
        drive: impl FnOnce(&Shift) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: dropping the shift, even in a panic, takes the reference back from every thread.
        let host = unsafe { std::mem::transmute::<&dyn Host, &'static dyn Host>(host) };
        let shift = Shift(Arc::new(Job {
            host: RwLock::new(Some(host)),
            claimed: AtomicUsize::new(0),
            opened: AtomicUsize::new(0),
            done: (0..plan.segments()).map(|_| AtomicUsize::new(0)).collect(),
            vacancies: AtomicUsize::new(self.helpers),
            over: AtomicBool::new(false),
            failure: OnceLock::new(),
            plan,
        }));
        shift.0.invite();
        drive(&shift)
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        CALLERS.fetch_sub(1, Relaxed);
    }
}

impl Shift {
    pub fn plan(&self) -> &Plan {
        &self.0.plan
    }

    /// Lets the first `segments` be copied.
    pub fn open(&self, segments: usize) {
        let Job { opened, plan, .. } = &*self.0;
        let end = plan.len.min(segments * plan.segment);
        if opened.load(Relaxed) != end {
            opened.store(end, Release);
        }
    }

    pub fn is_done(&self, segment: usize) -> Result<bool> {
        let job = &self.0;
        job.failure.get().cloned().map_or(Ok(()), Err)?;
        Ok(job.done[segment].load(Acquire) == job.plan.segment_len(segment))
    }

    /// Copies a piece on this thread, if one is open.
    pub fn lend_a_hand(&self) -> bool {
        self.0.copy_piece()
    }
}

impl Drop for Shift {
    fn drop(&mut self) {
        self.0.over.store(true, Release);
        *self.0.host.write() = None;
    }
}

impl Job {
    /// Fills one vacancy. Copiers invite each other, so the caller pays for one wake-up only.
    fn invite(self: &Arc<Self>) {
        if self
            .vacancies
            .fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1))
            .is_ok()
        {
            // A full queue means that every copier is busy.
            let _ = INVITATIONS.try_send(self.clone());
        }
    }

    fn needs_help(&self) -> bool {
        !self.over.load(Acquire) && self.claimed.load(Relaxed) < self.plan.len
    }

    fn copy_piece(&self) -> bool {
        let plan = &self.plan;
        let claim = |next| (next < self.opened.load(Acquire)).then_some(next + plan.piece);
        let Ok(offset) = self.claimed.fetch_update(AcqRel, Acquire, claim) else {
            return false;
        };
        let guard = self.host.read();
        let Some(host) = *guard else { return false };
        let (segment, len) = (offset / plan.segment, plan.piece.min(plan.len - offset));
        let address = plan.ring[segment % plan.ring.len()] + offset % plan.segment;
        // SAFETY: the shift is still on, the segment is open, and the claim makes this piece ours.
        let piece = unsafe { std::slice::from_raw_parts_mut(address as *mut u8, len) };
        let outcome = match plan.uncached {
            #[cfg(target_arch = "x86_64")]
            true => super::uncached::fill(host, offset, piece),
            _ => host.exchange(plan.direction, offset, piece),
        };
        match outcome {
            Ok(()) => drop(self.done[segment].fetch_add(len, Release)),
            Err(error) => drop(self.failure.set(error)),
        }
        true
    }

    fn help(self: &Arc<Self>) {
        if !self.needs_help() {
            return;
        }
        self.invite();
        self.invite();
        // A first admission can be slow, and must not keep the caller from returning.
        let Some(admit) = self.host.read().map(|host| host.admission()) else {
            return;
        };
        if !admit() {
            return;
        }
        let mut patience = Patience::default();
        while self.needs_help() {
            if self.copy_piece() {
                patience.reset();
            } else {
                patience.pause();
            }
        }
    }
}

fn serve(invitations: &Receiver<Arc<Job>>) {
    loop {
        let mut patience = Patience::default();
        let job = loop {
            match invitations.try_recv() {
                Ok(job) => break job,
                Err(_) if patience.pause() < LINGER => {}
                Err(_) => break invitations.recv().expect("the sender is static"),
            }
        };
        if catch_unwind(AssertUnwindSafe(|| job.help())).is_err() {
            job.failure
                .get_or_init(|| Error::State("a copier thread panicked".into()));
        }
    }
}
