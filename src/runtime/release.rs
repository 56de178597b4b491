//! Waiting for a device, and the releases that have to.

use super::state::DeviceState;
use crate::device::{Context, Device, caller};
use crate::error::Result;
use crate::kernel::Module;
use crate::memory::Buffer;
use crate::queue::{self, stream_memory};
use std::sync::Arc;

pub fn synchronize(device: &'static Device) -> Result<()> {
    const OPERATION: &str = "synchronizing a device";
    caller::require_ordinary(OPERATION)?;
    let state = DeviceState::current(device, OPERATION)?;
    state
        .context
        .enter(OPERATION, |entered| state.queues.synchronize(entered))
}

/// Waits until no work, running, queued or in the middle of its call, can touch an object of
/// `context` whose lifetime has ended.
fn wait_for_all_uses(context: &'static Context, operation: &'static str) -> Result<()> {
    let wait = |context: &'static Context| {
        context.release(operation, |entered| {
            DeviceState::of(context).queues.synchronize(entered)
        })
    };
    let mut outcome = Ok(());
    for other in context.accessors.members() {
        // A device that has faulted runs nothing, and its fault is not this one's.
        outcome = outcome
            .and(wait(other).or_else(|error| if error.is_fatal() { Ok(()) } else { Err(error) }));
    }
    outcome.and(wait(context))
}

/// Whether closing the buffer waits for nothing, and so can be done inside a recording.
pub fn closes_in_stream_order(buffer: &Buffer) -> bool {
    buffer.owner.is_some() && !buffer.lifetime.is_shared()
}

pub fn close_buffer(buffer: Arc<Buffer>) -> Result<()> {
    const OPERATION: &str = "closing a buffer";
    let wait = || wait_for_all_uses(buffer.context, OPERATION);
    if buffer.owner.is_none() {
        return buffer.close(OPERATION, wait);
    }
    if caller::is_recording() {
        queue::adopt(DeviceState::of(buffer.context).queues, buffer);
        return Ok(());
    }
    let was_shared = buffer.lifetime.is_shared();
    buffer.lifetime.end();
    if was_shared {
        wait()?;
    }
    // A pool's memory outlasts a reset, and is freed in the device's next context.
    let state = DeviceState::current(buffer.context.device, OPERATION)?;
    stream_memory::free(state.queues, &buffer)
}

pub fn unload_module(module: &Module) -> Result<()> {
    const OPERATION: &str = "unloading a module";
    let context = module.context;
    module.unload(OPERATION, || {
        let idle = wait_for_all_uses(context, OPERATION);
        idle.and(context.release(OPERATION, |entered| {
            DeviceState::of(context)
                .queues
                .drop_chains_of(entered, &module.driver);
            Ok(())
        }))
    })
}
