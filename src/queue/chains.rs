//! Runs a group of operations as one graph, by rewriting a cached [`Chain`].
//!
//! A node takes new arguments about six times faster than a new function or grid. So a pattern of
//! functions and grids that keeps coming back gets a chain of its own, and all other groups with
//! the same kinds of operation share one. Building a chain can stall the device, so this file only
//! notes which are wanted, and [`chain_builder`](super::chain_builder) chooses the moment.

use super::chain::Chain;
use super::copy_kernel::CopyKernel;
use super::group::{Group, Key};
use super::operation::Operation;
use super::second_thread;
use crate::device::Entered;
use crate::driver;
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
/// With this many new functions or grids, two threads rewrite half of the group each.
const SLOW_CHANGES_FOR_TWO: usize = 32;

struct Wanted {
    key: Key,
    shared: bool,
    operations: Vec<Operation>,
    kernel: Option<&'static CopyKernel>,
    is_second_half: bool,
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
    /// Returns how many of the operations it has run. The rest are left to be run plainly: if the
    /// cause of a failure is real, the plain calls will meet and report it.
    pub fn run(
        &mut self,
        entered: &Entered,
        group: Group,
        stream: &driver::Stream,
        is_crowded: bool,
    ) -> usize {
        if !group.is_worth_a_chain(is_crowded) {
            return 0;
        }
        self.groups += 1;
        let key = group.key();
        let Some(index) = self.choose(key, group) else {
            return 0;
        };
        let chain = &mut self.cached[index];
        chain.last_run = self.groups;
        if chain.key != key
            && !is_crowded
            && second_thread::has_a_core()
            && chain.slow_changes(group) >= SLOW_CHANGES_FOR_TWO
            && let Some(ran) = self.run_halves(entered, group, stream)
        {
            return ran;
        }
        let chain = &mut self.cached[index];
        chain.key = key;
        if chain.is_fresh(entered, group, is_crowded) && chain.run(entered, group, stream) {
            return group.len();
        }
        self.drop_chain(index);
        0
    }

    /// Gives `None` if there are no chains for that yet.
    fn run_halves(
        &mut self,
        entered: &Entered,
        group: Group,
        stream: &driver::Stream,
    ) -> Option<usize> {
        let halves = group.halves();
        let [first, second] = halves.map(|half| {
            let key = half.key();
            let index = self.find_shared(key, half)?;
            (self.cached[index].key, self.cached[index].last_run) = (key, self.groups);
            Some(index)
        });
        let indices = [first?, second?];
        let [first, second] = self.cached.get_disjoint_mut(indices).ok()?;
        let mut ran = 0;
        if first.is_fresh(entered, halves[0], false) && second.is_fresh(entered, halves[1], false) {
            let context = entered.context;
            let (first_ran, rewritten) = second_thread::join(
                || first.run(entered, halves[0], stream),
                || {
                    context.enter_despite_fault("launch", |entered| {
                        Ok(second.rewrite(entered, halves[1]).is_ok())
                    })
                },
            );
            if first_ran
                && matches!(rewritten, Some(Ok(true)))
                && second.launch(entered, stream).is_ok()
            {
                return Some(group.len());
            }
            ran = if first_ran { halves[0].len() } else { 0 };
        }
        self.drop_chain(indices[0].max(indices[1]));
        self.drop_chain(indices[0].min(indices[1]));
        Some(ran)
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
        let is_same = |chain: &Chain| chain.key == key && chain.fits(key, group);
        if let Some(same) = self.cached.iter().rposition(is_same) {
            return Some(same);
        }
        let shared = self.find_shared(key, group);
        if shared.is_some() || group.len() < SHORTEST_SHARED {
            self.count_miss(key.pattern, key, false, group);
        }
        shared
    }

    fn find_shared(&mut self, key: Key, group: Group) -> Option<usize> {
        let found = (self.cached.iter()).position(|chain| chain.shared && chain.fits(key, group));
        if found.is_none() && group.len() >= SHORTEST_SHARED {
            self.count_miss(key.kinds, key, true, group);
        }
        found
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
            if self.cached.len() >= MOST_FOR_A_STREAM && self.spare_for(shared).is_none() {
                return;
            }
            self.wanted.push(Wanted {
                key,
                shared,
                operations: group.operations.into(),
                kernel: group.kernel,
                is_second_half: group.is_second_half,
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
        self.cached.retain(|chain| !chain.names(module));
    }

    /// Builds the chains that are wanted, and returns whether it built any. `on_device` counts the
    /// chains of all streams.
    pub fn build_wanted(&mut self, entered: &Entered, on_device: &'static AtomicUsize) -> bool {
        let mut built = false;
        for wanted in std::mem::take(&mut self.wanted) {
            if self.make_room(wanted.shared, on_device) {
                let group = Group {
                    operations: &wanted.operations,
                    kernel: wanted.kernel,
                    is_second_half: wanted.is_second_half,
                };
                // What the group named may be gone by now. Its work runs without a chain.
                if let Ok(mut chain) = Chain::build(entered, group, wanted.shared, on_device) {
                    (chain.last_run, built) = (self.groups, true);
                    self.cached.push(chain);
                }
            }
        }
        built
    }

    fn make_room(&mut self, shared: bool, on_device: &AtomicUsize) -> bool {
        if self.cached.len() < MOST_FOR_A_STREAM && on_device.load(Relaxed) < MOST_FOR_A_DEVICE {
            return true;
        }
        let spare = self.spare_for(shared);
        spare.map(|index| self.drop_chain(index)).is_some()
    }

    /// The chain to drop for a new one: the one that ran longest ago, unless that was recently.
    /// A shared chain gains the most, so for that one any pattern's will do.
    fn spare_for(&self, shared: bool) -> Option<usize> {
        let is_spare = |(_, chain): &(usize, &Chain)| {
            shared && !chain.shared || self.groups - chain.last_run > RECENT_GROUPS
        };
        let spares = self.cached.iter().enumerate().filter(is_spare);
        spares
            .min_by_key(|(_, chain)| chain.last_run)
            .map(|(index, _)| index)
    }
}
