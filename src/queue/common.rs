//! What the queues of one context have in common.

use super::closed_work::ClosedWork;
use super::copy_kernel::CopyKernel;
use super::pacer::Pacer;
use super::progress::Progress;
use crate::device::Context;
use crate::memory::Pool;
use parking_lot::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

pub struct Common {
    pub context: &'static Context,
    pub pool: &'static Pool,
    /// How many queues of blocking streams hold work.
    pub blocking_held: AtomicUsize,
    /// How many queues, apart from the default stream's, may have unfinished work.
    pub busy: AtomicUsize,
    /// That of the default stream's queue.
    pub default_progress: Arc<Progress>,
    pub closed_work: ClosedWork,
    /// Set when a queue wants a chain built.
    pub chains_wanted: AtomicBool,
    /// What the stream that was closed last had learned, for programs with a stream for each task.
    pub last_pacer: Mutex<Pacer>,
    /// Set at the first lookup of a kernel; to `None` if the driver cannot load it.
    pub copy_kernel: OnceLock<Option<CopyKernel>>,
}

impl Common {
    pub fn new(context: &'static Context, pool: &'static Pool) -> &'static Self {
        Box::leak(Box::new(Self {
            context,
            pool,
            blocking_held: AtomicUsize::new(0),
            busy: AtomicUsize::new(0),
            default_progress: Arc::default(),
            closed_work: ClosedWork::default(),
            chains_wanted: AtomicBool::new(false),
            last_pacer: Mutex::default(),
            copy_kernel: OnceLock::new(),
        }))
    }

    /// Whether several streams are busy, and so perhaps several threads.
    #[inline]
    pub fn is_crowded(&self) -> bool {
        self.busy.load(Relaxed) > 1
    }
}
