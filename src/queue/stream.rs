//! A stream: making it, waiting for it and closing it.

use super::operation::Operation;
use super::overlap::ScratchMemory;
use super::pending::Pending;
use super::poller::{Question, Subject};
use super::queue_set::QueueSet;
use super::spare_streams::Options;
use super::stream_queue::{Kind, Locked, Queue, closed};
use crate::device::caller::{self, Role};
use crate::device::{Context, Entered, Lifetime};
use crate::driver::{self, Command, Direction, HostCopy, Status};
use crate::error::{Error, Result};
use crate::memory::{PinnedSpan, Pool, Span};
use std::sync::{Arc, OnceLock, Weak};

pub use super::stream_queue::CLOSED;

/// `CU_STREAM_LEGACY`, the default stream's other name, and `CU_STREAM_PER_THREAD`.
const LEGACY: usize = 1;
const PER_THREAD: usize = 2;

pub struct Stream {
    pub queues: &'static QueueSet,
    pub(super) queue: Arc<Queue>,
    /// The queue owns it. This is for the calls that must not keep the queue locked.
    driver: Weak<driver::Stream>,
    lifetime: Lifetime,
    /// Absent for the default stream and for another library's.
    options: Option<Options>,
    /// If it was closed with work unfinished, an event behind that work for as long as it runs.
    end: OnceLock<Weak<driver::Event>>,
}

/// Told whether the work before it succeeded.
pub type Callback = Box<dyn FnOnce(Result<()>) + Send>;

impl Stream {
    /// Makes the entered context's default stream, and with it the context's [`QueueSet`].
    pub fn default_of(entered: &Entered, pool: &'static Pool) -> Self {
        let (queues, driver) = QueueSet::new(entered, pool);
        Self::new(queues, queues.default.clone(), &driver)
    }

    fn new(queues: &'static QueueSet, queue: Arc<Queue>, driver: &Arc<driver::Stream>) -> Self {
        Self {
            queues,
            queue,
            driver: Arc::downgrade(driver),
            lifetime: Lifetime::new(CLOSED),
            options: None,
            end: OnceLock::new(),
        }
    }

    fn open(queues: &'static QueueSet, kind: Kind, driver: driver::Stream) -> Self {
        let driver = Arc::new(driver);
        Self::new(queues, queues.open(kind, driver.clone()), &driver)
    }

    pub fn create(
        entered: &Entered,
        queues: &'static QueueSet,
        flags: u32,
        priority: i32,
    ) -> Result<Self> {
        if flags > driver::Stream::NON_BLOCKING {
            let detail = format!(
                "flags are {}; use FLAG_DEFAULT or FLAG_NON_BLOCKING",
                flags as i32
            );
            return Err(Error::cuda(Status::INVALID_VALUE, detail));
        }
        let options = Options { flags, priority };
        let create = || driver::Stream::create(entered, flags, priority);
        let driver = match queues.spare_streams.take(options) {
            Some(spare) => spare,
            None => queues.pool.reclaiming(create)?,
        };
        Ok(Self {
            options: Some(options),
            ..Self::open(queues, kind_of(flags), driver)
        })
    }

    /// A stream of another library. The caller is to [share](Self::lifetime) it at once.
    ///
    /// # Safety
    /// `handle` is a stream of the entered context, and outlives the result.
    pub unsafe fn wrap(
        entered: &Entered,
        queues: &'static QueueSet,
        handle: usize,
    ) -> Result<Self> {
        if handle == PER_THREAD {
            return Err(Error::Argument(
                "handle 2 is CUDA's per-thread stream, which is another stream on each thread; \
                 wrap a stream that the other library has created"
                    .into(),
            ));
        }
        // SAFETY: by the caller's promise.
        let driver =
            unsafe { driver::Stream::borrow(entered, if handle == LEGACY { 0 } else { handle }) };
        let kind = if handle <= LEGACY {
            Kind::Default
        } else {
            kind_of(driver.flags(entered)?)
        };
        Ok(Self::open(queues, kind, driver))
    }

