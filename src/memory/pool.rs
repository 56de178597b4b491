//! A context's device memory: allocation from the cache or the driver, and running out.

use super::block_cache::{BlockCache, PAGE, size_class};
use super::blocks::{Block, Blocks};
use super::stream_pool::StreamPool;
use crate::device::{Context, Entered};
use crate::driver::Status;
use crate::error::{Error, Result};
use crate::idle::{IdleTimer, Remaining};
use parking_lot::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Within the driver's own rounding, so that what fits without the cache fits with it.
const SLACK: u64 = PAGE / 2;

pub struct Pool {
    pub for_streams: &'static StreamPool,
    pub blocks: Blocks,
    cache: Mutex<BlockCache<Block>>,
    timer: IdleTimer,
    when_idle: fn(&'static Context) -> Remaining,
    /// Locked while the cache is emptied, so that a second thread waits for the memory too.
    emptying: Mutex<()>,
    /// How often emptying the cache has freed something.
    emptied: AtomicU64,
}

/// Device memory that goes back to its pool when dropped. No work may be using it then.
pub struct Allocation {
    pool: &'static Pool,
    /// Absent only once given back.
    block: Option<Block>,
    pub address: u64,
    pub len: u64,
}

impl Pool {
    /// `when_idle` is called once no memory has come back for a few seconds.
    pub fn new(
        context: &'static Context,
        for_streams: &'static StreamPool,
        when_idle: fn(&'static Context) -> Remaining,
    ) -> Self {
        Self {
            for_streams,
            blocks: Blocks::new(context, for_streams),
            timer: IdleTimer::new(),
            when_idle,
            cache: Mutex::new(BlockCache::new(SLACK)),
            emptying: Mutex::new(()),
            emptied: AtomicU64::new(0),
        }
    }

    pub fn allocate(&'static self, entered: &Entered, len: u64) -> Result<Allocation> {
        let reused = self.cache.lock().reuse(len);
        let block = reused.map_or_else(|| self.allocate_new(entered, len), Ok)?;
        Ok(Allocation {
            pool: self,
            address: block.address,
            block: Some(block),
            len,
        })
    }

    fn allocate_new(&self, entered: &Entered, len: u64) -> Result<Block> {
        let block = self
            .reclaiming(|| self.blocks.allocate(entered, size_class(len)))
            .map_err(|error| self.account_for(entered, error, len))?;
        self.cache.lock().lend(&block, len);
        Ok(block)
    }

    /// Says where the memory has gone.
    pub fn account_for(&self, entered: &Entered, error: Error, len: u64) -> Error {
        if !error.is(Status::OUT_OF_MEMORY) {
            return error;
        }
        let free = entered.memory().map_or_else(
            |_| "an unknown amount is".into(),
            |(free, total)| format!("{free} of {total} bytes are"),
        );
        let in_streams = (self.for_streams.live_bytes()).saturating_sub(self.blocks.pooled_bytes());
        let cache = self.cache.lock();
        error.because(format!(
            "asked for {} bytes on device {}; {free} free; live buffers hold {} bytes, of which \
             {} bytes are in buffers known to have been dropped unclosed",
            len as i64,
            entered.context.device.id,
            cache.live_bytes + in_streams,
            cache.abandoned_bytes
        ))
    }

    /// Makes a driver call, and repeats it if it ran out of memory that the cache was holding.
    #[inline(always)]
    pub fn reclaiming<T, E: Into<Error>>(
        &self,
        mut call: impl FnMut() -> Result<T, E>,
    ) -> Result<T> {
        let emptied = self.emptied.load(Relaxed);
        call().or_else(|error| self.reclaim_and_repeat(error.into(), emptied, call))
    }

    #[cold]
    fn reclaim_and_repeat<T, E: Into<Error>>(
        &self,
        error: Error,
        emptied_before: u64,
        mut call: impl FnMut() -> Result<T, E>,
    ) -> Result<T> {
        if !error.is(Status::OUT_OF_MEMORY) {
            return Err(error);
        }
        self.empty_cache()?;
        if self.emptied.load(Relaxed) == emptied_before {
            return Err(error);
        }
        call().map_err(Into::into)
    }

    /// Gives back the unused memory whose release holds up nobody, and returns the bytes of the rest.
    pub fn release_unused(&self) -> Result<u64> {
        if self.for_streams.exists() {
            self.empty_cache().map(|()| 0)
        } else {
            Ok(self.cache.lock().cached_bytes)
        }
    }

    /// Notes that memory has come back, or will once its work has finished.
    #[inline]
    pub(super) fn restart_timer(&'static self) {
        self.timer
            .restart(move || (self.when_idle)(self.blocks.context));
    }

    fn empty_cache(&self) -> Result<()> {
        let _emptying = self.emptying.lock();
        let cached = self.cache.lock().shrink_to(0);
        let of_streams = self.for_streams.empty_cache();
        let (had_blocks, reserved) = (!cached.is_empty(), self.for_streams.reserved_bytes());
        let outcome = (self
            .blocks
            .free(cached)
            .and(self.blocks.free_finished(of_streams)))
        .and(self.for_streams.trim());
        let has_helped = had_blocks
            || self.for_streams.is_in_use()
            || self.for_streams.reserved_bytes() < reserved;
        self.emptied.fetch_add(has_helped.into(), Relaxed);
        outcome
    }

    /// Frees what the cache has too much of.
    pub fn trim(&self) -> Result<()> {
        let surplus = self.cache.lock().trim();
        self.blocks.free(surplus)
    }

    /// Counts memory as lost, for the message when memory runs out.
    pub(super) fn abandon(&self, len: u64) {
        self.cache.lock().abandoned_bytes += len;
    }
}

impl Allocation {
    /// Gives the memory back, and frees what the cache then has too much of.
    pub(super) fn release(self) -> Result<()> {
        let pool = self.pool;
        drop(self);
        pool.trim()
    }
}

impl Drop for Allocation {
    /// Frees nothing, because freeing a block of `cuMemAlloc` waits for the device.
    fn drop(&mut self) {
        if let Some(block) = self.block.take() {
            let reusable = self.pool.blocks.is_cacheable(&block);
            self.pool.cache.lock().take_back(block, self.len, reusable);
            self.pool.restart_timer();
        }
    }
}
