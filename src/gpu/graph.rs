//! Records one thread's work, and replays it as a graph.

use super::caller::{self, Role};
use super::device::{Access, Device};
use super::launch::{Launch, StoredLaunch};
use super::lifetime::Lifetime;
use super::nodes::Nodes;
use super::stream::Stream;
use super::work::Move;
use super::{Error, Result, gate};
use parking_lot::Mutex;
use std::cell::RefCell;
use std::sync::Arc;

enum Step {
    Launch(StoredLaunch),
    Move(Move),
}

struct Recording {
    device: &'static Device,
    steps: Vec<Step>,
    lifetimes: Vec<Arc<Lifetime>>,
}

thread_local! {
    /// Present while the thread's role is [`Role::Recorder`].
    static RECORDING: RefCell<Option<Recording>> = const { RefCell::new(None) };
}

pub struct Graph {
    device: &'static Device,
    nodes: Mutex<Nodes>,
    /// Of every buffer and module that a node names.
    lifetimes: Vec<Arc<Lifetime>>,
    /// These keep pinned memory alive for as long as the graph can copy it.
    _moves: Vec<Move>,
}

fn record(
    step: Step,
    devices: impl IntoIterator<Item = &'static Device>,
    lifetimes: Vec<Arc<Lifetime>>,
) -> Result<()> {
    RECORDING.with_borrow_mut(|recording| {
        let recording = recording.as_mut().expect("a recorder has a recording");
        let own = recording.device.id;
        if let Some(other) = devices.into_iter().find(|device| device.id != own) {
            return Err(Error::State(format!(
                "work on device {} cannot be recorded in a graph of device {own}",
                other.id
            )));
        }
        recording.steps.push(step);
        recording.lifetimes.extend(lifetimes);
        Ok(())
    })
}

pub(super) fn record_move(
    work: &Move,
    devices: impl IntoIterator<Item = &'static Device>,
) -> Result<()> {
    record(
        Step::Move(work.clone()),
        devices,
        work.lifetimes().cloned().collect(),
    )
}

/// Checks a launch as [`Stream::launch`] does, and adds it to the thread's recording.
#[cold]
pub fn record_launch(
    launch: Launch,
    stream: &Stream,
    mut buffers: Vec<Arc<Lifetime>>,
) -> Result<()> {
    stream
        .device
        .enter(Launch::OPERATION, Access::Apart, || launch.check(stream))?;
    buffers.push(launch.function.lifetime.clone());
    record(Step::Launch(launch.stored()), [stream.device], buffers)
}

impl Graph {
    /// Runs `body`, collecting the work that it submits on this thread instead of running it.
    pub fn record<E: From<Error>>(
        device: &'static Device,
        body: impl FnOnce() -> Result<(), E>,
    ) -> Result<Self, E> {
        caller::require_ordinary("record")?;
        RECORDING.set(Some(Recording {
            device,
            steps: Vec::new(),
            lifetimes: Vec::new(),
        }));
        let outcome = caller::acting_as(Role::Recorder, body);
        let recording = RECORDING.take().expect("recordings do not nest");
        outcome?;
        Ok(Self::build(recording)?)
    }

    fn build(
        Recording {
            device,
            steps,
            mut lifetimes,
        }: Recording,
    ) -> Result<Self> {
        lifetimes.sort_by_key(Arc::as_ptr);
        lifetimes.dedup_by_key(|lifetime| Arc::as_ptr(lifetime));
        let make = || {
            require_open(&lifetimes)?;
            let mut nodes = Nodes::new(device)?;
            for step in &steps {
                match step {
                    Step::Launch(launch) => nodes.add_launch(launch.as_launch())?,
                    Step::Move(work) => nodes.add_move(work)?,
                }
            }
            nodes.instantiate()
        };
        let nodes = device.enter("record", Access::Apart, || gate::with_pass(device.id, make))?;
        let moves = steps.into_iter().filter_map(|step| match step {
            Step::Move(work) => Some(work),
            Step::Launch(_) => None,
        });
        Ok(Self {
            device,
            nodes: Mutex::new(nodes),
            lifetimes,
            _moves: moves.collect(),
        })
    }

    pub fn device(&self) -> &'static Device {
        self.device
    }

    pub fn launch(&self, stream: &Stream) -> Result<()> {
        self.device.enter("launching a graph", Access::Ordered, || {
            stream.require_on(self.device, "graph")?;
            gate::with_pass(self.device.id, || {
                require_open(&self.lifetimes)?;
                self.nodes.lock().run(stream)
            })
        })
    }
}

fn require_open(lifetimes: &[Arc<Lifetime>]) -> Result<()> {
    let checked = lifetimes.iter().try_for_each(|lifetime| lifetime.check());
    checked.map_err(|cause| Error::State(format!("the graph uses something that is gone: {cause}")))
}
