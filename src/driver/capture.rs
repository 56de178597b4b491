//! Keeps this library's own calls from spoiling another library's stream capture.

use super::call::check;
use super::ffi;

/// Runs `body` as a thread that has nothing to do with any capture. Otherwise a capture in the
/// global mode, on any thread, would be invalidated by a query, a wait or a release.
pub fn ignoring_captures<T>(body: impl FnOnce() -> T) -> T {
    const RELAXED: i32 = 2;
    let mut mode = RELAXED;
    let is_changed = check(ffi::cuThreadExchangeStreamCaptureMode(&mut mode)).is_ok();
    let outcome = body();
    if is_changed {
        ffi::cuThreadExchangeStreamCaptureMode(&mut mode);
    }
    outcome
}
