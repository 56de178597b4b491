//! The devices, each with the state of its primary context.

use crate::handles::{self, Handle};
use crate::lock;
use crate::settings::SETTINGS;
use crate::status::{Result, Status, require, valid};
use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Mutex, OnceLock};

const STACK_SIZE: usize = 0;
pub const MALLOC_HEAP_SIZE: usize = 2;
const SYNC_DEPTH: usize = 3;

pub struct Device {
    pub ordinal: usize,
    pub context: Handle,
    pub cache_config: AtomicU32,
    pub heap_used: AtomicBool,
    /// The ordinals of the devices whose memory this one may reach.
    pub peers: Mutex<BTreeSet<usize>>,
    limits: Mutex<[u64; 7]>,
    fault: OnceLock<Status>,
}

static DEVICES: OnceLock<Vec<Device>> = OnceLock::new();

thread_local! {
    /// The calling thread's context, or 0.
    pub static CURRENT: Cell<Handle> = const { Cell::new(0) };
}

pub fn initialize() -> Result {
    require(SETTINGS.devices > 0, Status::NO_DEVICE)?;
    DEVICES.get_or_init(|| (0..SETTINGS.devices).map(Device::new).collect());
    Ok(())
}

pub fn all() -> Result<&'static [Device]> {
    DEVICES
        .get()
        .map(Vec::as_slice)
        .ok_or(Status::NOT_INITIALIZED)
}

pub fn by_ordinal(ordinal: i32) -> Result<&'static Device> {
    all()?.get(ordinal as usize).ok_or(Status::INVALID_DEVICE)
}

pub fn by_context(context: Handle) -> Result<&'static Device> {
    let found = all()?.iter().find(|device| device.context == context);
    found.ok_or(Status::INVALID_CONTEXT)
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.context == other.context
    }
}

impl Device {
    pub fn new(ordinal: usize) -> Self {
        Self {
            ordinal,
            context: handles::fresh(),
            cache_config: AtomicU32::new(0),
            heap_used: AtomicBool::new(false),
            peers: Mutex::default(),
            limits: Mutex::new([1024, 8_650_752, 8 << 20, 2, 2048, 64, 0]),
            fault: OnceLock::new(),
        }
    }

    /// Fails with the fault that killed the context, if one has.
    pub fn health(&self) -> Result {
        self.fault.get().map_or(Ok(()), |&fault| Err(fault))
    }

    /// Kills the context. The first fault stays.
    pub fn kill(&self, fault: Status) {
        self.fault.get_or_init(|| fault);
    }

    pub fn reaches(&self, ordinal: usize) -> bool {
        ordinal == self.ordinal || lock(&self.peers).contains(&ordinal)
    }

    pub fn limit(&self, limit: usize) -> Result<u64> {
        let retired = limit == SYNC_DEPTH && SETTINGS.capability >= 90;
        require(!retired, Status::UNSUPPORTED_LIMIT)?;
        lock(&self.limits)
            .get(limit)
            .copied()
            .ok_or(Status::INVALID_VALUE)
    }

    pub fn set_limit(&self, limit: usize, value: u64) -> Result {
        self.limit(limit)?;
        valid(limit != MALLOC_HEAP_SIZE || !self.heap_used.load(Ordering::Relaxed))?;
        valid(limit != STACK_SIZE || value <= crate::attributes::LOCAL_PER_THREAD.into())?;
        require(value <= SETTINGS.memory.max(1 << 30), Status::OUT_OF_MEMORY)?;
        lock(&self.limits)[limit] = value;
        Ok(())
    }
}
