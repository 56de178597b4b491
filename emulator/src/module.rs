//! Loaded modules and their kernels.

use crate::attributes::*;
use crate::device::Device;
use crate::handles::{Handle, Table};
use crate::image;
use crate::jit::Jit;
use crate::memory::{self, Pool, Span};
use crate::ptx::{self, Externals, Kernel, Program};
use crate::settings::SETTINGS;
use crate::status::{Result, Status, valid};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, Ordering::Relaxed};

pub static FUNCTIONS: Table<Function> = Table::new();

/// A program on a device. Queued launches hold on to it, so that they can tell it was unloaded.
pub struct Code {
    pub device: &'static Device,
    pub program: Program,
    pub loaded: AtomicBool,
}

pub struct Module {
    pub code: Arc<Code>,
    /// One for each of the program's kernels.
    pub functions: Vec<Handle>,
}

pub struct Function {
    pub code: Arc<Code>,
    index: usize,
    pub max_dynamic_shared: AtomicU32,
    pub large_clusters: AtomicBool,
    carveout: AtomicI32,
    cache_config: AtomicU32,
}

impl Module {
    pub fn load(device: &'static Device, image: &[u8], jit: &mut Jit) -> Result<Self> {
        let program = ptx::compile(
            &image::sources(image)?,
            Externals::Refused,
            jit.register_limit(),
        );
        let program = program.map_err(|error| jit.fail(error))?;
        jit.describe(&program);
        let code = Arc::new(Code {
            device,
            program,
            loaded: AtomicBool::new(true),
        });
        let functions = (0..code.program.kernels.len())
            .map(|index| FUNCTIONS.insert(Function::new(&code, index)));
        let module = Self {
            functions: functions.collect(),
            code,
        };
        module.place_globals().inspect_err(|_| module.unload())?;
        Ok(module)
    }

    fn place_globals(&self) -> Result {
        let device = self.code.device;
        for global in &self.code.program.globals {
            memory::allocate(
                Pool::Internal(device.ordinal),
                global.len,
                SETTINGS.memory,
                Some(global.address),
            )?;
            Span::new(device, global.address, global.len as usize)?.fill(&[0])?;
            Span::new(device, global.address, global.initial.len())?.write(&global.initial)?;
        }
        Ok(())
    }

    /// Releases everything at once, without waiting for launches.
    pub fn unload(&self) {
        self.code.loaded.store(false, Relaxed);
        for &function in &self.functions {
            FUNCTIONS
                .remove(function)
                .expect("a module is unloaded once");
        }
        let blocks = self
            .code
            .program
            .globals
            .iter()
            .filter_map(|global| memory::find(global.address));
        blocks.for_each(|block| block.release());
    }
}

impl Function {
    fn new(code: &Arc<Code>, index: usize) -> Self {
        Self {
            code: code.clone(),
            index,
            max_dynamic_shared: AtomicU32::new(
                SHARED_PER_BLOCK - code.program.kernels[index].static_shared,
            ),
            large_clusters: AtomicBool::new(false),
            carveout: AtomicI32::new(-1),
            cache_config: AtomicU32::new(0),
        }
    }

    pub fn kernel(&self) -> &Kernel {
        &self.code.program.kernels[self.index]
    }

    pub fn local_bytes(&self) -> u32 {
        self.code.program.functions[self.kernel().function].local_bytes
    }

    /// The kernel's own preference, or else its context's.
    pub fn cache_config(&self) -> u32 {
        match self.cache_config.load(Relaxed) {
            0 => self.code.device.cache_config.load(Relaxed),
            own => own,
        }
    }

    pub fn set_cache_config(&self, config: u32) {
        self.cache_config.store(config, Relaxed);
    }

    /// How many threads of this kernel the registers of a multiprocessor can hold.
    pub fn threads_by_registers(&self) -> u32 {
        let granule = 4 * WARP;
        REGISTERS / self.kernel().registers.next_multiple_of(8) / granule * granule
    }

    pub fn max_threads(&self) -> u32 {
        self.threads_by_registers()
            .min(self.kernel().tuning.max_threads())
    }

    /// How many blocks can be resident on one multiprocessor.
    pub fn occupancy(&self, threads: u32, dynamic_shared: usize) -> u32 {
        if threads > self.max_threads()
            || dynamic_shared > self.max_dynamic_shared.load(Relaxed) as usize
        {
            return 0;
        }
        let shared =
            self.kernel().static_shared + dynamic_shared as u32 + SHARED_RESERVED_PER_BLOCK;
        let by_shared = SHARED_PER_MULTIPROCESSOR / shared.next_multiple_of(128);
        let by_threads = self.threads_by_registers().min(THREADS_PER_MULTIPROCESSOR)
            / threads.next_multiple_of(WARP);
        by_shared.min(by_threads).min(BLOCKS_PER_MULTIPROCESSOR)
    }

    /// The value of a `CUfunction_attribute`.
    pub fn attribute(&self, number: i32) -> Result<i32> {
        let kernel = self.kernel();
        let constants = self
            .code
            .program
            .globals
            .iter()
            .filter(|global| global.constant);
        Ok(match number {
            0 => self.max_threads(),
            1 => kernel.static_shared,
            2 => constants.map(|global| global.len as u32).sum(),
            3 => self.local_bytes(),
            4 => kernel.registers,
            5 => kernel.target,
            6 => SETTINGS.capability,
            7 | 15 => 0, // cache mode, cluster scheduling policy
            8 => self.max_dynamic_shared.load(Relaxed),
            9 => self.carveout.load(Relaxed) as u32,
            10 => kernel.tuning.explicit_cluster.into(),
            11..=13 => kernel
                .tuning
                .cluster
                .map_or(0, |cluster| cluster[number as usize - 11]),
            14 => self.large_clusters.load(Relaxed).into(),
            _ => return Err(Status::INVALID_VALUE),
        } as i32)
    }

    pub fn set_attribute(&self, number: i32, value: i32) -> Result {
        match number {
            8 => {
                valid(value as u32 <= SHARED_PER_BLOCK_OPT_IN - self.kernel().static_shared)?;
                self.max_dynamic_shared.store(value as u32, Relaxed);
            }
            9 if (-1..=100).contains(&value) => self.carveout.store(value, Relaxed),
            14 => self.large_clusters.store(value != 0, Relaxed),
            _ => return Err(Status::INVALID_VALUE),
        }
        Ok(())
    }
}
