//! Device memory that the program can name.

use super::pool::{Allocation, Pool};
use super::stream_pool::StreamAllocation;
use super::views::{View, Views};
use crate::device::{Context, Entered, Held, Lifetime};
use crate::error::Result;
use parking_lot::Mutex;
use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

pub const CLOSED: &str = "the buffer is closed; close it only after its last use";

pub struct Buffer {
    pub context: &'static Context,
    pub address: u64,
    pub len: u64,
    /// For a global, its module's.
    pub lifetime: Arc<Lifetime>,
    pub views: Views,
    /// Present if the buffer belongs to a stream.
    pub owner: Option<Owner>,
    /// Whether it is a variable of a module.
    pub is_variable: bool,
    /// What to give back on close; nothing for empty, foreign and module memory.
    memory: Mutex<Option<(&'static Pool, Memory)>>,
}

pub enum Memory {
    Block(Allocation),
    Pooled(StreamAllocation),
}

/// A stream, whose type this folder cannot name.
pub type OwningStream = Arc<dyn Any + Send + Sync>;

/// The stream that a buffer belongs to at present.
pub struct Owner {
    /// Its id, or 0 while the buffer moves. Changed only with `stream` locked.
    pub id: AtomicUsize,
    /// `None` once the buffer has been freed.
    pub stream: Mutex<Option<OwningStream>>,
}

impl Owner {
    pub fn new(id: usize, stream: OwningStream) -> Self {
        Self {
            id: AtomicUsize::new(id),
            stream: Mutex::new(Some(stream)),
        }
    }
}

/// A range of a buffer, named through the buffer itself or one of its views.
pub struct Span {
    pub buffer: Arc<Buffer>,
    pub view: View,
    pub address: u64,
    pub len: usize,
}

impl Buffer {
    pub fn allocate(entered: &Entered, pool: &'static Pool, len: u64) -> Result<Self> {
        let allocation = (len > 0).then(|| pool.allocate(entered, len)).transpose()?;
        Ok(Self::owned(
            entered.context,
            pool,
            allocation.map(Memory::Block),
            len,
            None,
        ))
    }

    pub fn owned(
        context: &'static Context,
        pool: &'static Pool,
        memory: Option<Memory>,
        len: u64,
        owner: Option<Owner>,
    ) -> Self {
        let address = match &memory {
            Some(Memory::Block(allocation)) => allocation.address,
            Some(Memory::Pooled(allocation)) => allocation.address(),
            None => 0,
        };
        Self {
            owner,
            memory: Mutex::new(memory.map(|memory| (pool, memory))),
            ..Self::foreign(context, address, len)
        }
    }

    /// Memory of another library.
    pub fn foreign(context: &'static Context, address: u64, len: u64) -> Self {
        Self {
            context,
            address,
            len,
            lifetime: Arc::new(Lifetime::new(CLOSED)),
            views: Views::default(),
            owner: None,
            is_variable: false,
            memory: Mutex::new(None),
        }
    }

    /// A variable of the module that has this lifetime.
    pub fn variable(
        context: &'static Context,
        address: u64,
        len: u64,
        lifetime: Arc<Lifetime>,
    ) -> Self {
        Self {
            lifetime,
            is_variable: true,
            ..Self::foreign(context, address, len)
        }
    }

    /// Refuses a closed buffer or view.
    #[inline(always)]
    pub fn check(&self, view: View) -> Result<()> {
        self.views.check(view)?;
        self.lifetime.check()
    }

    pub fn span(self: Arc<Self>, view: View, offset: u64, len: u64) -> Span {
        assert!(
            offset <= self.len && len <= self.len - offset,
            "range outside the buffer"
        );
        Span {
            address: self.address + offset,
            len: len as usize,
            view,
            buffer: self,
        }
    }

    /// Ends the lifetime of a buffer that belongs to no stream, runs `wait` for the work that may
    /// use the memory, and releases it.
    pub fn close(&self, operation: &'static str, wait: impl Fn() -> Result<()>) -> Result<()> {
        self.lifetime.end();
        let idle = wait();
        let Some(Memory::Block(allocation)) = self.take_memory() else {
            return idle;
        };
        // A device that has faulted runs nothing more. Otherwise a wait that fails gets a second
        // try, and memory that work may still be using is never given back.
        if idle.as_ref().is_err_and(|error| !error.is_fatal()) && wait().is_err() {
            std::mem::forget(allocation);
            return idle;
        }
        let released = allocation.release();
        idle.and(released.map_err(|error| self.context.explain(operation, error)))
    }

    /// Notes that nothing can close this any more. A kernel may still know its address.
    pub fn abandon(&self) {
        self.memory
            .lock()
            .iter()
            .for_each(|(pool, _)| pool.abandon(self.len));
    }

    pub fn take_memory(&self) -> Option<Memory> {
        let (pool, memory) = self.memory.lock().take()?;
        pool.restart_timer();
        Some(memory)
    }
}

impl Span {
    /// Keeps the buffer from being closed.
    pub fn hold(&self) -> Result<Held<'_>> {
        self.buffer.views.check(self.view)?;
        self.buffer.lifetime.hold()
    }
}
