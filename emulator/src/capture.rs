//! What another library's stream capture, in the global mode, forbids to every thread.

use crate::status::{Result, Status};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

const RELAXED: u32 = 2;
const UNSUPPORTED_DURING_CAPTURE: Status = Status(900);

static IS_CAPTURING: AtomicBool = AtomicBool::new(false);
static IS_INVALID: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The thread's `CUstreamCaptureMode`.
    pub static MODE: Cell<u32> = const { Cell::new(0) };
}

pub fn begin() {
    IS_INVALID.store(false, SeqCst);
    IS_CAPTURING.store(true, SeqCst);
}

/// Returns whether the capture is still valid.
pub fn end() -> bool {
    IS_CAPTURING.store(false, SeqCst);
    !IS_INVALID.load(SeqCst)
}

/// Refuses a call that a capture in progress forbids, which also makes the capture invalid.
pub fn admit(symbol: &str) -> Result {
    let is_unsafe = || {
        ["Query", "Synchronize"]
            .iter()
            .any(|end| symbol.ends_with(end))
            || symbol.starts_with("cuMem")
                && !symbol.starts_with("cuMemcpy")
                && !symbol.starts_with("cuMemset")
    };
    if IS_CAPTURING.load(SeqCst)
        && (symbol == "cuCtxSynchronize" || MODE.get() != RELAXED && is_unsafe())
    {
        IS_INVALID.store(true, SeqCst);
        return Err(UNSUPPORTED_DURING_CAPTURE);
    }
    Ok(())
}
