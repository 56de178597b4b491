//! Streams, events and graphs, and the queue that all of a stream's work passes through.
//!
//! The driver takes a run of short operations several times faster as one graph than one by one.
//! So each [`stream_queue`] keeps work back for a few microseconds, as its [`pacer`] decides, and
//! submits it through one of its cached [`chains`]. A program must not be able to tell:
//! [`queue_set`] submits the queues that an operation is ordered after, and the [`watcher`] those
//! that the program has left alone.

mod batch;
mod chain;
mod chain_builder;
mod chains;
mod closed_work;
mod common;
mod copies;
mod copy_kernel;
mod early_uploads;
mod event;
mod freshness;
mod graph;
mod group;
mod launch;
mod launch_guard;
mod operation;
mod overlap;
mod pacer;
mod pending;
pub mod poller;
pub mod polling;
mod progress;
mod queue_set;
mod recording;
mod second_thread;
mod spare_streams;
mod stream;
pub mod stream_memory;
mod stream_queue;
pub mod switch;
mod watcher;

pub use batch::Batch;
pub use copies::{copy, copy_pinned, fill};
pub use event::{CLOSED as EVENT_CLOSED, Event};
pub use graph::Graph;
pub use launch::launch;
pub use launch_guard::LaunchGuard;
pub use queue_set::QueueSet;
pub use recording::{adopt, exempt};
pub use stream::{CLOSED as STREAM_CLOSED, Callback, Stream};
