//! Streams, and the threads that run their work.
//!
//! Work runs as late as it may. A thread that waits runs just what it needs, at once. Everything
//! else is left for [`DELAY`] and then run by a pool that grows whenever all its threads are busy.
//! One lock guards the queues, and it is never held while work runs.

use crate::device::Device;
use crate::handles::{self, Handle};
use crate::lock;
use crate::status::{Result, Status, guarded};
use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

const DELAY: Duration = Duration::from_millis(2);
const POLL: Duration = Duration::from_millis(1);
const MAX_IDLE_WORKERS: usize = 2;

/// Device work. An error kills the context, after which the device's work is skipped.
pub type Work = Arc<dyn Fn() -> Result + Send + Sync>;
pub type Callback = Box<dyn FnOnce(Status) + Send>;

pub fn nothing() -> Work {
    Arc::new(|| Ok(()))
}

enum Task {
    Work { work: Work, even_after_fault: bool },
    Callback(Callback),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Legacy,
    Blocking,
    NonBlocking,
}

#[derive(Clone, Copy)]
pub struct Stream {
    pub id: Handle,
    pub device: &'static Device,
    pub kind: Kind,
    pub priority: i32,
}

/// The moment when one task has finished.
#[derive(Clone, Copy)]
pub struct Point {
    stream: Handle,
    number: u64,
}

struct Entry {
    number: u64,
    after: Vec<Point>,
    due: Instant,
    /// Taken while the task runs.
    task: Option<Task>,
}

struct Queue {
    stream: Stream,
    entries: VecDeque<Entry>,
    /// Entries up to this number have been asked about, and are due at once.
    hurried: u64,
}

struct State {
    /// The streams that have unfinished work.
    queues: BTreeMap<Handle, Queue>,
    submitted: u64,
    idle_workers: usize,
    workers_parked: bool,
    waiters: usize,
    /// Each context's callback thread.
    callback_threads: BTreeMap<Handle, Sender<(Stream, Callback)>>,
}

type Guard = MutexGuard<'static, State>;

static STATE: Mutex<State> = Mutex::new(State {
    queues: BTreeMap::new(),
    submitted: 0,
    idle_workers: 0,
    workers_parked: false,
    waiters: 0,
    callback_threads: BTreeMap::new(),
});
static FINISHED: Condvar = Condvar::new();
static SUBMITTED: Condvar = Condvar::new();

