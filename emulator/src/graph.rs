//! Graphs of explicit nodes, and their instantiations.

use crate::device::Device;
use crate::handles::{self, Handle};
use crate::launch::Launch;
use crate::queue::{Point, Stream, Work};
use crate::status::{Result, Status, valid};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Weak};

pub enum Action {
    Kernel(Launch),
    Transfer(Work),
}

struct Node {
    action: Action,
    after: Vec<Handle>,
}

#[derive(Default)]
pub struct Graph {
    nodes: BTreeMap<Handle, Node>,
    /// Lets an instantiation tell whether the graph, and so its node handles, still exist.
    alive: Arc<()>,
}

pub struct Executable {
    device: &'static Device,
    graph: Weak<()>,
    /// In running order. A launch shares the list, and an update copies it if one is in flight.
    steps: Arc<Vec<Work>>,
    /// The step of each kernel node that an update may change.
    updatable: BTreeMap<Handle, usize>,
    last_launch: Option<Point>,
}

impl Graph {
    pub fn add(&mut self, action: Action, after: &[Handle]) -> Result<Handle> {
        valid(after.iter().all(|node| self.nodes.contains_key(node)))?;
        let handle = handles::fresh();
        self.nodes.insert(
            handle,
            Node {
                action,
                after: after.to_vec(),
            },
        );
        Ok(handle)
    }

    pub fn kernel_mut(&mut self, node: Handle) -> Option<&mut Launch> {
        match &mut self.nodes.get_mut(&node)?.action {
            Action::Kernel(launch) => Some(launch),
            Action::Transfer(_) => None,
        }
    }

    /// An order that respects the edges and otherwise puts newer nodes first, so that a missing
    /// edge gives a wrong answer.
    fn order(&self) -> Vec<Handle> {
        let mut order = Vec::new();
        let mut placed = BTreeSet::new();
        let mut stack: Vec<Handle> = self.nodes.keys().copied().collect();
        while let Some(&node) = stack.last() {
            match self.nodes[&node]
                .after
                .iter()
                .find(|earlier| !placed.contains(*earlier))
            {
                Some(&earlier) => stack.push(earlier),
                None => order.extend(stack.pop().filter(|&node| placed.insert(node))),
            }
        }
        order
    }

    pub fn instantiate(&self, device: &'static Device) -> Result<Executable> {
        let mut steps = Vec::new();
        let mut updatable = BTreeMap::new();
        for node in self.order() {
            steps.push(match &self.nodes[&node].action {
                Action::Transfer(work) => work.clone(),
                Action::Kernel(launch) => {
                    valid(launch.function.code.device == device)?;
                    if launch.is_plain() {
                        updatable.insert(node, steps.len());
                    }
                    launch.clone().into_work()?
                }
            });
        }
        Ok(Executable {
            device,
            graph: Arc::downgrade(&self.alive),
            steps: Arc::new(steps),
            updatable,
            last_launch: None,
        })
    }
}

impl Executable {
    pub fn update(&mut self, node: Handle, launch: Launch) -> Result {
        valid(
            self.graph.strong_count() > 0
                && launch.is_plain()
                && launch.function.code.device == self.device,
        )?;
        let step = *self.updatable.get(&node).ok_or(Status::INVALID_VALUE)?;
        Arc::make_mut(&mut self.steps)[step] = launch.into_work()?;
        Ok(())
    }

    /// Queues the current steps, after this graph's previous launch on whatever stream.
    pub fn launch(&mut self, stream: Stream) -> Result {
        valid(stream.device == self.device)?;
        let steps = self.steps.clone();
        let work = Arc::new(move || steps.iter().try_for_each(|step| step()));
        self.last_launch = Some(stream.submit_after(work, Vec::from_iter(self.last_launch)));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::queue::nothing;

    #[test]
    fn only_edges_keep_nodes_in_order() {
        let mut graph = Graph::default();
        let mut add = |after: &[Handle]| graph.add(Action::Transfer(nothing()), after).unwrap();
        let first = add(&[]);
        let second = add(&[first]);
        let loose = add(&[]);
        assert_eq!(graph.order(), [loose, first, second]);
    }
}
