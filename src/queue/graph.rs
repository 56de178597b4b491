//! Work that a program has recorded, and replays as one graph.

use super::operation::Operation;
use super::queue_set::QueueSet;
use super::recording::{self, Recording};
use super::stream::Stream;
use super::stream_queue::Queue;
use crate::device::{Entered, LaunchSettings};
use crate::driver::{self, GraphBuilder};
use crate::error::{Error, Result};
use parking_lot::Mutex;
use std::sync::{Arc, Weak};

pub struct Graph {
    pub queues: &'static QueueSet,
    built: Mutex<Built>,
    /// Its operations keep pinned memory alive for as long as the graph can copy it.
    recording: Recording,
    /// Recorded after each run, if the graph has scratch memory.
    latest_run: Option<driver::Event>,
}

struct Built {
    graph: driver::Graph,
    settings: LaunchSettings,
    /// Where it last ran.
    last_queue: Option<Weak<Queue>>,
}

impl Graph {
    /// Runs `body`, collecting the work that it submits on this thread instead of running it.
    pub fn record<E: From<Error>>(
        queues: &'static QueueSet,
        body: impl FnOnce() -> Result<(), E>,
    ) -> Result<Self, E> {
        let recording = recording::collect(queues.context, body)?;
        Ok(queues.context.enter("record", |entered| {
            let event = || driver::Event::create(entered, driver::Event::DISABLE_TIMING);
            Ok(Self {
                queues,
                built: Mutex::new(Built::new(entered, queues, &recording)?),
                latest_run: (!recording.scratch.is_empty()).then(event).transpose()?,
                recording,
            })
        })?)
    }

    pub fn launch(&self, stream: &Stream) -> Result<()> {
        self.queues
            .context
            .enter_outside_recording("launching a graph", |entered| {
                stream.require_in(self.queues.context, "graph")?;
                self.recording
                    .operations
                    .iter()
                    .try_for_each(|operation| operation.pin(entered))?;
                let built = &mut *self.built.lock();
                let queue = Arc::downgrade(&stream.queue);
                if built.settings != entered.launch_settings()? {
                    // The driver would not keep the new graph's run from overlapping the old one's.
                    if built
                        .last_queue
                        .as_ref()
                        .is_some_and(|last| !last.ptr_eq(&queue))
                    {
                        self.queues.synchronize(entered)?;
                    }
                    *built = Built::new(entered, self.queues, &self.recording)?;
                }
                built.last_queue = Some(queue);
                stream.add_work(entered, |locked| {
                    self.recording
                        .lifetimes
                        .iter()
                        .try_for_each(|lifetime| lifetime.check())
                        .map_err(is_gone)?;
                    locked.issue(|stream| built.graph.launch(entered, stream))?;
                    self.queues.uploads.note_visible(&stream.queue);
                    self.latest_run
                        .iter()
                        .try_for_each(|event| locked.issue(|stream| stream.record(entered, event)))
                })
            })
    }
}

impl Built {
    fn new(entered: &Entered, queues: &QueueSet, recording: &Recording) -> Result<Self> {
        let held = recording.lifetimes.iter().map(|lifetime| lifetime.hold());
        let _held: Vec<_> = held.collect::<Result<_>>().map_err(is_gone)?;
        let graph = queues.pool.reclaiming(|| {
            let mut builder = GraphBuilder::new(entered)?;
            let add = |operation: &Operation| {
                builder
                    .add(entered, operation.command())
                    .map_err(|status| Error::from(status).naming(operation))
            };
            recording.operations.iter().try_for_each(add)?;
            Ok::<_, Error>(builder.instantiate(entered)?)
        })?;
        // Read afterwards, since instantiating may itself enlarge the stack.
        Ok(Self {
            graph,
            settings: entered.launch_settings()?,
            last_queue: None,
        })
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        let Some(event) = self.latest_run.take() else {
            return;
        };
        let mut scratch = Some(std::mem::take(&mut self.recording.scratch));
        let _ = self.queues.context.release("closing a graph", |entered| {
            self.queues
                .closed_work
                .add(entered, Some(event), scratch.take().unwrap_or_default());
            Ok(())
        });
        // If the context could not be entered, a run may still be using the memory.
        std::mem::forget(scratch);
    }
}

fn is_gone(cause: Error) -> Error {
    Error::State(format!("the graph uses something that is gone: {cause}"))
}
