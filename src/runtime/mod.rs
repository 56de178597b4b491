//! Each device's state, and the operations that span the folders below: waiting for a device,
//! closing, unloading, sharing and changing settings.

mod host_memory;
pub mod parking;
mod release;
mod settings;
mod sharing;
mod state;

pub use host_memory::{allocate_pinned, pin, unpin};
pub use release::{close_buffer, closes_in_stream_order, synchronize, unload_module};
pub use settings::{change_settings, set_peer_access};
pub use sharing::{share, share_buffer};
pub use state::{DeviceState, describe};
