//! A stream, and every kind of work that it takes.

use super::launch_guard::LaunchGuard;
use super::operation::Operation;
use super::overlap::ScratchMemory;
use super::queue_set::QueueSet;
use super::recording::{self, Recording};
use super::stream_queue::{Kind, Locked, Queue, closed};
use crate::device::caller::{self, Role};
use crate::device::{Context, Entered, Lifetime};
use crate::driver::{self, Command, DeviceCopy, Direction, Fill, HostCopy, Shape, Status};
use crate::error::{Error, Result};
use crate::kernel::{Function, Launch};
use crate::memory::{PinnedSpan, Pool, Span};
use crate::scratch::Scratch;
use std::sync::{Arc, Weak};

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
}

/// Told whether the work before it succeeded.
pub type Callback = Box<dyn FnOnce(Result<()>) + Send>;

impl Stream {
    /// Makes the entered context's default stream, and with it the context's [`QueueSet`].
    pub fn default_of(entered: &Entered, pool: &'static Pool) -> Self {
        let (queues, driver) = QueueSet::new(entered, pool);
        Self {
            queues,
            queue: queues.default.clone(),
            driver: Arc::downgrade(&driver),
            lifetime: Lifetime::new(CLOSED),
        }
    }

    fn open(queues: &'static QueueSet, kind: Kind, driver: driver::Stream) -> Self {
        let driver = Arc::new(driver);
        Self {
            queues,
            driver: Arc::downgrade(&driver),
            queue: queues.open(kind, driver),
            lifetime: Lifetime::new(CLOSED),
        }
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
        let driver = queues
            .pool
            .reclaiming(|| driver::Stream::create(entered, flags, priority))?;
        Ok(Self::open(queues, kind_of(flags), driver))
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
    pub(super) fn require_in(&self, context: &Context, what: &str) -> Result<()> {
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

    /// Checks a launch, and queues or records it. `pack` lays out the arguments in zeroed words.
    #[inline(always)]
    pub fn launch(
        &self,
        function: &Arc<Function>,
        shape: &Shape,
        pack: impl FnOnce(&mut LaunchGuard, &mut [u64]) -> Result<()>,
    ) -> Result<()> {
        let (context, mut storage) = (self.context(), Scratch::new());
        let parameters = storage.zeroed(function.signature.words);
        context.enter(
            "launch",
            #[inline(always)]
            |entered| {
                if caller::is_recording() {
                    return self.record_launch(entered, function, shape, parameters, pack);
                }
                self.add_work(
                    entered,
                    #[inline(always)]
                    |locked| {
                        let mut guard = LaunchGuard::for_queue(context, locked);
                        let launch = self
                            .check_launch(entered, &mut guard, function, shape, parameters, pack)?;
                        locked.launch(launch)
                    },
                )
            },
        )
    }

    #[inline(always)]
    fn check_launch<'a>(
        &self,
        entered: &Entered,
        guard: &mut LaunchGuard,
        function: &'a Arc<Function>,
        shape: &'a Shape,
        parameters: &'a mut [u64],
        pack: impl FnOnce(&mut LaunchGuard, &mut [u64]) -> Result<()>,
    ) -> Result<Launch<'a>> {
        guard.admit(&function.lifetime)?;
        pack(guard, parameters)?;
        self.require_in(function.context, "kernel")?;
        Launch::check(entered, function, shape, parameters)
    }

    #[cold]
    fn record_launch(
        &self,
        entered: &Entered,
        function: &Arc<Function>,
        shape: &Shape,
        parameters: &mut [u64],
        pack: impl FnOnce(&mut LaunchGuard, &mut [u64]) -> Result<()>,
    ) -> Result<()> {
        let mut lifetimes = Vec::new();
        let mut guard = LaunchGuard::for_recording(self.context(), &mut lifetimes);
        let launch = self.check_launch(entered, &mut guard, function, shape, parameters, pack)?;
        self.lifetime.check()?;
        recording::add(&[self.context()], |recording| {
            recording.lifetimes.extend(lifetimes);
            recording
                .operations
                .push(Operation::Launch(launch.stored()));
            Ok(())
        })
    }

