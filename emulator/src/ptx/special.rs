//! Special registers.

use crate::attributes::{CLOCK_KHZ, MULTIPROCESSORS, WARP};
use crate::exec::{Shape, volume};
use std::sync::LazyLock;
use std::time::{Instant, SystemTime, UNIX_EPOCH};

/// Where a thread is in its launch.
pub struct Position<'a> {
    pub shape: &'a Shape,
    pub block: [u32; 3],
    pub thread: [u32; 3],
    /// The address of the words that a cooperative grid synchronizes on, or 0.
    pub workspace: u64,
}

#[derive(Clone, Copy)]
pub struct Special {
    read: fn(&Position, usize) -> u64,
    axis: usize,
    pub is_clock: bool,
}

fn linear(index: [u32; 3], size: [u32; 3]) -> u64 {
    (0..3).rev().fold(0, |sum, axis| {
        sum * u64::from(size[axis]) + u64::from(index[axis])
    })
}

impl Position<'_> {
    fn cluster(&self) -> [u32; 3] {
        self.shape.cluster.unwrap_or([1; 3])
    }

    fn in_cluster(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.block[axis] % self.cluster()[axis])
    }

    fn lane(&self) -> u64 {
        linear(self.thread, self.shape.block) % u64::from(WARP)
    }
}

/// Nanoseconds since 1970, on a clock that never goes back.
fn now() -> u64 {
    static START: LazyLock<(SystemTime, Instant)> =
        LazyLock::new(|| (SystemTime::now(), Instant::now()));
    (START.0.duration_since(UNIX_EPOCH).unwrap_or_default() + START.1.elapsed()).as_nanos() as u64
}

impl Special {
    pub fn parse(name: &str) -> Option<Self> {
        let (stem, axis) = match name.split_once('.') {
            Some((stem, axis)) => (
                stem,
                Some(["x", "y", "z"].iter().position(|&known| known == axis)?),
            ),
            None => (name, None),
        };
        let read: fn(&Position, usize) -> u64 = match (stem, axis) {
            ("%tid", Some(_)) => |at, axis| at.thread[axis].into(),
            ("%ntid", Some(_)) => |at, axis| at.shape.block[axis].into(),
            ("%ctaid", Some(_)) => |at, axis| at.block[axis].into(),
            ("%nctaid", Some(_)) => |at, axis| at.shape.grid[axis].into(),
            ("%clusterid", Some(_)) => |at, axis| (at.block[axis] / at.cluster()[axis]).into(),
            ("%nclusterid", Some(_)) => {
                |at, axis| (at.shape.grid[axis] / at.cluster()[axis]).into()
            }
            ("%cluster_ctaid", Some(_)) => |at, axis| at.in_cluster()[axis].into(),
            ("%cluster_nctaid", Some(_)) => |at, axis| at.cluster()[axis].into(),
            ("%cluster_ctarank", None) => |at, _| linear(at.in_cluster(), at.cluster()),
            ("%cluster_nctarank", None) => |at, _| volume(at.cluster()),
            ("%is_explicit_cluster", None) => |at, _| at.shape.cluster.is_some().into(),
            ("%laneid", None) => |at, _| at.lane(),
            ("%lanemask_eq", None) => |at, _| 1 << at.lane(),
            ("%lanemask_lt", None) => |at, _| (1 << at.lane()) - 1,
            ("%lanemask_le", None) => |at, _| (2 << at.lane()) - 1,
            ("%lanemask_ge", None) => |at, _| !0 << at.lane(),
            ("%lanemask_gt", None) => |at, _| !1 << at.lane(),
            ("%warpid", None) => |at, _| linear(at.thread, at.shape.block) / u64::from(WARP),
            ("%nwarpid", None) => |_, _| 64,
            ("WARP_SZ", None) => |_, _| WARP.into(),
            ("%smid", None) => |at, _| linear(at.block, at.shape.grid) % u64::from(MULTIPROCESSORS),
            ("%nsmid", None) => |_, _| MULTIPROCESSORS.into(),
            ("%dynamic_smem_size", None) => |at, _| at.shape.dynamic_shared.into(),
            ("%envreg1", None) => |at, _| at.workspace >> 32,
            ("%envreg2", None) => |at, _| at.workspace,
            ("%globaltimer" | "%globaltimer_lo", None) => |_, _| now(),
            ("%globaltimer_hi", None) => |_, _| now() >> 32,
            ("%clock" | "%clock64", None) => {
                |_, _| (u128::from(now()) * u128::from(CLOCK_KHZ) / 1_000_000) as u64
            }
            _ => return None,
        };
        let is_clock = stem.starts_with("%clock") || stem.starts_with("%globaltimer");
        Some(Self {
            read,
            axis: axis.unwrap_or(0),
            is_clock,
        })
    }

    pub fn read(self, position: &Position) -> u64 {
        (self.read)(position, self.axis)
    }
}
