//! One thread that asks the device on behalf of all the callers that cannot wait themselves.

use super::polling;
use crate::device::{Context, Entered};
use crate::error::Result;
use crate::os;
use parking_lot::{Condvar, Mutex};
use std::collections::HashMap;
use std::thread;
use std::time::{Duration, Instant};

/// The thread ends when it has had nothing to do for this long.
const LONGEST_IDLE: Duration = Duration::from_secs(2);
const SHORTEST_SLEEP: Duration = Duration::from_micros(20);

/// Asks whether some work has finished.
pub type Question = Box<dyn FnMut(&Entered) -> Result<bool> + Send>;
pub type Wake = Box<dyn FnOnce() + Send>;
/// Equal for questions about the same work: an object's address, and a count of its uses.
pub type Subject = (usize, u64);

struct Entry {
    context: &'static Context,
    question: Question,
    since: Instant,
    wakes: Vec<Wake>,
}

struct State {
    /// What the thread has yet to take over.
    added: Vec<(Subject, Entry)>,
    has_thread: bool,
}

static STATE: Mutex<State> = Mutex::new(State {
    added: Vec::new(),
    has_thread: false,
});
static ADDED: Condvar = Condvar::new();

/// Has `wake` called once the answer is yes, or an error. Returns false if no thread can be had.
pub fn add(context: &'static Context, subject: Subject, question: Question, wake: Wake) -> bool {
    let mut state = STATE.lock();
    let builder = || thread::Builder::new().name("ferrocuda-wait".into());
    state.has_thread = state.has_thread || builder().spawn(serve).is_ok();
    if state.has_thread {
        let entry = Entry {
            context,
            question,
            since: Instant::now(),
            wakes: vec![wake],
        };
        state.added.push((subject, entry));
        ADDED.notify_one();
    }
    state.has_thread
}

fn serve() {
    os::thread::sleep_precisely();
    let mut entries = HashMap::<Subject, Entry>::new();
    while !os::thread::process_is_exiting() {
        let youngest = entries.values().map(|entry| entry.since).max();
        let sleep = youngest.map_or(LONGEST_IDLE, |since| {
            polling::sleep_after(since.elapsed()).max(SHORTEST_SLEEP)
        });
        let mut state = STATE.lock();
        if state.added.is_empty() {
            ADDED.wait_for(&mut state, sleep);
        }
        let added = std::mem::take(&mut state.added);
        if added.is_empty() && entries.is_empty() {
            state.has_thread = false;
            return;
        }
        drop(state);
        for (subject, mut entry) in added {
            match entries.get_mut(&subject) {
                Some(earlier) => earlier.wakes.append(&mut entry.wakes),
                None => drop(entries.insert(subject, entry)),
            }
        }
        entries.retain(|_, entry| entry.is_waiting());
    }
    // The driver takes itself apart while the process exits, and must not be called then.
    std::mem::forget(entries);
}

impl Entry {
    fn is_waiting(&mut self) -> bool {
        let is_waiting = os::thread::process_is_exiting()
            || matches!(self.context.enter("waiting", &mut self.question), Ok(false));
        if !is_waiting {
            self.wakes.drain(..).for_each(|wake| wake());
        }
        is_waiting
    }
}
