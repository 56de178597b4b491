//! What background threads need to know of the operating system.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

static EXITING: AtomicBool = AtomicBool::new(false);

/// Makes this thread's sleeps end on time. By default Linux lets each run 50 µs over.
pub fn sleep_precisely() {
    const SLACK_NANOSECONDS: libc::c_ulong = 1000;
    // SAFETY: this option takes a number and no pointer.
    unsafe { libc::prctl(libc::PR_SET_TIMERSLACK, SLACK_NANOSECONDS) };
}

/// Whether the process has begun to exit since this was first asked.
pub fn process_is_exiting() -> bool {
    extern "C" fn note_exit() {
        EXITING.store(true, SeqCst);
    }
    static REGISTERED: Once = Once::new();
    // SAFETY: the handler only sets a flag, and this library is never unloaded.
    REGISTERED.call_once(|| _ = unsafe { libc::atexit(note_exit) });
    EXITING.load(SeqCst)
}
