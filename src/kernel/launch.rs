//! A launch whose grid has been checked against its function and device.
//!
//! Code around the driver's launch runs about half as fast as it does alone, most likely from
//! cold predictors. So the usual case is inlined into one frame, and the rest is `#[cold]`.

use super::function::Function;
use crate::device::Entered;
use crate::driver::{KernelCall, Shape, Status};
use crate::error::{Error, Result};
use std::fmt;
use std::sync::Arc;

#[derive(Clone, Copy)]
pub struct Launch<'a> {
    function: &'a Arc<Function>,
    shape: &'a Shape,
    /// Laid out by the function's signature.
    parameters: &'a [u64],
}

/// A launch that is kept for later.
#[derive(Clone)]
pub struct StoredLaunch {
    function: Arc<Function>,
    shape: Shape,
    parameters: Vec<u64>,
}

impl<'a> Launch<'a> {
    /// Refuses a shape that the device or function cannot take, and opts in to what needs it.
    #[inline(always)]
    pub fn check(
        entered: &Entered,
        function: &'a Arc<Function>,
        shape: &'a Shape,
        parameters: &'a [u64],
    ) -> Result<Self> {
        let launch = Self {
            function,
            shape,
            parameters,
        };
        launch.check_extent("grid", &shape.grid, &function.limits.grid)?;
        launch.check_extent("block", &shape.block, &function.limits.block)?;
        function.check_threads(entered, launch.threads())?;
        function.allow_shared_bytes(entered, shape.shared_bytes)?;
        if !shape.is_plain() || function.block.is_some() || function.cluster.is_some() {
            launch.check_uncommon(entered)?;
        }
        Ok(launch)
    }

    /// Of a block whose extents have been checked.
    #[inline(always)]
    fn threads(&self) -> u32 {
        self.shape.block.iter().product()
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
    fn check_uncommon(&self, entered: &Entered) -> Result<()> {
        let (function, shape) = (self.function, self.shape);
        if let Some(required) = function.block.filter(|required| *required != shape.block) {
            let reason = format!(
                "it was compiled for blocks of {required:?}, not {:?}",
                shape.block
            );
            return Err(function.refusal(Status::INVALID_VALUE, reason));
        }
        if let Some(cluster) = shape.cluster.or(function.cluster) {
            self.check_cluster(entered, cluster)?;
        }
        if shape.cooperative {
            self.check_residency(entered, self.threads())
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

    fn check_cluster(&self, entered: &Entered, cluster: [u32; 3]) -> Result<()> {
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
        function.allow_cluster_of(entered, volume(cluster))
    }

    fn check_residency(&self, entered: &Entered, threads: u32) -> Result<()> {
        let function = self.function;
        if !function.limits.cooperative {
            return Err(function.refusal(
                Status::NOT_SUPPORTED,
                "this device has no cooperative launches",
            ));
        }
        let blocks = volume(self.grid_in_blocks());
        let limit = function.resident_blocks(entered, threads, self.shape.shared_bytes)?;
        if blocks > u64::from(limit) {
            let reason = format!(
                "a cooperative grid must be resident at once, but it has {blocks} blocks and only \
                 {limit} blocks of {threads} threads fit"
            );
            return Err(function.refusal(Status::COOPERATIVE_LAUNCH_TOO_LARGE, reason));
        }
        Ok(())
    }

    /// Whether the driver is sure to accept the launch later, also as a node of a chain.
    #[inline(always)]
    pub fn can_be_queued(&self, entered: &Entered) -> bool {
        self.shape.is_plain() && self.function.can_be_queued(entered)
    }

    #[inline(always)]
    pub fn function(&self) -> &'a Arc<Function> {
        self.function
    }

    #[inline(always)]
    pub fn call(&self) -> KernelCall<'a> {
        KernelCall {
            function: &self.function.driver,
            shape: self.shape,
            parameters: self.parameters,
        }
    }

    pub fn stored(self) -> StoredLaunch {
        StoredLaunch {
            function: self.function.clone(),
            shape: *self.shape,
            parameters: self.parameters.into(),
        }
    }
}

impl fmt::Display for Launch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Shape {
            grid,
            block,
            shared_bytes,
            cluster,
            ..
        } = *self.shape;
        write!(
            f,
            "kernel {} with grid {grid:?}, block {block:?}",
            self.function.signature.name
        )?;
        if let Some(size) = cluster {
            write!(f, ", cluster {size:?}")?;
        }
        write!(f, " and {shared_bytes} bytes of dynamic shared memory")
    }
}

impl StoredLaunch {
    #[inline]
    pub fn as_launch(&self) -> Launch<'_> {
        Launch {
            function: &self.function,
            shape: &self.shape,
            parameters: &self.parameters,
        }
    }

    /// Becomes another launch, without allocating if it can.
    #[inline]
    pub fn assign(&mut self, launch: Launch) {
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
