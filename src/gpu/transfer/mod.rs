//! Blocking copies between a device and any host memory.
//!
//! Pinned memory goes straight to DMA. A small copy bounces through one pinned slot. A large one
//! runs a [`pipeline`]. When no pinned memory is to be had, the driver does its own staging.

mod crew;
mod pipeline;
mod plain;
mod staging;
mod trial;
#[cfg(target_arch = "x86_64")]
mod uncached;

pub(super) use pipeline::Lanes;
pub use plain::PlainMemory;

use super::Result;
use super::device::Access;
use super::memory::Span;
use super::pinned::PinnedSpan;
use super::stream::Stream;
use crate::driver::check;
use cust::sys;
use std::ffi::c_void;

/// The piece size when nothing is pinned.
const PAGEABLE_PIECE: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    ToDevice,
    ToHost,
}

/// The host's side of a copy, which several threads may work on at once.
pub trait Host: Sync {
    /// Fills `piece` from the bytes at `offset` for an upload, or stores it there for a download.
    /// Pieces are aligned to eight bytes, hold whole elements and do not overlap.
    fn exchange(&self, direction: Direction, offset: usize, piece: &mut [u8]) -> Result<()>;

    /// What prepares a copier thread for [`exchange`](Self::exchange). If that returns false,
    /// the thread stays out of the job.
    fn admission(&self) -> fn() -> bool {
        || true
    }

    /// The memory itself, if the device can use it as it is.
    fn pinned(&self) -> Option<PinnedSpan> {
        None
    }
}

impl Direction {
    /// Queues a DMA. Runs inside [`Device::enter`](super::device::Device::enter).
    ///
    /// # Safety
    /// Both ranges of `len` bytes stay valid until the stream has run the copy.
    pub(super) unsafe fn enqueue(
        self,
        device: u64,
        host: *mut c_void,
        len: usize,
        stream: &Stream,
    ) -> Result<()> {
        // SAFETY: by the caller's promise.
        Ok(check(unsafe {
            match self {
                Self::ToDevice => sys::cuMemcpyHtoDAsync_v2(device, host, len, stream.raw()),
                Self::ToHost => sys::cuMemcpyDtoHAsync_v2(host, device, len, stream.raw()),
            }
        })?)
    }

    /// Runs a DMA to its end.
    ///
    /// # Safety
    /// Both ranges of `len` bytes stay valid for the call.
    unsafe fn complete(
        self,
        device: u64,
        host: *mut c_void,
        len: usize,
        stream: &Stream,
    ) -> Result<()> {
        // SAFETY: by the caller's promise, since this does not return with the copy in flight.
        settle(
            unsafe { self.enqueue(device, host, len, stream) }.and_then(|()| stream.wait()),
            stream,
        )
    }
}

/// Makes sure that a failed copy has left no DMA running into memory that will be reused.
fn settle(outcome: Result<()>, stream: &Stream) -> Result<()> {
    outcome.inspect_err(|_| drop(stream.wait()))
}

/// Copies in the default stream's order, and returns once the data has arrived.
pub fn copy(span: &Span, direction: Direction, host: &dyn Host) -> Result<()> {
    let device = span.memory.device;
    let operation = if direction == Direction::ToDevice {
        "copyFrom"
    } else {
        "copyTo"
    };
    device.enter(operation, Access::Ordered, || {
        let _held = span.memory.lifetime.hold()?;
        let stream = device.default_stream();
        if span.len == 0 {
            return Ok(());
        }
        if let Some(pinned) = host.pinned() {
            // SAFETY: the span is held, and `pinned` keeps the host's side alive.
            return unsafe { direction.complete(span.address, pinned.pointer(), span.len, stream) };
        }
        if span.len <= staging::SLOTS.size {
            if let Some(mut slot) = staging::SLOTS.lease(1) {
                return bounce(span, direction, host, slot.first(), stream);
            }
        } else {
            // Waiting first means that a copy behind a long kernel holds nothing.
            stream.wait()?;
            if let Some(outcome) = pipeline::run(span, direction, host) {
                return outcome;
            }
        }
        let mut words = vec![0_u64; span.len.min(PAGEABLE_PIECE).div_ceil(8)];
        bounce(
            span,
            direction,
            host,
            cust::memory::bytemuck::cast_slice_mut(&mut words),
            stream,
        )
    })
}

/// Copies through `buffer`, a piece at a time, on this thread.
fn bounce(
    span: &Span,
    direction: Direction,
    host: &dyn Host,
    buffer: &mut [u8],
    stream: &Stream,
) -> Result<()> {
    let step = buffer.len();
    for offset in (0..span.len).step_by(step) {
        let piece = &mut buffer[..step.min(span.len - offset)];
        if direction == Direction::ToDevice {
            host.exchange(direction, offset, piece)?;
        }
        // SAFETY: the span is held, and `piece` is borrowed for the call.
        unsafe {
            direction.complete(
                span.address + offset as u64,
                piece.as_mut_ptr().cast(),
                piece.len(),
                stream,
            )
        }?;
        if direction == Direction::ToHost {
            host.exchange(direction, offset, piece)?;
        }
    }
    Ok(())
}
