//! The interpreter.
//!
//! A launch runs on one host thread. The blocks that must be resident together (a cluster, or a
//! whole cooperative grid) take turns, and each of their threads runs until it has to wait.

mod builtins;
mod spaces;
mod sync;
mod thread;

use crate::memory::{self, POISON, Pool};
use crate::module::Code;
use crate::ptx::Kernel;
use crate::status::{Result, Status};
use spaces::{GlobalCache, Spaces};
use std::sync::atomic::Ordering;
use std::time::Instant;
use thread::{State, Thread};

#[derive(Clone, Copy)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared: u32,
    pub cluster: Option<[u32; 3]>,
    pub cooperative: bool,
}

pub fn volume(size: [u32; 3]) -> u64 {
    size.into_iter().map(u64::from).product()
}

/// Every index within `size`, with x changing fastest.
fn indices([width, height, depth]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..depth).flat_map(move |z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])))
}

/// What stays the same throughout a launch.
struct Context<'a> {
    code: &'a Code,
    kernel: &'a Kernel,
    shape: &'a Shape,
    arguments: &'a [u8],
    workspace: u64,
    stack_limit: u64,
}

/// Why a kernel was stopped.
struct Fault {
    status: Status,
    reason: String,
}

type Outcome<T = ()> = std::result::Result<T, Box<Fault>>;

#[cold]
fn fault(status: Status, reason: impl Into<String>) -> Box<Fault> {
    Box::new(Fault {
        status,
        reason: reason.into(),
    })
}

#[derive(Default)]
struct Block<'a> {
    index: [u32; 3],
    threads: Vec<Thread<'a>>,
    /// How many threads have passed `bar.arrive` at each barrier.
    arrived: [usize; 16],
}

#[derive(Default)]
struct Cluster<'a> {
    blocks: Vec<Block<'a>>,
    /// The shared memory of each block.
    shared: Vec<Vec<u8>>,
}

pub fn run(
    code: &Code,
    kernel: &Kernel,
    shape: &Shape,
    arguments: &[u8],
    stack_limit: u64,
) -> Result {
    let mut context = Context {
        code,
        kernel,
        shape,
        arguments,
        workspace: 0,
        stack_limit,
    };
    let pool = Pool::Internal(code.device.ordinal);
    if shape.cooperative {
        let workspace = memory::allocate(pool, 8, u64::MAX, None)?;
        workspace.update(workspace.address, 8, |_| 0);
        context.workspace = workspace.address;
    }
    let outcome = context.run_grid();
    if shape.cooperative {
        memory::free(pool, context.workspace)?;
    }
    outcome.map_err(|fault| {
        eprintln!(
            "ferrocuda emulator: kernel {:?} stopped: {}",
            kernel.name, fault.reason
        );
        fault.status
    })
}

impl<'a> Context<'a> {
    fn run_grid(&'a self) -> Outcome {
        let entry = &self.code.program.functions[self.kernel.function];
        if u64::from(entry.local_bytes) > self.stack_limit {
            return Err(fault(Status::ILLEGAL_ADDRESS, "stack overflow"));
        }
        let cluster = self.shape.cluster.unwrap_or([1; 3]);
        let clusters = [0, 1, 2].map(|axis| self.shape.grid[axis] / cluster[axis]);
        let mut resident = Vec::new();
        resident.resize_with(
            if self.shape.cooperative {
                volume(clusters) as usize
            } else {
                1
            },
            Cluster::default,
        );
        let mut globals = GlobalCache::default();
        let mut next = 0;
        for index in indices(clusters) {
            resident[next].start(self, index, cluster);
            next = (next + 1) % resident.len();
            if next == 0 {
                self.run_resident(&mut resident, &mut globals)?;
            }
        }
        Ok(())
    }

    fn run_resident(&'a self, clusters: &mut [Cluster<'a>], globals: &mut GlobalCache) -> Outcome {
        loop {
            self.code
                .device
                .health()
                .map_err(|status| fault(status, "other work killed the context"))?;
            if !self.code.loaded.load(Ordering::Relaxed) {
                return Err(fault(Status::ILLEGAL_ADDRESS, "its module was unloaded"));
            }
            let mut progressed = false;
            for cluster in clusters.iter_mut() {
                progressed |= cluster.take_turn(self, globals)?;
            }
            let mut states = clusters
                .iter()
                .flat_map(|cluster| &cluster.blocks)
                .flat_map(|block| &block.threads)
                .map(|thread| thread.state);
            if states.clone().all(|state| state == State::Exited) {
                return Ok(());
            }
            if !progressed {
                let wake = states
                    .by_ref()
                    .filter_map(|state| {
                        if let State::Asleep(until) = state {
                            Some(until)
                        } else {
                            None
                        }
                    })
                    .min();
                let wake = wake.ok_or_else(|| {
                    fault(
                        Status::LAUNCH_FAILED,
                        "its threads wait for each other forever",
                    )
                })?;
                std::thread::sleep(wake - Instant::now());
            }
        }
    }
}

impl<'a> Cluster<'a> {
    /// Sets up the cluster at `index` in the grid, reusing the storage of the one before it.
    fn start(&mut self, context: &'a Context, index: [u32; 3], size: [u32; 3]) {
        self.blocks
            .resize_with(volume(size) as usize, Block::default);
        self.shared.resize_with(self.blocks.len(), Vec::new);
        for ((block, shared), offset) in self
            .blocks
            .iter_mut()
            .zip(&mut self.shared)
            .zip(indices(size))
        {
            shared.clear();
            shared.resize(
                (context.kernel.static_shared + context.shape.dynamic_shared) as usize,
                POISON,
            );
            block.index = [0, 1, 2].map(|axis| index[axis] * size[axis] + offset[axis]);
            block.arrived.fill(0);
            if block.threads.is_empty() {
                block
                    .threads
                    .extend(indices(context.shape.block).map(|index| Thread::new(context, index)));
            }
            block
                .threads
                .iter_mut()
                .for_each(|thread| thread.start(context));
        }
    }

    /// Runs each thread that can run, then releases those whose wait is over. Tells whether
    /// anything happened.
    fn take_turn(&mut self, context: &'a Context, globals: &mut GlobalCache) -> Outcome<bool> {
        let mut progressed = false;
        for (rank, block) in self.blocks.iter_mut().enumerate() {
            let mut spaces = Spaces {
                device: context.code.device,
                globals,
                shared: &mut self.shared,
                rank,
            };
            for thread in &mut block.threads {
                if thread.can_run() {
                    progressed = true;
                    thread
                        .run(context, block.index, &mut block.arrived, &mut spaces)
                        .map_err(|mut fault| {
                            fault.reason += &format!(
                                " (line {}, block {:?}, thread {:?})",
                                thread.last_step().line,
                                block.index,
                                thread.index
                            );
                            fault
                        })?;
                }
            }
            progressed |= sync::release_block(block);
        }
        Ok(sync::release_cluster(&mut self.blocks) || progressed)
    }
}
