//! One piece of a stream's work, as queues, chains and recorded graphs keep it.

use super::copy_kernel::{CopyKernel, CopyLaunch};
use crate::device::{Context, Entered};
use crate::driver::{self, Command, DeviceCopy, Direction, Fill};
use crate::error::Result;
use crate::kernel::StoredLaunch;
use crate::memory::PinnedSpan;
use std::fmt;
use std::sync::Arc;

#[derive(Clone)]
pub enum Operation {
    Launch(StoredLaunch),
    Fill(Fill),
    Copy(DeviceCopy),
    Host(PinnedCopy),
    Record(Arc<driver::Event>),
}

/// A copy between device memory and pinned memory that has been lent to the device's context.
#[derive(Clone)]
pub struct PinnedCopy {
    direction: Direction,
    device: u64,
    host: PinnedSpan,
}

/// The [kind](Operation::kind) of a kernel's node with no cache configuration.
pub const KERNEL: u64 = 1;

/// Folds a word into a hash. A collision costs only time.
#[inline]
pub fn mix(hash: u64, word: u64) -> u64 {
    (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// A hash of the operations' [kinds](Operation::kind).
pub fn kinds(operations: &[Operation]) -> u64 {
    operations.iter().map(Operation::kind).fold(1, mix)
}

impl Operation {
    /// A copy for the streams of the entered context.
    pub fn pinned_copy(
        entered: &Entered,
        direction: Direction,
        device: u64,
        host: PinnedSpan,
    ) -> Result<Self> {
        host.lend(entered)?;
        Ok(Self::Host(PinnedCopy {
            direction,
            device,
            host,
        }))
    }

    /// Pins its host memory again, if a reset of another device has unpinned it.
    pub fn pin(&self, entered: &Entered) -> Result<()> {
        match self {
            Self::Host(copy) => copy.host.lend(entered),
            _ => Ok(()),
        }
    }

    /// Keeps its host memory from being reused until the event has happened.
    pub fn keep_host_memory(&self, context: &'static Context, end: &Arc<driver::Event>) {
        if let Self::Host(copy) = self {
            copy.host.keep_until(context, end);
        }
    }

    #[inline]
    pub fn command(&self) -> Command<'_> {
        match self {
            Self::Launch(launch) => Command::Kernel(launch.as_launch().call()),
            Self::Fill(fill) => Command::Fill(*fill),
            Self::Copy(copy) => Command::Copy(*copy),
            Self::Host(copy) => {
                // SAFETY: the span was lent when the operation was made, an operation stays in that
                // context, and a graph keeps the operations of its nodes.
                Command::Host(unsafe { copy.host.copy(copy.direction, copy.device) })
            }
            Self::Record(event) => Command::Record(event),
        }
    }

    /// The launch of the copy kernel that does the same, if there is one.
    #[inline]
    pub fn by_kernel<'a>(&self, kernel: Option<&'a CopyKernel>) -> Option<CopyLaunch<'a>> {
        let kernel = kernel?;
        match self.command() {
            Command::Fill(fill) => kernel.fill(fill),
            Command::Copy(copy) => kernel.copy(copy),
            Command::Host(copy) if kernel.reaches_host => kernel.copy(copy.addresses()),
            _ => None,
        }
    }

    /// About how many nanoseconds its call takes before it reaches the queue, beyond what a
    /// launch's does.
    #[inline]
    pub fn preparation(&self) -> u64 {
        match self {
            Self::Host(copy) if copy.direction == Direction::ToDevice => {
                1500 + copy.host.len as u64 / 4
            }
            Self::Host(_) => 1500,
            _ => 0,
        }
    }

    pub fn is_launch(&self) -> bool {
        matches!(self, Self::Launch(_))
    }

    pub fn is_untimed_record(&self) -> bool {
        matches!(self, Self::Record(event) if !event.keeps_time)
    }

    pub fn uses_stack(&self) -> bool {
        matches!(self, Self::Launch(launch) if launch.as_launch().function().uses_stack)
    }

    /// Whether the driver looks up the memory that it names.
    pub fn names_memory(&self) -> bool {
        matches!(self, Self::Fill(_) | Self::Copy(_) | Self::Host(_))
    }

    /// A graph's node can be rewritten only to an operation of the same kind.
    #[inline]
    pub fn kind(&self) -> u64 {
        match self {
            // A node may keep the cache configuration of the function that it was built with.
            Self::Launch(launch) => {
                KERNEL + 16 * launch.as_launch().function().cache_config() as u64
            }
            Self::Copy(_) => 2,
            Self::Record(event) => 10 + u64::from(event.keeps_time),
            Self::Host(copy) => 4 + u64::from(copy.direction == Direction::ToHost),
            Self::Fill(fill) => 5 + fill.width as u64,
        }
    }

    /// A hash of its kind and, for a launch, its function.
    #[inline]
    pub fn identity(&self) -> u64 {
        match self {
            Self::Launch(launch) => mix(0, Arc::as_ptr(launch.as_launch().function()) as u64),
            other => mix(0, other.kind()),
        }
    }

    /// A hash of what is slow to rewrite in a node: everything but a launch's arguments.
    #[inline]
    pub fn pattern(&self) -> u64 {
        let Self::Launch(launch) = self else {
            return self.identity();
        };
        let shape = launch.as_launch().call().shape;
        let sizes =
            (0..3).map(|axis| u64::from(shape.grid[axis]) << 32 | u64::from(shape.block[axis]));
        sizes.fold(mix(self.identity(), shape.shared_bytes.into()), mix)
    }

    /// Becomes a copy of `other`, without allocating if it can.
    #[inline]
    pub fn assign(&mut self, other: &Self) {
        match (self, other) {
            (Self::Launch(own), Self::Launch(other)) => own.assign(other.as_launch()),
            (own, other) => *own = other.clone(),
        }
    }
}

impl PartialEq for Operation {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        if let (Self::Launch(own), Self::Launch(other)) = (self, other) {
            return own.as_launch() == other.as_launch();
        }
        match (self.command(), other.command()) {
            (Command::Fill(own), Command::Fill(other)) => own == other,
            (Command::Copy(own), Command::Copy(other)) => own == other,
            (Command::Host(own), Command::Host(other)) => own == other,
            (Command::Record(own), Command::Record(other)) => Arc::ptr_eq(own, other),
            _ => false,
        }
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Launch(launch) => write!(f, "a launch of {}", launch.as_launch()),
            Self::Fill(fill) => write!(f, "a fill of {} bytes", fill.len),
            Self::Copy(copy) => write!(f, "a copy of {} bytes between buffers", copy.len),
            Self::Host(copy) => write!(
                f,
                "a copy of {} bytes between host and device",
                copy.host.len
            ),
            Self::Record(_) => f.write_str("the record of an event"),
        }
    }
}
