//! The work that one stream has accepted and not yet given to the driver.

use super::chains::Chains;
use super::common::Common;
use super::copy_kernel::CopyKernel;
use super::group::Group;
use super::operation::Operation;
use super::overlap::ScratchMemory;
use super::pacer::{self, Pacer};
use super::progress::Progress;
use super::switch;
use super::watcher::{self, Watched};
use crate::device::Entered;
use crate::driver::{self, DeviceCopy, HeldModules, Status};
use crate::error::{Error, Result};
use crate::kernel::{Launch, StoredLaunch};
use crate::memory::Buffer;
use parking_lot::{Mutex, MutexGuard};
use slotmap::DefaultKey;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

pub const CLOSED: &str = "the stream is closed; close it only after its last use";

#[cold]
pub fn closed() -> Error {
    Error::State(CLOSED.into())
}

/// How a stream is ordered against the others of its device.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// It and the blocking streams wait for each other.
    Default,
    Blocking,
    NonBlocking,
}

pub struct Queue {
    common: &'static Common,
    pub kind: Kind,
    state: Mutex<State>,
    /// Cleared only once the work is with the driver, or its loss is known to the context.
    holds_work: AtomicBool,
    held_since: AtomicU64,
    pub progress: Arc<Progress>,
}

#[derive(Default)]
struct State {
    /// `None` once the stream is closed.
    stream: Option<Arc<driver::Stream>>,
    group: Vec<Operation>,
    /// Launches that have been submitted, kept for their storage.
    spare: Vec<StoredLaunch>,
    pacer: Pacer,
    chains: Chains,
    scratch: ScratchMemory,
    /// The modules of its plain launches, until it is known to be idle.
    modules: HeldModules,
    /// The stack that was in force at the group's first launch that uses it.
    stack_bytes: Option<usize>,
    open_batches: usize,
    is_watched: bool,
    /// Its place in the context's list of busy queues.
    listed: Option<DefaultKey>,
}

/// The sole use of a queue, by a thread that has entered its context.
pub struct Locked<'a> {
    queue: &'a Arc<Queue>,
    entered: &'a Entered,
    state: MutexGuard<'a, State>,
}

impl Queue {
    pub fn new(
        common: &'static Common,
        kind: Kind,
        stream: Arc<driver::Stream>,
        progress: Arc<Progress>,
    ) -> Arc<Self> {
        Arc::new(Self {
            common,
            kind,
            state: Mutex::new(State {
                stream: Some(stream),
                pacer: common.last_pacer.lock().clone(),
                ..State::default()
            }),
            holds_work: AtomicBool::new(false),
            held_since: AtomicU64::new(0),
            progress,
        })
    }

    #[inline(always)]
    pub fn lock<'a>(self: &'a Arc<Self>, entered: &'a Entered) -> Locked<'a> {
        Locked {
            queue: self,
            entered,
            state: self
                .state
                .try_lock()
                .unwrap_or_else(|| self.wait_for_lock()),
        }
    }

    /// The time that this takes is no pause of the program's, and must not end its run.
    #[cold]
    fn wait_for_lock(&self) -> MutexGuard<'_, State> {
        let called = pacer::now();
        let mut state = self.state.lock();
        if !state.pacer.has_paused(called) {
            state.pacer.resume(pacer::now());
        }
        state
    }

    pub fn try_lock<'a>(
        self: &'a Arc<Self>,
        entered: &'a Entered,
        wait: Duration,
    ) -> Option<Locked<'a>> {
        let state = self
            .state
            .try_lock()
            .or_else(|| self.state.try_lock_for(wait))?;
        Some(Locked {
            queue: self,
            entered,
            state,
        })
    }

    #[inline(always)]
    pub fn id(&self) -> usize {
        std::ptr::from_ref(self) as usize
    }

    #[inline(always)]
    pub fn holds_work(&self) -> bool {
        self.holds_work.load(Acquire)
    }

    /// Whether it may have unfinished work that the default stream would wait for.
    pub fn is_busy_and_blocking(&self) -> bool {
        self.kind == Kind::Blocking && !self.progress.is_done()
    }

    /// Submits what it holds. If that is refused, the context is no longer healthy.
    #[inline(always)]
    pub fn submit(self: &Arc<Self>, entered: &Entered) {
        if self.holds_work() {
            self.lock(entered).submit();
        }
    }

    /// As [`submit`](Self::submit), but returns false rather than wait for a thread that the
    /// driver is blocking.
    pub fn try_submit(self: &Arc<Self>, entered: &Entered) -> bool {
        const LONGEST_SUBMISSION: Duration = Duration::from_millis(1);
        !self.holds_work()
            || self
                .try_lock(entered, LONGEST_SUBMISSION)
                .map(|mut locked| locked.submit())
                .is_some()
    }

    /// Counts a batch that has been opened or closed.
    pub fn count_batch(&self, change: isize) {
        let mut state = self.state.lock();
        state.open_batches = state.open_batches.strict_add_signed(change);
    }

    /// Notes that the group has been submitted or dropped.
    fn clear(&self, state: &mut State) {
        let launches = state
            .group
            .drain(..)
            .filter_map(|operation| match operation {
                Operation::Launch(launch) => Some(launch),
                _ => None,
            });
        state.spare.extend(launches.rev());
        state.stack_bytes = None;
        state.pacer.end_group();
        self.progress.note_all_submitted();
        if self.holds_work.load(Relaxed) {
            self.holds_work.store(false, Release);
            if self.kind == Kind::Blocking {
                self.common.blocking_held.fetch_sub(1, Release);
            }
        }
    }
}

