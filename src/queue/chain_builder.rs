//! Builds the chains that queues want, at a moment when that cannot add a wait.
//!
//! About one new graph in 40 makes the driver wait for all the work on the device, and hold up
//! every other thread meanwhile. With a kernel that runs until the program stops it, that would be
//! for ever. So chains are built only while every stream is idle and locked. Another library's
//! streams cannot be seen, so the memory whose growth causes that wait is also reserved beforehand.

use super::chains::MOST_FOR_A_DEVICE;
use super::common::Common;
use super::copy_kernel::CopyKernel;
use super::pacer;
use super::stream_queue::{Locked, Queue};
use crate::device::Entered;
use crate::driver::{Fill, GraphBuilder};
use crate::error::Result;
use parking_lot::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

/// How long an attempt waits for the locks and for short kernels to end.
const LONGEST_ATTEMPT: Duration = Duration::from_micros(60);
/// The nanoseconds between failed attempts double from the first to the second.
const FIRST_DELAY: u64 = 500_000;
const LONGEST_DELAY: u64 = 200_000_000;

/// Why the device may be idle.
#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    /// The caller has just waited for work.
    AfterWait,
    /// The caller is launching without a chain, and a device with short kernels keeps up with that.
    AfterSubmission,
}

#[derive(Default)]
struct Schedule {
    next_attempt: u64,
    delay: u64,
}

#[derive(Default)]
pub struct ChainBuilder {
    /// One for each [`Occasion`]. Locked for an attempt.
    schedules: Mutex<[Schedule; 2]>,
    chains: AtomicUsize,
    /// The queues that chains have been built for.
    owners: Mutex<Vec<Weak<Queue>>>,
}

/// Makes room in the driver for the most chains that a device has. This waits for the device.
pub fn reserve_room(entered: &Entered, kernel: &CopyKernel) -> Result<()> {
    let nothing = Fill {
        to: 0,
        len: 0,
        value: 0,
        width: 1,
    };
    let launch = kernel
        .fill(nothing)
        .expect("the kernel takes the smallest fill");
    let mut longest = GraphBuilder::new(entered)?;
    for _ in 0..pacer::LONGEST {
        longest.add(entered, launch.command())?;
    }
    Ok(longest.reserve_room(entered, MOST_FOR_A_DEVICE)?)
}

impl ChainBuilder {
    /// Runs `attempt` if one is due and no other thread is making one. It returns whether it built.
    pub fn when_due(&self, occasion: Occasion, attempt: impl FnOnce() -> bool) {
        let Some(mut schedules) = self.schedules.try_lock() else {
            return;
        };
        let schedule = &mut schedules[usize::from(occasion == Occasion::AfterWait)];
        let start = pacer::now();
        if start < schedule.next_attempt {
            return;
        }
        schedule.delay = if attempt() {
            0
        } else {
            (2 * schedule.delay).clamp(FIRST_DELAY, LONGEST_DELAY)
        };
        // An attempt holds up every stream, so attempts get at most a quarter of the time.
        let end = pacer::now();
        schedule.next_attempt = end + schedule.delay.max(3 * (end - start));
    }

    /// Builds what `queues` want if they all become idle in time, and returns whether it built any.
    /// The caller keeps every other queue of the context from taking work.
    pub fn build<'a>(
        &'static self,
        entered: &'a Entered,
        occasion: Occasion,
        queues: impl Iterator<Item = &'a Arc<Queue>>,
        common: &Common,
        others_are_idle: impl FnOnce() -> bool,
    ) -> bool {
        let limit = if occasion == Occasion::AfterWait {
            Duration::ZERO
        } else {
            LONGEST_ATTEMPT
        };
        let deadline = Instant::now() + limit;
        let lock = |queue: &'a Arc<Queue>| {
            queue.try_lock(entered, deadline.saturating_duration_since(Instant::now()))
        };
        let Some(mut locked) = queues.map(lock).collect::<Option<Vec<_>>>() else {
            return false;
        };
        let deadline = Instant::now() + limit;
        let becomes_idle = |queue: &Locked| loop {
            if queue.is_idle() {
                break true;
            } else if Instant::now() >= deadline {
                break false;
            }
        };
        if !locked.iter().all(becomes_idle) || !others_are_idle() {
            return false;
        }
        common.chains_wanted.store(false, Relaxed);
        if self.chains.load(Relaxed) >= MOST_FOR_A_DEVICE {
            self.drop_idle_chains(entered, &mut locked);
        }
        let (mut owners, mut built_any) = (self.owners.lock(), false);
        owners.retain(|owner| owner.strong_count() > 0);
        for queue in &mut locked {
            let owner = Arc::downgrade(queue.queue());
            let built = queue.chains().build_wanted(entered, &self.chains);
            if built && !owners.iter().any(|known| known.ptr_eq(&owner)) {
                owners.push(owner);
            }
            built_any |= built;
        }
        built_any
    }

    fn drop_idle_chains(&self, entered: &Entered, locked: &mut [Locked]) {
        let now = pacer::now();
        locked
            .iter_mut()
            .for_each(|queue| queue.chains().drop_if_idle(now));
        for owner in self.owners() {
            if let Some(mut queue) = owner.try_lock(entered, Duration::ZERO) {
                queue.chains().drop_if_idle(now);
            }
        }
    }

    /// Every queue that has a chain.
    pub fn owners(&self) -> Vec<Arc<Queue>> {
        self.owners
            .lock()
            .iter()
            .filter_map(Weak::upgrade)
            .collect()
    }
}
