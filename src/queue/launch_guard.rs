//! The one way for a stream's work to get the address of a buffer.

use super::stream_queue::Locked;
use crate::device::{Context, Lifetime};
use crate::error::Result;
use crate::memory::{Buffer, Span, View};
use std::sync::Arc;

/// Shows that what is found open now will not be released before the work has run: the stream's
/// queue is locked, or else the work is being recorded and each replay checks again.
pub struct LaunchGuard<'a> {
    context: &'static Context,
    recorded: Option<&'a mut Vec<Arc<Lifetime>>>,
}

impl<'a> LaunchGuard<'a> {
    #[inline(always)]
    pub(super) fn for_queue(context: &'static Context, _locked: &'a Locked) -> Self {
        Self {
            context,
            recorded: None,
        }
    }

    /// Adds the lifetimes that it checks to `lifetimes`.
    pub(super) fn for_recording(
        context: &'static Context,
        lifetimes: &'a mut Vec<Arc<Lifetime>>,
    ) -> Self {
        Self {
            context,
            recorded: Some(lifetimes),
        }
    }

    #[inline(always)]
    pub(super) fn admit(&mut self, lifetime: &Arc<Lifetime>) -> Result<()> {
        lifetime.check()?;
        if let Some(recorded) = &mut self.recorded {
            recorded.push(lifetime.clone());
        }
        Ok(())
    }

    pub(super) fn admit_span(&mut self, span: &Span) -> Result<()> {
        self.address(&span.buffer, span.view).map(drop)
    }

    /// The address of a buffer, unless it or the view that names it has been closed.
    #[inline(always)]
    pub fn address(&mut self, buffer: &Buffer, view: View) -> Result<u64> {
        buffer.check(view)?;
        if self.recorded.is_some() || !std::ptr::eq(buffer.context, self.context) {
            self.admit_uncommon(buffer, view)?;
        }
        Ok(buffer.address)
    }

    #[cold]
    fn admit_uncommon(&mut self, buffer: &Buffer, view: View) -> Result<()> {
        buffer.context.require_not_reset()?;
        if self.recorded.is_some() && view != View::NONE {
            self.admit(&buffer.views.lifetime(view))?;
        }
        self.admit(&buffer.lifetime)
    }
}