impl Watched for Queue {
    fn holds_work_from(&self, time: u64) -> bool {
        self.holds_work() && self.last_held() < time && !self.state.is_locked()
    }

    fn last_held(&self) -> u64 {
        self.held_since.load(Relaxed)
    }

    fn submit_overdue(self: Arc<Self>) -> bool {
        let context = self.common.context;
        // The run goes on: a thread that is still adding to it keeps its later groups.
        let submit = |entered: &Entered| {
            self.try_lock(entered, Duration::ZERO)
                .map(|mut locked| locked.submit_group(0))
                .transpose()
        };
        match context.enter_despite_fault("submitting queued work", submit) {
            Ok(submitted) => submitted.is_some(),
            Err(_) if context.is_usable() => false,
            Err(_) => {
                self.clear(&mut self.state.lock());
                true
            }
        }
    }

    fn try_unwatch(&self) -> bool {
        let idle = self.state.try_lock().filter(|state| state.group.is_empty());
        idle.map(|mut state| state.is_watched = false).is_some()
    }
}

impl Locked<'_> {
    pub fn queue(&self) -> &Arc<Queue> {
        self.queue
    }

    #[inline(always)]
    pub fn stream(&self) -> Result<&driver::Stream> {
        self.state.stream.as_deref().ok_or_else(closed)
    }

    #[inline(always)]
    pub fn listed(&mut self) -> &mut Option<DefaultKey> {
        &mut self.state.listed
    }

    pub fn chains(&mut self) -> &mut Chains {
        &mut self.state.chains
    }

    #[inline(always)]
    fn may_queue(&self) -> bool {
        switch::reason_off(Some(self.entered.context)).is_none()
    }

    /// Queues a launch, or gives it to the driver if it cannot be queued.
    #[inline(always)]
    pub fn launch(&mut self, launch: Launch) -> Result<()> {
        // Queueing it takes asking the driver about the stack, which slows other threads down.
        let is_slow_to_check = || launch.function().uses_stack && self.queue.common.is_crowded();
        if self.may_queue() && !is_slow_to_check() && launch.can_be_queued(self.entered) {
            return self.queue_launch(launch);
        }
        let entered = self.entered;
        if self.state.modules.are_many() {
            self.release_modules();
        }
        let issued = self.issue_holding(
            #[inline(always)]
            |stream, held| stream.launch(entered, held, launch.call()),
        );
        issued.map_err(|error| error.naming(launch))?;
        launch.function().note_launched();
        Ok(())
    }

    #[inline(never)]
    fn queue_launch(&mut self, launch: Launch) -> Result<()> {
        let stored = match self.state.spare.pop() {
            Some(mut spare) => {
                spare.assign(launch);
                spare
            }
            None => launch.stored(),
        };
        self.push([Operation::Launch(stored)], false)
    }

    /// Queues the operations of one call, or gives them to the driver if nothing is being queued.
    pub fn add<const N: usize>(&mut self, operations: [Operation; N]) -> Result<()> {
        if self.may_queue() {
            self.push(operations, false)
        } else {
            operations
                .iter()
                .try_for_each(|operation| self.run(operation))
        }
    }

    /// Adds an operation that writes to `to`. The copy kernel must not write a module's variable,
    /// which the next kernel may read through the cache for constants.
    pub fn add_write(&mut self, operation: Operation, to: &Buffer) -> Result<()> {
        if to.is_variable {
            self.run(&operation)
        } else {
            self.add([operation])
        }
    }

    /// Gives the driver a download that is about to be waited for, with what is queued.
    pub fn download(&mut self, download: Operation) -> Result<()> {
        if self.copies_by_kernel() {
            self.push([download], true)
        } else {
            self.run(&download)
        }
    }

    /// Whether a copy to or from pinned memory gains from being queued among launches.
    pub fn copies_by_kernel(&self) -> bool {
        self.may_queue() && self.copy_kernel().is_some_and(|kernel| kernel.reaches_host)
    }

    /// The copy kernel, unless another stream may be running a kernel. That one could leave it no
    /// multiprocessor, where the driver's copy needs none.
    fn copy_kernel(&self) -> Option<&'static CopyKernel> {
        let Queue { common, kind, .. } = **self.queue;
        let is_alone = |_: &_| {
            common.busy.load(Relaxed) == usize::from(self.state.listed.is_some())
                && (kind != Kind::NonBlocking || common.default_progress.is_done())
                && common.closed_work.has_finished(self.entered)
        };
        common.copy_kernel.get()?.as_ref().filter(is_alone)
    }

    /// Adds a copy within the device, whose ranges may overlap.
    pub fn copy(&mut self, copy: DeviceCopy, to: &Buffer) -> Result<()> {
        match self
            .state
            .scratch
            .split(self.entered, self.queue.common.pool, copy)?[..]
        {
            // A copy onto itself moves nothing, but like any work it puts streams in order.
            [] => {
                let entered = self.entered;
                self.issue(|stream| stream.record_new_event(entered).map(drop))
            }
            [whole] => self.add_write(Operation::Copy(whole), to),
            ref pieces => pieces
                .iter()
                .try_for_each(|&piece| self.run(&Operation::Copy(piece))),
        }
    }

    #[inline(always)]
    fn push<const N: usize>(&mut self, operations: [Operation; N], is_last: bool) -> Result<()> {
        let (now, queue, in_batch) = (pacer::now(), self.queue, self.state.open_batches > 0);
        let called = now.saturating_sub(operations[0].preparation());
        if queue.progress.is_done() || !in_batch && self.state.pacer.has_paused(called) {
            self.submit();
            self.entered.context.require_healthy()?;
        }
        let state = &mut *self.state;
        let asks_driver = state.stack_bytes.is_none() && operations[0].uses_stack();
        let ends_group = state.pacer.add(called, operations[0].identity(), in_batch);
        state.pacer.resume(now);
        let mut own = N;
        for operation in operations {
            // Nothing has looked at an earlier record of the event, or it would not be here. The
            // new one stands for both, so its refusal would be the loss of queued work.
            if let Operation::Record(_) = operation
                && let Some(earlier) = state.group.iter().position(|other| *other == operation)
            {
                state.group.remove(earlier);
                own = 0;
            }
            state.group.push(operation);
        }
        queue.progress.accept(N as u64);
        if asks_driver && (!ends_group || queue.holds_work()) {
            state.stack_bytes = self.entered.stack_bytes().ok();
            state.pacer.resume(pacer::now());
        }
        if !ends_group && !is_last && self.hold(now) {
            return Ok(());
        }
        let outcome = self.submit_group(own);
        self.state.pacer.resume(pacer::now());
        outcome.inspect_err(|_| self.state.pacer.end_run())
    }

    /// Leaves the group in the queue, if the watcher can look after it.
    #[inline]
    fn hold(&mut self, now: u64) -> bool {
        let queue = self.queue;
        if queue.holds_work.load(Relaxed) {
            return true;
        }
        queue.held_since.store(now, Relaxed);
        if queue.kind == Kind::Blocking {
            queue.common.blocking_held.fetch_add(1, Release);
        }
        queue.holds_work.store(true, Release);
        if !self.state.is_watched {
            self.state.is_watched = watcher::watch(queue.clone());
            self.state.pacer.resume(pacer::now());
        }
        self.state.is_watched
    }

    /// Gives an operation to the driver now, behind what is queued.
    pub fn run(&mut self, operation: &Operation) -> Result<()> {
        let entered = self.entered;
        self.issue(|stream| stream.run(entered, operation.command()))
    }

    /// Makes a driver call that adds work to the stream, behind what is queued.
    pub fn issue(
        &mut self,
        mut call: impl FnMut(&driver::Stream) -> Result<(), Status>,
    ) -> Result<()> {
        self.issue_holding(|stream, _| call(stream))
    }

    #[inline(always)]
    fn issue_holding(
        &mut self,
        mut call: impl FnMut(&driver::Stream, &mut HeldModules) -> Result<(), Status>,
    ) -> Result<()> {
        self.submit();
        self.entered.context.require_healthy()?;
        let (queue, state) = (self.queue, &mut *self.state);
        let stream = state.stream.as_deref().ok_or_else(closed)?;
        let outcome = queue.common.pool.reclaiming(
            #[inline(always)]
            || call(stream, &mut state.modules),
        );
        queue.progress.accept(1);
        queue.progress.note_all_submitted();
        outcome
    }

    /// Submits what is queued, and ends the run. If work is refused, the context is no longer
    /// healthy.
    #[inline(always)]
    pub fn submit(&mut self) {
        if !self.state.group.is_empty() {
            // None of the work is the caller's own, so the context is told of any failure.
            let _ = self.submit_group(0);
        }
        self.state.pacer.end_run();
    }

    /// The last `own` operations are from the call in progress, which can still fail by itself.
    #[inline(never)]
    fn submit_group(&mut self, own: usize) -> Result<()> {
        let outcome = self
            .entered
            .context
            .require_healthy()
            .and_then(|()| self.run_group(own));
        self.queue.clear(&mut self.state);
        outcome
    }

    fn run_group(&mut self, own: usize) -> Result<()> {
        let (entered, common) = (self.entered, self.queue.common);
        if let Some(bytes) = self.state.stack_bytes.filter(|_| self.queue.holds_work()) {
            // Another library may have made the stack smaller since the calls. If it cannot be
            // restored, most kernels do not need it, and one that does faults as it would alone.
            let _ = entered.require_stack(bytes);
        }
        // A group with no launch of the program's must not need a multiprocessor.
        let launches = self
            .state
            .group
            .iter()
            .filter(|work| work.is_launch())
            .count();
        let is_mixed = (1..self.state.group.len()).contains(&launches);
        let kernel = is_mixed.then(|| self.copy_kernel()).flatten();
        let State {
            stream: Some(stream),
            group,
            chains,
            modules,
            ..
        } = &mut *self.state
        else {
            return Ok(());
        };
        let chained = chains.run(
            entered,
            Group::new(group, kernel),
            stream,
            common.is_crowded(),
        );
        if chains.wants_more() {
            common.chains_wanted.store(true, Relaxed);
        }
        for (index, operation) in group.iter().enumerate().skip(chained) {
            if let Err(error) = common
                .pool
                .reclaiming(|| stream.run_holding(entered, modules, operation.command()))
            {
                if index + own >= group.len() {
                    return Err(error.naming(operation));
                }
                common
                    .context
                    .lose_work(error.status(), &operation.to_string());
                return common.context.require_healthy();
            }
        }
        Ok(())
    }

    /// Whether the driver has finished all that it has been given.
    pub fn is_idle(&self) -> bool {
        let submitted = self.queue.progress.submitted();
        let is_done = |stream: &Arc<driver::Stream>| stream.query(self.entered) == Ok(true);
        // Other libraries use the default stream too, and any stream that has been shared.
        let is_private = self.queue.kind != Kind::Default && !self.entered.context.is_shared();
        let known = is_private && self.queue.progress.finished() == submitted;
        let idle = known || self.state.stream.as_ref().is_none_or(is_done);
        if idle {
            self.queue.progress.note_finished(submitted);
        }
        idle
    }

    pub fn release_modules(&mut self) {
        self.state.modules = HeldModules::default();
    }

    /// If all its work is known to have finished, gives up what it kept for that. Returns whether
    /// it can then leave the list of busy queues, where the chain builder finds it.
    pub fn tidy_if_finished(&mut self) -> bool {
        let finished = self.queue.progress.is_done();
        if finished {
            (self.state.scratch, self.state.modules) = Default::default();
        }
        finished && !self.state.chains.wants_more()
    }

    /// Submits what is queued, refuses further work, and gives up the stream and the scratch
    /// memory that its work may still use.
    pub fn close(&mut self) -> Option<(Arc<driver::Stream>, ScratchMemory)> {
        self.submit();
        let state = &mut *self.state;
        *self.queue.common.last_pacer.lock() = std::mem::take(&mut state.pacer);
        (state.chains, state.spare, state.modules) = Default::default();
        Some((state.stream.take()?, std::mem::take(&mut state.scratch)))
    }
}
