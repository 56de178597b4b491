//! Keeps memory and code from being released under a call that uses them.
//!
//! Most calls [`hold`](Lifetime::hold) each object. A launch may name dozens, so it takes one
//! [`Pass`] for the device and then only [`check`](Lifetime::check)s them. Releasing is the
//! reverse: [`end`](Lifetime::end) the lifetime, [`drain`](Gate::drain) the passes, synchronize.

use super::patience::Patience;
use super::{Error, Result};
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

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

/// Counts the launches that are on their way to a device. Taking a pass never waits.
#[derive(Default)]
pub struct Gate {
    /// New passes go to one counter while the other empties, so a drain cannot starve.
    passes: [AtomicUsize; 2],
    side: AtomicUsize,
    draining: Mutex<()>,
}

pub struct Pass<'a>(&'a AtomicUsize);

impl Gate {
    #[inline]
    pub fn pass(&self) -> Pass<'_> {
        let counter = &self.passes[self.side.load(SeqCst) % 2];
        counter.fetch_add(1, SeqCst);
        Pass(counter)
    }

    /// Waits until every pass taken before this call has been dropped.
    pub fn drain(&self) {
        for (side, counter) in self.passes.iter().enumerate() {
            if counter.load(SeqCst) != 0 {
                let _alone = self.draining.lock();
                self.side.store(1 - side, SeqCst);
                let mut patience = Patience::default();
                while counter.load(SeqCst) != 0 {
                    patience.pause();
                }
            }
        }
    }
}

impl Drop for Pass<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::thread;

    #[test]
    fn nothing_is_used_after_its_release() {
        for _ in 0..300 {
            let (gate, lifetime) = (Gate::default(), Lifetime::new("closed"));
            let released = AtomicBool::new(false);
            let still_there = || {
                thread::yield_now();
                assert!(!released.load(SeqCst));
            };
            thread::scope(|scope| {
                scope.spawn(|| {
                    while let (_pass, Ok(())) = (gate.pass(), lifetime.check()) {
                        still_there();
                    }
                });
                scope.spawn(|| {
                    while let Ok(_held) = lifetime.hold() {
                        still_there();
                    }
                });
                thread::yield_now();
                lifetime.end();
                gate.drain();
                released.store(true, SeqCst);
            });
        }
    }
}
