//! A kernel of a loaded module: its signature, attributes and occupancy.

use super::device::{Access, Device};
use super::lifetime::Lifetime;
use super::settings::Limits;
use super::{Error, Result};
use crate::code::image::Entry;
use crate::code::signature::{Class, Signature};
use crate::driver::{Handle, Status, check, fetch, ffi};
use cust::sys::{self, CUfunc_cache, CUfunc_st, CUfunction, CUsharedconfig};
use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

const MAX_THREADS: i32 = 0;
const STATIC_SHARED_BYTES: i32 = 1;
const REGISTERS: i32 = 4;
/// The last attribute that `CudaFunction` has a constant for.
const BINARY_VERSION: i32 = 6;
const MAX_DYNAMIC_SHARED_BYTES: i32 = 8;
const CLUSTER_MUST_BE_SET: i32 = 10;
const REQUIRED_CLUSTER_WIDTH: i32 = 11;
const NON_PORTABLE_CLUSTER_ALLOWED: i32 = 14;
const PORTABLE_CLUSTER_BLOCKS: u64 = 8;

pub struct Function {
    pub device: &'static Device,
    /// The module's.
    pub lifetime: Arc<Lifetime>,
    pub signature: Signature,
    handle: Handle<CUfunc_st>,
    pub(super) limits: &'static Limits,
    max_threads: u32,
    static_shared_bytes: u32,
    /// The dynamic shared memory that the driver accepts at present.
    shared_bytes_allowed: AtomicU32,
    /// A compiled-in block size, where the image shows it.
    pub(super) block: Option<[u32; 3]>,
    /// A compiled-in cluster size.
    pub(super) cluster: Option<[u32; 3]>,
    /// A grid counts clusters of that size, not blocks.
    pub(super) blocks_are_clusters: bool,
    pub(super) chainable: bool,
}

/// # Safety
/// `function` is live.
unsafe fn attribute(function: CUfunction, attribute: i32) -> Result<u32, Status> {
    // SAFETY: by the caller's promise; `fetch` supplies the other pointer.
    fetch(|value| unsafe { ffi::cuFuncGetAttribute(value, attribute, function) })
        .map(|value| value as u32)
}

/// # Safety
/// `function` is live.
unsafe fn parameter_sizes(function: CUfunction) -> Result<Vec<usize>, Status> {
    let mut found = Vec::new();
    loop {
        let (mut offset, mut size) = (0, 0);
        // SAFETY: by the caller's promise; the other pointers are to locals.
        match check(unsafe {
            ffi::cuFuncGetParamInfo(function, found.len(), &mut offset, &mut size)
        }) {
            Ok(()) => found.push(size),
            Err(Status::INVALID_VALUE) => return Ok(found),
            Err(status) => return Err(status),
        }
    }
}

impl Function {
    /// Reads all that a launch needs to know. Runs inside [`Device::enter`].
    ///
    /// # Safety
    /// `raw` is a function of `device` that is live until `lifetime` ends, and that is held.
    pub(super) unsafe fn inspect(
        device: &'static Device,
        lifetime: Arc<Lifetime>,
        raw: CUfunction,
        name: String,
        entry: Option<&Entry>,
        launches_kernels: bool,
    ) -> Result<Self> {
        let limits = device.limits()?;
        // SAFETY: by the caller's promise.
        let get = |which| unsafe { attribute(raw, which) };
        // SAFETY: by the caller's promise.
        let sizes = unsafe { parameter_sizes(raw) }?;
        let classes = entry
            .map(|entry| &entry.classes[..])
            .filter(|classes| classes.len() == sizes.len());
        let class = |index| classes.map_or(Class::Untyped, |classes| classes[index]);
        let parameters = sizes
            .iter()
            .enumerate()
            .map(|(index, &size)| (size, class(index)));
        let (mut cluster, mut clustered) = (None, false);
        if limits.clusters {
            let x = REQUIRED_CLUSTER_WIDTH;
            cluster = Some([get(x)?, get(x + 1)?, get(x + 2)?]).filter(|size| !size.contains(&0));
            clustered = cluster.is_some() || get(CLUSTER_MUST_BE_SET)? != 0;
        }
        let blocks_are_clusters = entry.is_some_and(|entry| entry.blocks_are_clusters);
        Ok(Self {
            device,
            lifetime,
            signature: Signature::new(name, parameters),
            handle: Handle(raw),
            limits,
            max_threads: get(MAX_THREADS)?,
            static_shared_bytes: get(STATIC_SHARED_BYTES)?,
            shared_bytes_allowed: AtomicU32::new(get(MAX_DYNAMIC_SHARED_BYTES)?),
            block: entry.and_then(|entry| entry.block),
            cluster,
            blocks_are_clusters,
            chainable: !clustered && !blocks_are_clusters && !launches_kernels,
        })
    }

    /// The handle, which is valid until the lifetime ends.
    #[inline]
    pub(super) fn raw(&self) -> CUfunction {
        self.handle.0
    }

    fn enter<T>(
        &self,
        operation: &'static str,
        access: Access,
        body: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.device.enter(operation, access, || {
            let _held = self.lifetime.hold()?;
            body()
        })
    }

