//! The events behind the copies that may still be using a piece of pinned memory.

use crate::device::{Context, Entered};
use crate::driver::{self, Event};
use crate::error::Result;
use smallvec::SmallVec;
use std::any::Any;
use std::sync::{Arc, Weak};

/// A stream, whose type this folder cannot name. Being weak, it still keeps another stream from
/// getting the same address.
type StreamKey = Weak<dyn Any + Send + Sync>;

struct End {
    context: &'static Context,
    /// Absent if the event is a graph's.
    stream: Option<StreamKey>,
    event: Arc<Event>,
}

#[derive(Default)]
pub struct CopyEnds(SmallVec<[End; 1]>);

impl End {
    /// A device that has faulted or been reset runs nothing more.
    fn has_passed(&self) -> bool {
        let query =
            |entered: &Entered| Ok(driver::ignoring_captures(|| self.event.query(entered))?);
        (self
            .context
            .enter_despite_fault("releasing pinned memory", query))
        .unwrap_or_else(|error| error.status().is_fatal() || self.context.driver.is_destroyed())
    }
}

impl CopyEnds {
    /// The event to record behind each copy on a stream of the entered context.
    pub fn on(&mut self, entered: &Entered, stream: StreamKey) -> Result<Arc<Event>> {
        let is_same = |end: &&End| end.stream.as_ref().is_some_and(|own| own.ptr_eq(&stream));
        if let Some(end) = self.0.iter().find(is_same) {
            return Ok(end.event.clone());
        }
        let event = Arc::new(Event::create(entered, Event::DISABLE_TIMING)?);
        self.push(End {
            context: entered.context,
            stream: Some(stream),
            event: event.clone(),
        });
        Ok(event)
    }

    /// Adds an event that has been recorded.
    pub fn add(&mut self, context: &'static Context, event: &Arc<Event>) {
        if !self
            .0
            .last()
            .is_some_and(|end| Arc::ptr_eq(&end.event, event))
        {
            self.push(End {
                context,
                stream: None,
                event: event.clone(),
            });
        }
    }

    /// Drops the events that have happened. One that a copy still has may be about to be recorded.
    fn push(&mut self, end: End) {
        let is_lent = |end: &End| end.stream.is_some() && Arc::strong_count(&end.event) > 1;
        self.0.retain(|end| is_lent(end) || !end.has_passed());
        self.0.push(end);
    }

    /// Never waits.
    pub fn have_passed(&mut self) -> bool {
        while self.0.last().is_some_and(End::has_passed) {
            self.0.pop();
        }
        self.0.is_empty()
    }
}
