//! Compiled PTX, in the form that the interpreter runs.

use super::special::Special;
use super::types::{Space, Type};
use crate::attributes::MAX_THREADS_PER_BLOCK;
use std::ffi::CString;
use std::ops::Range;

/// An index into a function's 64-bit registers, which also hold its constants. What a register
/// holds above the bits of its type is unspecified, so each reader extends it.
pub type Slot = usize;

pub const ZERO: Slot = 0;
/// The local address of the function's frame.
pub const FRAME: Slot = 1;
/// Takes results that nobody wants.
pub const SINK: Slot = 2;
pub const CARRY: Slot = 3;
pub const FIXED_SLOTS: usize = 4;

/// The address of the first function; the others follow it one by one.
pub const FUNCTION_BASE: u64 = 0x7D << 56;

#[derive(Default)]
pub struct Program {
    pub functions: Vec<Function>,
    pub kernels: Vec<Kernel>,
    pub globals: Vec<Global>,
    pub textures: Vec<String>,
    pub surfaces: Vec<String>,
}

/// A `.global` or `.const` variable. Bytes past `initial` are zero.
pub struct Global {
    pub name: String,
    pub address: u64,
    pub len: u64,
    pub constant: bool,
    pub initial: Vec<u8>,
}

pub struct Kernel {
    pub name: CString,
    pub function: usize,
    /// Where each parameter lies in the arguments, which start the kernel's frame.
    pub parameters: Vec<Range<usize>>,
    pub tuning: Tuning,
    pub target: u32,
    pub registers: u32,
    pub static_shared: u32,
    /// This kernel's address for each shared variable of the program.
    pub shared_addresses: Vec<u64>,
}

#[derive(Clone, Default)]
pub struct Tuning {
    pub max_block: Option<[u32; 3]>,
    pub required_block: Option<[u32; 3]>,
    pub cluster: Option<[u32; 3]>,
    pub explicit_cluster: bool,
    /// A launch's grid counts clusters, not blocks.
    pub blocks_are_clusters: bool,
    pub max_registers: Option<u32>,
}

impl Tuning {
    /// The block size that the kernel was compiled for, if any.
    pub fn thread_bound(&self) -> Option<u32> {
        let threads = self
            .max_block
            .or(self.required_block)?
            .into_iter()
            .fold(1, u32::saturating_mul);
        Some(threads.min(MAX_THREADS_PER_BLOCK))
    }

    pub fn max_threads(&self) -> u32 {
        self.thread_bound().unwrap_or(MAX_THREADS_PER_BLOCK)
    }
}

#[derive(Default)]
pub struct Function {
    pub steps: Vec<Step>,
    /// The step that each label stands before.
    pub labels: Vec<usize>,
    /// The registers on entry.
    pub registers: Vec<u64>,
    pub frame_bytes: usize,
    /// The part of the frame that is `.local` rather than `.param`.
    pub local_bytes: u32,
    pub parameters: Vec<Place>,
    pub results: Vec<Place>,
}

/// Where an argument or a result of a call is kept.
#[derive(Clone)]
pub enum Place {
    Register(Slot),
    Frame(Range<usize>),
}

pub struct Step {
    pub line: u32,
    /// The step is skipped if the low bit of `guard` equals `skip_if`.
    pub guard: Slot,
    pub skip_if: u64,
    pub op: Op,
}

#[derive(Clone, Copy)]
pub struct Address {
    pub space: Space,
    pub base: Slot,
    pub offset: u64,
}

pub type Compute = Box<dyn Fn(&mut [u64]) + Send + Sync>;
/// The new value of a memory cell, from the old one and two operands.
pub type Update = Box<dyn Fn(u64, u64, u64) -> u64 + Send + Sync>;
/// Two results for a lane, from the warp's first inputs, the lane's number and its other inputs.
pub type Exchange = Box<dyn Fn(&Lanes, usize, u64, u64) -> [u64; 2] + Send + Sync>;

pub struct Lanes {
    pub members: u32,
    pub values: [u64; 32],
}

pub enum Op {
    /// Anything that involves registers alone.
    Compute(Compute),
    Branch {
        label: usize,
    },
    BranchTable {
        index: Slot,
        labels: Vec<usize>,
    },
    Special {
        target: Slot,
        read: Special,
    },
    SharedAddress {
        target: Slot,
        variable: usize,
    },
    Load {
        address: Address,
        ty: Type,
        targets: Vec<Slot>,
    },
    Store {
        address: Address,
        ty: Type,
        values: Vec<Slot>,
    },
    Atomic {
        address: Address,
        ty: Type,
        target: Slot,
        operands: [Slot; 2],
        update: Update,
    },
    Call {
        function: Slot,
        arguments: Vec<Place>,
        results: Vec<Place>,
    },
    Builtin(Builtin),
    Return,
    Exit,
    Trap,
    /// Lets other threads run, because this one may be waiting for them.
    Yield,
    Sleep {
        nanoseconds: Slot,
    },
    Barrier(Barrier),
    /// Without a mask, it involves the lanes that reach it together.
    Warp {
        mask: Option<Slot>,
        inputs: [Slot; 3],
        targets: [Slot; 2],
        exchange: Exchange,
    },
    ClusterArrive,
    ClusterWait,
}

pub struct Barrier {
    pub id: Slot,
    /// 0 stands for the whole block.
    pub threads: Slot,
    pub waits: bool,
    pub vote: Slot,
    pub target: Slot,
    /// The result, from the number of true votes and the number of voters.
    pub reduce: fn(u64, u64) -> u64,
}

/// A function that the driver supplies. Its arguments follow the fixed slots, and its result
/// replaces the first of them.
#[derive(Clone, Copy)]
pub enum Builtin {
    Malloc,
    Free,
    Printf,
    AssertFail,
}
