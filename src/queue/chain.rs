//! A graph with a node for each operation of a group, one after another.

use super::freshness::Freshness;
use super::group::{Group, Key};
use super::operation::Operation;
use crate::device::Entered;
use crate::driver::{self, Graph, GraphBuilder};
use crate::error::Result;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub struct Chain {
    graph: Graph,
    /// What each node does at present.
    operations: Vec<Operation>,
    pub key: Key,
    /// Whether groups of other patterns may rewrite it.
    pub shared: bool,
    freshness: Freshness,
    /// The context's count of frees when it was built, if a node names memory.
    frees: Option<u64>,
    /// Its stream's count of groups when it was last chosen.
    pub last_run: u64,
    pub runs: u64,
    on_device: &'static AtomicUsize,
}

impl Chain {
    /// `on_device` counts the chains of all streams.
    pub fn build(
        entered: &Entered,
        group: Group,
        shared: bool,
        on_device: &'static AtomicUsize,
    ) -> Result<Self> {
        let names_memory = |operation: &Operation| {
            operation.names_memory() && operation.by_kernel(group.kernel).is_none()
        };
        let frees =
            (group.operations.iter().any(names_memory)).then(|| entered.context.driver.frees());
        let (key, freshness) = (group.key(), Freshness::now(entered)?);
        let mut builder = GraphBuilder::new(entered)?;
        for operation in group.operations {
            group.with_command(operation, |command| builder.add(entered, command))?;
        }
        let graph = builder.instantiate(entered)?;
        on_device.fetch_add(1, Relaxed);
        Ok(Self {
            graph,
            operations: group.operations.into(),
            key,
            shared,
            freshness,
            frees,
            last_run: 0,
            runs: 0,
            on_device,
        })
    }

    /// Whether it can be rewritten to a group that has this key.
    pub fn fits(&self, key: Key, group: Group) -> bool {
        self.key.kinds == key.kinds && self.operations.len() == group.len()
    }

    pub fn names(&self, module: &driver::Module) -> bool {
        self.graph.names(module)
    }

    /// How many nodes would get a new function or grid.
    pub fn slow_changes(&self, group: Group) -> usize {
        let pairs = self.operations.iter().zip(group.operations);
        pairs
            .filter(|(old, new)| old.pattern() != new.pattern())
            .count()
    }

    /// Whether it would run as plain calls would.
    pub fn is_fresh(&mut self, entered: &Entered, group: Group, is_crowded: bool) -> bool {
        self.frees
            .is_none_or(|frees| frees == entered.context.driver.frees())
            && self
                .freshness
                .holds(entered, group.operations, is_crowded)
                .unwrap_or(false)
    }

    /// After a failure the chain must be dropped.
    pub fn rewrite(&mut self, entered: &Entered, group: Group) -> Result<()> {
        let mut rewrite = self.graph.rewrite(entered)?;
        for (index, (old, new)) in self.operations.iter_mut().zip(group.operations).enumerate() {
            if old != new {
                old.assign(new);
                group.with_command(new, |command| rewrite.set(index, command))?;
            }
        }
        Ok(())
    }

    pub fn launch(&mut self, entered: &Entered, stream: &driver::Stream) -> Result<()> {
        self.runs += 1;
        Ok(self.graph.launch(entered, stream)?)
    }

    /// Returns false if it has not run, and must be dropped.
    pub fn run(&mut self, entered: &Entered, group: Group, stream: &driver::Stream) -> bool {
        self.rewrite(entered, group).is_ok() && self.launch(entered, stream).is_ok()
    }
}

impl Drop for Chain {
    fn drop(&mut self) {
        self.on_device.fetch_sub(1, Relaxed);
    }
}
