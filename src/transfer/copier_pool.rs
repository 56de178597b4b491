//! The threads that help move bytes between host memory and a pipeline's ring.

use super::host::Host;
use crate::device::Backoff;
use crate::driver::Direction;
use crate::error::{Error, Result};
use crate::idle::{IdleTimer, Remaining};
use crossbeam_channel::{Receiver, Sender};
use parking_lot::{Mutex, RwLock};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, LazyLock, OnceLock};
use std::thread;
use std::time::Duration;

/// A thread copies about 4 GB/s from main memory, so this many fill a PCIe 5 bus.
const MOST_COPIERS: usize = 12;
/// How long a copier stays awake for the next copy. Waking one takes longer than a 1 MiB copy.
const STAY_AWAKE: Duration = Duration::from_micros(300);

static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
/// The threads that are driving a pipeline.
static CALLERS: AtomicUsize = AtomicUsize::new(0);
/// Each message asks one copier to join a job. The copiers end when this is emptied.
static REQUESTS: Mutex<Option<Sender<Arc<Job>>>> = Mutex::new(None);
static IDLE: IdleTimer = IdleTimer::new();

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
    /// The copiers that have yet to be asked for.
    wanted_copiers: AtomicUsize,
    over: AtomicBool,
    failure: OnceLock<Error>,
}

/// The calling thread's handle on the host's side of a transfer.
pub struct HostSide(Arc<Job>);

/// The copier threads that one transfer may use.
pub struct Copiers {
    /// How many, not counting the caller.
    pub count: usize,
}

impl Copiers {
    /// Asks for up to `wanted` copiers, leaving a core for each calling thread.
    pub fn reserve(wanted: usize) -> Self {
        let callers = CALLERS.fetch_add(1, Relaxed) + 1;
        Self {
            count: wanted.min(MOST_COPIERS).min(CORES.saturating_sub(callers)),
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
        drive: impl FnOnce(&HostSide) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: dropping `side`, even in a panic, takes the reference back from every thread.
        let host = unsafe { std::mem::transmute::<&dyn Host, &'static dyn Host>(host) };
        let side = HostSide(Arc::new(Job {
            host: RwLock::new(Some(host)),
            claimed: AtomicUsize::new(0),
            opened: AtomicUsize::new(0),
            done: (0..plan.segments()).map(|_| AtomicUsize::new(0)).collect(),
            wanted_copiers: AtomicUsize::new(self.count),
            over: AtomicBool::new(false),
            failure: OnceLock::new(),
            plan,
        }));
        side.0.request_copier();
        drive(&side)
    }
}

impl Drop for Copiers {
    fn drop(&mut self) {
        CALLERS.fetch_sub(1, Relaxed);
    }
}

impl HostSide {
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
    pub fn copy_piece(&self) -> bool {
        self.0.copy_piece()
    }
}

impl Drop for HostSide {
    fn drop(&mut self) {
        self.0.over.store(true, Release);
        *self.0.host.write() = None;
    }
}

impl Job {
    /// Asks for one more copier, if one is wanted. Copiers ask each other, so the caller pays for one wake-up only.
    fn request_copier(self: &Arc<Self>) {
        if self
            .wanted_copiers
            .fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1))
            .is_ok()
        {
            let requests = REQUESTS.lock().get_or_insert_with(start_copiers).clone();
            // A full queue means that every copier is busy.
            let _ = requests.try_send(self.clone());
            IDLE.restart(end_copiers);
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
        // SAFETY: the `HostSide` still exists, the segment is open, and the claim makes this piece ours.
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
        self.request_copier();
        self.request_copier();
        // A thread's first setup can be slow, and must not keep the caller from returning.
        let Some(set_up) = self.host.read().map(|host| host.thread_setup()) else {
            return;
        };
        if !set_up() {
            return;
        }
        let mut backoff = Backoff::default();
        while self.needs_help() {
            if self.copy_piece() {
                backoff.reset();
            } else {
                backoff.pause();
            }
        }
    }
}

#[cold]
fn start_copiers() -> Sender<Arc<Job>> {
    let (sender, receiver) = crossbeam_channel::bounded(4 * MOST_COPIERS);
    for _ in 0..MOST_COPIERS.min(*CORES - 1) {
        let receiver = receiver.clone();
        // Callers copy too, so a thread that cannot be made costs only speed.
        let _ = thread::Builder::new()
            .name("ferrocuda-copy".into())
            .spawn(move || serve(&receiver));
    }
    sender
}

/// A copier that is in a job finishes it first.
fn end_copiers() -> Remaining {
    *REQUESTS.lock() = None;
    Remaining::Nothing
}

fn serve(requests: &Receiver<Arc<Job>>) {
    loop {
        let mut backoff = Backoff::default();
        let job = loop {
            match requests.try_recv() {
                Ok(job) => break job,
                Err(_) if backoff.pause() < STAY_AWAKE => {}
                Err(_) => match requests.recv() {
                    Ok(job) => break job,
                    Err(_) => return,
                },
            }
        };
        if catch_unwind(AssertUnwindSafe(|| job.help())).is_err() {
            job.failure
                .get_or_init(|| Error::State("a copier thread panicked".into()));
        }
    }
}
