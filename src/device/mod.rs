//! Finding devices, their properties, entering a context, faults, and the lifetimes of objects.

mod backoff;
pub mod caller;
mod context;
mod lifetime;
mod properties;
pub mod system;

pub use backoff::Backoff;
pub use context::{Context, ContextSet, Entered, LaunchSettings};
pub use lifetime::{Held, Lifetime};
pub use properties::{Device, Limits};
