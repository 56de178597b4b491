//! Device memory.

use super::blocks::{Block, size_class};
use super::device::{Access, Device};
use super::lifetime::Lifetime;
use super::{Error, Result};
use crate::driver::{Status, check, fetch};
use cust::sys;
use std::sync::Arc;

pub const CLOSED: &str = "the buffer is closed; close it only after its last use";

pub struct Memory {
    pub device: &'static Device,
    pub address: u64,
    pub len: u64,
    pub lifetime: Arc<Lifetime>,
    /// What to give back on close; nothing for empty, foreign and module memory.
    block: Option<Block>,
}

/// A range of a [`Memory`].
#[derive(Clone)]
pub struct Span {
    pub memory: Arc<Memory>,
    pub address: u64,
    pub len: usize,
}

impl Memory {
    pub fn allocate(device: &'static Device, len: u64) -> Result<Self> {
        let block = device.enter("allocating a buffer", Access::Apart, || {
            device.require_healthy()?;
            (len > 0).then(|| device.obtain_block(len)).transpose()
        })?;
        let address = block.map_or(0, |block| block.address);
        Ok(Self {
            block,
            ..Self::borrow(device, address, len, Arc::new(Lifetime::new(CLOSED)))
        })
    }

    /// Memory of another library.
    pub fn wrap(device: &'static Device, address: u64, len: u64) -> Result<Self> {
        device.default_stream().expose()?;
        Ok(Self::borrow(
            device,
            address,
            len,
            Arc::new(Lifetime::new(CLOSED)),
        ))
    }

    pub(super) fn borrow(
        device: &'static Device,
        address: u64,
        len: u64,
        lifetime: Arc<Lifetime>,
    ) -> Self {
        Self {
            device,
            address,
            len,
            lifetime,
            block: None,
        }
    }

    /// The address, for another library to use.
    pub fn expose(&self) -> Result<u64> {
        self.lifetime.check()?;
        self.device.default_stream().expose().map(|()| self.address)
    }

    pub fn span(self: Arc<Self>, offset: u64, len: u64) -> Span {
        assert!(
            offset <= self.len && len <= self.len - offset,
            "range outside the buffer"
        );
        Span {
            address: self.address + offset,
            len: len as usize,
            memory: self,
        }
    }

    /// Waits for every use, and then releases the memory. Call it once.
    pub fn close(&self) -> Result<()> {
        const OPERATION: &str = "closing a buffer";
        self.lifetime.end();
        let idle = self.device.quiesce(OPERATION);
        let Some(block) = self.block else {
            return idle;
        };
        let surplus = self
            .device
            .blocks
            .lock()
            .take_back(block, self.len, idle.is_ok());
        if surplus.is_empty() {
            return idle;
        }
        idle.and(
            self.device
                .enter(OPERATION, Access::Apart, || free(surplus)),
        )
    }

    /// Notes that nothing can close this any more. A kernel may still know its address.
    pub fn abandon(&self) {
        self.device.blocks.lock().abandoned_bytes += self.len;
    }
}

/// These run inside [`Device::enter`].
impl Device {
    fn obtain_block(&self, len: u64) -> Result<Block> {
        if let Some(block) = self.blocks.lock().reuse(len) {
            return Ok(block);
        }
        let size = size_class(len);
        // SAFETY: `fetch` supplies the only pointer.
        let allocate = || fetch(|address| unsafe { sys::cuMemAlloc_v2(address, size as usize) });
        let address = self
            .reclaiming(allocate)
            .map_err(|error| self.account_for(error, len))?;
        let block = Block { address, size };
        self.blocks.lock().lend(block, len);
        Ok(block)
    }

    fn account_for(&self, error: Error, len: u64) -> Error {
        if !error.is(Status::OUT_OF_MEMORY) {
            return error;
        }
        let free = cust::memory::mem_get_info().map_or_else(
            |_| "an unknown amount is".into(),
            |(free, total)| format!("{free} of {total} bytes are"),
        );
        let blocks = self.blocks.lock();
        error.because(format!(
            "asked for {} bytes on device {}; {free} free; live buffers hold {} bytes, of which \
             {} bytes are in buffers known to have been dropped unclosed",
            len as i64, self.id, blocks.live_bytes, blocks.abandoned_bytes
        ))
    }

    /// Makes a driver call, and repeats it if it ran out of memory that the cache was holding.
    #[inline(always)]
    pub(super) fn reclaiming<T, E: Into<Error>>(
        &self,
        mut call: impl FnMut() -> Result<T, E>,
    ) -> Result<T> {
        call().or_else(|error| self.reclaim_and_repeat(error.into(), call))
    }

    #[cold]
    fn reclaim_and_repeat<T, E: Into<Error>>(
        &self,
        error: Error,
        mut call: impl FnMut() -> Result<T, E>,
    ) -> Result<T> {
        if !error.is(Status::OUT_OF_MEMORY) {
            return Err(error);
        }
        self.empty_cache()?;
        call().map_err(Into::into)
    }

    pub(super) fn empty_cache(&self) -> Result<()> {
        let cached = self.blocks.lock().shrink_to(0);
        free(cached)
    }
}

/// Frees every block, and reports the first failure.
fn free(blocks: Vec<Block>) -> Result<()> {
    let mut outcome = Ok(());
    for block in blocks {
        // SAFETY: the block has left the books, so this is its only release.
        outcome = outcome.and(check(unsafe { sys::cuMemFree_v2(block.address) }));
    }
    Ok(outcome?)
}
