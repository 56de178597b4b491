//! Copies and fills as queued work. Ranges are checked now, and again when the work runs.

use crate::device::Device;
use crate::memory::Span;
use crate::queue::{Work, nothing};
use crate::status::{Result, valid};
use std::sync::Arc;

#[derive(Clone)]
pub struct Transfer {
    pub work: Work,
    /// The target, and then the source if there is one.
    pub spans: Vec<Span>,
}

impl Transfer {
    pub fn empty() -> Self {
        Self {
            work: nothing(),
            spans: Vec::new(),
        }
    }
}

/// A copy between ranges of device or pinned memory, each seen from the device paired with it.
pub fn copy(target: (&Device, u64), source: (&Device, u64), len: usize) -> Result<Transfer> {
    if len == 0 {
        return Ok(Transfer::empty());
    }
    let target = Span::new(target.0, target.1, len)?;
    let source = Span::new(source.0, source.1, len)?;
    Ok(Transfer {
        spans: vec![target.clone(), source.clone()],
        work: Arc::new(move || target.copy_from(&source)),
    })
}

/// A fill of `count` elements, each the low `size` bytes of `value`.
pub fn fill(
    device: &Device,
    address: u64,
    value: u32,
    size: usize,
    count: usize,
) -> Result<Transfer> {
    valid(matches!(size, 1 | 2 | 4))?;
    if count == 0 {
        return Ok(Transfer::empty());
    }
    valid(address.is_multiple_of(size as u64))?;
    let target = Span::new(device, address, count.saturating_mul(size))?;
    Ok(Transfer {
        spans: vec![target.clone()],
        work: Arc::new(move || target.fill(&value.to_le_bytes()[..size])),
    })
}
