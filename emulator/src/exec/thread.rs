//! One thread of a kernel.

use super::spaces::{Spaces, little_endian};
use super::{Context, Outcome, builtins, fault};
use crate::attributes::LOCAL_PER_THREAD;
use crate::memory::POISON;
use crate::ptx::program::*;
use crate::ptx::special::Position;
use crate::status::Status;
use std::time::{Duration, Instant};

/// How many branches a thread may take before the others get a turn.
const BRANCHES_PER_TURN: u32 = 20_000;
const MAX_CALL_DEPTH: usize = 4096;
/// The stack that a call takes besides its local variables.
const CALL_BYTES: u64 = 16;
const MAX_SLEEP: Duration = Duration::from_millis(1);
/// A thread that has read a clock this often is waiting for time to pass, and need not burn a core.
const CLOCK_READS_BEFORE_NAPS: u32 = 64;
const NAP: Duration = Duration::from_micros(50);

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Ready,
    Asleep(Instant),
    AtBarrier(usize),
    InWarpExchange,
    AtClusterBarrier,
    Exited,
}

#[derive(Clone, Copy)]
struct Frame<'a> {
    function: &'a Function,
    /// The index of the next step.
    next: usize,
    /// Where the function's registers and its local memory start.
    registers: usize,
    local: usize,
}

pub struct Thread<'a> {
    pub index: [u32; 3],
    pub state: State,
    /// How often it has arrived at the cluster's barrier.
    pub cluster_arrivals: u32,
    clock_reads: u32,
    frame: Frame<'a>,
    callers: Vec<Frame<'a>>,
    registers: Vec<u64>,
    local: Vec<u8>,
}

impl<'a> Frame<'a> {
    fn first(context: &'a Context) -> Self {
        Self {
            function: &context.code.program.functions[context.kernel.function],
            next: 0,
            registers: 0,
            local: 0,
        }
    }

    fn last_step(&self) -> &'a Step {
        &self.function.steps[self.next.saturating_sub(1)]
    }
}

impl<'a> Thread<'a> {
    pub fn new(context: &'a Context, index: [u32; 3]) -> Self {
        Self {
            index,
            state: State::Exited,
            cluster_arrivals: 0,
            clock_reads: 0,
            frame: Frame::first(context),
            callers: Vec::new(),
            registers: Vec::new(),
            local: Vec::new(),
        }
    }

    pub fn start(&mut self, context: &'a Context) {
        (self.state, self.cluster_arrivals, self.clock_reads) = (State::Ready, 0, 0);
        self.callers.clear();
        self.registers.clear();
        self.local.clear();
        self.local.extend_from_slice(context.arguments);
        self.enter(Frame::first(context));
    }

    fn enter(&mut self, frame: Frame<'a>) {
        self.frame = frame;
        self.registers.extend_from_slice(&frame.function.registers);
        self.local
            .resize(frame.local + frame.function.frame_bytes, POISON);
        self.set(FRAME, frame.local as u64);
    }

    pub fn can_run(&self) -> bool {
        match self.state {
            State::Asleep(until) => until <= Instant::now(),
            state => state == State::Ready,
        }
    }

