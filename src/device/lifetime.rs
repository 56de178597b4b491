//! Keeps memory, code and streams from being released under a call that uses them.
//!
//! A release first [ends](Lifetime::end) the lifetime, and then locks the queue of every busy
//! stream. So work for a stream only has to [`check`](Lifetime::check) its objects while it has
//! that stream's queue locked. Any other use has to [`hold`](Lifetime::hold) them.

use super::context::{Context, Sharing};
use crate::error::{Error, Result};
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

pub struct Lifetime {
    ended: AtomicBool,
    holders: RwLock<()>,
    sharing: Mutex<Option<Sharing>>,
    message: &'static str,
}

/// Postpones the end of a lifetime until it is dropped.
pub struct Held<'a> {
    _guard: RwLockReadGuard<'a, ()>,
}

impl Lifetime {
    /// `message` is what a use after the end is told.
    pub fn new(message: &'static str) -> Self {
        Self {
            ended: AtomicBool::new(false),
            holders: RwLock::new(()),
            sharing: Mutex::new(None),
            message,
        }
    }

    #[inline(always)]
    pub fn has_ended(&self) -> bool {
        self.ended.load(SeqCst)
    }

    #[inline(always)]
    pub fn check(&self) -> Result<()> {
        if self.has_ended() {
            Err(self.refusal())
        } else {
            Ok(())
        }
    }

    /// Never waits, so holds may nest.
    pub fn hold(&self) -> Result<Held<'_>> {
        // Only `end` ever writes, so a refused read means that it has begun.
        let guard = self.holders.try_read().ok_or_else(|| self.refusal())?;
        self.check().map(|()| Held { _guard: guard })
    }

    /// Notes that another library can use the object from now until the lifetime ends.
    pub fn share(&self, context: &'static Context) -> Result<()> {
        let _held = self.hold()?;
        self.sharing.lock().get_or_insert_with(|| context.share());
        Ok(())
    }

    pub fn is_shared(&self) -> bool {
        self.sharing.lock().is_some()
    }

    /// Refuses new uses, and waits for the holders.
    pub fn end(&self) {
        self.ended.store(true, SeqCst);
        drop(self.holders.write());
        self.sharing.lock().take();
    }

    #[cold]
    fn refusal(&self) -> Error {
        Error::State(self.message.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::thread;

    #[test]
    fn nothing_is_used_after_its_release() {
        for _ in 0..300 {
            let lifetime = Lifetime::new("closed");
            let released = AtomicBool::new(false);
            thread::scope(|scope| {
                scope.spawn(|| {
                    while let Ok(_held) = lifetime.hold() {
                        thread::yield_now();
                        assert!(!released.load(SeqCst));
                    }
                });
                thread::yield_now();
                lifetime.end();
                released.store(true, SeqCst);
            });
        }
    }
}
