//! The value that plain, batched and recorded launches all submit, and its limits.
//!
//! Code around the driver's launch runs about half as fast as it does alone, most likely from
//! cold predictors. So a plain launch is inlined into one frame, and the rest is `#[cold]`.

use super::function::Function;
use super::scratch::Scratch;
use super::stream::Stream;
use super::{Error, Result};
use crate::driver::ffi::{self, LaunchAttribute, LaunchConfig};
use crate::driver::{Status, check};
use cust::sys::{self, CUDA_KERNEL_NODE_PARAMS};
use smallvec::SmallVec;
use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub cluster: Option<[u32; 3]>,
    pub cooperative: bool,
}

impl Shape {
    #[inline(always)]
    fn is_plain(&self) -> bool {
        self.cluster.is_none() && !self.cooperative
    }

    /// Of a block whose extents have been checked.
    #[inline(always)]
    fn threads(&self) -> u32 {
        self.block.iter().product()
    }
}

#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub function: &'a Arc<Function>,
    pub shape: &'a Shape,
    /// Laid out by the function's signature.
    pub parameters: &'a [u64],
}

/// A launch that is kept for later.
pub struct StoredLaunch {
    function: Arc<Function>,
    shape: Shape,
    parameters: Vec<u64>,
}

impl Launch<'_> {
    pub const OPERATION: &'static str = "launch";

    pub(super) fn stored(self) -> StoredLaunch {
        StoredLaunch {
            function: self.function.clone(),
            shape: *self.shape,
            parameters: self.parameters.into(),
        }
    }

    /// Refuses a shape that the device or function cannot take, and opts in to what needs it.
    /// Runs inside [`Device::enter`](super::device::Device::enter).
    #[inline(always)]
    pub(super) fn check(&self, stream: &Stream) -> Result<()> {
        let (function, shape) = (self.function, self.shape);
        stream.require_on(function.device, "kernel")?;
        self.check_extent("grid", &shape.grid, &function.limits.grid)?;
        self.check_extent("block", &shape.block, &function.limits.block)?;
        function.check_threads(shape.threads())?;
        function.allow_shared_bytes(shape.shared_bytes)?;
        if shape.is_plain() && function.block.is_none() && function.cluster.is_none() {
            Ok(())
        } else {
            self.check_uncommon()
        }
    }

    #[inline(always)]
    fn check_extent(&self, what: &str, size: &[u32; 3], limit: &[u32; 3]) -> Result<()> {
        for axis in 0..3 {
            if size[axis].wrapping_sub(1) >= limit[axis] {
                return Err(self.refuse_extent(what, axis, size[axis], limit[axis]));
            }
        }
        Ok(())
    }

    #[cold]
    fn refuse_extent(&self, what: &str, axis: usize, size: u32, limit: u32) -> Error {
        let (name, given) = (["X", "Y", "Z"][axis], size as i32);
        let reason = format!("{what}Dim{name} is {given}, and must be from 1 to {limit}");
        self.function.refusal(Status::INVALID_VALUE, reason)
    }

    #[cold]
    fn check_uncommon(&self) -> Result<()> {
        let (function, shape) = (self.function, self.shape);
        if let Some(required) = function.block.filter(|required| *required != shape.block) {
            let reason = format!(
                "it was compiled for blocks of {required:?}, not {:?}",
                shape.block
            );
            return Err(function.refusal(Status::INVALID_VALUE, reason));
        }
        if let Some(cluster) = shape.cluster.or(function.cluster) {
            self.check_cluster(cluster)?;
        }
        if shape.cooperative {
            self.check_residency(shape.threads())
        } else {
            Ok(())
        }
    }

    fn grid_in_blocks(&self) -> [u32; 3] {
        let unit = self
            .function
            .cluster
            .filter(|_| self.function.blocks_are_clusters)
            .unwrap_or([1; 3]);
        [0, 1, 2].map(|axis| self.shape.grid[axis].saturating_mul(unit[axis]))
    }

    fn check_cluster(&self, cluster: [u32; 3]) -> Result<()> {
        let (function, grid) = (self.function, self.grid_in_blocks());
        if !function.limits.clusters {
            let reason =
                "this device has no thread-block clusters, which need compute capability 9.0";
            return Err(function.refusal(Status::NOT_SUPPORTED, reason));
        }
        self.check_extent("grid", &grid, &function.limits.grid)?;
        self.check_extent("cluster", &cluster, &grid)?;
        if (0..3).any(|axis| grid[axis] % cluster[axis] != 0) {
            let reason = format!("the grid {grid:?} must be a multiple of the cluster {cluster:?}");
            return Err(function.refusal(Status::INVALID_VALUE, reason));
        }
        if let Some(compiled) = function.cluster.filter(|compiled| *compiled != cluster) {
            let reason = format!("it was compiled for clusters of {compiled:?}, not {cluster:?}");
            return Err(function.refusal(Status::INVALID_VALUE, reason));
        }
        function.allow_cluster_of(volume(cluster))
    }

    fn check_residency(&self, threads: u32) -> Result<()> {
        let function = self.function;
        if !function.limits.cooperative {
            return Err(function.refusal(
                Status::NOT_SUPPORTED,
                "this device has no cooperative launches",
            ));
        }
        let blocks = volume(self.grid_in_blocks());
        let limit = function.resident_blocks(threads, self.shape.shared_bytes)?;
        if blocks > u64::from(limit) {
            let reason = format!(
                "a cooperative grid must be resident at once, but it has {blocks} blocks and only \
                 {limit} blocks of {threads} threads fit"
            );
            return Err(function.refusal(Status::COOPERATIVE_LAUNCH_TOO_LARGE, reason));
        }
        Ok(())
    }

    /// Whether a chain's node can be rewritten to this launch.
    #[inline]
    pub(super) fn is_chainable(&self) -> bool {
        self.function.chainable && self.shape.is_plain()
    }

    pub(super) fn attributes(&self) -> impl Iterator<Item = LaunchAttribute> {
        let cooperative = self.shape.cooperative.then(LaunchAttribute::cooperative);
        cooperative
            .into_iter()
            .chain(self.shape.cluster.map(LaunchAttribute::cluster))
    }

    /// Lends the launch in the driver's form. The driver only reads through its pointers.
    #[inline(always)]
    pub(super) fn with_node<T>(&self, call: impl FnOnce(&CUDA_KERNEL_NODE_PARAMS) -> T) -> T {
        let signature = &self.function.signature;
        assert!(self.parameters.len() == signature.words);
        let mut storage = Scratch::new();
        let pointers = storage.zeroed(signature.parameters.len());
        for (pointer, parameter) in pointers.iter_mut().zip(&signature.parameters) {
            *pointer = self.parameters.as_ptr().wrapping_add(parameter.word) as *mut c_void;
        }
        let Shape {
            grid,
            block,
            shared_bytes,
            ..
        } = *self.shape;
        call(&CUDA_KERNEL_NODE_PARAMS {
            func: self.function.raw(),
            gridDimX: grid[0],
            gridDimY: grid[1],
            gridDimZ: grid[2],
            blockDimX: block[0],
            blockDimY: block[1],
            blockDimZ: block[2],
            sharedMemBytes: shared_bytes,
            kernelParams: if pointers.is_empty() {
                ptr::null_mut()
            } else {
                pointers.as_mut_ptr()
            },
            extra: ptr::null_mut(),
        })
    }

    /// Gives the launch to the driver, while its function and buffers cannot be released.
    #[inline(always)]
    pub(super) fn issue(&self, stream: &Stream) -> Result<()> {
        let issued = stream.device.reclaiming(
            #[inline(always)]
            || {
                self.with_node(
                    #[inline(always)]
                    |node| self.issue_node(node, stream),
                )
            },
        );
        issued.map_err(|error| self.blame(error))
    }

    #[inline(always)]
    fn issue_node(&self, node: &CUDA_KERNEL_NODE_PARAMS, stream: &Stream) -> Result<(), Status> {
        if !self.shape.is_plain() {
            return self.issue_with_attributes(node.kernelParams, stream);
        }
        let ([gx, gy, gz], [bx, by, bz]) = (self.shape.grid, self.shape.block);
        // SAFETY: the function and stream are live, and there is a pointer to enough bytes for
        // each parameter that the driver says the function has.
        check(unsafe {
            sys::cuLaunchKernel(
                node.func,
                gx,
                gy,
                gz,
                bx,
                by,
                bz,
                node.sharedMemBytes,
                stream.raw(),
                node.kernelParams,
                node.extra,
            )
        })
    }

    #[cold]
    fn issue_with_attributes(
        &self,
        parameters: *mut *mut c_void,
        stream: &Stream,
    ) -> Result<(), Status> {
        let Shape {
            grid,
            block,
            shared_bytes,
            ..
        } = *self.shape;
        let attributes: SmallVec<[_; 2]> = self.attributes().collect();
        let config = LaunchConfig {
            grid,
            block,
            shared_bytes,
            stream: stream.raw(),
            attributes: attributes.as_ptr(),
            attribute_count: attributes.len() as u32,
        };
        // SAFETY: as in `issue_node`, and `attributes` outlives the call.
        check(unsafe {
            ffi::cuLaunchKernelEx(&config, self.function.raw(), parameters, ptr::null_mut())
        })
    }

    /// Says which launch the driver refused. A fault comes from earlier work instead.
    #[cold]
    pub(super) fn blame(&self, error: Error) -> Error {
        if error.is_fatal() {
            return error;
        }
        let Shape {
            grid,
            block,
            shared_bytes,
            cluster,
            ..
        } = *self.shape;
        let cluster = cluster
            .map(|size| format!(", cluster {size:?}"))
            .unwrap_or_default();
        error.because(format!(
            "kernel {} with grid {grid:?}, block {block:?}{cluster} and {shared_bytes} bytes of dynamic shared memory",
            self.function.signature.name
        ))
    }
}

impl StoredLaunch {
    #[inline]
    pub(super) fn as_launch(&self) -> Launch<'_> {
        Launch {
            function: &self.function,
            shape: &self.shape,
            parameters: &self.parameters,
        }
    }

    /// Becomes another launch, without allocating if it can.
    #[inline]
    pub(super) fn assign(&mut self, launch: Launch) {
        if !Arc::ptr_eq(&self.function, launch.function) {
            self.function = launch.function.clone();
        }
        self.shape = *launch.shape;
        launch.parameters.clone_into(&mut self.parameters);
    }
}

impl PartialEq for Launch<'_> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(self.function, other.function)
            && self.shape == other.shape
            && self.parameters == other.parameters
    }
}

fn volume(size: [u32; 3]) -> u64 {
    size.into_iter().map(u64::from).fold(1, u64::saturating_mul)
}
