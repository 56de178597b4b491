//! A thread that does half of a job which takes some tens of microseconds.
//!
//! Waking a thread takes longer than such a job. So this one stays awake for a moment after each,
//! and a caller whose job it has not started does that job itself.

use crate::device::Backoff;
use parking_lot::Mutex;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::{self, JoinHandle};
use std::time::Duration;

const STAY_AWAKE: Duration = Duration::from_micros(300);
/// The thread ends when it has slept for this long.
const LONGEST_SLEEP: Duration = Duration::from_secs(3);
/// With one core, the two threads could only take turns.
const FEWEST_CORES: usize = 2;

type Job<'a> = &'a mut (dyn FnMut() + Send);

/// Locked by the one caller that is using the thread.
static THREAD: Mutex<Option<JoinHandle<()>>> = Mutex::new(None);
/// Locked for as long as the thread runs the job.
static JOB: Mutex<Option<Job<'static>>> = Mutex::new(None);
static IS_OFFERED: AtomicBool = AtomicBool::new(false);

pub fn has_a_core() -> bool {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    *CORES >= FEWEST_CORES
}

/// Runs both, at the same time if it can. The second result is `None` if that one panicked.
pub fn join<A, B: Send>(
    first: impl FnOnce() -> A,
    second: impl FnOnce() -> B + Send,
) -> (A, Option<B>) {
    let (mut second, mut outcome) = (Some(second), None);
    let mut job = || {
        if let Some(second) = second.take() {
            outcome = Some(second());
        }
    };
    let own = while_offering(&mut job, first);
    job();
    (own, outcome)
}

fn while_offering<A>(job: Job, first: impl FnOnce() -> A) -> A {
    struct Offer;
    impl Drop for Offer {
        fn drop(&mut self) {
            IS_OFFERED.store(false, SeqCst);
            let mut backoff = Backoff::default();
            while JOB.try_lock().map(|mut job| job.take()).is_none() {
                backoff.pause();
            }
        }
    }
    let Some(mut thread) = THREAD.try_lock() else {
        return first();
    };
    let _offer = Offer;
    // SAFETY: dropping the offer, even in a panic, waits for the job or takes the reference back.
    *JOB.lock() = Some(unsafe { std::mem::transmute::<Job, Job<'static>>(job) });
    IS_OFFERED.store(true, SeqCst);
    match &*thread {
        Some(running) if !running.is_finished() => running.thread().unpark(),
        _ => {
            *thread = thread::Builder::new()
                .name("ferrocuda-chain".into())
                .spawn(serve)
                .ok()
        }
    }
    first()
}

fn serve() {
    let mut backoff = Backoff::default();
    loop {
        if IS_OFFERED.load(SeqCst) && IS_OFFERED.swap(false, SeqCst) {
            let mut offered = JOB.lock();
            // A panic has been printed by its hook, and the caller finds no result.
            let _ = offered
                .take()
                .map(|job| catch_unwind(AssertUnwindSafe(job)));
            backoff.reset();
            continue;
        }
        match backoff.pause() {
            waited if waited < STAY_AWAKE => {}
            waited if waited < LONGEST_SLEEP => {
                let asleep = std::time::Instant::now();
                thread::park_timeout(LONGEST_SLEEP);
                // An offer that was taken back before this thread woke is likely to be repeated.
                if asleep.elapsed() < LONGEST_SLEEP {
                    backoff.reset();
                }
            }
            _ => return,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_half_runs_once_on_whichever_thread() {
        thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| {
                    let mut runs = 0;
                    for round in 1..=2000 {
                        let second = || {
                            runs += 1;
                            runs
                        };
                        let first = || (0..round % 4).for_each(|_| thread::yield_now());
                        assert_eq!(join(first, second), ((), Some(round)));
                    }
                });
            }
        });
        let (sender, receiver) = std::sync::mpsc::channel();
        let first = || receiver.recv_timeout(Duration::from_secs(20));
        assert_eq!(join(first, || sender.send(7)), (Ok(7), Some(Ok(()))));
    }
}
