//! Runs a group of operations as one graph, by rewriting a cached *chain*: a graph with a node for
//! each, one after another.
//!
//! A node takes new arguments about six times faster than a new function or grid. So a pattern of
//! functions and grids that keeps coming back gets a chain of its own, and all other groups with
//! the same kinds of operation share one. Building a chain can stall the device, so this file only
//! notes which are wanted, and [`chain_builder`](super::chain_builder) chooses the moment.

use super::copy_kernel::CopyKernel;
use super::freshness::Freshness;
use super::operation::{KERNEL, Operation, mix};
use crate::device::Entered;
use crate::driver::{self, Command, Graph, GraphBuilder};
use crate::error::Result;
use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Each chain takes about 200 KiB of device memory.
const MOST_FOR_A_STREAM: usize = 96;
pub const MOST_FOR_A_DEVICE: usize = 128;
/// A chain that has run within this many groups is not dropped to make room.
const RECENT_GROUPS: u64 = 4096;
/// A stream that has run nothing for this many nanoseconds gives its chains up to one in need.
const IDLE: u64 = 200_000_000;
/// A chain that has run this often was worth building.
const PAID_OFF: u64 = 8;
/// Each wasted chain doubles the misses that a new chain takes, up to this many times.
const MOST_DOUBLINGS: u32 = 10;
/// The most patterns whose misses are counted, and the most chains that are waiting to be built.
const MOST_COUNTED: usize = 1024;
const MOST_WANTED: usize = 32;
/// A shorter group is faster as plain launches than with a new function or grid in each node.
const SHORTEST_SHARED: usize = 3;
/// While several streams are busy, the device's chains are kept for the groups that gain most.
const SHORTEST_WHEN_CROWDED: usize = 8;
/// The driver's nodes for fills, copies and timed events gain less than those for kernels do.
const SHORTEST_MIXED: usize = 6;

/// Hashes of a group's [kinds](Operation::kind) and [patterns](Operation::pattern).
#[derive(Clone, Copy, PartialEq)]
struct Key {
    kinds: u64,
    pattern: u64,
}

/// Operations that are to run together.
#[derive(Clone, Copy)]
pub struct Group<'a> {
    pub operations: &'a [Operation],
    /// Present if it may stand in for the small fills and copies.
    pub kernel: Option<&'static CopyKernel>,
}

impl Group<'_> {
    fn len(self) -> usize {
        self.operations.len()
    }

    fn key(self) -> Key {
        let (mut kinds, mut pattern) = (1, 2);
        for operation in self.operations {
            let (kind, more) = match operation.by_kernel(self.kernel) {
                Some(launch) => (KERNEL, launch.blocks().into()),
                None => (operation.kind(), operation.pattern()),
            };
            (kinds, pattern) = (mix(kinds, kind), mix(pattern, more));
        }
        Key { kinds, pattern }
    }

    fn is_worth_a_chain(self, is_crowded: bool) -> bool {
        let is_kernel = |operation: &Operation| {
            operation.is_launch()
                || self.kernel.is_some() && operation.is_untimed_record()
                || operation.by_kernel(self.kernel).is_some()
        };
        if is_crowded {
            self.len() >= SHORTEST_WHEN_CROWDED
        } else {
            self.len() >= SHORTEST_MIXED || self.operations.iter().all(is_kernel)
        }
    }

    /// Lends what the node for one of the operations is to run.
    #[inline]
    fn with_command<T>(self, operation: &Operation, body: impl FnOnce(Command) -> T) -> T {
        match operation.by_kernel(self.kernel) {
            Some(launch) => body(launch.command()),
            None => body(operation.command()),
        }
    }
}

struct Chain {
    graph: Graph,
    /// What each node does at present.
    operations: Vec<Operation>,
    key: Key,
    /// Whether groups of other patterns may rewrite it.
    shared: bool,
    freshness: Freshness,
    /// The context's count of frees when it was built, if a node names memory.
    frees: Option<u64>,
    last_run: u64,
    runs: u64,
    on_device: &'static AtomicUsize,
}

struct Wanted {
    key: Key,
    shared: bool,
    operations: Vec<Operation>,
    kernel: Option<&'static CopyKernel>,
}

/// The chains of one stream. Runs of one graph never overlap, so streams cannot share them.
#[derive(Default)]
pub struct Chains {
    cached: Vec<Chain>,
    /// How often a hash of kinds or of a pattern has found no chain.
    misses: HashMap<u64, usize>,
    wanted: Vec<Wanted>,
    groups: u64,
    /// The count of groups at the last look for unused chains, and when it was first seen.
    last_seen: (u64, u64),
    /// How many chains in a row have been dropped before they paid off: because memory is freed all
    /// the time, or the driver will not rewrite a node, as it may refuse for a longer fill.
    wasted: u32,
}

impl Chains {
    /// Runs all of `group`, or none of it, which leaves it to be run plainly. If the cause of a
    /// failure is real, the plain calls will meet and report it.
    pub fn run(
        &mut self,
        entered: &Entered,
        group: Group,
        stream: &driver::Stream,
        is_crowded: bool,
    ) -> bool {
        if !group.is_worth_a_chain(is_crowded) {
            return false;
        }
        self.groups += 1;
        let key = group.key();
        let Some(index) = self.choose(key, group) else {
            return false;
        };
        let chain = &mut self.cached[index];
        (chain.key, chain.last_run) = (key, self.groups);
        let ran =
            chain.is_fresh(entered, group, is_crowded) && chain.run(entered, group, stream).is_ok();
        if !ran {
            self.drop_chain(index);
        }
        ran
    }

