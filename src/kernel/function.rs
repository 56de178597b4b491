//! A kernel of a loaded module: its signature, attributes and occupancy.

use crate::code::image::Entry;
use crate::code::signature::Signature;
use crate::code::{names, types};
use crate::device::{Context, Entered, Lifetime, Limits};
use crate::driver::{self, Status};
use crate::error::{Error, Result};
use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32};

/// Numbers of `CUfunction_attribute`.
const MAX_THREADS: i32 = 0;
const STATIC_SHARED_BYTES: i32 = 1;
const LOCAL_BYTES: i32 = 3;
const REGISTERS: i32 = 4;
/// The last attribute that `CudaFunction` has a constant for.
const BINARY_VERSION: i32 = 6;
const MAX_DYNAMIC_SHARED_BYTES: i32 = 8;
const CLUSTER_MUST_BE_SET: i32 = 10;
const REQUIRED_CLUSTER_WIDTH: i32 = 11;
const NON_PORTABLE_CLUSTER_ALLOWED: i32 = 14;
const PORTABLE_CLUSTER_BLOCKS: u64 = 8;

pub struct Function {
    pub context: &'static Context,
    /// The module's.
    pub lifetime: Arc<Lifetime>,
    pub signature: Signature,
    pub(super) driver: driver::Function,
    pub(super) limits: &'static Limits,
    max_threads: u32,
    static_shared_bytes: u32,
    local_bytes: usize,
    /// Whether the size of the stack may matter to it.
    pub uses_stack: bool,
    /// Whether it may run until the host or another kernel tells it to stop.
    pub may_wait: bool,
    /// The dynamic shared memory that the driver accepts at present.
    shared_bytes_allowed: AtomicU32,
    /// A compiled-in block size, where the image shows it.
    pub(super) block: Option<[u32; 3]>,
    /// A compiled-in cluster size.
    pub(super) cluster: Option<[u32; 3]>,
    /// A grid counts clusters of that size, not blocks.
    pub(super) blocks_are_clusters: bool,
    /// Whether a graph's node can be rewritten to run it.
    chainable: bool,
    has_launched: AtomicBool,
    /// The `CUfunc_cache` that the program has set.
    cache_config: AtomicI32,
}

impl Function {
    /// Reads all that a launch needs to know.
    pub(super) fn inspect(
        entered: &Entered,
        lifetime: Arc<Lifetime>,
        driver: driver::Function,
        link_name: &str,
        entry: Option<&Entry>,
        launches_kernels: bool,
        may_grow_stack: bool,
    ) -> Result<Self> {
        let limits = entered.context.device.limits()?;
        let get = |which| driver.attribute(entered, which).map(|value| value as u32);
        let (words, sizes): (Vec<_>, Vec<_>) = driver.parameters().iter().copied().unzip();
        let declarations = types::declarations(link_name, entry.map(|entry| &entry.types), &sizes);
        let (mut cluster, mut clustered) = (None, false);
        if limits.clusters {
            let x = REQUIRED_CLUSTER_WIDTH;
            cluster = Some([get(x)?, get(x + 1)?, get(x + 2)?]).filter(|size| !size.contains(&0));
            clustered = cluster.is_some() || get(CLUSTER_MUST_BE_SET)? != 0;
        }
        let local_bytes = get(LOCAL_BYTES)? as usize;
        let blocks_are_clusters = entry.is_some_and(|entry| entry.blocks_are_clusters);
        Ok(Self {
            context: entered.context,
            lifetime,
            signature: Signature::new(names::short(link_name), words.into_iter().zip(declarations)),
            limits,
            max_threads: get(MAX_THREADS)?,
            static_shared_bytes: get(STATIC_SHARED_BYTES)?,
            local_bytes,
            uses_stack: may_grow_stack || local_bytes > 0,
            may_wait: !entry.is_some_and(|entry| entry.never_waits),
            shared_bytes_allowed: AtomicU32::new(get(MAX_DYNAMIC_SHARED_BYTES)?),
            block: entry.and_then(|entry| entry.block),
            cluster,
            blocks_are_clusters,
            chainable: !clustered && !blocks_are_clusters && !launches_kernels,
            has_launched: AtomicBool::new(false),
            cache_config: AtomicI32::new(0),
            driver,
        })
    }

    fn enter<T>(
        &self,
        operation: &'static str,
        body: impl FnOnce(&Entered) -> Result<T>,
    ) -> Result<T> {
        self.context.enter(operation, |entered| {
            let _held = self.lifetime.hold()?;
            body(entered)
        })
    }

    pub fn attribute(&self, which: i32) -> Result<i32> {
        self.enter("getAttribute", |entered| {
            if !(0..=BINARY_VERSION).contains(&which) {
                let detail = format!("{which} is not an ATTRIBUTE constant of CudaFunction");
                return Err(Error::cuda(Status::INVALID_VALUE, detail));
            }
            Ok(self.driver.attribute(entered, which)?)
        })
    }

    #[inline]
    pub fn cache_config(&self) -> i32 {
        self.cache_config.load(Relaxed)
    }

    pub fn set_cache_config(&self, entered: &Entered, config: i32) -> Result<()> {
        let _held = self.lifetime.hold()?;
        self.driver.set_cache_config(entered, config)?;
        self.cache_config.store(config, Relaxed);
        Ok(())
    }

