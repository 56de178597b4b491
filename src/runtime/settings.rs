//! Changes to a device that work which has already been accepted must not see.

use super::state::DeviceState;
use crate::device::{Context, Device, Entered, caller};
use crate::driver::Status;
use crate::error::{Error, Result};

/// Changes a limit or a configuration, for later work only.
pub fn change_settings(
    context: &'static Context,
    operation: &'static str,
    mut change: impl FnMut(&Entered) -> Result<()>,
) -> Result<()> {
    context.enter_outside_recording(operation, |entered| {
        let state = DeviceState::of(context);
        state.queues.submit_all(entered)?;
        state.pool.reclaiming(|| change(entered))
    })
}

/// Lets the kernels of `device` reach the memory of `peer`, or stops them.
pub fn set_peer_access(
    device: &'static Device,
    peer: &'static Device,
    enabled: bool,
) -> Result<()> {
    let (operation, with_itself) = if enabled {
        ("enablePeerAccess", Status::PEER_ACCESS_UNSUPPORTED)
    } else {
        ("disablePeerAccess", Status::PEER_ACCESS_NOT_ENABLED)
    };
    caller::require_ordinary(operation)?;
    if peer.id == device.id {
        return Err(Error::cuda(with_itself, "a device is not its own peer").during(operation));
    }
    let (own, other) = (
        DeviceState::current(device, operation)?,
        DeviceState::current(peer, operation)?,
    );
    if enabled {
        own.context.add_peer(other.context);
        other
            .context
            .enter(operation, |entered| other.queues.wait_for_uploads(entered))?;
    }
    own.context.enter(operation, |entered| {
        own.queues.submit_all(entered)?;
        if enabled {
            other.pool.for_streams.open_to(device)?;
        }
        let outcome = entered.set_peer_access(&other.context.driver, enabled);
        match outcome {
            // Another library may have got there first.
            Ok(()) | Err(Status::PEER_ACCESS_ALREADY_ENABLED) if enabled => {
                own.context.peers.insert(other.context)
            }
            Ok(()) => own.context.peers.remove(other.context),
            Err(_) => {}
        }
        Ok(outcome?)
    })
}
