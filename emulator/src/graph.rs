//! Graphs of explicit nodes, and their instantiations.

use crate::control::{STALE_USES, control};
use crate::device::Device;
use crate::event::EVENTS;
use crate::handles::{self, Handle};
use crate::launch::{Conditions, Launch};
use crate::memory::Span;
use crate::module::Function;
use crate::queue::{Point, Stream, Work};
use crate::status::{Result, Status, valid};
use crate::transfer::Transfer;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

pub enum Action {
    Kernel(Launch),
    /// A copy or a fill.
    Transfer(Transfer),
    /// The record of an event.
    Record(Handle),
}

/// A node of an executable.
#[derive(Clone)]
enum Step {
    Kernel {
        function: Arc<Function>,
        conditions: Conditions,
        work: Work,
    },
    Transfer(Transfer),
    Record(Handle),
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
    steps: Arc<Vec<Step>>,
    /// The step of each node that an update may change.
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
            _ => None,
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
        let local_bytes = self.nodes.values().map(|node| match &node.action {
            Action::Kernel(launch) => launch.function.local_bytes().into(),
            _ => 0,
        });
        let stack_limit = local_bytes.fold(device.stack_limit(), u64::max);
        let mut steps = Vec::new();
        let mut updatable = BTreeMap::new();
        for node in self.order() {
            let action = &self.nodes[&node].action;
            if !matches!(action, Action::Kernel(launch) if !launch.is_plain()) {
                updatable.insert(node, steps.len());
            }
            steps.push(match action {
                Action::Kernel(launch) => {
                    let conditions = Conditions {
                        stack_limit,
                        cache_config: launch.function.cache_config(),
                    };
                    Step::kernel(device, launch.clone(), conditions)?
                }
                Action::Transfer(transfer) => Step::Transfer(transfer.clone()),
                Action::Record(event) => Step::record(device, *event)?,
            });
        }
        let executable = Executable {
            device,
            graph: Arc::downgrade(&self.alive),
            steps: Arc::new(steps),
            updatable,
            last_launch: None,
        };
        executable.check_fresh().map(|()| executable)
    }
}

impl Step {
    fn kernel(device: &Device, launch: Launch, conditions: Conditions) -> Result<Self> {
        valid(launch.function.code.device == device)?;
        Ok(Self::Kernel {
            function: launch.function.clone(),
            conditions,
            work: launch.into_work(conditions)?,
        })
    }

    fn record(device: &Device, event: Handle) -> Result<Self> {
        valid(EVENTS.get(event)?.device == device).map(|()| Self::Record(event))
    }

    fn is_stale(&self) -> bool {
        match self {
            Self::Kernel { function, .. } => !function.code.loaded.load(Relaxed),
            Self::Transfer(transfer) => !transfer.spans.iter().all(Span::is_live),
            Self::Record(_) => false,
        }
    }

    fn run(&self) -> Result {
        match self {
            Self::Kernel { work, .. } | Self::Transfer(Transfer { work, .. }) => work(),
            Self::Record(_) => Ok(()),
        }
    }
}

impl Executable {
    fn check_fresh(&self) -> Result {
        if self.steps.iter().any(Step::is_stale) {
            STALE_USES.raise();
            eprintln!("ferrocuda emulator: a graph names an unloaded module or freed memory");
            return Err(Status::INVALID_VALUE);
        }
        Ok(())
    }

    /// Gives a node a new action of the same kind, on the same kinds of memory.
    pub fn update(&mut self, node: Handle, action: Action) -> Result {
        valid(self.graph.strong_count() > 0)?;
        self.check_fresh()?;
        let index = *self.updatable.get(&node).ok_or(Status::INVALID_VALUE)?;
        let step = match (&self.steps[index], action) {
            (Step::Kernel { conditions, .. }, Action::Kernel(launch)) if launch.is_plain() => {
                Step::kernel(self.device, launch, *conditions)?
            }
            (Step::Transfer(old), Action::Transfer(new)) => {
                valid(
                    old.spans
                        .iter()
                        .map(Span::pool)
                        .eq(new.spans.iter().map(Span::pool)),
                )?;
                Step::Transfer(new)
            }
            (Step::Record(_), Action::Record(event)) => Step::record(self.device, event)?,
            _ => return Err(Status::INVALID_VALUE),
        };
        Arc::make_mut(&mut self.steps)[index] = step;
        Ok(())
    }

    /// Queues the current steps, after this graph's previous launch on whatever stream.
    pub fn launch(&mut self, stream: Stream) -> Result {
        valid(stream.device == self.device)?;
        self.check_fresh()?;
        let mut records = Vec::new();
        for (index, step) in self.steps.iter().enumerate() {
            match step {
                Step::Kernel { function, .. } => control().admit_kernel(&function.kernel().name)?,
                Step::Transfer(_) => {}
                Step::Record(event) => records.push((index, EVENTS.get(*event)?)),
            }
        }
        let mut start = 0;
        for (index, event) in records {
            self.submit(stream, start..index);
            self.last_launch = Some(event.record(stream));
            start = index + 1;
        }
        if start < self.steps.len() {
            self.submit(stream, start..self.steps.len());
        }
        Ok(())
    }

    fn submit(&mut self, stream: Stream, range: Range<usize>) {
        let steps = self.steps.clone();
        let work = Arc::new(move || steps[range.clone()].iter().try_for_each(Step::run));
        self.last_launch = Some(stream.submit_after(work, Vec::from_iter(self.last_launch)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_edges_keep_nodes_in_order() {
        let mut graph = Graph::default();
        let mut add = |after: &[Handle]| {
            graph
                .add(Action::Transfer(Transfer::empty()), after)
                .unwrap()
        };
        let first = add(&[]);
        let second = add(&[first]);
        let loose = add(&[]);
        assert_eq!(graph.order(), [loose, first, second]);
    }
}
