//! Keeps memory and code from being released under a call that uses them.
//!
//! Most calls [`hold`](Lifetime::hold) each object; launches go through the [`gate`](super::gate).

use super::{Error, Result};
use parking_lot::{RwLock, RwLockReadGuard};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

pub struct Lifetime {
    ended: AtomicBool,
    holders: RwLock<()>,
    complaint: &'static str,
}

impl Lifetime {
    /// `complaint` is what a use after the end is told.
    pub fn new(complaint: &'static str) -> Self {
        Self {
            ended: AtomicBool::new(false),
            holders: RwLock::new(()),
            complaint,
        }
    }

    #[inline]
    pub fn has_ended(&self) -> bool {
        self.ended.load(SeqCst)
    }

    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.has_ended() {
            Err(self.refusal())
        } else {
            Ok(())
        }
    }

    /// Postpones the release until the guard is dropped. Never waits, so holds may nest.
    pub fn hold(&self) -> Result<RwLockReadGuard<'_, ()>> {
        // Only `end` ever writes, so a refused read means that it has begun.
        let guard = self.holders.try_read().ok_or_else(|| self.refusal())?;
        self.check().map(|()| guard)
    }

    /// Refuses new uses, and waits for the holders.
    pub fn end(&self) {
        self.ended.store(true, SeqCst);
        drop(self.holders.write());
    }

    #[cold]
    fn refusal(&self) -> Error {
        Error::State(self.complaint.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::gate;
    use std::thread;

    #[test]
    fn nothing_is_used_after_its_release() {
        for _ in 0..300 {
            let lifetime = Lifetime::new("closed");
            let released = AtomicBool::new(false);
            let still_there = || {
                thread::yield_now();
                assert!(!released.load(SeqCst));
            };
            thread::scope(|scope| {
                scope.spawn(|| {
                    while gate::with_pass(7, || lifetime.check().map(|()| still_there())).is_ok() {}
                });
                scope.spawn(|| {
                    while let Ok(_held) = lifetime.hold() {
                        still_there();
                    }
                });
                thread::yield_now();
                lifetime.end();
                gate::drain(7);
                released.store(true, SeqCst);
            });
        }
    }
}
