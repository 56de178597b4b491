//! Tracks the launches that are on their way to a device, at the cost of one fence each.
//!
//! A launch may name dozens of objects, so instead of holding each [`Lifetime`] it takes a pass
//! and then only checks them. A release ends the lifetime and then [`drain`]s the passes.
//!
//! [`Lifetime`]: super::lifetime::Lifetime

use super::patience::Patience;
use parking_lot::RwLock;
use smallvec::SmallVec;
use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};

/// The low bits of a badge: one more than the id of the device in use, or 0 between launches.
/// The rest counts launches, so that a drain can tell one from the next.
const DEVICE: u64 = 0xffff;

/// What one thread is doing. It has a cache line to itself.
#[repr(align(128))]
struct Badge(AtomicU64);

static BADGES: RwLock<Vec<Arc<Badge>>> = RwLock::new(Vec::new());

/// Gives passes to one thread.
pub struct Holder(Arc<Badge>);

/// Holds back releases on one device. Taking one never waits for a release.
pub struct Pass<'a>(&'a AtomicU64, u64);

impl Default for Holder {
    fn default() -> Self {
        let badge = Arc::new(Badge(AtomicU64::new(0)));
        BADGES.write().push(badge.clone());
        Self(badge)
    }
}

impl Drop for Holder {
    fn drop(&mut self) {
        BADGES.write().retain(|badge| !Arc::ptr_eq(badge, &self.0));
    }
}

impl Holder {
    #[inline(always)]
    pub fn pass(&mut self, device: usize) -> Pass<'_> {
        let badge = &self.0.0;
        let pass = Pass(badge, badge.load(Relaxed) | (device as u64 + 1));
        // Either a drain sees this, or the holder sees the lifetimes that ended before that drain.
        badge.store(pass.1, SeqCst);
        pass
    }
}

impl Drop for Pass<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.store((self.1 | DEVICE).wrapping_add(1), Release);
    }
}

/// Runs `body` with a pass, for callers that keep no holder of their own.
pub fn with_pass<T>(device: usize, body: impl FnOnce() -> T) -> T {
    thread_local! {
        static HOLDER: RefCell<Holder> = RefCell::default();
    }
    HOLDER.with_borrow_mut(|holder| {
        let _pass = holder.pass(device);
        body()
    })
}

/// Waits for the passes that were taken for a device before this call.
pub fn drain(device: usize) {
    let busy = |badge: &Arc<Badge>| {
        let seen = badge.0.load(SeqCst);
        (seen & DEVICE == device as u64 + 1).then(|| (badge.clone(), seen))
    };
    let awaited: SmallVec<[_; 8]> = BADGES.read().iter().filter_map(busy).collect();
    for (badge, seen) in awaited {
        let mut patience = Patience::default();
        while badge.0.load(SeqCst) == seen {
            patience.pause();
        }
    }
}
