//! Tells a virtual thread how to make a call that may wait, without holding up its carrier.

use super::state::DeviceState;
use crate::device::{Context, Device, Entered, caller};
use crate::error::Result;
use crate::queue::poller::{self, Question, Subject, Wake};
use crate::queue::{Event, Stream, polling};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

/// A shorter wait is over before a thread could park and wake again.
const BRIEF: Duration = Duration::from_micros(200);
/// When this many threads are parked, the next is likely to be, and others want its carrier.
const MANY: usize = 16;

static PARKED: AtomicUsize = AtomicUsize::new(0);

/// The numbers are those of `VirtualThreads.java`.
#[derive(Clone, Copy, PartialEq)]
pub enum Advice {
    /// The call will not wait for long, or will report an error.
    Call = 0,
    /// The thread will be woken when the work so far has finished.
    Park = 1,
    /// The call may wait for long.
    CallElsewhere = 2,
}

/// What a call is going to wait for.
pub enum Awaited {
    Stream(Arc<Stream>),
    /// All that a copy on the stream comes after.
    Copy(Arc<Stream>),
    Event(Arc<Event>),
    Device(&'static Device),
}

/// Waits briefly. `wake` makes what is to be called if the advice is to park, if that is possible.
pub fn advise(awaited: &Awaited, wake: impl FnOnce() -> Option<Wake>) -> Advice {
    const OPERATION: &str = "waiting";
    let context = match awaited {
        Awaited::Stream(stream) | Awaited::Copy(stream) => Some(stream.context()),
        Awaited::Event(event) => Some(event.context()),
        Awaited::Device(device) => DeviceState::existing(device).map(|state| state.context),
    };
    let advise = |context: &'static Context| {
        caller::require_ordinary(OPERATION)?;
        context.enter(OPERATION, |entered| advise_in(entered, awaited, wake))
    };
    context.map_or(Advice::Call, |context| {
        advise(context).unwrap_or(Advice::Call)
    })
}

fn advise_in(
    entered: &Entered,
    awaited: &Awaited,
    wake: impl FnOnce() -> Option<Wake>,
) -> Result<Advice> {
    let limit = if PARKED.load(Relaxed) < MANY {
        BRIEF
    } else {
        Duration::ZERO
    };
    let unless = |is_idle| {
        if is_idle {
            Advice::Call
        } else {
            Advice::CallElsewhere
        }
    };
    let state = DeviceState::of(entered.context);
    let (subject, mut question): (Subject, Question) = match awaited {
        Awaited::Device(_) => return Ok(unless(state.queues.becomes_idle(entered, limit)?)),
        Awaited::Copy(stream) if stream.follows_unfinished_default() => {
            let default = &state.default_stream;
            if !polling::within(limit, || default.is_idle(entered))? {
                return Ok(Advice::CallElsewhere);
            }
            stream.question(entered)?
        }
        Awaited::Stream(stream) | Awaited::Copy(stream) => stream.question(entered)?,
        Awaited::Event(event) => event.question(entered)?,
    };
    if polling::within(limit, || question(entered))? {
        return Ok(Advice::Call);
    }
    let is_added = wake().is_some_and(|wake| {
        let counted = Parked::new();
        let wake = move || {
            drop(counted);
            wake();
        };
        poller::add(entered.context, subject, question, Box::new(wake))
    });
    Ok(if is_added {
        Advice::Park
    } else {
        Advice::CallElsewhere
    })
}

/// Counts a thread in [`PARKED`].
struct Parked(());

impl Parked {
    fn new() -> Self {
        PARKED.fetch_add(1, Relaxed);
        Self(())
    }
}

impl Drop for Parked {
    fn drop(&mut self) {
        PARKED.fetch_sub(1, Relaxed);
    }
}
