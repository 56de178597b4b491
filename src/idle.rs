//! Gives back what has stayed unused for a few seconds.
//!
//! One thread serves every [`IdleTimer`]. It exists only while a timer is running, so a process
//! that holds nothing has no such thread.

use crate::os;
use parking_lot::Mutex;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::thread;
use std::time::Duration;

const TICK: Duration = Duration::from_millis(if cfg!(test) { 50 } else { 1000 });
/// A timer expires at this tick after its latest restart, which is two to three seconds later.
const TICKS: u8 = 3;
const STOPPED: u8 = 0;

/// Counts the ticks that are left until its owner is asked to give something back.
#[derive(Default)]
pub struct IdleTimer(AtomicU8);

/// What a release has left behind.
#[derive(Clone, Copy, PartialEq)]
pub enum Remaining {
    Nothing,
    /// Something that cannot go back yet. The release is tried again at each tick.
    Something,
}

struct Running {
    timer: &'static IdleTimer,
    release: Box<dyn Fn() -> Remaining + Send>,
}

struct State {
    running: Vec<Running>,
    has_thread: bool,
}

static STATE: Mutex<State> = Mutex::new(State {
    running: Vec::new(),
    has_thread: false,
});

impl IdleTimer {
    pub const fn new() -> Self {
        Self(AtomicU8::new(STOPPED))
    }

    /// Has `release` called once a few seconds have passed without another restart. Call this
    /// after each use that leaves something to give back; all but one call a second are one load.
    ///
    /// Every call for one timer must pass the same `release`. That runs on the timers' thread with
    /// no lock held, perhaps during a new use, and must not wait for a device.
    #[inline(always)]
    pub fn restart(&'static self, release: impl Fn() -> Remaining + Send + 'static) {
        if self.0.load(Relaxed) != TICKS && self.0.swap(TICKS, AcqRel) == STOPPED {
            self.start(Box::new(release));
        }
    }

    #[cold]
    fn start(&'static self, release: Box<dyn Fn() -> Remaining + Send>) {
        let mut state = STATE.lock();
        let builder = thread::Builder::new().name("ferrocuda-idle".into());
        state.has_thread = state.has_thread || builder.spawn(serve).is_ok();
        if state.has_thread {
            state.running.push(Running {
                timer: self,
                release,
            });
        } else {
            // The next restart tries again.
            self.0.store(STOPPED, Relaxed);
        }
    }
}

impl Running {
    /// Returns false once the timer has stopped, or is in the list through a newer entry.
    fn tick(&self) -> bool {
        let ticks = &self.timer.0;
        if ticks.fetch_sub(1, AcqRel) > 1 {
            return true;
        }
        // A panic has been printed by its hook, and must not end the other timers.
        let remaining = catch_unwind(AssertUnwindSafe(&self.release));
        remaining.is_ok_and(|remaining| remaining == Remaining::Something)
            && ticks.compare_exchange(STOPPED, 1, AcqRel, Acquire).is_ok()
    }
}

fn serve() {
    // The driver takes itself apart while the process exits, and must not be called then.
    while !os::thread::process_is_exiting() {
        thread::sleep(TICK);
        let mut running = std::mem::take(&mut STATE.lock().running);
        running.retain(|entry| !os::thread::process_is_exiting() && entry.tick());
        let mut state = STATE.lock();
        state.running.append(&mut running);
        if state.running.is_empty() {
            state.has_thread = false;
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::AtomicUsize;
    use std::time::Instant;

    fn eventually(condition: impl Fn() -> bool) {
        let start = Instant::now();
        while !condition() {
            assert!(start.elapsed() < Duration::from_secs(30));
            thread::sleep(TICK / 10);
        }
    }

    #[test]
    fn a_restart_postpones_the_release() {
        static TIMER: IdleTimer = IdleTimer::new();
        let entry = Running {
            timer: &TIMER,
            release: Box::new(|| Remaining::Nothing),
        };
        TIMER.0.store(TICKS, Relaxed);
        for _ in 0..10 {
            assert!(entry.tick() && entry.tick());
            TIMER.restart(|| unreachable!("the timer is running"));
        }
        assert_eq!([(); 3].map(|()| entry.tick()), [true, true, false]);
    }

    #[test]
    fn a_release_is_repeated_until_nothing_remains_and_the_thread_then_ends() {
        static TIMER: IdleTimer = IdleTimer::new();
        static CALLS: AtomicUsize = AtomicUsize::new(0);
        for round in 1..=2 {
            TIMER.restart(|| match CALLS.fetch_add(1, Relaxed) % 3 {
                2 => Remaining::Nothing,
                _ => Remaining::Something,
            });
            eventually(|| !STATE.lock().has_thread);
            assert_eq!(CALLS.load(Relaxed), 3 * round);
        }
    }
}