    /// Checks the ranges of a fill or copy, of which the first is on this stream's device. Unless
    /// that is empty, the work is then given to `record` or to `queue`.
    fn move_bytes(
        &self,
        entered: &Entered,
        spans: &[&Span],
        record: impl FnOnce(&mut Recording) -> Result<()>,
        queue: impl FnOnce(&mut Locked) -> Result<()>,
    ) -> Result<()> {
        let admit =
            |mut guard: LaunchGuard| spans.iter().try_for_each(|span| guard.admit_span(span));
        spans
            .iter()
            .try_for_each(|span| span.buffer.check(span.view))?;
        self.require_in(spans[0].buffer.context, "buffer")?;
        if spans[0].len == 0 {
            Ok(())
        } else if caller::is_recording() {
            let source = spans[spans.len() - 1].buffer.context;
            recording::add(&[source, self.context()], |recording| {
                admit(LaunchGuard::for_recording(
                    self.context(),
                    &mut recording.lifetimes,
                ))?;
                record(recording)
            })
        } else {
            self.add_work(entered, |locked| {
                admit(LaunchGuard::for_queue(self.context(), locked))?;
                queue(locked)
            })
        }
    }

    /// Repeats the low `width` bytes of `value`; `width` is 1, 2 or 4.
    pub fn fill(&self, to: &Span, value: u32, width: usize) -> Result<()> {
        self.context().enter("filling a buffer", |entered| {
            let fill = || {
                if !to.address.is_multiple_of(width as u64) {
                    let detail = format!(
                        "a fill of {width}-byte elements must start at a multiple of {width} bytes"
                    );
                    return Err(Error::cuda(Status::INVALID_VALUE, detail));
                }
                Ok(Operation::Fill(Fill {
                    to: to.address,
                    len: to.len,
                    value,
                    width,
                }))
            };
            let record =
                |recording: &mut Recording| fill().map(|fill| recording.operations.push(fill));
            self.move_bytes(entered, &[to], record, |locked| locked.add([fill()?]))
        })
    }

    /// Copies between ranges of equal length, which may overlap. `source` has the queues of the
    /// device that `from` is on.
    pub fn copy(&self, to: &Span, from: &Span, source: &QueueSet) -> Result<()> {
        const OPERATION: &str = "copying between buffers";
        let copy = DeviceCopy {
            to: to.address,
            from: from.address,
            len: to.len,
        };
        let is_local = std::ptr::eq(source, self.queues);
        if !is_local && !caller::is_recording() {
            source.context.accessors.insert(self.context());
            source.context.enter(OPERATION, |entered| {
                source.submit_default(entered)?;
                source.wait_for_uploads(entered)
            })?;
        }
        self.context().enter(OPERATION, |entered| {
            let record = |recording: &mut Recording| {
                let pieces = recording.scratch.split(entered, self.queues.pool, copy)?;
                recording
                    .operations
                    .extend(pieces.into_iter().map(Operation::Copy));
                Ok(())
            };
            self.move_bytes(entered, &[to, from], record, |locked| {
                if is_local {
                    return locked.copy(copy);
                }
                locked
                    .issue(|stream| stream.copy_from_peer(entered, copy, &source.context.driver))?;
                // Later work on the other device may rely on the source having been read.
                self.queues.uploads.note_visible(&self.queue);
                Ok(())
            })
        })
    }

