//! The devices, each with the state of its primary context.

use crate::handles::{self, Handle};
use crate::lock;
use crate::settings::SETTINGS;
use crate::status::{Result, Status, require, valid};
use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock, RwLock};

pub const STACK_SIZE: usize = 0;
pub const MALLOC_HEAP_SIZE: usize = 2;
const SYNC_DEPTH: usize = 3;
const DEFAULT_LIMITS: [u64; 7] = [1024, 8_650_752, 8 << 20, 2, 2048, 64, 0];

pub struct Device {
    pub ordinal: usize,
    pub context: Handle,
    pub flags: AtomicU32,
    pub cache_config: AtomicU32,
    pub heap_used: AtomicBool,
    /// The ordinals of the devices whose memory this one may reach.
    pub peers: Mutex<BTreeSet<usize>>,
    /// Held by a release that is waiting for the device.
    pub stall: Mutex<()>,
    limits: Mutex<[u64; 7]>,
    /// What every call in the context fails with, or 0.
    fault: AtomicI32,
    /// The first fault of any of its contexts, after which no new one can be made.
    pub first_fault: OnceLock<Status>,
    /// The context's id, or 0 before it is retained and after a reset.
    id: AtomicU64,
    /// Held while the context is made or destroyed.
    transition: Mutex<()>,
    /// Read-locked by each call in the context, so that a reset can let those in progress end.
    pub calls: RwLock<()>,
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
            flags: AtomicU32::new(0),
            cache_config: AtomicU32::new(0),
            heap_used: AtomicBool::new(false),
            peers: Mutex::default(),
            stall: Mutex::new(()),
            limits: Mutex::new(DEFAULT_LIMITS),
            fault: AtomicI32::new(0),
            first_fault: OnceLock::new(),
            id: AtomicU64::new(0),
            transition: Mutex::new(()),
            calls: RwLock::new(()),
        }
    }

    /// Fails with the fault that killed the context, if one has.
    pub fn health(&self) -> Result {
        let fault = Status(self.fault.load(Ordering::Acquire));
        require(fault == Status::SUCCESS, fault)
    }

    /// Kills the context. The first fault stays.
    pub fn kill(&self, fault: Status) {
        // Work that a reset has skipped is no kernel's fault.
        if fault != Status::CONTEXT_IS_DESTROYED {
            self.first_fault.get_or_init(|| fault);
        }
        let _ = self
            .fault
            .compare_exchange(0, fault.0, Ordering::AcqRel, Ordering::Acquire);
    }

    pub fn id(&self) -> Result<u64> {
        let id = self.id.load(Ordering::Acquire);
        require(id != 0, Status::CONTEXT_IS_DESTROYED).map(|()| id)
    }

    /// Makes the context, unless it exists.
    pub fn retain(&self) {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let _transition = lock(&self.transition);
        if self.id().is_err() {
            self.fault.store(0, Ordering::Release);
            self.id
                .store(NEXT_ID.fetch_add(1, Ordering::Relaxed), Ordering::Release);
        }
    }

    /// Destroys the context. `release` frees its objects, while calls in it are already refused.
    pub fn reset(&self, release: impl FnOnce()) {
        let _transition = lock(&self.transition);
        self.id.store(0, Ordering::Release);
        self.fault
            .store(Status::CONTEXT_IS_DESTROYED.0, Ordering::Release);
        drop(self.calls.write());
        release();
        self.cache_config.store(0, Ordering::Relaxed);
        self.heap_used.store(false, Ordering::Relaxed);
        *lock(&self.limits) = DEFAULT_LIMITS;
        lock(&self.peers).clear();
        for other in all().unwrap_or_default() {
            lock(&other.peers).remove(&self.ordinal);
        }
    }

    pub fn stack_limit(&self) -> u64 {
        lock(&self.limits)[STACK_SIZE]
    }

    /// Raises the stack limit to `bytes` if it is lower, and gives the limit.
    pub fn grow_stack(&self, bytes: u64) -> u64 {
        let limit = &mut lock(&self.limits)[STACK_SIZE];
        *limit = bytes.max(*limit);
        *limit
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
