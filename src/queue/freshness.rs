//! Whether a graph still has the settings that a plain launch would get.
//!
//! Asking the driver takes a lock that shuts out every other thread's launches, and with eight
//! threads that makes them several times slower. Only the stack's size can change a result, and
//! only for a kernel that uses the stack. So while several streams are busy, other graphs follow
//! another library's changes with a short delay.

use super::operation::Operation;
use super::pacer;
use crate::device::{Entered, LaunchSettings};
use crate::error::Result;

/// In nanoseconds.
const LONGEST_DELAY: u64 = 20_000_000;

pub struct Freshness {
    settings: LaunchSettings,
    checked_at: u64,
}

impl Freshness {
    pub fn now(entered: &Entered) -> Result<Self> {
        Ok(Self {
            settings: entered.launch_settings()?,
            checked_at: pacer::now(),
        })
    }

    /// Whether the graph can run `operations`.
    pub fn holds(
        &mut self,
        entered: &Entered,
        operations: &[Operation],
        is_crowded: bool,
    ) -> Result<bool> {
        if is_crowded && !operations.iter().any(Operation::uses_stack) {
            let now = pacer::now();
            if now < self.checked_at + LONGEST_DELAY {
                return Ok(self.settings.has_own_changes(entered));
            }
            self.checked_at = now;
        }
        Ok(self.settings == entered.launch_settings()?)
    }
}
