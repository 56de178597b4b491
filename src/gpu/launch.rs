//! The value that plain, batched and recorded launches all submit, and its limits.

use super::function::Function;
use super::stream::Stream;
use super::{Error, Result};
use crate::driver::ffi::{self, LaunchAttribute, LaunchConfig};
use crate::driver::{Status, check};
use cust::sys::{self, CUDA_KERNEL_NODE_PARAMS};
use smallvec::SmallVec;
use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

/// Up to this many arguments of up to eight bytes need no allocation.
pub const INLINE_ARGUMENTS: usize = 64;

#[derive(Clone, Copy, PartialEq, Hash)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub cluster: Option<[u32; 3]>,
    pub cooperative: bool,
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
    #[inline]
    pub(super) fn check(&self, stream: &Stream) -> Result<()> {
        let (function, shape) = (self.function, self.shape);
        stream.require_on(function.device, "kernel")?;
        self.check_extent("grid", shape.grid, function.limits.grid)?;
        self.check_extent("block", shape.block, function.limits.block)?;
        if let Some(required) = function.block.filter(|required| *required != shape.block) {
            let reason = format!(
                "it was compiled for blocks of {required:?}, not {:?}",
                shape.block
            );
            return Err(function.refusal(Status::INVALID_VALUE, reason));
        }
        let threads = shape.block.iter().product();
        function.check_threads(threads)?;
        function.allow_shared_bytes(shape.shared_bytes)?;
        if let Some(cluster) = shape.cluster.or(function.cluster) {
            self.check_cluster(cluster)?;
        }
        if shape.cooperative {
            self.check_residency(threads)
        } else {
            Ok(())
        }
    }

    #[inline]
    fn check_extent(&self, what: &str, size: [u32; 3], limit: [u32; 3]) -> Result<()> {
        match (0..3).find(|&axis| size[axis] == 0 || size[axis] > limit[axis]) {
            None => Ok(()),
            Some(axis) => {
                let (name, given, limit) = (["X", "Y", "Z"][axis], size[axis] as i32, limit[axis]);
                let reason = format!("{what}Dim{name} is {given}, and must be from 1 to {limit}");
                Err(self.function.refusal(Status::INVALID_VALUE, reason))
            }
        }
    }

    fn check_cluster(&self, cluster: [u32; 3]) -> Result<()> {
        let (function, grid) = (self.function, self.shape.grid);
        if !function.limits.clusters {
            let reason =
                "this device has no thread-block clusters, which need compute capability 9.0";
            return Err(function.refusal(Status::NOT_SUPPORTED, reason));
        }
        self.check_extent("cluster", cluster, grid)?;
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
        let blocks = volume(self.shape.grid);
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
        self.function.chainable && !self.shape.cooperative && self.shape.cluster.is_none()
    }

    pub(super) fn attributes(&self) -> impl Iterator<Item = LaunchAttribute> {
        let cooperative = self.shape.cooperative.then(LaunchAttribute::cooperative);
        cooperative
            .into_iter()
            .chain(self.shape.cluster.map(LaunchAttribute::cluster))
    }

    /// Lends the launch in the driver's form. The driver only reads through its pointers.
    #[inline]
    pub(super) fn with_node<T>(&self, call: impl FnOnce(&CUDA_KERNEL_NODE_PARAMS) -> T) -> T {
        let signature = &self.function.signature;
        assert_eq!(self.parameters.len(), signature.words);
        let base = self.parameters.as_ptr();
        let mut pointers = SmallVec::<[*mut c_void; INLINE_ARGUMENTS]>::new();
        pointers.extend(
            signature
                .parameters
                .iter()
                .map(|slot| base.wrapping_add(slot.word) as *mut c_void),
        );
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
    #[inline]
    pub(super) fn issue(&self, stream: &Stream) -> Result<()> {
        let Shape {
            grid,
            block,
            shared_bytes,
            cluster,
            cooperative,
        } = *self.shape;
        let launch = |node: &CUDA_KERNEL_NODE_PARAMS| {
            if cluster.is_none() && !cooperative {
                let ([gx, gy, gz], [bx, by, bz]) = (grid, block);
                // SAFETY: the function and stream are live, and there is a pointer to enough
                // bytes for each parameter that the driver says the function has.
                return check(unsafe {
                    sys::cuLaunchKernel(
                        node.func,
                        gx,
                        gy,
                        gz,
                        bx,
                        by,
                        bz,
                        shared_bytes,
                        stream.raw(),
                        node.kernelParams,
                        node.extra,
                    )
                });
            }
            let attributes: SmallVec<[_; 2]> = self.attributes().collect();
            let config = LaunchConfig {
                grid,
                block,
                shared_bytes,
                stream: stream.raw(),
                attributes: attributes.as_ptr(),
                attribute_count: attributes.len() as u32,
            };
            // SAFETY: as above, and `attributes` outlives the call.
            check(unsafe {
                ffi::cuLaunchKernelEx(&config, node.func, node.kernelParams, node.extra)
            })
        };
        stream
            .device
            .reclaiming(|| self.with_node(launch))
            .map_err(|error| self.blame(error))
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
