//! Waiting for the device by asking it, since the driver's own waits spin for as long as they last.

use crate::device::Entered;
use crate::driver::Event;
use crate::error::Result;
use std::thread;
use std::time::{Duration, Instant};

pub const SPIN: Duration = Duration::from_micros(100);
/// A thread stays awake for so long that waking up late adds little to a longer wait.
pub const AWAKE: Duration = Duration::from_millis(5);
const LONGEST_SLEEP: Duration = Duration::from_millis(2);
/// A sleep lasts this fraction of the wait so far.
const SLEEP_DIVISOR: u32 = 64;

/// How long to sleep before asking again about work that has taken this long.
pub fn sleep_after(waited: Duration) -> Duration {
    LONGEST_SLEEP.min(waited / SLEEP_DIVISOR)
}

/// Asks until the answer is yes, and returns false if that has not come within the limit.
#[inline]
pub fn within(limit: Duration, mut is_done: impl FnMut() -> Result<bool>) -> Result<bool> {
    let start = Instant::now();
    while !is_done()? {
        let waited = start.elapsed();
        if waited >= limit {
            return Ok(false);
        } else if waited >= AWAKE {
            thread::sleep(sleep_after(waited));
        } else if waited >= SPIN {
            thread::yield_now();
        }
    }
    Ok(true)
}

pub fn until(is_done: impl FnMut() -> Result<bool>) -> Result<()> {
    within(Duration::MAX, is_done).map(drop)
}

/// Waits for an event. One that has been recorded again is left to the driver, since asking about
/// it could go on for as long as the records do.
pub fn for_event(entered: &Entered, event: &Event, is_replaced: impl Fn() -> bool) -> Result<()> {
    // The driver's own wait reports a failure, and prints what kernels have printed.
    let _ = until(|| Ok(is_replaced() || event.query(entered)?));
    Ok(event.synchronize(entered)?)
}