    /// The step that the thread began last, which is the one it waits at.
    pub fn last_step(&self) -> &'a Step {
        self.frame.last_step()
    }

    pub fn get(&self, slot: Slot) -> u64 {
        self.registers[self.frame.registers + slot]
    }

    pub fn set(&mut self, slot: Slot, value: u64) {
        self.registers[self.frame.registers + slot] = value;
    }

    /// Runs the steps that need only registers, and gives the first that needs more. Gives none
    /// when the turn's branches are spent.
    fn run_simple(&mut self, branches: &mut u32) -> Option<&'a Op> {
        let Frame {
            function, mut next, ..
        } = self.frame;
        let registers = &mut self.registers[self.frame.registers..];
        let op = loop {
            let step = &function.steps[next];
            next += 1;
            if registers[step.guard] & 1 == step.skip_if {
                continue;
            }
            match &step.op {
                Op::Compute(compute) => compute(registers),
                Op::Branch { label } => {
                    next = function.labels[*label];
                    *branches -= 1;
                    if *branches == 0 {
                        break None;
                    }
                }
                other => break Some(other),
            }
        };
        self.frame.next = next;
        op
    }

    /// Runs until the thread ends, has to wait, or has had its turn.
    pub fn run(
        &mut self,
        context: &'a Context,
        block: [u32; 3],
        arrived: &mut [usize; 16],
        spaces: &mut Spaces,
    ) -> Outcome {
        self.state = State::Ready;
        let mut branches = BRANCHES_PER_TURN;
        while let Some(op) = self.run_simple(&mut branches) {
            match op {
                Op::Compute(_) | Op::Branch { .. } => unreachable!("run_simple runs these"),
                Op::BranchTable { index, labels } => {
                    let label = labels.get(self.get(*index) as u32 as usize);
                    self.frame.next = self.frame.function.labels[*label
                        .ok_or_else(|| fault(Status::INVALID_PC, "branch index out of range"))?];
                    break;
                }
                Op::Special { target, read } => {
                    let position = Position {
                        shape: context.shape,
                        block,
                        thread: self.index,
                        workspace: context.workspace,
                    };
                    self.set(*target, read.read(&position));
                    self.clock_reads = self.clock_reads.saturating_add(read.is_clock.into());
                    if read.is_clock && self.clock_reads > CLOCK_READS_BEFORE_NAPS {
                        self.sleep(NAP);
                    }
                }
                Op::SharedAddress { target, variable } => {
                    self.set(*target, context.kernel.shared_addresses[*variable])
                }
                Op::Load { .. } | Op::Store { .. } | Op::Atomic { .. } => {
                    self.access(op, spaces)?
                }
                Op::Call {
                    function,
                    arguments,
                    ..
                } => self.call(context, self.get(*function), arguments)?,
                Op::Builtin(builtin) => {
                    let arguments = &self.registers[self.frame.registers + FIXED_SLOTS..];
                    let result = builtins::call(*builtin, arguments, &mut self.local, spaces)?;
                    self.set(FIXED_SLOTS, result);
                }
                Op::Return => self.leave(),
                Op::Exit => self.state = State::Exited,
                Op::Trap => return Err(fault(Status::LAUNCH_FAILED, "trap")),
                Op::Yield => break,
                Op::Sleep { nanoseconds } => {
                    self.sleep(Duration::from_nanos(self.get(*nanoseconds) & 0xFFFF_FFFF))
                }
                Op::Barrier(barrier) => match self.get(barrier.id) as usize % arrived.len() {
                    id if barrier.waits => self.state = State::AtBarrier(id),
                    id => arrived[id] += 1,
                },
                Op::Warp { .. } => self.state = State::InWarpExchange,
                Op::ClusterArrive => self.cluster_arrivals += 1,
                Op::ClusterWait => self.state = State::AtClusterBarrier,
            }
            if !matches!(self.state, State::Ready) {
                break;
            }
        }
        Ok(())
    }

    fn sleep(&mut self, time: Duration) {
        self.state = State::Asleep(Instant::now() + time.min(MAX_SLEEP));
    }

    fn access(&mut self, op: &Op, spaces: &mut Spaces) -> Outcome {
        let (address, ty, lanes) = match op {
            Op::Load {
                address,
                ty,
                targets: slots,
            }
            | Op::Store {
                address,
                ty,
                values: slots,
            } => (address, ty, slots.len()),
            Op::Atomic { address, ty, .. } => (address, ty, 1),
            _ => unreachable!("not a memory access"),
        };
        let registers = &mut self.registers[self.frame.registers..];
        let (start, size) = (
            registers[address.base].wrapping_add(address.offset),
            ty.size(),
        );
        let mut cell = spaces.cell(&mut self.local, address.space, start, size * lanes as u64)?;
        for lane in 0..lanes {
            match op {
                Op::Load { targets, .. } => {
                    registers[targets[lane]] = ty.extend(cell.load(lane, size))
                }
                Op::Store { values, .. } => {
                    cell.update(lane, size, |_| registers[values[lane]]);
                }
                Op::Atomic {
                    target,
                    operands: [b, c],
                    update,
                    ..
                } => {
                    registers[*target] =
                        cell.update(lane, size, |old| update(old, registers[*b], registers[*c]));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn call(&mut self, context: &'a Context, address: u64, arguments: &[Place]) -> Outcome {
        let function = context
            .code
            .program
            .functions
            .get(address.wrapping_sub(FUNCTION_BASE) as usize);
        let function =
            function.ok_or_else(|| fault(Status::INVALID_PC, format!("call to {address:#x}")))?;
        let (caller, local) = (self.frame, self.local.len().next_multiple_of(32));
        if self.callers.len() == MAX_CALL_DEPTH
            || local + function.frame_bytes > LOCAL_PER_THREAD as usize
            || self.recurses_past(context.stack_limit, function)
        {
            return Err(fault(Status::ILLEGAL_ADDRESS, "stack overflow"));
        }
        self.callers.push(caller);
        self.enter(Frame {
            function,
            next: 0,
            registers: self.registers.len(),
            local,
        });
        self.pass((caller, arguments), (self.frame, &function.parameters));
        Ok(())
    }

    /// Whether a call would recurse past the limit. The compiler makes room for all other calls.
    fn recurses_past(&self, limit: u64, callee: &Function) -> bool {
        let frames = self.callers.iter().chain([&self.frame]);
        let mut active = frames.map(|frame| frame.function);
        let bytes = |function: &Function| u64::from(function.local_bytes) + CALL_BYTES;
        active.clone().map(bytes).sum::<u64>() + bytes(callee) > limit
            && active.any(|function| std::ptr::eq(function, callee))
    }

    fn leave(&mut self) {
        let Some(caller) = self.callers.pop() else {
            self.state = State::Exited;
            return;
        };
        let callee = std::mem::replace(&mut self.frame, caller);
        if let Op::Call { results, .. } = &caller.last_step().op {
            self.pass((callee, &callee.function.results), (caller, results));
        }
        self.registers.truncate(callee.registers);
        self.local
            .truncate(caller.local + caller.function.frame_bytes);
    }

    /// Copies arguments or results from one frame to another.
    fn pass(&mut self, (from, sources): (Frame, &[Place]), (to, targets): (Frame, &[Place])) {
        for (source, target) in sources.iter().zip(targets) {
            let bytes = match source {
                Place::Register(slot) => {
                    self.registers[from.registers + slot].to_le_bytes().to_vec()
                }
                Place::Frame(range) => self.local[from.local..][range.clone()].to_vec(),
            };
            match target {
                Place::Register(slot) => {
                    self.registers[to.registers + slot] = little_endian(&bytes)
                }
                Place::Frame(range) => {
                    let len = range.len().min(bytes.len());
                    self.local[to.local + range.start..][..len].copy_from_slice(&bytes[..len]);
                }
            }
        }
    }
}
