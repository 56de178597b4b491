//! Collects the work that a thread submits inside `record`, instead of running it.

use super::launch_guard::Uses;
use super::operation::Operation;
use super::overlap::ScratchMemory;
use super::queue_set::QueueSet;
use super::stream_memory::Adopted;
use crate::device::caller::{self, Role};
use crate::device::{Context, Lifetime};
use crate::error::{Error, Result};
use crate::memory::Buffer;
use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::Arc;

pub struct Recording {
    context: &'static Context,
    pub operations: Vec<Operation>,
    pub uses: Uses,
    pub scratch: ScratchMemory,
    pub adopted: Vec<Adopted>,
    /// Of what was closed inside the recording, which its replays may still use.
    exempt: Vec<Arc<Lifetime>>,
}

thread_local! {
    /// Present while the thread's role is [`Role::Recorder`].
    static RECORDING: RefCell<Option<Recording>> = const { RefCell::new(None) };
}

/// Runs `body`, and returns what it submitted on this thread.
pub fn collect<E: From<Error>>(
    context: &'static Context,
    body: impl FnOnce() -> Result<(), E>,
) -> Result<Recording, E> {
    caller::require_ordinary("record")?;
    let (operations, uses, scratch, adopted, exempt) = Default::default();
    RECORDING.set(Some(Recording {
        context,
        operations,
        uses,
        scratch,
        adopted,
        exempt,
    }));
    let outcome = caller::acting_as(Role::Recorder, body);
    let mut recording = RECORDING.take().expect("recordings do not nest");
    outcome?;
    let Uses { lifetimes, buffers } = &mut recording.uses;
    let exempt: HashSet<_> = recording.exempt.iter().map(Arc::as_ptr).collect();
    lifetimes.retain(|lifetime| !exempt.contains(&Arc::as_ptr(lifetime)));
    remove_repeats(lifetimes);
    remove_repeats(buffers);
    Ok(recording)
}

/// Lets `add` put work that involves `contexts` into the thread's recording.
pub fn add(
    contexts: &[&'static Context],
    add: impl FnOnce(&mut Recording) -> Result<()>,
) -> Result<()> {
    RECORDING.with_borrow_mut(|recording| {
        let recording = recording.as_mut().expect("a recorder has a recording");
        let own = recording.context;
        own.require_not_reset()?;
        match contexts
            .iter()
            .find(|&&context| !std::ptr::eq(context, own))
        {
            None => add(recording),
            Some(other) => Err(Error::State(format!(
                "work on device {} cannot be recorded in a graph of device {}",
                other.device.id, own.device.id
            ))),
        }
    })
}

/// Closes a stream's buffer for the program, and gives its memory to the thread's recording.
pub fn adopt(queues: &'static QueueSet, buffer: Arc<Buffer>) {
    buffer.lifetime.end();
    exempt(buffer.lifetime.clone());
    RECORDING.with_borrow_mut(|recording| {
        let recording = recording.as_mut().expect("a recorder has a recording");
        recording.adopted.push(Adopted { queues, buffer });
    });
}

/// Lets the thread's recording be replayed although it is about to end this lifetime.
pub fn exempt(lifetime: Arc<Lifetime>) {
    RECORDING.with_borrow_mut(|recording| {
        let recording = recording.as_mut().expect("a recorder has a recording");
        recording.exempt.push(lifetime);
    });
}

fn remove_repeats<T>(objects: &mut Vec<Arc<T>>) {
    objects.sort_by_key(Arc::as_ptr);
    objects.dedup_by_key(|object| Arc::as_ptr(object));
}
