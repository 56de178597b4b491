//! Host memory from `cuMemCreate`, and the address ranges that it is mapped at.
//!
//! None of it belongs to a context. Devices reach the pages through a mapping of their own, so as
//! on a GPU they do not see what the program maps over its side.

use crate::device::Device;
use crate::handles::Table;
use crate::lock;
use crate::memory::{self, Block, Pool};
use crate::settings::SETTINGS;
use crate::status::{Result, Status, require, valid};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex};

const GRANULARITY: u64 = 2 << 20;

pub static PAGES: Table<Pages> = Table::new();
static RESERVATIONS: Mutex<BTreeMap<u64, Reservation>> = Mutex::new(BTreeMap::new());

/// Pinned for as long as a handle or a mapping names them.
pub struct Pages {
    file: File,
    len: u64,
}

struct Reservation {
    len: u64,
    mapped: Option<(Arc<Pages>, Arc<Block>)>,
}

/// The ordinals of the devices that may reach a mapping.
pub type Access = Mutex<BTreeSet<usize>>;

impl Pages {
    pub fn create(len: u64) -> Result<Self> {
        valid(len > 0 && len.is_multiple_of(GRANULARITY))?;
        require(len <= 1 << 40, Status::OUT_OF_MEMORY)?;
        // SAFETY: the name is a C string, and the new descriptor is nobody else's.
        let file = unsafe {
            let descriptor = libc::memfd_create(c"pinned".as_ptr(), libc::MFD_CLOEXEC);
            require(descriptor >= 0, Status::OUT_OF_MEMORY)?;
            File::from_raw_fd(descriptor)
        };
        let poison = vec![memory::POISON; memory::POISONED_PINNED_BYTES];
        let filled = file.set_len(len).and(file.write_all_at(&poison, 0));
        require(filled.is_ok(), Status::OUT_OF_MEMORY)?;
        memory::charge(Pool::Pinned, len, SETTINGS.pinned_limit)?;
        Ok(Self { file, len })
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        memory::refund(Pool::Pinned, self.len);
    }
}

/// Maps `pages`, or else nothing accessible, at `address`, or anywhere for 0.
///
/// # Safety
/// An `address` other than 0 is that of a reservation of `len` bytes.
unsafe fn map_at(address: u64, len: u64, pages: Option<&Pages>) -> Result<u64> {
    let (access, flags, file) = match pages {
        Some(pages) => (
            libc::PROT_READ | libc::PROT_WRITE,
            libc::MAP_SHARED,
            pages.file.as_raw_fd(),
        ),
        None => (libc::PROT_NONE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1),
    };
    let flags = flags | if address == 0 { 0 } else { libc::MAP_FIXED };
    // SAFETY: by the caller's promise, this replaces only what a reservation holds.
    let start = unsafe { libc::mmap(address as *mut _, len as usize, access, flags, file, 0) };
    require(start != libc::MAP_FAILED, Status::OUT_OF_MEMORY).map(|()| start as u64)
}

pub fn reserve(len: u64) -> Result<u64> {
    valid(len > 0 && len.is_multiple_of(GRANULARITY))?;
    // SAFETY: no address is given.
    let address = unsafe { map_at(0, len, None) }?;
    lock(&RESERVATIONS).insert(address, Reservation { len, mapped: None });
    Ok(address)
}

pub fn reservations() -> u64 {
    lock(&RESERVATIONS).len() as u64
}

/// Runs `body` on the reservation that is exactly this range.
fn on_range(address: u64, len: u64, body: impl FnOnce(&mut Reservation) -> Result) -> Result {
    let mut all = lock(&RESERVATIONS);
    let found = all.get_mut(&address).filter(|found| found.len == len);
    body(found.ok_or(Status::INVALID_VALUE)?)
}

pub fn free_range(address: u64, len: u64) -> Result {
    on_range(address, len, |range| valid(range.mapped.is_none()))?;
    lock(&RESERVATIONS).remove(&address);
    // SAFETY: the range was a reservation until now.
    unsafe { libc::munmap(address as *mut _, len as usize) };
    Ok(())
}

pub fn map(address: u64, len: u64, pages: Arc<Pages>) -> Result {
    on_range(address, len, |range| {
        valid(range.mapped.is_none() && len == pages.len)?;
        // SAFETY: no address is given, and the block becomes the new mapping's only owner.
        let block = unsafe { memory::add_mapped(address, len, map_at(0, len, Some(&pages))?) };
        range.mapped = Some((pages, block));
        Ok(())
    })
}

/// Lets a device, or else the host, read and write a mapping.
pub fn open_to(address: u64, len: u64, device: Option<&Device>) -> Result {
    on_range(address, len, |range| {
        let (pages, block) = range.mapped.as_ref().ok_or(Status::INVALID_VALUE)?;
        match device {
            Some(device) => _ = lock(&block.access).insert(device.ordinal),
            // SAFETY: the range is a reservation.
            None => _ = unsafe { map_at(address, len, Some(pages)) }?,
        }
        Ok(())
    })
}

/// Does not wait for work that uses the mapping, which faults when it runs.
pub fn unmap(address: u64, len: u64) -> Result {
    on_range(address, len, |range| {
        let (_, block) = range.mapped.take().ok_or(Status::INVALID_VALUE)?;
        block.release();
        // SAFETY: the range is a reservation.
        unsafe { map_at(address, len, None) }.map(drop)
    })
}