    /// Starts a copy to or from pinned memory. It is never held back, since the program can watch
    /// that memory without calling the library.
    pub fn copy_pinned(&self, span: &Span, direction: Direction, host: PinnedSpan) -> Result<()> {
        self.context().enter("an asynchronous copy", |entered| {
            // This reference outlasts the lock, because dropping the last one waits for the device.
            let copy = Operation::pinned_copy(entered, direction, span.address, host)?;
            let record = |recording: &mut Recording| {
                recording.operations.push(copy.clone());
                Ok(())
            };
            self.move_bytes(entered, &[span], record, |locked| {
                locked
                    .run(&copy)
                    .map(|()| self.queues.uploads.note_visible(&self.queue))
            })
        })
    }

    /// Puts a piece of an upload on the default stream, which this is, once
    /// [`QueueSet::upload_can_return_early`] has agreed. `data` must stay as it is until
    /// [`QueueSet::has_finished`] the result.
    pub fn upload_piece(
        &self,
        entered: &Entered,
        to: u64,
        data: PinnedSpan,
        is_last: bool,
    ) -> Result<u64> {
        let len = data.len;
        let piece = Operation::pinned_copy(entered, Direction::ToDevice, to, data)?;
        let added = self.add_work(entered, |locked| {
            // Another thread's work may have got ahead of the upload since it began.
            let may_return = is_last && self.queues.upload_is_hidden();
            self.queues
                .uploads
                .add(entered, locked, piece, len, may_return)?;
            Ok((may_return, self.queue.accepted()))
        });
        // After a failure the caller uses the memory again, so no copy may be left running.
        let (may_return, number) = added.inspect_err(|_| drop(self.wait(entered)))?;
        if is_last && !may_return {
            self.wait(entered).or_else(|_| self.wait(entered))?;
        }
        Ok(number)
    }

    /// Runs a copy, and does not return while it is in flight.
    pub fn copy_and_wait(&self, entered: &Entered, copy: HostCopy) -> Result<()> {
        self.add_work(entered, |locked| {
            locked.issue(|stream| stream.run(entered, Command::Host(copy)))
        })?;
        self.wait(entered).inspect_err(|_| drop(self.wait(entered)))
    }

    /// Whether all work has finished.
    pub fn query(&self) -> Result<bool> {
        self.context()
            .enter_outside_recording("querying a stream", |entered| {
                self.queues.query(entered, &self.queue, &*self.driver()?)
            })
    }

    pub fn synchronize(&self) -> Result<()> {
        self.context()
            .enter_outside_recording("synchronizing a stream", |entered| self.wait(entered))
    }

    pub fn wait(&self, entered: &Entered) -> Result<()> {
        self.queues.wait(entered, &self.queue, &*self.driver()?)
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

    /// Submits what is queued and destroys the stream, which lets its work finish.
    pub fn close(&self) -> Result<()> {
        const OPERATION: &str = "closing a stream";
        let mut driver = None;
        let close = |entered: &Entered| {
            let mut locked = self.queue.lock(entered);
            locked.submit();
            let is_idle = locked.is_idle();
            let (stream, scratch) = locked.close()?;
            if !is_idle {
                self.leave_running(entered, &stream, scratch);
            }
            self.queues.unlist(&mut locked);
            Some(stream)
        };
        let mut attempt = || {
            self.context().release(OPERATION, |entered| {
                driver = driver.take().or_else(|| close(entered));
                self.context().require_healthy()
            })
        };
        // The id is gone, so this is the last chance to release the stream.
        let submitted = attempt().inspect_err(|_| drop(attempt()));
        self.lifetime.end();
        // A call that is still waiting for the stream destroys it when it returns.
        let destroyed = driver
            .and_then(Arc::into_inner)
            .map_or(Ok(()), driver::Stream::destroy);
        submitted.and(destroyed.map_err(|status| self.context().explain(OPERATION, status.into())))
    }

    fn leave_running(&self, entered: &Entered, stream: &driver::Stream, scratch: ScratchMemory) {
        let event = driver::Event::create(entered, driver::Event::DISABLE_TIMING).ok();
        let recorded = event.filter(|event| stream.record(entered, event).is_ok());
        self.queues.closed_work.add(entered, recorded, scratch);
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
