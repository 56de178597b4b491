//! The one way for a stream's work to get the address of a buffer.

use super::stream_queue::Locked;
use crate::device::{Context, Lifetime};
use crate::error::{Error, Result};
use crate::memory::{Buffer, Span, View};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

/// Shows that what is found open now will not be released before the work has run: the stream's
/// queue is locked, or else what the work uses is collected, to be checked again when it runs.
pub struct LaunchGuard<'a> {
    context: &'static Context,
    /// The id of the stream whose queue is locked.
    stream: usize,
    collected: Option<&'a mut Uses>,
    /// Whether a buffer belongs to another stream, so that the work cannot run yet.
    pub(super) must_claim: bool,
}

/// What some work uses.
#[derive(Default)]
pub struct Uses {
    /// Of every buffer, view and module.
    pub lifetimes: Vec<Arc<Lifetime>>,
    /// The buffers that belong to a stream.
    pub buffers: Vec<Arc<Buffer>>,
}

impl<'a> LaunchGuard<'a> {
    #[inline(always)]
    pub(super) fn for_queue(context: &'static Context, locked: &'a Locked) -> Self {
        Self {
            context,
            stream: locked.queue().id(),
            collected: None,
            must_claim: false,
        }
    }

    pub(super) fn collecting(context: &'static Context, uses: &'a mut Uses) -> Self {
        Self {
            context,
            stream: 0,
            collected: Some(uses),
            must_claim: false,
        }
    }

    #[inline(always)]
    pub(super) fn admit(&mut self, lifetime: &Arc<Lifetime>) -> Result<()> {
        lifetime.check()?;
        if let Some(uses) = &mut self.collected {
            uses.lifetimes.push(lifetime.clone());
        }
        Ok(())
    }

    pub(super) fn admit_span(&mut self, span: &Span) -> Result<()> {
        self.address(&span.buffer, span.view).map(drop)
    }

    /// As [`address`](Self::address), for a kernel, which reaches another device's memory only as
    /// a peer.
    #[inline(always)]
    pub fn argument(&mut self, buffer: &Arc<Buffer>, view: View) -> Result<u64> {
        let address = self.address(buffer, view)?;
        if !std::ptr::eq(buffer.context, self.context) {
            self.require_peer(buffer)?;
        }
        Ok(address)
    }

    /// Another library that has the buffer's address may have enabled peer access itself.
    #[cold]
    fn require_peer(&self, buffer: &Buffer) -> Result<()> {
        if self.context.peers.contains(buffer.context) || buffer.lifetime.is_shared() {
            return Ok(());
        }
        let (own, other) = (self.context.device.id, buffer.context.device.id);
        Err(Error::Argument(format!(
            "the buffer is on device {other}, which a kernel on device {own} reaches only after enablePeerAccess"
        )))
    }

    /// The address of a buffer, unless it or the view that names it has been closed.
    #[inline(always)]
    fn address(&mut self, buffer: &Arc<Buffer>, view: View) -> Result<u64> {
        buffer.check(view)?;
        if let Some(owner) = &buffer.owner {
            self.must_claim |= owner.id.load(SeqCst) != self.stream;
        }
        if self.collected.is_some() || !std::ptr::eq(buffer.context, self.context) {
            self.admit_uncommon(buffer, view)?;
        }
        Ok(buffer.address)
    }

    #[cold]
    fn admit_uncommon(&mut self, buffer: &Arc<Buffer>, view: View) -> Result<()> {
        buffer.context.require_not_reset()?;
        if let Some(uses) = &mut self.collected {
            uses.buffers
                .extend(buffer.owner.is_some().then(|| buffer.clone()));
            if view != View::NONE {
                self.admit(&buffer.views.lifetime(view))?;
            }
        }
        self.admit(&buffer.lifetime)
    }
}
