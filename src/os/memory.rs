//! Host memory that comes straight from the operating system.

use std::io;
use std::ptr;

/// A mapping of at least this size asks for huge pages, which are far quicker to pin.
const HUGE_PAGE: usize = 2 << 20;

/// Whole pages of anonymous memory, unmapped on drop.
pub struct Mapping {
    address: usize,
    len: usize,
}

pub fn page_size() -> usize {
    // SAFETY: `sysconf` takes no pointer.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

impl Mapping {
    /// Maps at least `len` bytes, and at least one page.
    pub fn new(len: usize) -> io::Result<Self> {
        let len = len.max(1).next_multiple_of(page_size());
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: an anonymous mapping at an address of the kernel's choice disturbs nothing.
        let start = unsafe { libc::mmap(ptr::null_mut(), len, access, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        if len >= HUGE_PAGE {
            // SAFETY: the range is the new mapping, and this advice does not change its contents.
            unsafe { libc::madvise(start, len, libc::MADV_HUGEPAGE) };
        }
        Ok(Self {
            address: start as usize,
            len,
        })
    }

    pub fn address(&self) -> usize {
        self.address
    }

    pub fn size(&self) -> usize {
        self.len
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this value owns the mapping.
        unsafe { libc::munmap(self.address as *mut _, self.len) };
    }
}

/// Puts zeroed pages, which cost nothing until they are written, in the place of others. No thread
/// finds the range unmapped meanwhile. Returns whether that worked.
///
/// # Safety
/// The range is whole pages that the caller owns, and no Rust reference points into it.
pub unsafe fn replace_with_zeros(address: usize, len: usize) -> bool {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_FIXED;
    // SAFETY: by the caller's promise.
    unsafe { libc::mmap(address as *mut _, len, access, flags, -1, 0) != libc::MAP_FAILED }
}

/// The machine's NUMA nodes, beginning with the one that this thread is running on.
pub fn numa_nodes() -> impl Iterator<Item = i32> {
    let (mut cpu, mut own) = (0_u32, 0_i32);
    // SAFETY: both pointers are to locals. A failure leaves them as they are.
    unsafe { libc::syscall(libc::SYS_getcpu, &raw mut cpu, &raw mut own, 0_usize) };
    let listed = std::iter::once("/sys/devices/system/node")
        .flat_map(std::fs::read_dir)
        .flatten()
        .filter_map(|entry| {
            entry
                .ok()?
                .file_name()
                .to_str()?
                .strip_prefix("node")?
                .parse()
                .ok()
        });
    std::iter::once(own).chain(listed.filter(move |&node| node != own))
}

/// Whether an address is mapped and yet reading it would raise a signal, as in the pages of a
/// mapped file that lie past its present end.
pub fn is_past_end_of_file(address: usize) -> bool {
    let page = address & !(page_size() - 1);
    // SAFETY: this form of `msync` changes nothing, and fails if the page is not mapped.
    !is_readable(address) && unsafe { libc::msync(page as *mut _, 1, libc::MS_ASYNC) } == 0
}

pub fn is_readable(address: usize) -> bool {
    let word = address & !3;
    // Comparing a futex is the cheapest way to make the kernel read an address. This one wakes
    // and moves no waiter, so all that it can do is fail with EFAULT.
    let operation = libc::FUTEX_CMP_REQUEUE | libc::FUTEX_PRIVATE_FLAG;
    // SAFETY: the kernel only reads the word, and checks the address first.
    let result = unsafe { libc::syscall(libc::SYS_futex, word, operation, 0, 0_usize, word, 0) };
    result >= 0 || io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::fd::AsRawFd;

    #[test]
    fn only_the_pages_that_a_file_still_has_are_readable() {
        let (file, page) = (tempfile::tempfile().unwrap(), page_size());
        file.set_len(3 * page as u64).unwrap();
        let (fd, shared) = (file.as_raw_fd(), libc::MAP_SHARED);
        // SAFETY: a mapping at an address of the kernel's choice disturbs nothing.
        let start =
            unsafe { libc::mmap(ptr::null_mut(), 3 * page, libc::PROT_READ, shared, fd, 0) };
        let readable = || {
            [0, page - 1, page, 3 * page - 1].map(|at| !is_past_end_of_file(start as usize + at))
        };
        assert_eq!(readable(), [true; 4]);
        file.set_len(page as u64).unwrap();
        assert_eq!(readable(), [true, true, false, false]);
        assert!(!is_past_end_of_file(page), "an address that is not mapped");
    }
}
