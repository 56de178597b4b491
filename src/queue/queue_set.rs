//! The queues of one context, and the order between them.
//!
//! No thread waits for one queue's lock while it has another's, or while it has the list of busy
//! queues; the chain builder only tries them.

use super::chain_builder::{self, ChainBuilder, Occasion};
use super::closed_work::ClosedWork;
use super::common::Common;
use super::copy_kernel::CopyKernel;
use super::early_uploads::EarlyUploads;
use super::pending::Pending;
use super::polling;
use super::spare_streams::SpareStreams;
use super::stream_queue::{Kind, Locked, Queue};
use super::switch;
use crate::device::{Context, Entered};
use crate::driver;
use crate::error::Result;
use crate::memory::Pool;
use parking_lot::Mutex;
use slotmap::{DefaultKey, DenseSlotMap};
use smallvec::SmallVec;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::time::Duration;

/// A queue, and the number of the latest operation that it has submitted.
type Submitted = (Arc<Queue>, u64);
type Queues = SmallVec<[Arc<Queue>; 4]>;

pub struct QueueSet {
    pub context: &'static Context,
    pub pool: &'static Pool,
    pub(super) common: &'static Common,
    pub(super) default: Arc<Queue>,
    /// The queues, apart from the default stream's, that may have unfinished work. A queue is
    /// listed before it takes any.
    busy: Mutex<DenseSlotMap<DefaultKey, Arc<Queue>>>,
    pub(super) closed_work: &'static ClosedWork,
    pub(super) uploads: EarlyUploads,
    pub(super) spare_streams: SpareStreams,
    builder: ChainBuilder,
}

impl QueueSet {
    /// Makes the queues of the entered context, and returns its default stream with them.
    pub(super) fn new(
        entered: &Entered,
        pool: &'static Pool,
    ) -> (&'static Self, Arc<driver::Stream>) {
        let (context, stream) = (entered.context, Arc::new(driver::Stream::legacy(entered)));
        let common = Common::new(context, pool);
        let progress = common.default_progress.clone();
        let default = Queue::new(common, Kind::Default, stream.clone(), progress);
        let set = Self {
            context,
            pool,
            common,
            default: default.clone(),
            busy: Mutex::default(),
            closed_work: &common.closed_work,
            uploads: EarlyUploads::new(default),
            spare_streams: SpareStreams::default(),
            builder: ChainBuilder::default(),
        };
        (Box::leak(Box::new(set)), stream)
    }

    pub(super) fn open(&self, kind: Kind, stream: Arc<driver::Stream>) -> Arc<Queue> {
        self.uploads.note_user(kind);
        Queue::new(self.common, kind, stream, Arc::default())
    }

    /// Does once what chains need and would make the driver wait for the device. It is called
    /// before a kernel is looked up, since the first lookup waits for the device in any case.
    pub fn prepare(&self, entered: &Entered) {
        if switch::reason_off(None).is_none() {
            // Work runs without either, so a failure is nobody's error.
            self.common.copy_kernel.get_or_init(|| {
                let kernel = CopyKernel::load(entered).ok();
                kernel.inspect(|kernel| drop(chain_builder::reserve_room(entered, kernel)))
            });
        }
    }

    /// Releases the memory that closed streams, graphs and buffers no longer need.
    pub fn release_finished(&self, entered: &Entered) {
        self.closed_work.forget_finished(entered);
        self.spare_streams.clear();
    }

    /// Whether more memory may be free once the device's work has finished.
    pub fn may_free_memory(&self, entered: &Entered) -> bool {
        self.pool.for_streams.is_in_use() || self.has_closed_work(entered)
    }

    /// Whether a closed stream, graph or buffer may have unfinished work.
    pub fn has_closed_work(&self, entered: &Entered) -> bool {
        !self.closed_work.has_finished(entered)
    }

    pub(super) fn unlist(&self, locked: &mut Locked) {
        if let Some(key) = locked.listed().take() {
            self.busy.lock().remove(key);
            self.common.busy.fetch_sub(1, Relaxed);
        }
    }

    #[cold]
    fn list(&self, queue: &Arc<Queue>, locked: &mut Locked) {
        *locked.listed() = Some(self.busy.lock().insert(queue.clone()));
        self.common.busy.fetch_add(1, Relaxed);
    }

    pub(super) fn is_crowded(&self) -> bool {
        self.common.is_crowded()
    }

    fn busy_queues(&self, wanted: impl Fn(&Queue) -> bool) -> Queues {
        self.busy
            .lock()
            .values()
            .filter(|queue| wanted(queue))
            .cloned()
            .collect()
    }

