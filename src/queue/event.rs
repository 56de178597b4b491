//! Events, whose records may still be in a queue.

use super::operation::Operation;
use super::poller::{Question, Subject};
use super::polling;
use super::queue_set::QueueSet;
use super::stream::{self, Callback, Stream};
use super::stream_queue::Queue;
use crate::device::{Context, Entered};
use crate::driver::{self, Status};
use crate::error::{Error, Result};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub const CLOSED: &str = "the event is closed; close it only after its last use";

pub struct Event {
    queues: &'static QueueSet,
    driver: Arc<driver::Event>,
    /// An event that sleeps or is shared between processes is not put in a chain.
    can_be_queued: bool,
    records: AtomicU64,
    /// Where it was last recorded, and the number of that operation.
    latest: Mutex<Option<(Arc<Queue>, u64)>>,
}

impl Event {
    pub fn create(entered: &Entered, queues: &'static QueueSet, flags: u32) -> Result<Self> {
        if flags & !driver::Event::ALL_FLAGS != 0 {
            let detail = format!(
                "flags are {}; combine only the FLAG constants of CudaEvent",
                flags as i32
            );
            return Err(Error::cuda(Status::INVALID_VALUE, detail));
        }
        Ok(Self {
            queues,
            driver: Arc::new(
                queues
                    .pool
                    .reclaiming(|| driver::Event::create(entered, flags))?,
            ),
            can_be_queued: flags & !driver::Event::DISABLE_TIMING == 0,
            records: AtomicU64::new(0),
            latest: Mutex::new(None),
        })
    }

    fn enter<T>(
        &self,
        operation: &'static str,
        body: impl FnOnce(&Entered) -> Result<T>,
    ) -> Result<T> {
        self.queues.context.enter_outside_recording(operation, body)
    }

    pub fn record(&self, stream: &Stream) -> Result<()> {
        self.enter("recording an event", |entered| {
            stream.require_in(self.queues.context, "event")?;
            // This may wait, which a query of the event must not have to.
            self.queues
                .uploads
                .before_work(entered, stream.queue.kind)?;
            let mut latest = self.latest.lock();
            // An earlier record must not reach the driver after this one.
            if let Some((queue, number)) = &*latest
                && !Arc::ptr_eq(queue, &stream.queue)
                && queue.progress.submitted() < *number
            {
                queue.submit(entered);
            }
            stream.add_work(entered, |locked| {
                let record = Operation::Record(self.driver.clone());
                if self.can_be_queued {
                    locked.add([record])
                } else {
                    locked.run(&record)
                }?;
                self.queues.uploads.note_visible(&stream.queue);
                self.records.fetch_add(1, Relaxed);
                *latest = Some((stream.queue.clone(), stream.queue.progress.accepted()));
                Ok(())
            })
        })
    }

    /// The queue that still holds the latest record, if one does.
    fn holder(&self) -> Option<Arc<Queue>> {
        let latest = self.latest.lock();
        latest
            .as_ref()
            .filter(|(queue, number)| queue.progress.submitted() < *number)
            .map(|(queue, _)| queue.clone())
    }

    /// Makes sure that the driver has the latest record.
    fn submit(&self, entered: &Entered) -> Result<()> {
        self.holder().inspect(|queue| queue.submit(entered));
        self.queues.context.require_healthy()
    }

    /// As [`submit`](Self::submit), but returns false rather than wait.
    fn try_submit(&self, entered: &Entered) -> Result<bool> {
        let submitted = self.holder().is_none_or(|queue| queue.try_submit(entered));
        self.queues.context.require_healthy().map(|()| submitted)
    }

    pub fn query(&self) -> Result<bool> {
        self.enter("querying an event", |entered| {
            Ok(self.try_submit(entered)? && self.driver.query(entered)?)
        })
    }

    pub fn synchronize(&self) -> Result<()> {
        self.enter("synchronizing an event", |entered| {
            let latest = self.latest.lock().clone();
            self.submit(entered)?;
            let records = self.records.load(Relaxed);
            polling::for_event(entered, &self.driver, || {
                self.records.load(Relaxed) != records
            })?;
            // A record on another stream meanwhile would mean that this one was not waited for.
            let is_same = |(queue, number): &(Arc<Queue>, u64)| {
                self.latest
                    .lock()
                    .as_ref()
                    .is_some_and(|now| Arc::ptr_eq(&now.0, queue) && now.1 == *number)
            };
            if let Some((queue, number)) = latest.filter(is_same) {
                self.queues.note_finished(entered, &queue, number);
            }
            self.queues.after_wait(entered)
        })
    }

    pub fn context(&self) -> &'static Context {
        self.queues.context
    }

    /// Submits the latest record, and gives a way to ask whether it has happened or been replaced.
    pub fn question(self: &Arc<Self>, entered: &Entered) -> Result<(Subject, Question)> {
        self.submit(entered)?;
        let (event, records) = (self.clone(), self.records.load(Relaxed));
        let question = move |entered: &Entered| {
            Ok(event.records.load(Relaxed) != records || event.driver.query(entered)?)
        };
        Ok(((Arc::as_ptr(self) as usize, records), Box::new(question)))
    }

    pub fn milliseconds_since(&self, start: &Self) -> Result<f32> {
        const OPERATION: &str = "elapsedTimeSince";
        let start_is_submitted = start.enter(OPERATION, |entered| start.try_submit(entered))?;
        self.enter(OPERATION, |entered| {
            if !self.try_submit(entered)? || !start_is_submitted {
                return Err(Status::NOT_READY.into());
            }
            Ok(self.driver.milliseconds_since(entered, &start.driver)?)
        })
    }

    /// Holds back later work on `stream` until the event has happened.
    pub fn precede(&self, stream: &Stream) -> Result<()> {
        const OPERATION: &str = "waitFor";
        self.enter(OPERATION, |entered| self.submit(entered))?;
        stream
            .context()
            .enter(OPERATION, |entered| stream.wait_for(entered, &self.driver))
    }

    /// Runs `callback` once the event has happened, from a stream that holds up nothing else.
    pub fn when_done(&self, callback: Callback) -> Result<()> {
        self.enter("whenDone", |entered| {
            self.submit(entered)?;
            let create = || driver::Stream::create(entered, driver::Stream::NON_BLOCKING, 0);
            let helper = self.queues.pool.reclaiming(create)?;
            helper.wait_for(entered, &self.driver)?;
            Ok(stream::add_callback(entered, &helper, callback)?)
        })
    }

    /// Gives up this owner. A call, queue or chain that still names the event destroys it later.
    pub fn close(self: Arc<Self>) -> Result<()> {
        let context = self.queues.context;
        let last = Arc::into_inner(self).and_then(|event| Arc::into_inner(event.driver));
        let destroyed = last.map_or(Ok(()), driver::Event::destroy);
        context.release("closing an event", |_| {
            context.require_healthy().and(Ok(destroyed?))
        })
    }
}