thread_local! {
    pub static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

impl Stream {
    pub fn new(device: &'static Device, kind: Kind, priority: i32) -> Self {
        Self {
            id: handles::fresh(),
            device,
            kind,
            priority,
        }
    }

    pub fn legacy(device: &'static Device) -> Self {
        Self {
            id: device.context,
            device,
            kind: Kind::Legacy,
            priority: 0,
        }
    }

    pub fn submit(self, work: Work) -> Point {
        self.submit_after(work, Vec::new())
    }

    /// Queues work that also waits for points on other streams.
    pub fn submit_after(self, work: Work, after: Vec<Point>) -> Point {
        self.push(
            Task::Work {
                work,
                even_after_fault: false,
            },
            after,
        )
    }

    /// Queues work on something that outlives the context, and so is never skipped.
    pub fn submit_even_after_fault(self, work: Work) {
        self.push(
            Task::Work {
                work,
                even_after_fault: true,
            },
            Vec::new(),
        );
    }

    pub fn add_callback(self, callback: Callback) {
        self.push(Task::Callback(callback), Vec::new());
    }

    /// What a query or a synchronize of this stream covers.
    pub fn pending(self) -> Vec<Point> {
        lock(&STATE).tails(|other| {
            other.id == self.id || (self.kind == Kind::Legacy && self.follows(other))
        })
    }

    /// Whether the legacy default stream's rule orders this stream's work after `other`'s.
    fn follows(self, other: Self) -> bool {
        let kinds = (self.kind, other.kind);
        self.device == other.device
            && matches!(
                kinds,
                (Kind::Legacy, Kind::Blocking) | (Kind::Blocking, Kind::Legacy)
            )
    }

    fn push(self, task: Task, mut after: Vec<Point>) -> Point {
        let mut state = lock(&STATE);
        after.extend(state.tails(|other| self.follows(other)));
        state.submitted += 1;
        let number = state.submitted;
        let queue = state.queues.entry(self.id).or_insert_with(|| Queue {
            stream: self,
            entries: VecDeque::new(),
            hurried: 0,
        });
        queue.entries.push_back(Entry {
            number,
            after,
            due: Instant::now() + DELAY,
            task: Some(task),
        });
        state.keep_a_worker_idle();
        if std::mem::take(&mut state.workers_parked) {
            SUBMITTED.notify_all();
        }
        Point {
            stream: self.id,
            number,
        }
    }
}

/// The ends of all the streams of a device.
pub fn pending_on(device: &Device) -> Vec<Point> {
    lock(&STATE).tails(|stream| stream.device == device)
}

/// Whether all the points are reached. If not, the pool starts on what they need without delay,
/// so that polling is not much slower than waiting.
pub fn query(points: &[Point]) -> bool {
    let mut state = lock(&STATE);
    for &point in points {
        if let Some(queue) = state
            .next_toward(point)
            .and_then(|stream| state.queues.get_mut(&stream))
            && queue.hurried < point.number
        {
            queue.hurried = point.number;
            SUBMITTED.notify_one();
        }
    }
    points.iter().all(|&point| state.blocker(point).is_none())
}

/// Returns when all the points are reached. The newest goes first, which exposes a missing
/// dependency between streams.
pub fn wait(mut points: Vec<Point>) {
    points.sort_by_key(|point| point.number);
    let mut state = lock(&STATE);
    while let Some(&point) = points.last() {
        if state.blocker(point).is_none() {
            points.pop();
        } else if let Some(stream) = state.next_toward(point) {
            state = run_front(state, stream);
        } else {
            state.waiters += 1;
            state = FINISHED.wait(state).unwrap_or_else(PoisonError::into_inner);
            state.waiters -= 1;
        }
    }
}

impl State {
    fn tails(&self, wanted: impl Fn(Stream) -> bool) -> Vec<Point> {
        let queues = self.queues.values().filter(|queue| wanted(queue.stream));
        let tail = |queue: &Queue| {
            Some(Point {
                stream: queue.stream.id,
                number: queue.entries.back()?.number,
            })
        };
        queues.filter_map(tail).collect()
    }

    /// The first unfinished entry up to `point` on its stream.
    fn blocker(&self, point: Point) -> Option<&Entry> {
        let front = self.queues.get(&point.stream)?.entries.front()?;
        (front.number <= point.number).then_some(front)
    }

    fn unreached(&self, entry: &Entry) -> Option<Point> {
        entry
            .after
            .iter()
            .copied()
            .find(|&point| self.blocker(point).is_some())
    }

    /// The stream whose first entry `point` needs next, unless that is already running.
    fn next_toward(&self, mut point: Point) -> Option<Handle> {
        loop {
            let entry = self.blocker(point)?;
            match self.unreached(entry) {
                Some(earlier) => point = earlier,
                None => return entry.task.as_ref().map(|_| point.stream),
            }
        }
    }

    fn next_due(&self) -> Option<Handle> {
        let now = Instant::now();
        let queues = self.queues.values().filter(|queue| {
            let entry = &queue.entries[0];
            let due = entry.due <= now || entry.number <= queue.hurried;
            due && entry.task.is_some() && self.unreached(entry).is_none()
        });
        queues
            .min_by_key(|queue| queue.entries[0].number)
            .map(|queue| queue.stream.id)
    }

    fn finish_front(&mut self, stream: Handle) {
        let queue = self
            .queues
            .get_mut(&stream)
            .expect("a running task stays queued");
        queue.entries.pop_front();
        if queue.entries.is_empty() {
            self.queues.remove(&stream);
        }
        if self.waiters > 0 {
            FINISHED.notify_all();
        }
    }

    fn keep_a_worker_idle(&mut self) {
        if self.idle_workers == 0 {
            self.idle_workers = 1;
            spawn("cuda-worker", work);
        }
    }
}

/// Runs the first task of a stream, or hands it to the callback thread.
fn run_front(mut state: Guard, id: Handle) -> Guard {
    let queue = state.queues.get_mut(&id).expect("the stream has work");
    let stream = queue.stream;
    match queue.entries[0]
        .task
        .take()
        .expect("the task is not running")
    {
        Task::Work {
            work,
            even_after_fault,
        } => {
            drop(state);
            let admitted = if even_after_fault {
                Ok(())
            } else {
                stream.device.health()
            };
            if let Err(fault) = admitted.and_then(|()| guarded(move || work())) {
                stream.device.kill(fault);
            }
            state = lock(&STATE);
            state.finish_front(id);
        }
        Task::Callback(callback) => {
            let sender = state
                .callback_threads
                .entry(stream.device.context)
                .or_insert_with(start_callback_thread);
            sender
                .send((stream, callback))
                .expect("the callback thread never ends");
        }
    }
    state
}

fn start_callback_thread() -> Sender<(Stream, Callback)> {
    let (sender, receiver) = channel::<(Stream, Callback)>();
    spawn("cuda-callback", move || {
        IN_CALLBACK.set(true);
        for (stream, callback) in receiver {
            callback(stream.device.health().into());
            let mut state = lock(&STATE);
            state.finish_front(stream.id);
            // The next task may be overdue, and a run of callbacks should not cost a poll each.
            SUBMITTED.notify_one();
        }
    });
    sender
}

/// The life of a pool thread. It polls while the queues are in use, which spares each submission
/// a wake-up, and parks when they are not.
fn work() {
    let mut state = lock(&STATE);
    let mut seen = 0;
    loop {
        if let Some(stream) = state.next_due() {
            state.idle_workers -= 1;
            state.keep_a_worker_idle();
            state = run_front(state, stream);
            state.idle_workers += 1;
        } else if state.idle_workers > MAX_IDLE_WORKERS {
            state.idle_workers -= 1;
            return;
        } else if state.queues.is_empty() && seen == state.submitted {
            state.workers_parked = true;
            state = SUBMITTED
                .wait(state)
                .unwrap_or_else(PoisonError::into_inner);
        } else {
            seen = state.submitted;
            state = SUBMITTED
                .wait_timeout(state, POLL)
                .unwrap_or_else(PoisonError::into_inner)
                .0;
        }
    }
}

fn spawn(name: &str, body: impl FnOnce() + Send + 'static) {
    thread::Builder::new()
        .name(name.into())
        .spawn(body)
        .expect("a thread can be started");
}

#[cfg(test)]
mod tests {
    use super::*;

    fn device() -> &'static Device {
        Box::leak(Box::new(Device::new(0)))
    }

    fn send(sender: &Sender<u32>, value: u32) -> Work {
        let sender = sender.clone();
        Arc::new(move || sender.send(value).map_err(|_| Status::UNKNOWN))
    }

    #[test]
    fn a_held_stream_holds_only_what_is_ordered_after_it() {
        let device = device();
        let (log, logged) = channel();
        let (release, held) = channel::<()>();
        let blocking = Stream::new(device, Kind::Blocking, 0);
        blocking.add_callback(Box::new(move |_| held.recv().unwrap()));
        Stream::legacy(device).submit(send(&log, 2));
        blocking.submit(send(&log, 3));
        Stream::new(device, Kind::NonBlocking, 0).submit(send(&log, 1));
        assert_eq!(logged.recv(), Ok(1));
        assert!(!query(&Stream::legacy(device).pending()));
        release.send(()).unwrap();
        wait(Stream::legacy(device).pending());
        assert_eq!(logged.try_iter().collect::<Vec<_>>(), [2, 3]);
    }

    #[test]
    fn a_fault_skips_work_but_not_callbacks() {
        let stream = Stream::legacy(device());
        let (log, logged) = channel();
        stream.submit(Arc::new(|| Err(Status::ASSERT)));
        stream.submit(send(&log, 1));
        stream.add_callback(Box::new(move |status| log.send(status.0 as u32).unwrap()));
        wait(pending_on(stream.device));
        assert_eq!(logged.try_iter().collect::<Vec<_>>(), [710]);
    }
}
