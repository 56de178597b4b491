//! Host memory that has an address.

use super::host::Host;
use crate::driver::Direction;
use crate::error::{Error, Result};
use crate::memory::{PinnedSpan, reachable};
use crate::os;

pub struct PlainMemory {
    address: usize,
    len: usize,
    /// Each run of this many bytes is reversed on its way; 1 for none.
    swap: usize,
}

impl PlainMemory {
    /// Refuses a range that would raise SIGBUS because it is of a file that has been shortened,
    /// and one of a pinned buffer that has been released.
    pub fn check_mapping(address: usize, len: usize) -> Result<()> {
        if len == 0
            || reachable::find(address, len)?.is_some()
            || !os::memory::is_past_end_of_file(address + len - 1)
        {
            return Ok(());
        }
        let cause = "the buffer is part of a mapped file that has been shortened, and now ends \
                     before the buffer's limit";
        Err(Error::Argument(cause.into()))
    }

    /// # Safety
    /// The range stays readable while the result lives, and writable if it takes a download.
    pub unsafe fn new(address: usize, len: usize, swap: usize) -> Self {
        Self { address, len, swap }
    }
}

impl Host for PlainMemory {
    fn exchange(&self, direction: Direction, offset: usize, piece: &mut [u8]) -> Result<()> {
        assert!(offset + piece.len() <= self.len);
        let (own, staged) = ((self.address + offset) as *mut u8, piece.as_mut_ptr());
        let (from, to) = if direction == Direction::ToDevice {
            (own, staged)
        } else {
            (staged, own)
        };
        // SAFETY: the range is within this memory, which `piece` is no part of. Only raw pointers
        // touch it, because the program's other threads may too.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            if self.swap > 1 && is_x86_feature_detected!("avx2") {
                copy_with_avx2(from, to, piece.len(), self.swap);
                return Ok(());
            }
            copy(from, to, piece.len(), self.swap);
        }
        Ok(())
    }

    fn pinned(&self) -> Option<PinnedSpan> {
        reachable::find(self.address, self.len)
            .ok()?
            .filter(|_| self.swap == 1)
    }
}

/// # Safety
/// As for [`std::ptr::copy_nonoverlapping`].
#[inline(always)]
unsafe fn copy(from: *const u8, to: *mut u8, len: usize, swap: usize) {
    macro_rules! swapping {
        ($word:ty) => {
            for index in 0..len / size_of::<$word>() {
                let word = from.cast::<$word>().add(index).read_unaligned();
                to.cast::<$word>()
                    .add(index)
                    .write_unaligned(word.swap_bytes());
            }
        };
    }
    // SAFETY: by the caller's promise; every access is within `len` bytes.
    unsafe {
        match swap {
            2 => swapping!(u16),
            4 => swapping!(u32),
            8 => swapping!(u64),
            _ => std::ptr::copy_nonoverlapping(from, to, len),
        }
    }
}

/// Baseline x86-64 has no byte shuffle, so there the loops do not vectorize.
///
/// # Safety
/// As for [`copy`], on a processor with AVX2.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
unsafe fn copy_with_avx2(from: *const u8, to: *mut u8, len: usize, swap: usize) {
    // SAFETY: by the caller's promise.
    unsafe { copy(from, to, len, swap) }
}
