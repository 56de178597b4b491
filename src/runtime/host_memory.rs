//! Pinned memory for the program, which names no device when it asks.

use super::state::DeviceState;
use crate::device::{Context, Device, Entered, caller, system};
use crate::error::{Error, Result};
use crate::memory::{Pinned, reachable};
use std::sync::Arc;

/// Returns the address of `len` new bytes, valid until [`reachable::remove`].
pub fn allocate_pinned(len: usize) -> Result<usize> {
    publish("allocating pinned memory", |entered| {
        Pinned::for_program(entered, len)
    })
}

/// Pins `len` bytes, which is not 0, until [`unpin`].
///
/// # Safety
/// They stay allocated until then.
pub unsafe fn pin(address: usize, len: usize) -> Result<()> {
    if reachable::overlaps(address, len) {
        return Err(Error::Argument(
            "some or all of this memory is pinned already".into(),
        ));
    }
    // SAFETY: by the caller's promise.
    publish("pinning memory", |entered| unsafe {
        Pinned::borrow(entered, address, len)
    })
    .map(drop)
}

/// A context costs hundreds of megabytes on its device. So if there are several devices and none
/// has one yet, the memory is made ready for copies when the first is used.
fn publish(
    operation: &'static str,
    make: impl FnOnce(Option<&Entered>) -> Result<Arc<Pinned>>,
) -> Result<usize> {
    let devices = system::devices()?;
    caller::require_outside_callback(operation)?;
    let is_used_here = |device: &&Device| {
        DeviceState::existing(device).is_some_and(|state| state.context.is_usable())
    };
    let is_used_elsewhere =
        |device: &&Device| DeviceState::existing(device).is_none() && device.has_context();
    let mut in_use =
        (devices.iter().filter(is_used_here)).chain(devices.iter().filter(is_used_elsewhere));
    let memory = match in_use
        .next()
        .or(devices.first().filter(|_| devices.len() == 1))
    {
        Some(device) => DeviceState::enter(device.id as i32, operation, |_, entered| {
            make(Some(entered))
        }),
        None => make(None).map_err(|error| error.during(operation)),
    }?;
    // Another library may be given the address. A copy tries again, and reports the failure.
    in_use.for_each(|device| drop(memory.open_to(device)));
    Ok(reachable::publish(memory))
}

/// Ends a [`pin`], after waiting for the devices that may be using the memory.
pub fn unpin(address: usize) -> Result<()> {
    const OPERATION: &str = "unpinning memory";
    caller::require_outside_callback(OPERATION)?;
    let wait = |context: &'static Context| {
        let wait = || {
            context.release(OPERATION, |entered| {
                DeviceState::of(context).queues.synchronize(entered)
            })
        };
        // The memory may be freed whatever happens here, so the wait gets a second try.
        wait().or_else(|_| wait())
    };
    let unpinned = reachable::remove(address).map_or(Ok(()), |memory| memory.unpin(wait));
    unpinned.map_err(|error| error.during(OPERATION))
}