    /// The other queues that hold work which a stream of this kind is ordered after.
    #[inline(always)]
    fn for_each_earlier(&self, kind: Kind, mut visit: impl FnMut(&Arc<Queue>)) {
        match kind {
            Kind::Default if self.common.blocking_held.load(Acquire) > 0 => self
                .busy_queues(|queue| queue.kind == Kind::Blocking && queue.holds_work())
                .iter()
                .for_each(visit),
            Kind::Blocking if self.default.holds_work() => visit(&self.default),
            _ => {}
        }
    }

    /// Runs `body` with a queue locked and ready for new work: what the stream is ordered after
    /// has been submitted, and a release on this device waits until `body` returns.
    #[inline(always)]
    pub(super) fn add_work<T>(
        &'static self,
        entered: &Entered,
        queue: &Arc<Queue>,
        body: impl FnOnce(&mut Locked) -> Result<T>,
    ) -> Result<T> {
        self.for_each_earlier(queue.kind, |earlier| earlier.submit(entered));
        self.uploads.before_work(entered, queue.kind)?;
        let mut locked = queue.lock(entered);
        locked.stream()?;
        if locked.listed().is_none() && !Arc::ptr_eq(queue, &self.default) {
            self.list(queue, &mut locked);
        }
        self.context.require_healthy()?;
        let outcome = body(&mut locked);
        drop(locked);
        self.build_chains(entered, Occasion::AfterSubmission);
        outcome
    }

    /// Submits a queue and those that it is ordered after.
    pub(super) fn submit(&self, entered: &Entered, queue: &Arc<Queue>) -> Result<()> {
        self.for_each_earlier(queue.kind, |earlier| earlier.submit(entered));
        queue.submit(entered);
        self.context.require_healthy()
    }

    /// Submits the default stream's work, and all that it is ordered after.
    pub fn submit_default(&self, entered: &Entered) -> Result<()> {
        self.submit(entered, &self.default)
    }

    /// Submits every queue. Each is locked, so a call that is adding work finishes first.
    pub fn submit_all(&self, entered: &Entered) -> Result<()> {
        self.lock_each(entered);
        self.context.require_healthy()
    }

    /// The default stream's comes last.
    fn lock_each(&self, entered: &Entered) -> SmallVec<[Submitted; 4]> {
        let queues = self
            .busy_queues(|_| true)
            .into_iter()
            .chain([self.default.clone()]);
        let submit = |queue: Arc<Queue>| {
            let mut locked = queue.lock(entered);
            locked.submit();
            // The caller may be about to unload one.
            locked.release_modules();
            drop(locked);
            let latest = queue.progress.submitted();
            (queue, latest)
        };
        queues.map(submit).collect()
    }

    /// Waits for all the work on the device. It does so even if queued work has been refused,
    /// since the device is then still running the rest.
    pub fn synchronize(&'static self, entered: &Entered) -> Result<()> {
        let (queues, closed) = (self.lock_each(entered), self.closed_work.latest());
        // Only the driver can wait for other libraries' work too. Work that keeps coming is left
        // to it as well, since a queue's state then says nothing of what came before.
        let mut rest = &queues[..];
        let is_followed = |(queue, latest): &Submitted| queue.progress.submitted() != *latest;
        let is_brief = polling::within(polling::AWAKE, || {
            self.context.require_healthy()?;
            Ok(self.skip_finished(entered, &mut rest) || rest.first().is_some_and(is_followed))
        });
        if is_brief.unwrap_or(true) {
            entered.synchronize()?;
        } else {
            entered.synchronize_asleep()?;
        }
        self.closed_work.forget_up_to(closed);
        queues
            .iter()
            .for_each(|(queue, latest)| self.note_finished(entered, queue, *latest));
        self.after_wait(entered)
    }

    /// Whether the library's own work on the device finishes within the limit.
    pub fn becomes_idle(&self, entered: &Entered, limit: Duration) -> Result<bool> {
        let mut rest = &self.lock_each(entered)[..];
        polling::within(limit, || Ok(self.skip_finished(entered, &mut rest)))
    }

    /// Moves past the work that has finished. Returns whether none is left, of closed streams too.
    fn skip_finished(&self, entered: &Entered, rest: &mut &[Submitted]) -> bool {
        while let [(queue, latest), others @ ..] = rest {
            let lock = || queue.try_lock(entered, Duration::ZERO);
            if queue.progress.finished() < *latest && !lock().is_some_and(|locked| locked.is_idle())
            {
                return false;
            }
            *rest = others;
        }
        self.closed_work.has_finished(entered)
    }

