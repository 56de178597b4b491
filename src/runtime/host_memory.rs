//! Pinned memory for the program, which names no device when it asks.

use super::state::DeviceState;
use crate::device::{Device, caller, system};
use crate::error::Result;
use crate::memory::{Pinned, pinned};

/// Returns the address of `len` new bytes, valid until [`pinned::release`].
///
/// Pinning needs a context, which costs hundreds of megabytes on its device. So if there are
/// several devices and none has one yet, the memory is pinned when the first is used.
pub fn allocate_pinned(len: usize) -> Result<usize> {
    const OPERATION: &str = "allocatePinnedHostBuffer";
    let devices = system::devices()?;
    caller::require_outside_callback(OPERATION)?;
    let is_in_use = |device: &&Device| {
        DeviceState::existing(device).is_some_and(|state| state.context.is_usable())
    };
    let is_unused_here = |device: &&Device| DeviceState::existing(device).is_none();
    let chosen = (devices.iter().find(is_in_use))
        .or_else(|| {
            devices
                .iter()
                .filter(is_unused_here)
                .find(|device| device.has_context())
        })
        .or(devices.first().filter(|_| devices.len() == 1));
    let memory = match chosen {
        Some(device) => DeviceState::enter(device.id as i32, OPERATION, |_, entered| {
            Pinned::allocate(Some(entered), len)
        }),
        None => Pinned::allocate(None, len).map_err(|error| error.during(OPERATION)),
    };
    memory.map(pinned::publish)
}
