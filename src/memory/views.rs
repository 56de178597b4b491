//! Which views of a buffer have been closed.
//!
//! Programs make views freely and seldom close them, so a view costs nothing here until it is
//! closed or recorded in a graph. Until then it is only a number that comes with its range.

use crate::device::Lifetime;
use crate::error::Result;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

const CLOSED: &str = "the buffer is closed; close a view only after its last use";

/// Tells a buffer's views apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct View(pub i64);

impl View {
    /// Stands for the buffer itself.
    pub const NONE: Self = Self(0);
}

#[derive(Default)]
pub struct Views {
    any_closed: AtomicBool,
    known: Mutex<HashMap<View, Arc<Lifetime>>>,
}

impl Views {
    #[inline(always)]
    pub fn check(&self, view: View) -> Result<()> {
        if view == View::NONE || !self.any_closed.load(SeqCst) {
            Ok(())
        } else {
            self.look_up(view)
        }
    }

    #[cold]
    fn look_up(&self, view: View) -> Result<()> {
        self.known
            .lock()
            .get(&view)
            .map_or(Ok(()), |lifetime| lifetime.check())
    }

    /// A lifetime that ends when the view is closed.
    pub fn lifetime(&self, view: View) -> Arc<Lifetime> {
        let mut known = self.known.lock();
        if known.len() == known.capacity() {
            // Rather than grow, drop the open views that no graph refers to any more.
            known.retain(|_, lifetime| lifetime.has_ended() || Arc::strong_count(lifetime) > 1);
            let len = known.len();
            known.reserve(len);
        }
        known
            .entry(view)
            .or_insert_with(|| Arc::new(Lifetime::new(CLOSED)))
            .clone()
    }

    pub fn close(&self, view: View) {
        self.any_closed.store(true, SeqCst);
        self.lifetime(view).end();
    }

    /// Notes that the program can no longer name a closed view.
    pub fn forget(&self, view: View) {
        self.known.lock().remove(&view);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_only_the_views_that_are_closed_or_recorded() {
        let views = Views::default();
        let recorded = views.lifetime(View(1));
        views.close(View(2));
        (3..10_000).for_each(|view| drop(views.lifetime(View(view))));
        assert!(views.known.lock().len() < 20);
        assert_eq!(
            [1, 2, 3].map(|view| views.check(View(view)).is_ok()),
            [true, false, true]
        );
        views.close(View(1));
        views.forget(View(1));
        assert!(recorded.has_ended());
    }
}
