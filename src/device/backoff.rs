//! Waiting for something that is usually microseconds away.

use std::time::{Duration, Instant};

const SPIN: Duration = Duration::from_micros(5);
const YIELD: Duration = Duration::from_millis(1);
const SLEEP: Duration = Duration::from_micros(100);

/// Spins at first, then yields the core, then sleeps.
#[derive(Default)]
pub struct Backoff {
    since: Option<Instant>,
}

impl Backoff {
    /// Pauses once, and returns how long the wait has lasted.
    pub fn pause(&mut self) -> Duration {
        let waited = self.since.get_or_insert_with(Instant::now).elapsed();
        if waited < SPIN {
            (0..8).for_each(|_| std::hint::spin_loop());
        } else if waited < YIELD {
            std::thread::yield_now();
        } else {
            std::thread::sleep(SLEEP);
        }
        waited
    }

    pub fn reset(&mut self) {
        self.since = None;
    }
}
