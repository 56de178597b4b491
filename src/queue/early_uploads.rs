//! Uploads that have returned before their data reached the device.
//!
//! Such an upload is on the default stream, with an event behind it. Whatever is not ordered after
//! that stream, and could tell, first waits for the event: the wait that the upload did not make.

use super::operation::Operation;
use super::polling;
use super::stream_queue::{Kind, Locked, Queue};
use crate::device::Entered;
use crate::driver;
use crate::error::Result;
use crate::memory::Buffer;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};

/// A larger upload is faster as a call of its own than as a copy's node, or the copy kernel's.
const LARGEST_QUEUED: usize = 1 << 10;
const LARGEST_BY_KERNEL: usize = 16 << 10;

const NOBODY: usize = 0;
const SEVERAL: usize = 1;

/// A number that no other living thread has.
#[inline]
fn this_thread() -> usize {
    thread_local!(static PLACE: u8 = const { 0 });
    PLACE.with(|place| std::ptr::from_ref(place) as usize)
}

/// Each `u64` is the number of an operation of the default stream.
pub struct EarlyUploads {
    default: Arc<Queue>,
    event: OnceLock<Arc<driver::Event>>,
    /// The event's latest record, and the latest that has been waited for.
    latest: AtomicU64,
    arrived: AtomicU64,
    /// Up to here, all that has not finished is uploads.
    only_uploads_until: AtomicU64,
    /// The latest operation that the host can deal with unseen: an event, a callback, a pinned
    /// copy, or a kernel that may be waiting for another thread's work.
    visible_until: AtomicU64,
    /// The one thread that has ever used a non-blocking stream, or else `NOBODY` or `SEVERAL`.
    non_blocking_user: AtomicUsize,
}

impl EarlyUploads {
    pub fn new(default: Arc<Queue>) -> Self {
        Self {
            default,
            event: OnceLock::new(),
            latest: AtomicU64::new(0),
            arrived: AtomicU64::new(0),
            only_uploads_until: AtomicU64::new(0),
            visible_until: AtomicU64::new(0),
            non_blocking_user: AtomicUsize::new(NOBODY),
        }
    }

    /// Readies this thread to give work to a stream of that kind.
    #[inline(always)]
    pub fn before_work(&self, entered: &Entered, kind: Kind) -> Result<()> {
        if kind != Kind::NonBlocking {
            return Ok(());
        }
        self.note_user(kind);
        self.wait(entered)
    }

    /// Notes that this thread has made or used a stream of that kind.
    #[inline]
    pub fn note_user(&self, kind: Kind) {
        let user = &self.non_blocking_user;
        if kind == Kind::NonBlocking
            && ![SEVERAL, this_thread()].contains(&user.load(Acquire))
            && user
                .compare_exchange(NOBODY, this_thread(), AcqRel, Acquire)
                .is_err()
        {
            user.store(SEVERAL, Release);
        }
    }

    /// Notes that the latest operation of a locked queue is one for `visible_until`.
    #[inline]
    pub fn note_visible(&self, queue: &Queue) {
        if queue.kind == Kind::Default {
            self.visible_until.store(queue.progress.accepted(), Release);
        }
    }

    /// Whether the default stream has nothing left to do but uploads, which take a bounded time.
    fn only_uploads_remain(&self) -> bool {
        let known = self
            .default
            .progress
            .finished()
            .max(self.only_uploads_until.load(Acquire));
        self.default.progress.accepted() <= known
    }

    /// Whether the default stream's unfinished work lets an upload behind it return. A non-blocking
    /// stream has to wait for the upload. Behind a kernel that may take long, and only this thread
    /// would have had to wait for it.
    pub fn is_allowed(&self) -> bool {
        let nothing_is_visible =
            self.visible_until.load(Acquire) <= self.default.progress.finished();
        let user = self.non_blocking_user.load(Acquire);
        self.only_uploads_remain() || nothing_is_visible && [NOBODY, this_thread()].contains(&user)
    }

    /// Whether the default stream's latest operation is such an upload, and may not have finished.
    pub fn is_latest(&self) -> bool {
        let latest = self.latest.load(Acquire);
        latest == self.default.progress.accepted()
            && latest
                > self
                    .default
                    .progress
                    .finished()
                    .max(self.arrived.load(Acquire))
    }

    /// Puts a piece of an upload on the locked default stream, with the event behind it if the
    /// upload is then to return.
    pub fn add(
        &self,
        entered: &Entered,
        locked: &mut Locked,
        piece: Operation,
        to: &Buffer,
        len: usize,
        may_return: bool,
    ) -> Result<()> {
        let only_uploads = self.only_uploads_remain();
        let gains = len <= LARGEST_QUEUED || len <= LARGEST_BY_KERNEL && locked.copies_by_kernel();
        match may_return.then(|| self.record(entered)).transpose()? {
            Some(record) if gains && !to.is_variable => locked.add([piece, record])?,
            Some(record) => locked.run(&piece).and_then(|()| locked.run(&record))?,
            None => locked.run(&piece)?,
        }
        if may_return {
            self.latest.store(self.default.progress.accepted(), Release);
        }
        if only_uploads {
            self.only_uploads_until
                .store(self.default.progress.accepted(), Release);
        }
        Ok(())
    }

    fn record(&self, entered: &Entered) -> Result<Operation> {
        if let Some(event) = self.event.get() {
            return Ok(Operation::Record(event.clone()));
        }
        let event = driver::Event::create(entered, driver::Event::DISABLE_TIMING)?;
        Ok(Operation::Record(
            self.event.get_or_init(|| Arc::new(event)).clone(),
        ))
    }

    /// Asks the driver whether the uploads that have returned have finished, and notes that.
    pub fn note_if_finished(&self, entered: &Entered) -> Result<()> {
        let (latest, progress) = (self.latest.load(Acquire), &self.default.progress);
        if let Some(event) = self.event.get()
            && progress.submitted() >= latest
            && event.query(entered)?
        {
            progress.note_finished(latest);
        }
        Ok(())
    }

    /// Waits until the data of every upload that has returned is on the device.
    #[inline(always)]
    pub fn wait(&self, entered: &Entered) -> Result<()> {
        let latest = self.latest.load(Acquire);
        if latest <= self.arrived.load(Acquire) {
            Ok(())
        } else {
            self.wait_for(entered, latest)
        }
    }

    #[cold]
    fn wait_for(&self, entered: &Entered, latest: u64) -> Result<()> {
        if self.default.progress.submitted() < latest {
            self.default.submit(entered);
        }
        entered.context.require_healthy()?;
        if let Some(event) = self
            .event
            .get()
            .filter(|_| self.default.progress.finished() < latest)
        {
            polling::for_event(entered, event, || self.latest.load(Acquire) != latest)?;
        }
        self.arrived.fetch_max(latest, AcqRel);
        Ok(())
    }
}