    pub fn set_shared_memory_config(&self, entered: &Entered, config: i32) -> Result<()> {
        let _held = self.lifetime.hold()?;
        Ok(self.driver.set_shared_memory_config(entered, config)?)
    }

    /// The blocks and threads that give each element a thread, at the best occupancy.
    pub fn grid_for(&self, elements: u64, shared_bytes: u32) -> Result<(u32, u32)> {
        const WARP: u64 = 32;
        self.enter("gridFor", |entered| {
            self.allow_shared_bytes(entered, shared_bytes)?;
            let best = self.driver.best_block_size(entered, shared_bytes)?;
            // A small job takes smaller blocks, so that it still reaches every multiprocessor.
            let share = elements.div_ceil(self.limits.multiprocessors.into()).max(1);
            let threads = match self.block {
                Some([x, _, _]) => x.max(1).into(),
                None => share.next_multiple_of(WARP).min(best.max(1).into()),
            };
            let multiple = self.cluster.map_or(1, |size| size[0].into());
            let blocks = elements.div_ceil(threads).max(1).next_multiple_of(multiple);
            let limit = self.limits.grid[0];
            if blocks > limit.into() {
                let reason =
                    format!("{elements} elements need {blocks} blocks, and the limit is {limit}");
                return Err(self.refusal(Status::INVALID_VALUE, reason));
            }
            let unit = if self.blocks_are_clusters {
                multiple
            } else {
                1
            };
            Ok(((blocks / unit) as u32, threads as u32))
        })
    }

    pub fn max_resident_blocks(&self, threads: u32, shared_bytes: u32) -> Result<u32> {
        self.enter("getMaxResidentBlocks", |entered| {
            self.check_threads(entered, threads)?;
            self.allow_shared_bytes(entered, shared_bytes)?;
            self.resident_blocks(entered, threads, shared_bytes)
        })
    }

    /// Whether a checked launch can be promised before the driver has seen it. At a function's
    /// first launch, and whenever the stack is too small, the driver may need memory that it
    /// cannot get.
    #[inline(always)]
    pub(super) fn can_be_queued(&self, entered: &Entered) -> bool {
        self.chainable
            && self.has_launched.load(Relaxed)
            && (self.local_bytes == 0
                || entered
                    .stack_bytes()
                    .is_ok_and(|stack| self.local_bytes <= stack))
    }

    #[inline(always)]
    pub fn note_launched(&self) {
        // Reading first keeps threads that launch one function from writing to one cache line.
        if !self.has_launched.load(Relaxed) {
            self.has_launched.store(true, Relaxed);
        }
    }

    #[cold]
    pub(super) fn refusal(&self, status: Status, reason: impl Display) -> Error {
        Error::cuda(status, format!("kernel {}: {reason}", self.signature.name))
    }

    #[inline(always)]
    pub(super) fn check_threads(&self, entered: &Entered, threads: u32) -> Result<()> {
        if (1..=self.max_threads).contains(&threads) {
            Ok(())
        } else {
            Err(self.refuse_threads(entered, threads))
        }
    }

    #[cold]
    fn refuse_threads(&self, entered: &Entered, threads: u32) -> Error {
        let (given, limit) = (threads as i32, self.max_threads);
        let registers = self.driver.attribute(entered, REGISTERS).unwrap_or(0) as u32;
        if threads <= self.limits.threads && self.limits.lack_registers(threads, registers) {
            let reason = format!(
                "a block of {given} threads is too large: at {registers} registers each, the limit is {limit}"
            );
            return self.refusal(Status::LAUNCH_OUT_OF_RESOURCES, reason);
        }
        self.refusal(
            Status::INVALID_VALUE,
            format!("a block has {given} threads, and must have from 1 to {limit}"),
        )
    }

    /// Opts in to the device's whole shared memory when a launch first needs more than usual.
    #[inline(always)]
    pub(super) fn allow_shared_bytes(&self, entered: &Entered, bytes: u32) -> Result<()> {
        if bytes <= self.shared_bytes_allowed.load(Acquire) {
            Ok(())
        } else {
            self.opt_in(entered, bytes)
        }
    }

    #[cold]
    fn opt_in(&self, entered: &Entered, bytes: u32) -> Result<()> {
        let (total, fixed) = (self.limits.shared_bytes, self.static_shared_bytes);
        let limit = total.saturating_sub(fixed);
        if bytes > limit {
            let reason = format!(
                "sharedMemBytes is {}, and must be from 0 to {limit} (the device's {total} less {fixed} static)",
                bytes as i32
            );
            return Err(self.refusal(Status::INVALID_VALUE, reason));
        }
        self.driver
            .set_attribute(entered, MAX_DYNAMIC_SHARED_BYTES, limit as i32)?;
        self.shared_bytes_allowed.store(limit, Release);
        Ok(())
    }

    pub(super) fn allow_cluster_of(&self, entered: &Entered, blocks: u64) -> Result<()> {
        if blocks > PORTABLE_CLUSTER_BLOCKS {
            self.driver
                .set_attribute(entered, NON_PORTABLE_CLUSTER_ALLOWED, 1)?;
        }
        Ok(())
    }

    pub(super) fn resident_blocks(
        &self,
        entered: &Entered,
        threads: u32,
        shared_bytes: u32,
    ) -> Result<u32> {
        let each = self
            .driver
            .blocks_per_multiprocessor(entered, threads, shared_bytes)?;
        Ok(each * self.limits.multiprocessors)
    }
}
