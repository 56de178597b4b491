//! Where a context's blocks come from: device memory that is usable at once on any stream.
//!
//! They come from the driver's pool, since freeing them there holds up nobody. `cuMemAlloc` serves
//! a device that has no pools, and a request that the pool has no room for.

use super::block_cache;
use super::stream_pool::{StreamAllocation, StreamPool};
use crate::device::{Context, Entered};
use crate::driver::{self, DeviceMemory, Status};
use crate::error::{Error, Result};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::OnceLock;

pub struct Blocks {
    pub context: &'static Context,
    driver_pool: &'static StreamPool,
    stream: OnceLock<driver::Stream>,
    /// By address. A reset does not free them, so the device's next context has to find them.
    pooled: Mutex<HashMap<u64, StreamAllocation>>,
}

pub struct Block {
    pub address: u64,
    size: u64,
    /// Absent if it is from the driver's pool.
    plain: Option<DeviceMemory>,
}

impl block_cache::Block for Block {
    fn size(&self) -> u64 {
        self.size
    }
}

impl Blocks {
    pub fn new(context: &'static Context, driver_pool: &'static StreamPool) -> Self {
        Self {
            context,
            driver_pool,
            stream: OnceLock::new(),
            pooled: Mutex::default(),
        }
    }

    /// A stream that is always about to be idle: it takes only allocations and frees.
    pub fn stream(&self, entered: &Entered) -> Result<&driver::Stream> {
        if let Some(stream) = self.stream.get() {
            return Ok(stream);
        }
        let stream = driver::Stream::create(entered, driver::Stream::NON_BLOCKING, 0)?;
        Ok(self.stream.get_or_init(|| stream))
    }

    pub fn allocate(&self, entered: &Entered, size: u64) -> Result<Block> {
        if self.driver_pool.is_supported()? {
            match self.allocate_pooled(entered, size) {
                // The pool rounds up further, and it refuses a huge size in more than one way.
                Err(error)
                    if error.is(Status::OUT_OF_MEMORY) || error.is(Status::INVALID_VALUE) => {}
                outcome => return outcome,
            }
        }
        let memory = DeviceMemory::allocate(entered, size)?;
        Ok(Block {
            address: memory.address(),
            size,
            plain: Some(memory),
        })
    }

    fn allocate_pooled(&self, entered: &Entered, size: u64) -> Result<Block> {
        let stream = self.stream(entered)?;
        let memory = self.driver_pool.take(entered, stream, size)?;
        if let Err(status) = stream.synchronize(entered) {
            return memory
                .free(entered, stream)
                .and(Err(status))
                .map_err(Error::from);
        }
        let address = memory.address();
        self.pooled.lock().insert(address, memory);
        Ok(Block {
            address,
            size,
            plain: None,
        })
    }

    /// Whether the block is of the kind that this device's cache keeps.
    pub fn is_cacheable(&self, block: &Block) -> bool {
        block.plain.is_none() || !self.driver_pool.exists()
    }

    pub fn pooled_bytes(&self) -> u64 {
        self.pooled
            .lock()
            .values()
            .map(block_cache::Block::size)
            .sum()
    }

    /// Frees every block, which no work may be using, and reports the first failure.
    #[inline]
    pub fn free(&self, blocks: Vec<Block>) -> Result<()> {
        let free = |block: Block| match block.plain {
            Some(memory) => Ok(memory.free()?),
            None => self.context.release("freeing device memory", |entered| {
                let mut memory = self.pooled.lock().remove(&block.address);
                self.free_pooled(entered, &mut memory)
            }),
        };
        blocks.into_iter().map(free).fold(Ok(()), Result::and)
    }

    /// Frees stream memory that no work is using, and reports the first failure.
    #[inline]
    pub fn free_finished(&self, all: Vec<StreamAllocation>) -> Result<()> {
        let free = |memory| {
            self.context.release("freeing device memory", |entered| {
                self.free_pooled(entered, &mut Some(memory))
            })
        };
        all.into_iter().map(free).fold(Ok(()), Result::and)
    }

    /// Frees what a reset has left of the blocks of the device's previous context.
    pub fn free_those_of(&self, entered: &Entered, reset: &Self) -> Result<()> {
        let left = std::mem::take(&mut *reset.pooled.lock());
        let free = |memory| self.free_pooled(entered, &mut Some(memory));
        left.into_values().map(free).fold(Ok(()), Result::and)
    }

    /// Frees pool memory whose work has finished. It is left in place if the driver was not given it.
    pub fn free_pooled(
        &self,
        entered: &Entered,
        memory: &mut Option<StreamAllocation>,
    ) -> Result<()> {
        let stream = self.stream(entered)?;
        memory
            .take()
            .map_or(Ok(()), |memory| memory.free(entered, stream))?;
        // The pool gives memory up only once a wait has covered its free. This one takes no time.
        Ok(stream.synchronize(entered)?)
    }
}
