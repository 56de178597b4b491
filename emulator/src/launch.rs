//! One kernel launch, with its arguments captured, and the driver's checks on it.

use crate::attributes::*;
use crate::control::{KERNELS_RUN, LATEST_CACHE_CONFIG};
use crate::exec::{self, Shape, volume};
use crate::module::Function;
use crate::queue::Work;
use crate::settings::SETTINGS;
use crate::status::{Result, Status, require, valid};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone)]
pub struct Launch {
    pub function: Arc<Function>,
    pub shape: Shape,
    pub arguments: Vec<u8>,
}

/// The settings that a kernel runs with. A graph keeps those of its instantiation.
#[derive(Clone, Copy)]
pub struct Conditions {
    pub stack_limit: u64,
    pub cache_config: u32,
}

fn within(size: [u32; 3], limit: [u32; 3]) -> bool {
    size.iter()
        .zip(limit)
        .all(|(size, limit)| (1..=limit).contains(size))
}

impl Launch {
    /// Applies a `CUlaunchAttribute`, given as its id and the first words of its value.
    pub fn set_attribute(&mut self, id: u32, value: [u32; 3]) -> Result {
        match id {
            0 | 5 | 8 => {} // ignore, cluster scheduling policy, priority
            2 => self.shape.cooperative = value[0] != 0,
            4 => self.shape.cluster = Some(value).filter(|&size| size != [0; 3]),
            _ => return Err(Status::NOT_SUPPORTED),
        }
        Ok(())
    }

    /// Whether the launch is neither cooperative nor clustered.
    pub fn is_plain(&self) -> bool {
        let tuning = &self.function.kernel().tuning;
        !self.shape.cooperative
            && self.shape.cluster.or(tuning.cluster).is_none()
            && !tuning.explicit_cluster
    }

    /// The checks that do not depend on launch attributes.
    pub fn check_sizes(&self) -> Result {
        let Shape {
            grid,
            block,
            dynamic_shared,
            ..
        } = self.shape;
        let tuning = &self.function.kernel().tuning;
        valid(within(grid, MAX_GRID) && within(block, MAX_BLOCK))?;
        valid(volume(block) <= tuning.max_threads().into())?;
        valid(
            tuning
                .required_block
                .is_none_or(|required| required == block),
        )?;
        valid(dynamic_shared <= self.function.max_dynamic_shared.load(Relaxed))?;
        require(
            volume(block) <= self.function.threads_by_registers().into(),
            Status::LAUNCH_OUT_OF_RESOURCES,
        )
    }

    fn checked_cluster(&self) -> Result<Option<[u32; 3]>> {
        let tuning = &self.function.kernel().tuning;
        let Some(cluster) = self.shape.cluster.or(tuning.cluster) else {
            return require(!tuning.explicit_cluster, Status::INVALID_CLUSTER_SIZE).map(|()| None);
        };
        require(SETTINGS.has_clusters(), Status::NOT_SUPPORTED)?;
        let limit = if self.function.large_clusters.load(Relaxed) {
            16
        } else {
            8
        };
        let fits = within(cluster, [limit; 3])
            && volume(cluster) <= limit.into()
            && tuning.cluster.is_none_or(|required| required == cluster)
            && (0..3).all(|axis| self.shape.grid[axis].is_multiple_of(cluster[axis]));
        require(fits, Status::INVALID_CLUSTER_SIZE).map(|()| Some(cluster))
    }

    /// Checks the launch and turns it into work for a stream.
    pub fn into_work(mut self, conditions: Conditions) -> Result<Work> {
        let tuning = &self.function.kernel().tuning;
        if let Some(cluster) = tuning.cluster.filter(|_| tuning.blocks_are_clusters) {
            self.shape.grid =
                [0, 1, 2].map(|axis| self.shape.grid[axis].saturating_mul(cluster[axis]));
        }
        self.check_sizes()?;
        self.shape.cluster = self.checked_cluster()?;
        let Self {
            function,
            shape,
            arguments,
        } = self;
        if shape.cooperative {
            require(SETTINGS.cooperative, Status::NOT_SUPPORTED)?;
            let resident = MULTIPROCESSORS
                * function.occupancy(volume(shape.block) as u32, shape.dynamic_shared as usize);
            require(
                volume(shape.grid) <= resident.into(),
                Status::COOPERATIVE_LAUNCH_TOO_LARGE,
            )?;
        }
        Ok(Arc::new(move || {
            KERNELS_RUN.raise();
            LATEST_CACHE_CONFIG.store(conditions.cache_config, Relaxed);
            exec::run(
                &function.code,
                function.kernel(),
                &shape,
                &arguments,
                conditions.stack_limit,
            )
        }))
    }
}
