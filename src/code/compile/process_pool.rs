//! Keeps compiler processes for a few seconds, since a new one has to load NVRTC.

use super::limits::ProcessLimits;
use super::locate::Toolkit;
use super::process::{Process, Unpack};
use crate::error::Result;
use crate::idle::{IdleTimer, Remaining};
use parking_lot::Mutex;
use std::time::{Duration, Instant};

const KEEP_FOR: Duration = Duration::from_secs(3);

/// The oldest comes first.
static POOL: Mutex<Vec<Idle>> = Mutex::new(Vec::new());
static TIMER: IdleTimer = IdleTimer::new();

struct Idle {
    process: Process,
    /// The NVRTC file and the limits that it was started with.
    started_with: (Option<String>, ProcessLimits),
    until: Instant,
}

/// Gives `work` a process of its own: one that is idle, or else a new one.
pub fn with_process<T>(
    toolkit: &Toolkit,
    limits: ProcessLimits,
    unpack: Unpack,
    work: impl FnOnce(&mut Process, Unpack) -> Result<T>,
) -> Result<T> {
    let started_with = (toolkit.identity(), limits);
    let take_newest = || {
        let idle = &mut *POOL.lock();
        let at = idle
            .iter()
            .rposition(|idle| idle.started_with == started_with)?;
        Some(idle.remove(at).process)
    };
    let kept = std::iter::from_fn(take_newest)
        .find_map(|mut process| process.is_reusable().then_some(process));
    let mut process = kept.map_or_else(|| Process::start(&toolkit.library, limits, unpack), Ok)?;
    let outcome = work(&mut process, unpack);
    if process.is_reusable() {
        keep(Idle {
            process,
            started_with,
            until: Instant::now() + KEEP_FOR,
        });
    }
    outcome
}

fn keep(idle: Idle) {
    POOL.lock().push(idle);
    // While compilations go on the timer never expires, and they may need fewer processes.
    end_expired();
    TIMER.restart(end_expired);
}

fn end_expired() -> Remaining {
    let (mut pool, now) = (POOL.lock(), Instant::now());
    let _ended_after_unlocking: Vec<_> = pool.extract_if(.., |idle| idle.until <= now).collect();
    let is_empty = pool.is_empty();
    drop(pool);
    if is_empty {
        Remaining::Nothing
    } else {
        Remaining::Something
    }
}
