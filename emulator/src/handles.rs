//! Opaque handles. None is ever reused, so a stale one is always refused.

use crate::control::STALE_USES;
use crate::device::CURRENT;
use crate::lock;
use crate::status::{Result, Status};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

/// Stands for any of the driver's pointer-sized handle types.
pub type Handle = usize;

pub fn fresh() -> Handle {
    static NEXT: AtomicUsize = AtomicUsize::new(0x1_0000_0000);
    NEXT.fetch_add(16, Ordering::Relaxed)
}

fn stale() -> Status {
    STALE_USES.raise();
    Status::INVALID_HANDLE
}

/// Objects, each with the context that was current when it was made.
pub struct Table<T>(Mutex<BTreeMap<Handle, (Handle, Arc<T>)>>);

impl<T> Table<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub fn insert(&self, value: T) -> Handle {
        let handle = fresh();
        lock(&self.0).insert(handle, (CURRENT.get(), Arc::new(value)));
        handle
    }

    pub fn get(&self, handle: Handle) -> Result<Arc<T>> {
        lock(&self.0)
            .get(&handle)
            .map(|(_, value)| value.clone())
            .ok_or_else(stale)
    }

    pub fn remove(&self, handle: Handle) -> Result<Arc<T>> {
        lock(&self.0)
            .remove(&handle)
            .map(|(_, value)| value)
            .ok_or_else(stale)
    }

    /// Removes all the objects of a context.
    pub fn remove_all(&self, context: Handle) -> Vec<Arc<T>> {
        let mut table = lock(&self.0);
        let removed = table.extract_if(.., |_, (owner, _)| *owner == context);
        removed.map(|(_, (_, value))| value).collect()
    }

    /// Searches from the newest object to the oldest.
    pub fn find_map<R>(&self, find: impl Fn(&T) -> Option<R>) -> Option<R> {
        lock(&self.0)
            .values()
            .rev()
            .find_map(|(_, value)| find(value))
    }

    pub fn all(&self) -> Vec<Arc<T>> {
        Vec::from_iter(lock(&self.0).values().map(|(_, value)| value.clone()))
    }

    pub fn count(&self) -> u64 {
        lock(&self.0).len() as u64
    }
}