    fn drop_chain(&mut self, index: usize) {
        let paid_off = self.cached.swap_remove(index).runs >= PAID_OFF;
        self.wasted = if paid_off {
            0
        } else {
            MOST_DOUBLINGS.min(self.wasted + 1)
        };
    }

    /// Finds the best chain for a group, and notes a better one that it could have.
    fn choose(&mut self, key: Key, group: Group) -> Option<usize> {
        let fits =
            |chain: &Chain| chain.key.kinds == key.kinds && chain.operations.len() == group.len();
        let same = self
            .cached
            .iter()
            .rposition(|chain| fits(chain) && chain.key == key);
        if same.is_some() {
            return same;
        }
        let shared = self
            .cached
            .iter()
            .position(|chain| fits(chain) && chain.shared);
        if shared.is_none() && group.len() >= SHORTEST_SHARED {
            self.count_miss(key.kinds, key, true, group);
        } else {
            self.count_miss(key.pattern, key, false, group);
        }
        shared
    }

    fn count_miss(&mut self, hash: u64, key: Key, shared: bool, group: Group) {
        if self.misses.len() == MOST_COUNTED {
            self.misses.clear();
        }
        let misses = self.misses.entry(hash).or_default();
        *misses += 1;
        // A chain is wanted once going without it has cost about what building it would.
        let cost = (16 + 2 * group.len()) << self.wasted;
        let is_it = |wanted: &Wanted| wanted.key == key || shared && wanted.key.kinds == key.kinds;
        if *misses * group.len() >= cost
            && self.wanted.len() < MOST_WANTED
            && !self.wanted.iter().any(is_it)
        {
            *misses = 0;
            if self.cached.len() >= MOST_FOR_A_STREAM && self.unused().is_none() {
                return;
            }
            self.wanted.push(Wanted {
                key,
                shared,
                operations: group.operations.into(),
                kernel: group.kernel,
            });
        }
    }

    pub fn wants_more(&self) -> bool {
        !self.wanted.is_empty()
    }

    /// Drops every chain if no group has come since an earlier call, long enough before `now`.
    pub fn drop_if_idle(&mut self, now: u64) {
        if self.last_seen.0 != self.groups {
            self.last_seen = (self.groups, now);
        } else if now > self.last_seen.1 + IDLE {
            self.cached.clear();
        }
    }

    pub fn drop_those_of(&mut self, module: &driver::Module) {
        self.cached.retain(|chain| !chain.graph.names(module));
    }

    /// Builds the chains that are wanted, and returns whether it built any. `on_device` counts the
    /// chains of all streams.
    pub fn build_wanted(&mut self, entered: &Entered, on_device: &'static AtomicUsize) -> bool {
        let mut built = false;
        for wanted in std::mem::take(&mut self.wanted) {
            if self.make_room(on_device) {
                // What the group named may be gone by now. Its work runs without a chain.
                let chain = Chain::build(entered, wanted, self.groups, on_device);
                built |= chain.is_ok();
                self.cached.extend(chain);
            }
        }
        built
    }

    fn make_room(&mut self, on_device: &AtomicUsize) -> bool {
        if self.cached.len() < MOST_FOR_A_STREAM && on_device.load(Relaxed) < MOST_FOR_A_DEVICE {
            return true;
        }
        self.unused().map(|index| self.drop_chain(index)).is_some()
    }

    /// The chain that ran longest ago, unless that was recently.
    fn unused(&self) -> Option<usize> {
        let oldest = (0..self.cached.len()).min_by_key(|&index| self.cached[index].last_run);
        oldest.filter(|&index| self.groups - self.cached[index].last_run > RECENT_GROUPS)
    }
}

impl Chain {
    fn build(
        entered: &Entered,
        wanted: Wanted,
        groups: u64,
        on_device: &'static AtomicUsize,
    ) -> Result<Self> {
        let Wanted {
            shared,
            operations,
            kernel,
            ..
        } = wanted;
        let group = Group {
            operations: &operations,
            kernel,
        };
        // A function's cache configuration may have changed since the chain was asked for.
        let key = group.key();
        let frees = operations
            .iter()
            .any(|operation| operation.names_memory() && operation.by_kernel(kernel).is_none())
            .then(|| entered.context.driver.frees());
        let freshness = Freshness::now(entered)?;
        let mut builder = GraphBuilder::new(entered)?;
        for operation in &operations {
            group.with_command(operation, |command| builder.add(entered, command))?;
        }
        let graph = builder.instantiate(entered)?;
        on_device.fetch_add(1, Relaxed);
        Ok(Self {
            graph,
            operations,
            key,
            shared,
            freshness,
            frees,
            last_run: groups,
            runs: 0,
            on_device,
        })
    }

    /// Whether it would run as plain calls would.
    fn is_fresh(&mut self, entered: &Entered, group: Group, is_crowded: bool) -> bool {
        self.frees
            .is_none_or(|frees| frees == entered.context.driver.frees())
            && self
                .freshness
                .holds(entered, group.operations, is_crowded)
                .unwrap_or(false)
    }

    fn run(&mut self, entered: &Entered, group: Group, stream: &driver::Stream) -> Result<()> {
        let mut rewrite = self.graph.rewrite(entered)?;
        for (index, (old, new)) in self.operations.iter_mut().zip(group.operations).enumerate() {
            if old != new {
                old.assign(new);
                group.with_command(new, |command| rewrite.set(index, command))?;
            }
        }
        self.runs += 1;
        Ok(self.graph.launch(entered, stream)?)
    }
}

impl Drop for Chain {
    fn drop(&mut self) {
        self.on_device.fetch_sub(1, Relaxed);
    }
}
