//! Submits the work that a program has left in a queue.
//!
//! One background thread looks at the queues that were used lately, every few tens of
//! microseconds, and sleeps once there are none. The driver blocks a submission to a
//! stream that is far behind, so a thread that submits first hands the looking on to another.

use super::pacer;
use crate::os;
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

const INTERVAL: Duration = Duration::from_micros(35);
/// Work that has been held for this many nanoseconds is submitted at the next look.
const OVERDUE: u64 = 50_000;
/// A queue that has been unused for this many nanoseconds is no longer looked at. Waking the
/// thread costs the caller as much as a launch does, so a busy program should not have to.
const QUIET: u64 = 2_000_000;
const MOST_SLEEPING: usize = 2;
/// A thread that has not been needed for this long ends.
const LONGEST_SLEEP: Duration = Duration::from_secs(3);

pub trait Watched: Send + Sync {
    /// Whether it holds work from before `time` that no thread is busy with.
    fn holds_work_from(&self, time: u64) -> bool;
    /// When it last began to hold work.
    fn last_held(&self) -> u64;
    /// Submits what it holds. Returns false if it could not.
    fn submit_overdue(self: Arc<Self>) -> bool;
    /// Agrees to be [watched](watch) afresh when it next holds work. Never waits.
    fn try_unwatch(&self) -> bool;
}

struct State {
    queues: Vec<Arc<dyn Watched>>,
    /// Whether a thread is looking at the queues, or has been told to.
    is_looking: bool,
    /// Whether the next thread that wakes is to do that.
    is_summoned: bool,
    /// Whether a thread has been woken or started, and has not yet run.
    is_waking: bool,
    sleeping: usize,
}

static STATE: Mutex<State> = Mutex::new(State {
    queues: Vec::new(),
    is_looking: false,
    is_summoned: false,
    is_waking: false,
    sleeping: 0,
});
static SUMMONS: Condvar = Condvar::new();

/// Starts to look at a queue. Returns false if no thread can be had for that.
#[cold]
pub fn watch(queue: Arc<dyn Watched>) -> bool {
    let mut state = STATE.lock();
    let watching = state.is_looking || summon(&mut state);
    if watching {
        state.queues.push(queue);
    }
    watching
}

/// Wakes or starts a thread to look at the queues.
fn summon(state: &mut State) -> bool {
    let start = || {
        thread::Builder::new()
            .name("ferrocuda-queue".into())
            .spawn(serve)
            .is_ok()
    };
    state.is_waking = state.is_waking || SUMMONS.notify_one() || start();
    state.is_summoned = state.is_waking;
    state.is_looking = state.is_summoned;
    state.is_looking
}

fn serve() {
    os::thread::sleep_precisely();
    let mut state = STATE.lock();
    state.is_waking = false;
    loop {
        if std::mem::take(&mut state.is_summoned) {
            look(&mut state);
        } else if state.sleeping < MOST_SLEEPING {
            state.sleeping += 1;
            let has_expired = SUMMONS.wait_for(&mut state, LONGEST_SLEEP).timed_out();
            state.sleeping -= 1;
            if has_expired {
                return;
            }
            state.is_waking = false;
        } else {
            return;
        }
    }
}

/// Looks at the queues until there are none, or another thread has taken over.
fn look(state: &mut MutexGuard<State>) {
    loop {
        let now = pacer::now();
        state
            .queues
            .retain(|queue| now < queue.last_held() + QUIET || !queue.try_unwatch());
        let due = now.saturating_sub(OVERDUE);
        // One at a time and in turn, so that a blocked stream holds up no other.
        let overdue = state
            .queues
            .iter()
            .position(|queue| queue.holds_work_from(due))
            .map(|index| {
                state.queues.rotate_left(index + 1);
                state.queues[state.queues.len() - 1].clone()
            });
        let mut submitted = false;
        if let Some(queue) = overdue {
            state.is_looking = false;
            if state.queues.len() > 1 {
                summon(state);
            }
            submitted = MutexGuard::unlocked(state, || queue.submit_overdue());
            // A thread that has been summoned and has not yet woken can go back to sleep.
            if state.is_looking && !std::mem::take(&mut state.is_summoned) {
                return;
            }
        }
        state.is_looking = !state.queues.is_empty();
        if !state.is_looking {
            return;
        } else if !submitted {
            MutexGuard::unlocked(state, || thread::sleep(INTERVAL));
        }
    }
}
