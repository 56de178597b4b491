//! Runs a group of launches as one graph, by rewriting a cached chain of that many nodes.
//!
//! A node takes new arguments about six times faster than a new function or grid. So a pattern of
//! functions and shapes that keeps coming back gets a chain of its own, and all other groups of a
//! length share one.

use super::Result;
use super::launch::{Launch, StoredLaunch};
use super::nodes::Nodes;
use super::stream::Stream;
use std::sync::Arc;

/// The longest group. A loop of up to six kernels makes the same pattern in every one.
pub const LONGEST: usize = 60;
/// The most nodes in all the chains of a stream.
const MOST_NODES: usize = 2048;
/// The groups for which a pattern is remembered, and an unused chain keeps its place.
const MEMORY: usize = 128;

/// Launches in order. Clearing keeps their storage.
#[derive(Default)]
pub struct Group {
    storage: Vec<StoredLaunch>,
    len: usize,
    /// A hash of the functions and shapes. A collision costs only time.
    pattern: u64,
}

impl Group {
    #[inline]
    pub fn push(&mut self, launch: Launch) {
        match self.storage.get_mut(self.len) {
            Some(stored) => stored.assign(launch),
            None => self.storage.push(launch.stored()),
        }
        self.len += 1;
        let shape = launch.shape;
        let sizes = shape
            .grid
            .iter()
            .chain(&shape.block)
            .chain([&shape.shared_bytes]);
        let mix = |hash: u64, word: u64| {
            (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        self.pattern = sizes.fold(
            mix(self.pattern, Arc::as_ptr(launch.function) as u64),
            |hash, &size| mix(hash, size.into()),
        );
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn iter(&self) -> impl Iterator<Item = Launch<'_>> {
        self.storage[..self.len].iter().map(StoredLaunch::as_launch)
    }

    pub fn clear(&mut self) {
        (self.len, self.pattern) = (0, 0);
    }
}

struct Chain {
    nodes: Nodes,
    /// What each node does at present.
    launches: Vec<StoredLaunch>,
    /// `None` for the chain that a length shares.
    pattern: Option<u64>,
    last_run: usize,
}

/// The chains of one stream. Runs of one graph never overlap, so streams cannot share them.
#[derive(Default)]
pub struct Chains {
    /// Least recently used first.
    cached: Vec<Chain>,
    /// The lengths and patterns of the latest groups, as a ring.
    history: Vec<(usize, u64)>,
    groups: usize,
}

impl Chains {
    /// Runs all of `group`, or none of it, which leaves it for plain launches.
    pub fn run(&mut self, group: &Group, stream: &Stream) -> bool {
        if group.len < 2 {
            return false;
        }
        let chain = self.choose(group, stream);
        self.remember(group);
        // If the cause of a failure is real, the plain launches will meet and report it.
        let Some(Ok(mut chain)) = chain else {
            return false;
        };
        let ran = chain.nodes.run(stream).is_ok();
        if ran {
            chain.last_run = self.groups;
            self.cached.push(chain);
        }
        ran
    }

    /// Takes out a chain that is ready to run `group`, unless making one would not pay.
    fn choose(&mut self, group: &Group, stream: &Stream) -> Option<Result<Chain>> {
        let find = |cached: &[Chain], pattern| {
            cached
                .iter()
                .rposition(|chain| chain.launches.len() == group.len && chain.pattern == pattern)
        };
        if let Some(own) = find(&self.cached, Some(group.pattern)) {
            return Some(self.cached.remove(own).rewritten(group));
        }
        let mut alike = self.history.iter().filter(|(len, _)| *len == group.len);
        let repeats = alike
            .clone()
            .filter(|(_, pattern)| *pattern == group.pattern)
            .count();
        let is_familiar = alike.next().is_some();
        // A loop that has the shared chain to itself needs no other.
        let has_rivals = self
            .history
            .iter()
            .any(|&(len, pattern)| len == group.len && pattern != group.pattern);
        if repeats >= 1 && has_rivals && self.make_room(group.len, MEMORY) {
            return Some(Chain::build(group, Some(group.pattern), stream));
        }
        if let Some(shared) = find(&self.cached, None) {
            return Some(self.cached.remove(shared).rewritten(group));
        }
        // Building costs more than it saves on one run, so a short length has to come twice.
        let pays = group.len == LONGEST || is_familiar;
        (pays && self.make_room(group.len, 0)).then(|| Chain::build(group, None, stream))
    }

    /// Drops chains that have been unused for `idle` groups until `len` more nodes fit.
    fn make_room(&mut self, len: usize, idle: usize) -> bool {
        while self
            .cached
            .iter()
            .map(|chain| chain.launches.len())
            .sum::<usize>()
            + len
            > MOST_NODES
        {
            if self.groups - self.cached[0].last_run < idle {
                return false;
            }
            self.cached.remove(0);
        }
        true
    }

    fn remember(&mut self, group: &Group) {
        let entry = (group.len, group.pattern);
        match self.history.get_mut(self.groups % MEMORY) {
            Some(oldest) => *oldest = entry,
            None => self.history.push(entry),
        }
        self.groups += 1;
    }
}

impl Chain {
    fn build(group: &Group, pattern: Option<u64>, stream: &Stream) -> Result<Self> {
        let mut nodes = Nodes::new(stream.device)?;
        group
            .iter()
            .try_for_each(|launch| nodes.add_launch(launch))?;
        let launches = group.iter().map(Launch::stored).collect();
        Ok(Self {
            nodes: nodes.instantiate()?,
            launches,
            pattern,
            last_run: 0,
        })
    }

    fn rewritten(mut self, group: &Group) -> Result<Self> {
        for (index, (old, new)) in self.launches.iter_mut().zip(group.iter()).enumerate() {
            if old.as_launch() != new {
                self.nodes.rewrite(index, new)?;
                old.assign(new);
            }
        }
        Ok(self)
    }
}
