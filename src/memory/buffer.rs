//! Device memory that the program can name.

use super::pool::{Allocation, Pool};
use super::views::{View, Views};
use crate::device::{Context, Entered, Held, Lifetime};
use crate::error::Result;
use parking_lot::Mutex;
use std::sync::Arc;

pub const CLOSED: &str = "the buffer is closed; close it only after its last use";

pub struct Buffer {
    pub context: &'static Context,
    pub address: u64,
    pub len: u64,
    /// For a global, its module's.
    pub lifetime: Arc<Lifetime>,
    pub views: Views,
    /// What to give back on close; nothing for empty, foreign and module memory.
    allocation: Mutex<Option<Allocation>>,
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
        let address = allocation
            .as_ref()
            .map_or(0, |allocation| allocation.address);
        Ok(Self {
            allocation: Mutex::new(allocation),
            ..Self::foreign(entered.context, address, len)
        })
    }

    /// Memory of another library.
    pub fn foreign(context: &'static Context, address: u64, len: u64) -> Self {
        Self::borrow(context, address, len, Arc::new(Lifetime::new(CLOSED)))
    }

    /// Memory that lasts as long as something else does.
    pub fn borrow(
        context: &'static Context,
        address: u64,
        len: u64,
        lifetime: Arc<Lifetime>,
    ) -> Self {
        Self {
            context,
            address,
            len,
            lifetime,
            views: Views::default(),
            allocation: Mutex::new(None),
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

    /// Ends the lifetime, runs `wait` for the work that may use the memory, and releases it.
    pub fn close(&self, operation: &'static str, wait: impl FnOnce() -> Result<()>) -> Result<()> {
        self.lifetime.end();
        let idle = wait();
        let allocation = self.allocation.lock().take();
        let reusable = idle.is_ok();
        let released = allocation.map_or(Ok(()), |allocation| allocation.release(reusable));
        idle.and(released.map_err(|error| self.context.explain(operation, error)))
    }

    /// Notes that nothing can close this any more. A kernel may still know its address.
    pub fn abandon(&self) {
        self.allocation.lock().iter().for_each(Allocation::abandon);
    }
}

impl Span {
    /// Keeps the buffer from being closed.
    pub fn hold(&self) -> Result<Held<'_>> {
        self.buffer.views.check(self.view)?;
        self.buffer.lifetime.hold()
    }
}
