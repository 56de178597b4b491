//! The two ways in which host memory is pinned.

use crate::device::{Entered, LaunchSettings};
use crate::driver::{MappedPages, RegisteredMemory};
use crate::error::Result;
use crate::os;

pub enum HostMemory {
    Mapped(MappedPages),
    /// The program's own memory, and all memory where the driver cannot make the other kind.
    /// Dropping it waits for the device.
    Registered(RegisteredMemory),
}

impl HostMemory {
    /// `size` is a multiple of [`GRANULARITY`](crate::driver::GRANULARITY).
    pub fn allocate(size: usize) -> Result<Self> {
        Ok(match MappedPages::allocate(size)? {
            Some(pages) => Self::Mapped(pages),
            None => Self::Registered(RegisteredMemory::allocate(size)?),
        })
    }

    pub fn address(&self) -> usize {
        match self {
            Self::Mapped(pages) => pages.address,
            Self::Registered(memory) => memory.address,
        }
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Mapped(pages) => pages.size(),
            Self::Registered(memory) => memory.size,
        }
    }

    pub fn mapped(&self) -> Option<&MappedPages> {
        match self {
            Self::Mapped(pages) => Some(pages),
            Self::Registered(_) => None,
        }
    }

    /// Lets the entered context's copies and kernels use the memory, unless they can already.
    pub fn pin(&self, entered: &Entered) -> Result<()> {
        match self {
            Self::Mapped(pages) => pages.open_to(entered.context.device.driver)?,
            Self::Registered(memory) => {
                if memory.pin(entered)?.is_some() {
                    // A graph of another device may name the pages as they were before the reset.
                    LaunchSettings::note_pinned_again();
                }
            }
        }
        Ok(())
    }

    /// Makes the host see zeros in a range for as long as this mapping lasts. The pages stay
    /// pinned, and another mapping can show them. Returns whether that could be done.
    ///
    /// # Safety
    /// The range is whole pages, which no copy and no Rust reference uses at this address again.
    pub unsafe fn detach(&self, offset: usize, len: usize) -> bool {
        assert!(offset + len <= self.size());
        // SAFETY: the range is within this value's mapping; the rest is the caller's promise.
        self.mapped().is_some()
            && unsafe { os::memory::replace_with_zeros(self.address() + offset, len) }
    }
}
