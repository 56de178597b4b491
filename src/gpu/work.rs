//! The things that a stream runs, and the one way to submit them.

use super::device::{Access, Device};
use super::launch::Launch;
use super::lifetime::Lifetime;
use super::memory::Span;
use super::pinned::PinnedSpan;
use super::stream::Stream;
use super::transfer::Direction;
use super::{Error, Result, caller, graph};
use crate::driver::{Status, check};
use cust::sys;
use smallvec::SmallVec;
use std::sync::Arc;

/// Work that only moves bytes.
#[derive(Clone)]
pub enum Move {
    /// Repeats the low `width` bytes of `value`; `width` is 1, 2 or 4.
    Fill {
        to: Span,
        value: u32,
        width: usize,
    },
    Copy {
        to: Span,
        from: Span,
    },
    Host {
        span: Span,
        host: PinnedSpan,
        direction: Direction,
    },
}

impl Move {
    pub fn target(&self) -> &Span {
        match self {
            Self::Fill { to, .. } | Self::Copy { to, .. } | Self::Host { span: to, .. } => to,
        }
    }

    fn source(&self) -> Option<&Span> {
        match self {
            Self::Copy { from, .. } => Some(from),
            _ => None,
        }
    }

    pub(super) fn lifetimes(&self) -> impl Iterator<Item = &Arc<Lifetime>> {
        self.source()
            .into_iter()
            .chain([self.target()])
            .map(|span| &span.memory.lifetime)
    }

    fn operation(&self) -> &'static str {
        match self {
            Self::Fill { .. } => "filling a buffer",
            Self::Copy { .. } => "copying between buffers",
            Self::Host { .. } => "an asynchronous copy",
        }
    }

    fn check(&self, stream: &Stream) -> Result<()> {
        stream.require_on(self.target().memory.device, "buffer")?;
        match self {
            Self::Fill { to, width, .. } if to.len > 0 && to.address % *width as u64 != 0 => {
                Err(Error::cuda(
                    Status::INVALID_VALUE,
                    format!(
                        "a fill of {width}-byte elements must start at a multiple of {width} bytes"
                    ),
                ))
            }
            _ => Ok(()),
        }
    }

    /// Runs inside [`Device::enter`], with the lifetimes held.
    fn issue(&self, stream: &Stream) -> Result<()> {
        let (device, raw) = (stream.device, stream.raw());
        let Span { address, len, .. } = *self.target();
        // SAFETY: the stream is live and each span lies within live memory, whose release waits
        // for this work: through `visitors` on another device and `lend_to` on the host.
        let result = unsafe {
            match self {
                Self::Fill {
                    value, width: 1, ..
                } => sys::cuMemsetD8Async(address, *value as u8, len, raw),
                Self::Fill {
                    value, width: 2, ..
                } => sys::cuMemsetD16Async(address, *value as u16, len / 2, raw),
                Self::Fill { value, .. } => sys::cuMemsetD32Async(address, *value, len / 4, raw),
                Self::Host {
                    host, direction, ..
                } => {
                    return direction.enqueue(address, host.lend_to(device), len, stream);
                }
                Self::Copy { from, .. } if from.memory.device.id == device.id => {
                    sys::cuMemcpyDtoDAsync_v2(address, from.address, len, raw)
                }
                Self::Copy { from, .. } => {
                    from.memory.device.visitors.insert(device);
                    let (own, other) = (device.context()?, from.memory.device.context()?);
                    if stream.is_default() {
                        sys::cuMemcpyPeer(address, own, from.address, other, len)
                    } else {
                        sys::cuMemcpyPeerAsync(address, own, from.address, other, len, raw)
                    }
                }
            }
        };
        Ok(check(result)?)
    }
}

impl Stream {
    /// Refuses to mix this stream with a `what` of another device.
    #[inline(always)]
    pub(super) fn require_on(&self, device: &Device, what: &str) -> Result<()> {
        if std::ptr::eq(self.device, device) {
            Ok(())
        } else {
            Err(self.refuse_foreign(device, what))
        }
    }

    #[cold]
    fn refuse_foreign(&self, device: &Device, what: &str) -> Error {
        let detail = format!(
            "the {what} is on device {}, but the stream is on device {}",
            device.id, self.device.id
        );
        Error::cuda(Status::INVALID_HANDLE, detail)
    }

    /// Queues a fill or copy, or adds it to the thread's recording.
    pub fn submit(&self, work: Move) -> Result<()> {
        let operation = work.operation();
        let recording = caller::require_outside_callback(operation)?;
        let _held: SmallVec<[_; 2]> = work
            .lifetimes()
            .map(|lifetime| lifetime.hold())
            .collect::<Result<_>>()?;
        work.check(self).map_err(|error| error.during(operation))?;
        if work.target().len == 0 {
            return Ok(());
        }
        let source = work.source().map(|from| from.memory.device);
        if recording {
            return graph::record_move(&work, source.into_iter().chain([self.device]));
        }
        if let Some(other) = source.filter(|other| other.id != self.device.id) {
            other.enter(operation, Access::Ordered, || Ok(()))?;
        }
        self.device
            .enter(operation, Access::Ordered, || work.issue(self))
    }

    /// Queues a launch, or adds it to the stream's batch. The caller has a pass for the
    /// device, and took it before it checked the launch's lifetimes.
    #[inline(always)]
    pub fn launch(&self, launch: Launch) -> Result<()> {
        self.device.enter(
            Launch::OPERATION,
            Access::Launch(self),
            #[inline(always)]
            || {
                launch.check(self)?;
                if self.batch(launch)? {
                    Ok(())
                } else {
                    launch.issue(self)
                }
            },
        )
    }
}
