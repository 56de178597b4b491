//! What the calling thread is in the middle of.
//!
//! A role lasts only while a native frame is on the stack, so a virtual thread cannot leave it
//! behind on its carrier.

use crate::driver::Status;
use crate::error::{Error, Result};
use std::cell::Cell;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Ordinary,
    /// Running a callback, which holds up its stream.
    Callback,
    /// Recording a graph.
    Recorder,
}

thread_local! {
    static ROLE: Cell<Role> = const { Cell::new(Role::Ordinary) };
}

/// Runs `body` with the thread in `role`.
pub fn acting_as<T>(role: Role, body: impl FnOnce() -> T) -> T {
    struct Restore(Role);
    impl Drop for Restore {
        fn drop(&mut self) {
            ROLE.set(self.0);
        }
    }
    let _restore = Restore(ROLE.replace(role));
    body()
}

#[inline(always)]
pub fn is_recording() -> bool {
    ROLE.get() == Role::Recorder
}

#[inline(always)]
pub fn require_outside_callback(operation: &'static str) -> Result<()> {
    match ROLE.get() {
        Role::Callback => Err(refusal(Role::Callback, operation)),
        _ => Ok(()),
    }
}

/// Refuses a call from a callback or from a recording.
#[inline(always)]
pub fn require_ordinary(operation: &'static str) -> Result<()> {
    match ROLE.get() {
        Role::Ordinary => Ok(()),
        role => Err(refusal(role, operation)),
    }
}

#[cold]
fn refusal(role: Role, operation: &'static str) -> Error {
    if role == Role::Callback {
        let reason =
            "a callback holds up its stream and cannot use a device; continue from whenDone()";
        return Error::cuda(Status::NOT_PERMITTED, reason).during(operation);
    }
    Error::State(format!(
        "{operation} cannot be recorded: a graph holds only launches, fills, device-to-device \
         copies and asynchronous copies. Do this before or after record()"
    ))
}
