//! The things that a stream or a graph's node can run.
//!
//! Device addresses are plain numbers here: a wrong one faults the device, not the process.

use super::event::Event;
use super::kernel::KernelCall;
use std::sync::Arc;

#[derive(Clone, Copy)]
pub enum Command<'a> {
    Kernel(KernelCall<'a>),
    Fill(Fill),
    Copy(DeviceCopy),
    Host(HostCopy),
    Record(&'a Arc<Event>),
}

/// Repeats the low `width` bytes of `value` over `len` bytes; `width` is 1, 2 or 4.
#[derive(Clone, Copy, PartialEq)]
pub struct Fill {
    pub to: u64,
    pub len: usize,
    pub value: u32,
    pub width: usize,
}

/// A copy between two ranges of device memory. The result is undefined if they overlap.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DeviceCopy {
    pub to: u64,
    pub from: u64,
    pub len: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    ToDevice,
    ToHost,
}

/// A copy between host and device memory.
#[derive(Clone, Copy, PartialEq)]
pub struct HostCopy {
    pub(super) direction: Direction,
    pub(super) device: u64,
    pub(super) host: usize,
    pub(super) len: usize,
}

impl HostCopy {
    /// # Safety
    /// The `len` bytes at `host` stay valid, and writable for a download, until every run of the
    /// copy has finished. No Rust reference to them is used during a run.
    pub unsafe fn new(direction: Direction, device: u64, host: usize, len: usize) -> Self {
        Self {
            direction,
            device,
            host,
            len,
        }
    }

    /// Its two sides, for a device that finds host memory at the host's own address.
    pub fn addresses(self) -> DeviceCopy {
        let (to, from) = match self.direction {
            Direction::ToDevice => (self.device, self.host as u64),
            Direction::ToHost => (self.host as u64, self.device),
        };
        DeviceCopy {
            to,
            from,
            len: self.len,
        }
    }
}
