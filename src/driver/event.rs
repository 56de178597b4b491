//! Events.

use super::call::{Result, check, fetch, is_ready};
use super::context::Current;
use super::owned::Owned;
use cust::event::EventFlags;
use cust::sys::{self, CUevent, CUevent_st};

pub struct Event {
    owned: Owned<CUevent_st>,
    pub keeps_time: bool,
}

impl Event {
    pub const DISABLE_TIMING: u32 = EventFlags::DISABLE_TIMING.bits();
    pub const ALL_FLAGS: u32 = EventFlags::all().bits();

    pub fn create(current: &Current, flags: u32) -> Result<Self> {
        // SAFETY: `fetch` supplies the only pointer, and nothing else has the new event.
        unsafe {
            let raw = fetch(|raw| sys::cuEventCreate(raw, flags))?;
            Ok(Self {
                owned: Owned::new(current, raw, Some(sys::cuEventDestroy_v2)),
                keeps_time: flags & Self::DISABLE_TIMING == 0,
            })
        }
    }

    pub(super) fn raw(&self, current: &Current) -> Result<CUevent> {
        self.owned.get(current)
    }

    /// Whether the work before its latest record has finished.
    pub fn query(&self, current: &Current) -> Result<bool> {
        // SAFETY: the event is live.
        is_ready(unsafe { sys::cuEventQuery(self.raw(current)?) })
    }

    pub fn synchronize(&self, current: &Current) -> Result<()> {
        // SAFETY: the event is live.
        check(unsafe { sys::cuEventSynchronize(self.raw(current)?) })
    }

    pub fn milliseconds_since(&self, current: &Current, start: &Self) -> Result<f32> {
        let (start, end) = (start.raw(current)?, self.raw(current)?);
        // SAFETY: both events are live, and `fetch` supplies the other pointer.
        fetch(|time| unsafe { sys::cuEventElapsedTime(time, start, end) })
    }

    pub fn destroy(self) -> Result<()> {
        self.owned.release()
    }
}
