//! The ids that a native thread has launched with lately, so that a launch takes no lock and
//! writes to nothing that another thread reads.
//!
//! An id never changes its meaning, so an entry can be out of date only by its object having been
//! closed, and that is checked at each use.

use super::handles;
use crate::gpu::Result;
use crate::gpu::function::Function;
use crate::gpu::gate::Holder;
use crate::gpu::lifetime::Lifetime;
use crate::gpu::memory::Memory;
use crate::gpu::stream::Stream;
use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Weak};

/// Streams have no lifetime to check, so closing any of them outdates the entries of all.
static STREAMS_CLOSED: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// Taken for the length of a launch.
pub static RECENT: Cell<Option<Box<Recent>>> = const { Cell::new(None) };
}

#[derive(Default)]
pub struct Recent {
    pub passes: Holder,
    pub functions: Functions,
    pub buffers: Buffers,
    pub streams: Streams,
}

impl Recent {
    #[cold]
    #[inline(never)]
    pub fn create() -> Box<Self> {
        Box::default()
    }
}

pub type Functions = Entries<Arc<Function>, 16>;
/// With their addresses.
pub type Buffers = Entries<(u64, Arc<Lifetime>), 64>;
/// With the count of closed streams. Weak, because a stream is destroyed by its last owner.
pub type Streams = Entries<(u64, Weak<Stream>), 8>;

/// Each id has one place, which its slot number in the handle table picks.
pub struct Entries<T, const N: usize>([Option<(i64, T)>; N]);

impl<T, const N: usize> Default for Entries<T, N> {
    fn default() -> Self {
        Self([const { None }; N])
    }
}

impl<T, const N: usize> Entries<T, N> {
    #[inline(always)]
    fn place(&mut self, id: i64) -> &mut Option<(i64, T)> {
        &mut self.0[id as usize % N]
    }

    #[inline(always)]
    fn get(&mut self, id: i64, look_up: impl FnOnce() -> Result<T>) -> Result<&T> {
        #[cold]
        fn refill<T>(
            place: &mut Option<(i64, T)>,
            id: i64,
            look_up: impl FnOnce() -> Result<T>,
        ) -> Result<&T> {
            Ok(&place.insert((id, look_up()?)).1)
        }
        let place = self.place(id);
        if place.as_ref().is_none_or(|(known, _)| *known != id) {
            return refill(place, id, look_up);
        }
        Ok(&place.as_ref().expect("just seen").1)
    }
}

impl Functions {
    /// The caller checks its lifetime.
    #[inline(always)]
    pub fn function(&mut self, id: i64) -> Result<&Arc<Function>> {
        self.get(id, || handles::get(id))
    }
}

impl Buffers {
    /// The address and lifetime of an open buffer.
    #[inline(always)]
    pub fn buffer(&mut self, id: i64) -> Result<&(u64, Arc<Lifetime>)> {
        let look_up =
            || handles::get::<Memory>(id).map(|memory| (memory.address, memory.lifetime.clone()));
        let entry = self.get(id, look_up)?;
        entry.1.check().map(|()| entry)
    }
}

impl Streams {
    #[inline]
    pub fn stream(&mut self, id: i64) -> Result<Arc<Stream>> {
        let closed = STREAMS_CLOSED.load(SeqCst);
        let look_up = || handles::get::<Stream>(id).map(|stream| (closed, Arc::downgrade(&stream)));
        let (closed_then, stream) = self.get(id, look_up)?;
        match stream.upgrade().filter(|_| *closed_then == closed) {
            Some(stream) => Ok(stream),
            None => {
                *self.place(id) = None;
                handles::get(id)
            }
        }
    }
}

/// Call it after a stream has left the handle table.
pub fn forget_streams() {
    STREAMS_CLOSED.fetch_add(1, SeqCst);
}
