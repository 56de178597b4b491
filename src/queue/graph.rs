//! Work that a program has recorded, and replays as one graph.

use super::freshness::Freshness;
use super::operation::{self, Operation};
use super::queue_set::QueueSet;
use super::recording::{self, Recording};
use super::stream::Stream;
use super::stream_memory::{self, Adopted};
use crate::device::Entered;
use crate::driver::{self, GraphBuilder};
use crate::error::{Error, Result};
use parking_lot::Mutex;
use std::sync::Arc;

pub struct Graph {
    pub queues: &'static QueueSet,
    built: Mutex<Built>,
    /// Its operations keep pinned memory alive for as long as the graph can copy it.
    recording: Recording,
    /// Recorded after each run. Absent only while the graph is dropped.
    latest_run: Option<driver::Event>,
}

struct Built {
    graph: driver::Graph,
    freshness: Freshness,
    /// A hash that covers the cache configuration of each function.
    kinds: u64,
    /// Whether the latest run was of an earlier instantiation.
    follows_another: bool,
}

impl Graph {
    /// Runs `body`, collecting the work that it submits on this thread instead of running it.
    pub fn record<E: From<Error>>(
        queues: &'static QueueSet,
        body: impl FnOnce() -> Result<(), E>,
    ) -> Result<Self, E> {
        let recording = recording::collect(queues.context, body)?;
        Ok(queues.context.enter("record", |entered| {
            Ok(Self {
                queues,
                built: Mutex::new(Built::new(entered, queues, &recording)?),
                latest_run: Some(driver::Event::create(
                    entered,
                    driver::Event::DISABLE_TIMING,
                )?),
                recording,
            })
        })?)
    }

    pub fn launch(&self, stream: &Arc<Stream>) -> Result<()> {
        self.queues
            .context
            .enter_outside_recording("launching a graph", |entered| {
                stream.require_in(self.queues.context, "graph")?;
                self.recording
                    .operations
                    .iter()
                    .try_for_each(|operation| operation.pin(entered))?;
                let built = &mut *self.built.lock();
                if !built.is_fresh(entered, &self.recording, self.queues.is_crowded())? {
                    *built = Built {
                        follows_another: true,
                        ..Built::new(entered, self.queues, &self.recording)?
                    };
                }
                let latest_run = self
                    .latest_run
                    .as_ref()
                    .expect("the graph has not been dropped");
                let buffers = self.recording.uses.buffers.iter().map(Arc::as_ref);
                let _claim = stream_memory::claim(entered, stream, buffers)?;
                stream.add_work(entered, |locked| {
                    self.recording
                        .uses
                        .lifetimes
                        .iter()
                        .try_for_each(|lifetime| lifetime.check())
                        .map_err(is_gone)?;
                    // The driver keeps only the runs of one instantiation from overlapping.
                    if built.follows_another {
                        locked.issue(|stream| stream.wait_for(entered, latest_run))?;
                    }
                    locked.issue(|stream| built.graph.launch(entered, stream))?;
                    built.follows_another = false;
                    self.queues.uploads.note_visible(&stream.queue);
                    locked.issue(|stream| stream.record(entered, latest_run))
                })
            })
    }

    /// Gives up this owner. The last one frees the memory that was closed inside the recording.
    pub fn close(self: Arc<Self>) -> Result<()> {
        let last = Arc::into_inner(self);
        let adopted = last.iter().flat_map(|graph| &graph.recording.adopted);
        adopted.map(Adopted::free).fold(Ok(()), Result::and)
    }
}

impl Built {
    fn new(entered: &Entered, queues: &QueueSet, recording: &Recording) -> Result<Self> {
        let held = recording
            .uses
            .lifetimes
            .iter()
            .map(|lifetime| lifetime.hold());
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
            freshness: Freshness::now(entered)?,
            kinds: operation::kinds(&recording.operations),
            follows_another: false,
        })
    }

    /// Whether it would run as plain calls would.
    fn is_fresh(
        &mut self,
        entered: &Entered,
        recording: &Recording,
        is_crowded: bool,
    ) -> Result<bool> {
        Ok(self
            .freshness
            .holds(entered, &recording.operations, is_crowded)?
            && self.kinds == operation::kinds(&recording.operations))
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        let Some(event) = self.latest_run.take().map(Arc::new) else {
            return;
        };
        for operation in &self.recording.operations {
            operation.keep_host_memory(self.queues.context, &event);
        }
        if self.recording.scratch.is_empty() {
            return;
        }
        let mut scratch = Some(std::mem::take(&mut self.recording.scratch));
        let _ = self.queues.context.release("closing a graph", |entered| {
            self.queues
                .closed_work
                .add(entered, Some(event), Box::new(scratch.take()));
            Ok(())
        });
        // If the context could not be entered, a run may still be using the memory.
        std::mem::forget(scratch);
    }
}

fn is_gone(cause: Error) -> Error {
    Error::State(format!("the graph uses something that is gone: {cause}"))
}