    /// Waits for one stream, also if queued work has been refused.
    pub(super) fn wait(
        &'static self,
        entered: &Entered,
        queue: &Arc<Queue>,
        stream: Arc<driver::Stream>,
    ) -> Result<()> {
        let submitted = self.submit(entered, queue);
        let mut pending = Pending::new(self.common, queue.clone(), stream);
        // Only at its own waits does the driver print what kernels have printed, and shrink a pool.
        if polling::until(|| pending.has_finished(entered)).is_err()
            || self.context.may_print()
            || self.pool.for_streams.is_in_use()
        {
            pending.synchronize(entered)?;
        }
        self.note_finished(entered, queue, pending.latest);
        submitted.and_then(|()| self.after_wait(entered))
    }

    pub(super) fn after_wait(&'static self, entered: &Entered) -> Result<()> {
        self.context.require_healthy()?;
        self.build_chains(entered, Occasion::AfterWait);
        Ok(())
    }

    /// Whether a stream's work has finished. Never waits for that work.
    pub(super) fn query(
        &self,
        entered: &Entered,
        queue: &Arc<Queue>,
        stream: &driver::Stream,
    ) -> Result<bool> {
        // Had the latest upload waited, it would have left this stream with nothing to wait for.
        if queue.kind == Kind::Blocking
            && queue.progress.is_done()
            && self.uploads.is_latest()
            && !self.context.is_shared()
        {
            return Ok(true);
        }
        let mut submitted = true;
        self.for_each_earlier(queue.kind, |earlier| {
            submitted &= earlier.try_submit(entered)
        });
        submitted &= queue.try_submit(entered);
        self.context.require_healthy()?;
        let latest = queue.progress.submitted();
        let finished = submitted && stream.query(entered)?;
        if finished {
            self.note_finished(entered, queue, latest);
        }
        Ok(finished)
    }

    pub(super) fn note_finished(&self, entered: &Entered, queue: &Arc<Queue>, operation: u64) {
        queue.progress.note_finished(operation);
        if let Some(mut locked) = queue.try_lock(entered, Duration::ZERO)
            && locked.tidy_if_finished()
        {
            self.unlist(&mut locked);
        }
    }

    /// Whether an upload can return before it has run, with nothing able to tell. One that waits
    /// also shows that all earlier work on the default and blocking streams has finished.
    pub fn upload_can_return_early(&self, entered: &Entered) -> bool {
        let note_if_idle = |queue: &Arc<Queue>| {
            let locked = queue.try_lock(entered, Duration::ZERO);
            let is_idle = locked.is_some_and(|locked| !queue.holds_work() && locked.is_idle());
            if is_idle {
                self.note_finished(entered, queue, 0);
            }
            is_idle
        };
        switch::reason_off(Some(self.context)).is_none()
            && !self.context.involves_other_devices()
            && self.uploads.is_allowed()
            && self
                .busy_queues(Queue::is_busy_and_blocking)
                .iter()
                .all(note_if_idle)
            && self.closed_work.has_finished(entered)
    }

    /// The part of [`upload_can_return_early`](Self::upload_can_return_early) that other threads'
    /// work can change. It calls no driver and locks no queue.
    pub(super) fn upload_is_hidden(&self) -> bool {
        self.uploads.is_allowed()
            && !self.context.is_shared()
            && self.busy_queues(Queue::is_busy_and_blocking).is_empty()
    }

    /// Whether the default stream's operation of that number is known to have finished.
    pub fn has_finished(&self, operation: u64) -> bool {
        operation <= self.default.progress.finished()
    }

    /// Brings [`has_finished`](Self::has_finished) up to date for the uploads that have returned.
    pub fn look_at_uploads(&self, entered: &Entered) -> Result<()> {
        self.uploads.note_if_finished(entered)
    }

    /// Waits until the data of every upload that has returned is on the device.
    #[inline(always)]
    pub fn wait_for_uploads(&self, entered: &Entered) -> Result<()> {
        self.uploads.wait(entered)
    }

    #[inline(always)]
    fn build_chains(&'static self, entered: &Entered, occasion: Occasion) {
        if self.common.chains_wanted.load(Relaxed) {
            self.try_to_build_chains(entered, occasion);
        }
    }

    #[cold]
    fn try_to_build_chains(&'static self, entered: &Entered, occasion: Occasion) {
        if switch::reason_off(Some(self.context)).is_some() {
            return;
        }
        self.builder.when_due(occasion, || {
            // While the list is locked, a queue that is not on it cannot take work.
            let busy = self.busy.lock();
            let queues = busy.values().chain([&self.default]);
            self.builder
                .build(entered, occasion, queues, self.common, || {
                    self.closed_work.has_finished(entered)
                })
        });
    }

    /// Drops the chains that have run a kernel of a module which is being unloaded.
    pub fn drop_chains_of(&self, entered: &Entered, module: &driver::Module) {
        self.builder
            .owners()
            .iter()
            .for_each(|queue| queue.lock(entered).chains().drop_those_of(module));
    }
}
