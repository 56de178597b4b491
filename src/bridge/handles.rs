//! The tables that turn the ids which Java holds into objects. A closed id never matches again.
//!
//! The lock is never held across a driver call, and so never while an object is dropped.

use crate::device::caller;
use crate::error::{Error, Result};
use crate::kernel::{self, Function, Linker, Module};
use crate::memory::{self, Buffer};
use crate::queue::{self, Batch, Event, Graph, Stream};
use parking_lot::{Mutex, RwLock};
use slotmap::{DefaultKey, Key, KeyData, SlotMap};
use std::sync::{Arc, LazyLock};

/// No object has this id.
pub const NONE: i64 = 0;

static TABLES: LazyLock<RwLock<Tables>> = LazyLock::new(RwLock::default);

type Table<T> = SlotMap<DefaultKey, Slot<T>>;

pub enum Slot<T> {
    Open(Arc<T>),
    /// The thread that is closing the object has this locked until it has finished.
    Closing(Arc<Mutex<()>>),
}

/// A module, with the ids of what has been found in it. Those end with the module.
pub struct ModuleEntry {
    pub module: Module,
    pub functions: Mutex<Vec<i64>>,
    pub globals: Mutex<Vec<i64>>,
}

pub trait Tabled: Sized {
    /// What a use of a closed id is told.
    const CLOSED: &str;
    fn table(tables: &Tables) -> &Table<Self>;
    fn table_mut(tables: &mut Tables) -> &mut Table<Self>;
}

macro_rules! tables {
    ($($field:ident: $kind:ty = $closed:expr;)*) => {
        #[derive(Default)]
        pub struct Tables {
            $($field: Table<$kind>,)*
        }

        $(impl Tabled for $kind {
            const CLOSED: &str = $closed;
            fn table(tables: &Tables) -> &Table<Self> {
                &tables.$field
            }
            fn table_mut(tables: &mut Tables) -> &mut Table<Self> {
                &mut tables.$field
            }
        })*
    };
}

tables! {
    buffers: Buffer = memory::CLOSED;
    streams: Stream = queue::STREAM_CLOSED;
    events: Event = queue::EVENT_CLOSED;
    modules: ModuleEntry = kernel::UNLOADED;
    functions: Function = kernel::UNLOADED;
    linkers: Linker = kernel::DESTROYED;
    batches: Batch = "the batch is closed";
    graphs: Graph = "the graph is closed; close it only after its last launch";
}

/// A slot in use has an odd version, so that is never [`NONE`].
#[inline]
fn key(id: i64) -> DefaultKey {
    KeyData::from_ffi(id as u64).into()
}

pub fn get<T: Tabled>(id: i64) -> Result<Arc<T>> {
    match T::table(&TABLES.read()).get(key(id)) {
        Some(Slot::Open(object)) if id != NONE => Ok(object.clone()),
        _ => Err(Error::State(T::CLOSED.into())),
    }
}

/// Keeps every other thread from the tables.
#[cfg(test)]
pub fn lock() -> impl Drop {
    TABLES.write()
}

pub fn insert<T: Tabled>(object: T) -> i64 {
    let slot = Slot::Open(Arc::new(object));
    T::table_mut(&mut TABLES.write())
        .insert(slot)
        .data()
        .as_ffi() as i64
}

/// Retires the id of an object that owns nothing.
pub fn remove<T: Tabled>(id: i64) {
    let slot = T::table_mut(&mut TABLES.write()).remove(key(id));
    drop(slot);
}

/// Retires an id, and gives its object to `release`. A repeat only waits until that has returned.
pub fn close<T: Tabled>(id: i64, release: impl FnOnce(Arc<T>) -> Result<()>) -> Result<()> {
    caller::require_ordinary("close")?;
    close_even_in_recording(id, release)
}

pub fn close_even_in_recording<T: Tabled>(
    id: i64,
    release: impl FnOnce(Arc<T>) -> Result<()>,
) -> Result<()> {
    caller::require_outside_callback("close")?;
    let closing = Arc::new(Mutex::new(()));
    let _until_released = closing.lock();
    let found = T::table_mut(&mut TABLES.write())
        .get_mut(key(id))
        .map(|slot| match slot {
            Slot::Closing(first) => Slot::Closing(first.clone()),
            Slot::Open(_) => std::mem::replace(slot, Slot::Closing(closing.clone())),
        });
    match found {
        Some(Slot::Open(object)) => {
            let outcome = release(object);
            remove::<T>(id);
            return outcome;
        }
        Some(Slot::Closing(first)) => drop(first.lock()),
        None => {}
    }
    Ok(())
}