    #[inline(always)]
    pub fn context(&self) -> &'static Context {
        self.queues.context
    }

    /// Tells it from every other stream that exists; never 0.
    pub(super) fn id(&self) -> usize {
        self.queue.id()
    }

    pub fn lifetime(&self) -> &Lifetime {
        &self.lifetime
    }

    fn driver(&self) -> Result<Arc<driver::Stream>> {
        self.driver.upgrade().ok_or_else(closed)
    }

    /// The `CUstream`, for another library.
    pub fn handle(&self) -> Result<usize> {
        self.context()
            .enter("getHandle", |entered| Ok(self.driver()?.handle(entered)?))
    }

    pub fn flags(&self) -> Result<u32> {
        self.context()
            .enter("getFlags", |entered| Ok(self.driver()?.flags(entered)?))
    }

    pub fn priority(&self) -> Result<i32> {
        self.context().enter("getPriority", |entered| {
            Ok(self.driver()?.priority(entered)?)
        })
    }

    /// Refuses to mix this stream with a `what` of another device, or from before a reset.
    #[inline(always)]
    pub fn require_in(&self, context: &Context, what: &str) -> Result<()> {
        if std::ptr::eq(self.context(), context) {
            Ok(())
        } else {
            Err(self.refuse_foreign(context, what))
        }
    }

    #[cold]
    fn refuse_foreign(&self, context: &Context, what: &str) -> Error {
        let (theirs, own) = (context.device.id, self.context().device.id);
        let detail = format!("the {what} is on device {theirs}, but the stream is on device {own}");
        let reset = context
            .require_not_reset()
            .and(self.context().require_not_reset());
        reset
            .err()
            .unwrap_or_else(|| Error::cuda(Status::INVALID_HANDLE, detail))
    }

    /// Runs `body` with the queue locked and ready for new work.
    #[inline(always)]
    pub(super) fn add_work<T>(
        &self,
        entered: &Entered,
        body: impl FnOnce(&mut Locked) -> Result<T>,
    ) -> Result<T> {
        self.queues.add_work(entered, &self.queue, body)
    }

    /// Holds back later work until the event, as last recorded, has happened.
    pub(super) fn wait_for(&self, entered: &Entered, event: &driver::Event) -> Result<()> {
        self.add_work(entered, |locked| {
            locked.issue(|stream| stream.wait_for(entered, event))?;
            // Once this stream has got this far, the host can see another stream's work finished.
            self.queues.uploads.note_visible(&self.queue);
            Ok(())
        })
    }

    /// An event behind all the stream's work so far, also once it is closed; `None` if that work
    /// is known to have finished.
    pub(super) fn mark_end(&self) -> Result<Option<Arc<driver::Event>>> {
        if self.context().driver.is_destroyed() {
            return Ok(None);
        }
        self.context().enter("using a stream's buffer", |entered| {
            let mut locked = self.queue.lock(entered);
            locked.submit();
            self.context().require_healthy()?;
            let Ok(stream) = locked.stream() else {
                return Ok(self.end.get().and_then(Weak::upgrade));
            };
            // Another library's work on the stream is not counted.
            if self.queue.progress.is_done() && !self.context().is_shared() {
                return Ok(None);
            }
            Ok(Some(stream.record_new_event(entered)?))
        })
    }

    /// Puts a piece of an upload on the default stream, which this is, once
    /// [`QueueSet::upload_can_return_early`] has agreed. `data` must stay as it is until
    /// [`QueueSet::has_finished`] the result.
    pub fn upload_piece(
        &self,
        entered: &Entered,
        to: &Span,
        offset: usize,
        data: PinnedSpan,
    ) -> Result<u64> {
        let (len, address) = (data.len, to.address + offset as u64);
        let is_last = offset + len == to.len;
        let piece = Operation::pinned_copy(entered, Direction::ToDevice, address, data)?;
        let added = self.add_work(entered, |locked| {
            // Another thread's work may have got ahead of the upload since it began.
            let may_return = is_last && self.queues.upload_is_hidden();
            self.queues
                .uploads
                .add(entered, locked, piece, &to.buffer, len, may_return)?;
            Ok((may_return, self.queue.progress.accepted()))
        });
        // After a failure the caller uses the memory again, so no copy may be left running.
        let (may_return, number) = added.inspect_err(|_| drop(self.wait(entered)))?;
        if is_last && !may_return {
            self.wait(entered).or_else(|_| self.wait(entered))?;
        }
        Ok(number)
    }

    /// Runs a copy, and does not return while it is in flight. `until_started` is dropped before
    /// the wait.
    pub fn copy_and_wait(
        &self,
        entered: &Entered,
        copy: HostCopy,
        until_started: impl Sized,
    ) -> Result<()> {
        self.add_work(entered, |locked| {
            locked.issue(|stream| stream.run(entered, Command::Host(copy)))
        })?;
        drop(until_started);
        self.wait_for_copy(entered)
    }

    /// As [`copy_and_wait`](Self::copy_and_wait), for a small download. It may run in one chain
    /// with the work before it.
    pub fn download(
        &self,
        entered: &Entered,
        from: u64,
        to: PinnedSpan,
        until_started: impl Sized,
    ) -> Result<()> {
        let download = Operation::pinned_copy(entered, Direction::ToHost, from, to)?;
        self.add_work(entered, |locked| locked.download(download))?;
        drop(until_started);
        self.wait_for_copy(entered)
    }

    /// The caller is to use the copy's memory again, so a wait that fails gets a second try.
    fn wait_for_copy(&self, entered: &Entered) -> Result<()> {
        self.wait(entered).inspect_err(|_| drop(self.wait(entered)))
    }

    /// Whether all work has finished.
    pub fn query(&self) -> Result<bool> {
        self.context()
            .enter_outside_recording("querying a stream", |entered| self.is_idle(entered))
    }

    pub fn synchronize(&self) -> Result<()> {
        self.context()
            .enter_outside_recording("synchronizing a stream", |entered| self.wait(entered))
    }

    pub fn wait(&self, entered: &Entered) -> Result<()> {
        self.queues.wait(entered, &self.queue, self.driver()?)
    }

    /// Submits the work so far, and gives a way to ask whether it has finished.
    pub fn question(&self, entered: &Entered) -> Result<(Subject, Question)> {
        self.queues.submit(entered, &self.queue)?;
        let mut pending = Pending::new(self.queues.common, self.queue.clone(), self.driver()?);
        let subject = (self.id(), pending.latest);
        Ok((
            subject,
            Box::new(move |entered| pending.has_finished(entered)),
        ))
    }

    /// Whether it is the default stream, or may have to wait for that.
    pub fn follows_unfinished_default(&self) -> bool {
        match self.queue.kind {
            Kind::Default => true,
            Kind::Blocking => !self.queues.default.progress.is_done(),
            Kind::NonBlocking => false,
        }
    }

    pub fn is_idle(&self, entered: &Entered) -> Result<bool> {
        self.queues.query(entered, &self.queue, &*self.driver()?)
    }

    /// Waits for all that new work on the stream would come after.
    pub fn wait_for_earlier_work(&self, entered: &Entered) -> Result<()> {
        if self.queue.kind == Kind::Blocking {
            // A wait for this stream covers the default stream only if an operation follows that.
            self.add_work(entered, |locked| {
                locked.issue(|stream| stream.record_new_event(entered).map(drop))
            })?;
        }
        self.queues.uploads.before_work(entered, self.queue.kind)?;
        self.wait(entered)
    }

    /// Runs `callback` once on a driver thread, after the work so far, even if that fails.
    pub fn add_callback(&self, callback: Callback) -> Result<()> {
        self.context()
            .enter_outside_recording("adding a callback", |entered| {
                let mut callback = Some(callback);
                self.add_work(entered, |locked| {
                    // A callback that the driver has refused is gone, so there is no second try.
                    locked.issue(|stream| match callback.take() {
                        Some(callback) => add_callback(entered, stream, callback),
                        None => Err(Status::OUT_OF_MEMORY),
                    })?;
                    self.queues.uploads.note_visible(&self.queue);
                    Ok(())
                })
            })
    }

    /// Submits what is queued and gives up the stream, which lets its work finish.
    pub fn close(&self) -> Result<()> {
        const OPERATION: &str = "closing a stream";
        let (mut driver, was_shared) = (None, self.lifetime.is_shared());
        // This waits for the copies that other threads are in the middle of.
        self.lifetime.end();
        let close = |entered: &Entered| {
            let mut locked = self.queue.lock(entered);
            locked.submit();
            let is_idle = !was_shared && locked.is_idle();
            let (stream, scratch) = locked.close()?;
            if !is_idle {
                self.leave_running(entered, &stream, scratch);
            }
            self.queues.unlist(&mut locked);
            Some((stream, self.options.filter(|_| is_idle)))
        };
        let mut attempt = || {
            self.context().release(OPERATION, |entered| {
                driver = driver.take().or_else(|| close(entered));
                self.context().require_healthy()
            })
        };
        // The id is gone, so this is the last chance to release the stream.
        let submitted = attempt().inspect_err(|_| drop(attempt()));
        // A call that is still waiting for the stream destroys it when it returns.
        let unwanted = driver.and_then(|(stream, options)| {
            let stream = Arc::into_inner(stream)?;
            match options {
                Some(options) => self.queues.spare_streams.keep(options, stream),
                None => Some(stream),
            }
        });
        let destroyed = unwanted.map_or(Ok(()), driver::Stream::destroy);
        submitted.and(destroyed.map_err(|status| self.context().explain(OPERATION, status.into())))
    }

    fn leave_running(&self, entered: &Entered, stream: &driver::Stream, scratch: ScratchMemory) {
        let end = stream.record_new_event(entered).ok();
        match &end {
            Some(event) => _ = self.end.set(Arc::downgrade(event)),
            // Nothing could be put behind the work of the buffers that the stream still owns.
            None => _ = stream.synchronize(entered),
        }
        self.queues.closed_work.add(entered, end, Box::new(scratch));
    }
}

fn kind_of(flags: u32) -> Kind {
    if flags & driver::Stream::NON_BLOCKING == 0 {
        Kind::Blocking
    } else {
        Kind::NonBlocking
    }
}

/// Has the driver run `callback` in the role of a callback, after the stream's work so far.
pub(super) fn add_callback(
    entered: &Entered,
    stream: &driver::Stream,
    callback: Callback,
) -> Result<(), Status> {
    let context = entered.context;
    let run = move |outcome: Result<(), Status>| {
        let outcome = outcome.map_err(|status| context.explain("the stream's work", status.into()));
        caller::acting_as(Role::Callback, || callback(outcome));
    };
    stream.add_callback(entered, Box::new(run))
}
