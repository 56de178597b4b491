//! The objects that a native thread has launched with lately, so that a launch does not lock the
//! handle tables or count references.
//!
//! An id never changes its meaning, so an entry can be out of date only by its object having been
//! closed. That is checked at each use, and a closed object holds nothing of the driver's.

use super::handles::{self, Tabled};
use crate::error::Result;
use crate::kernel::Function;
use crate::memory::Buffer;
use crate::queue::Stream;
use crate::runtime::DeviceState;
use std::cell::Cell;
use std::sync::Arc;

thread_local! {
    static CACHE: Cell<Option<Box<HandleCache>>> = const { Cell::new(None) };
}

#[derive(Default)]
pub struct HandleCache {
    pub functions: Entries<(Arc<Function>, &'static Arc<Stream>), 64>,
    pub buffers: Buffers,
    pub streams: Entries<Arc<Stream>, 16>,
    /// The arguments of the launch in progress, as Java has encoded them.
    pub entries: Vec<[i64; 3]>,
}

pub type Buffers = Entries<Arc<Buffer>, 256>;

impl HandleCache {
    /// Makes room for a launch's entries. Only the last is cleared, since all are overwritten.
    #[inline(always)]
    pub fn room_for(&mut self, entries: usize) -> &mut [[i64; 3]] {
        self.entries.truncate(entries.saturating_sub(1));
        self.entries.resize(entries, [0; 3]);
        &mut self.entries
    }

    /// Lends the calling thread's cache.
    #[inline(always)]
    pub fn with<T>(body: impl FnOnce(&mut Self) -> T) -> T {
        #[cold]
        #[inline(never)]
        fn create() -> Box<HandleCache> {
            Box::default()
        }
        let mut cache = CACHE.take().unwrap_or_else(create);
        let outcome = body(&mut cache);
        CACHE.replace(Some(cache));
        outcome
    }
}

/// Each id has one place, which its slot number in the handle table picks.
pub struct Entries<T, const N: usize>([Option<(i64, T)>; N]);

impl<T, const N: usize> Default for Entries<T, N> {
    fn default() -> Self {
        Self([const { None }; N])
    }
}

impl<T, const N: usize> Entries<T, N> {
    #[inline(always)]
    fn get_or(&mut self, id: i64, look_up: impl FnOnce() -> Result<T>) -> Result<&T> {
        #[cold]
        fn refill<T>(
            place: &mut Option<(i64, T)>,
            id: i64,
            look_up: impl FnOnce() -> Result<T>,
        ) -> Result<&T> {
            Ok(&place.insert((id, look_up()?)).1)
        }
        let place = &mut self.0[id as usize % N];
        if place.as_ref().is_none_or(|(known, _)| *known != id) {
            return refill(place, id, look_up);
        }
        Ok(&place.as_ref().expect("just seen").1)
    }
}

impl<T: Tabled, const N: usize> Entries<Arc<T>, N> {
    #[inline(always)]
    pub fn get(&mut self, id: i64) -> Result<&Arc<T>> {
        self.get_or(id, || handles::get(id))
    }
}

impl<const N: usize> Entries<(Arc<Function>, &'static Arc<Stream>), N> {
    /// A function, and the default stream of its device.
    #[inline(always)]
    pub fn get(&mut self, id: i64) -> Result<&(Arc<Function>, &'static Arc<Stream>)> {
        self.get_or(id, || {
            let function = handles::get::<Function>(id)?;
            let default = &DeviceState::of(function.context).default_stream;
            Ok((function, default))
        })
    }
}
