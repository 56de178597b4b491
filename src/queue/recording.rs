//! Collects the work that a thread submits inside `record`, instead of running it.

use super::operation::Operation;
use super::overlap::ScratchMemory;
use crate::device::caller::{self, Role};
use crate::device::{Context, Lifetime};
use crate::error::{Error, Result};
use std::cell::RefCell;
use std::sync::Arc;

pub struct Recording {
    context: &'static Context,
    pub operations: Vec<Operation>,
    /// Of every buffer, view and module that the operations name.
    pub lifetimes: Vec<Arc<Lifetime>>,
    pub scratch: ScratchMemory,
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
    let (operations, lifetimes, scratch) = Default::default();
    RECORDING.set(Some(Recording {
        context,
        operations,
        lifetimes,
        scratch,
    }));
    let outcome = caller::acting_as(Role::Recorder, body);
    let mut recording = RECORDING.take().expect("recordings do not nest");
    outcome?;
    recording.lifetimes.sort_by_key(Arc::as_ptr);
    recording
        .lifetimes
        .dedup_by_key(|lifetime| Arc::as_ptr(lifetime));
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
