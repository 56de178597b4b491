//! The library's own kernel, which stands in for small fills and copies in a chain.
//!
//! A kernel's node is rewritten and run several times faster than a fill's or a copy's, and it
//! does not go stale when memory is freed.

use crate::device::Entered;
use crate::driver::{self, Command, DeviceCopy, Fill, KernelCall, Shape};
use crate::error::Result;
use std::sync::Arc;

const PTX: &str = include_str!("copy_kernel.ptx");
const THREADS: u32 = 256;
/// Each thread moves a unit of up to 16 bytes. With more of them the driver is as fast.
const MOST_UNITS: usize = 64 << 10;

pub struct CopyKernel {
    function: driver::Function,
    /// Whether a kernel finds pinned memory at the host's own address.
    pub reaches_host: bool,
}

/// A launch of the kernel.
pub struct CopyLaunch<'a> {
    function: &'a driver::Function,
    shape: Shape,
    parameters: [u64; 5],
}

impl CopyKernel {
    /// Like the load of any module, this waits for all the work on the device.
    pub fn load(entered: &Entered) -> Result<Self> {
        let module = Arc::new(driver::Module::load_ptx(entered, PTX)?);
        Ok(Self {
            function: driver::Function::find(entered, &module, "ferrocuda_copy")?,
            reaches_host: entered.context.device.uses_host_pointers()?,
        })
    }

    pub fn fill(&self, fill: Fill) -> Option<CopyLaunch<'_>> {
        let word = match fill.width {
            1 => (fill.value & 0xff) * 0x0101_0101,
            2 => (fill.value & 0xffff) * 0x0001_0001,
            _ => fill.value,
        };
        self.launch(fill.to, 0, word, fill.len)
    }

    pub fn copy(&self, copy: DeviceCopy) -> Option<CopyLaunch<'_>> {
        self.launch(copy.to, copy.from, 0, copy.len)
    }

    /// Gives `None` for work that is left to the driver.
    fn launch(&self, to: u64, from: u64, value: u32, len: usize) -> Option<CopyLaunch<'_>> {
        let unit = match (to | from | len as u64).trailing_zeros() {
            0 => 1,
            1 => 2,
            2 | 3 => 4,
            _ => 16,
        };
        let count = len / unit;
        // A node takes a new grid slowly, so similar lengths share one.
        let blocks = (count as u32).div_ceil(THREADS);
        (count <= MOST_UNITS).then(|| CopyLaunch {
            function: &self.function,
            shape: Shape {
                grid: [blocks.next_power_of_two(), 1, 1],
                block: [THREADS, 1, 1],
                shared_bytes: 0,
                cluster: None,
                cooperative: false,
            },
            parameters: [to, from, value.into(), count as u64, unit as u64],
        })
    }
}

impl CopyLaunch<'_> {
    pub fn blocks(&self) -> u32 {
        self.shape.grid[0]
    }

    pub fn command(&self) -> Command<'_> {
        Command::Kernel(KernelCall {
            function: self.function,
            shape: &self.shape,
            parameters: &self.parameters,
        })
    }
}
