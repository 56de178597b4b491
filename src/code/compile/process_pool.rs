//! Keeps compiler processes for a few seconds, since a new one has to load NVRTC.

use super::limits::ProcessLimits;
use super::locate::Toolkit;
use super::process::{Process, Unpack};
use crate::error::Result;
use parking_lot::Mutex;
use std::thread;
use std::time::{Duration, Instant};

const KEEP_FOR: Duration = Duration::from_secs(3);

static POOL: Mutex<Pool> = Mutex::new(Pool {
    idle: Vec::new(),
    has_thread: false,
});

struct Pool {
    /// The oldest comes first.
    idle: Vec<Idle>,
    /// Whether a thread is in [`end_idle_processes`].
    has_thread: bool,
}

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
    work: impl FnOnce(&mut Process) -> Result<T>,
) -> Result<T> {
    let started_with = (toolkit.identity(), limits);
    let take_newest = || {
        let idle = &mut POOL.lock().idle;
        let at = idle
            .iter()
            .rposition(|idle| idle.started_with == started_with)?;
        Some(idle.remove(at).process)
    };
    let kept = std::iter::from_fn(take_newest)
        .find_map(|mut process| process.is_reusable().then_some(process));
    let mut process = kept.map_or_else(|| Process::start(&toolkit.library, limits, unpack), Ok)?;
    let outcome = work(&mut process);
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
    let mut pool = POOL.lock();
    if !pool.has_thread {
        let builder = thread::Builder::new().name("ferrocuda-nvrtc".into());
        pool.has_thread = builder.spawn(end_idle_processes).is_ok();
    }
    if pool.has_thread {
        pool.idle.push(idle);
    }
}

/// Returns when the pool is empty.
fn end_idle_processes() {
    loop {
        let mut pool = POOL.lock();
        let Some(oldest) = pool.idle.first() else {
            pool.has_thread = false;
            return;
        };
        let left = oldest.until.saturating_duration_since(Instant::now());
        let expired = left.is_zero().then(|| pool.idle.remove(0));
        drop(pool);
        drop(expired);
        thread::sleep(left);
    }
}