    pub fn attribute(&self, which: i32) -> Result<i32> {
        self.enter("getAttribute", Access::Apart, || {
            if !(0..=BINARY_VERSION).contains(&which) {
                let detail = format!("{which} is not an ATTRIBUTE constant of CudaFunction");
                return Err(Error::cuda(Status::INVALID_VALUE, detail));
            }
            // SAFETY: the lifetime is held.
            Ok(unsafe { attribute(self.raw(), which) }? as i32)
        })
    }

    pub fn set_cache_config(&self, config: CUfunc_cache) -> Result<()> {
        self.enter("setCacheConfig", Access::Ordered, || {
            // SAFETY: the lifetime is held.
            Ok(check(unsafe {
                sys::cuFuncSetCacheConfig(self.raw(), config)
            })?)
        })
    }

    pub fn set_shared_memory_config(&self, config: CUsharedconfig) -> Result<()> {
        self.enter("setSharedMemConfig", Access::Ordered, || {
            // SAFETY: the lifetime is held.
            Ok(check(unsafe {
                sys::cuFuncSetSharedMemConfig(self.raw(), config)
            })?)
        })
    }

    /// The blocks and threads that give each element a thread, at the best occupancy.
    pub fn grid_for(&self, elements: u64, shared_bytes: u32) -> Result<(u32, u32)> {
        const WARP: u64 = 32;
        self.enter("gridFor", Access::Apart, || {
            self.allow_shared_bytes(shared_bytes)?;
            let (mut fewest, shared) = (0, shared_bytes as usize);
            // SAFETY: the lifetime is held, and both pointers are to locals.
            let best = fetch(|threads| unsafe {
                sys::cuOccupancyMaxPotentialBlockSize(
                    &mut fewest,
                    threads,
                    self.raw(),
                    None,
                    shared,
                    0,
                )
            })?;
            // A small job takes smaller blocks, so that it still reaches every multiprocessor.
            let share = elements.div_ceil(self.limits.multiprocessors.into()).max(1);
            let threads = match self.block {
                Some([x, _, _]) => x.max(1).into(),
                None => share.next_multiple_of(WARP).min(best.max(1) as u64),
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
        self.enter("getMaxResidentBlocks", Access::Apart, || {
            self.check_threads(threads)?;
            self.allow_shared_bytes(shared_bytes)?;
            self.resident_blocks(threads, shared_bytes)
        })
    }
}

/// These run inside [`Device::enter`], while the module cannot be unloaded.
impl Function {
    #[cold]
    pub(super) fn refusal(&self, status: Status, reason: impl Display) -> Error {
        Error::cuda(status, format!("kernel {}: {reason}", self.signature.name))
    }

    #[inline]
    pub(super) fn check_threads(&self, threads: u32) -> Result<()> {
        if (1..=self.max_threads).contains(&threads) {
            Ok(())
        } else {
            Err(self.refuse_threads(threads))
        }
    }

    #[cold]
    fn refuse_threads(&self, threads: u32) -> Error {
        let (given, limit) = (threads as i32, self.max_threads);
        // SAFETY: the module is loaded.
        let registers = unsafe { attribute(self.raw(), REGISTERS) }.unwrap_or(0);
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
    pub(super) fn allow_shared_bytes(&self, bytes: u32) -> Result<()> {
        if bytes <= self.shared_bytes_allowed.load(Ordering::Acquire) {
            Ok(())
        } else {
            self.opt_in(bytes)
        }
    }

    #[cold]
    fn opt_in(&self, bytes: u32) -> Result<()> {
        let (total, fixed) = (self.limits.shared_bytes, self.static_shared_bytes);
        let limit = total.saturating_sub(fixed);
        if bytes > limit {
            let reason = format!(
                "sharedMemBytes is {}, and must be from 0 to {limit} (the device's {total} less {fixed} static)",
                bytes as i32
            );
            return Err(self.refusal(Status::INVALID_VALUE, reason));
        }
        self.set_attribute(MAX_DYNAMIC_SHARED_BYTES, limit)?;
        self.shared_bytes_allowed.store(limit, Ordering::Release);
        Ok(())
    }

    pub(super) fn allow_cluster_of(&self, blocks: u64) -> Result<()> {
        if blocks > PORTABLE_CLUSTER_BLOCKS {
            self.set_attribute(NON_PORTABLE_CLUSTER_ALLOWED, 1)
        } else {
            Ok(())
        }
    }

    fn set_attribute(&self, which: i32, value: u32) -> Result<()> {
        // SAFETY: the module is loaded.
        Ok(check(unsafe {
            ffi::cuFuncSetAttribute(self.raw(), which, value as i32)
        })?)
    }

    pub(super) fn resident_blocks(&self, threads: u32, shared_bytes: u32) -> Result<u32> {
        // SAFETY: the module is loaded, and `fetch` supplies the other pointer.
        let each = fetch(|blocks| unsafe {
            sys::cuOccupancyMaxActiveBlocksPerMultiprocessor(
                blocks,
                self.raw(),
                threads as i32,
                shared_bytes as usize,
            )
        })?;
        Ok(each as u32 * self.limits.multiprocessors)
    }
}
