//! The tables that turn the ids which Java holds into objects. A closed id never matches again.
//!
//! The lock is never held across a driver call, and so never while an object is dropped.

use crate::gpu::batch::Batch;
use crate::gpu::event::Event;
use crate::gpu::function::Function;
use crate::gpu::graph::Graph;
use crate::gpu::linker::{self, Linker};
use crate::gpu::memory::{self, Memory};
use crate::gpu::module::{self, Module};
use crate::gpu::stream::Stream;
use crate::gpu::{Error, Result, caller};
use parking_lot::RwLock;
use slotmap::{DefaultKey, Key, KeyData, SlotMap};
use std::sync::{Arc, LazyLock};

/// No object has this id.
pub const NONE: i64 = 0;

static TABLES: LazyLock<RwLock<Tables>> = LazyLock::new(RwLock::default);

type Table<T> = SlotMap<DefaultKey, Arc<T>>;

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
    buffers: Memory = memory::CLOSED;
    streams: Stream = "the stream is closed; close it only after its last use";
    events: Event = "the event is closed; close it only after its last use";
    modules: Module = module::UNLOADED;
    functions: Function = module::UNLOADED;
    linkers: Linker = linker::DESTROYED;
    batches: Batch = "the batch is closed";
    graphs: Graph = "the graph is closed; close it only after its last launch";
}

/// A slot in use has an odd version, so that is never [`NONE`].
#[inline]
fn key(id: i64) -> DefaultKey {
    KeyData::from_ffi(id as u64).into()
}

pub fn get<T: Tabled>(id: i64) -> Result<Arc<T>> {
    let object = T::table(&TABLES.read())
        .get(key(id))
        .filter(|_| id != NONE)
        .cloned();
    object.ok_or_else(|| Error::State(T::CLOSED.into()))
}

/// Keeps every other thread from the tables.
#[cfg(test)]
pub fn lock() -> impl Drop {
    TABLES.write()
}

pub fn insert<T: Tabled>(object: impl Into<Arc<T>>) -> i64 {
    let object = object.into();
    T::table_mut(&mut TABLES.write())
        .insert(object)
        .data()
        .as_ffi() as i64
}

/// Retires an id, and gives its object to `release`. A repeat does nothing.
pub fn close<T: Tabled>(id: i64, release: impl FnOnce(Arc<T>) -> Result<()>) -> Result<()> {
    caller::require_ordinary("close")?;
    let object = T::table_mut(&mut TABLES.write()).remove(key(id));
    object.map_or(Ok(()), release)
}

/// Retires the ids of functions and globals whose module has been unloaded. They own nothing.
pub fn sweep() {
    let mut tables = TABLES.write();
    tables
        .functions
        .retain(|_, function| !function.lifetime.has_ended());
    tables
        .buffers
        .retain(|_, memory| !memory.lifetime.has_ended());
}
