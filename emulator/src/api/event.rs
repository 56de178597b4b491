//! Events.

use super::stream::on_stream;
use super::{Out, in_context};
use crate::device::Device;
use crate::handles::{Handle, Table};
use crate::lock;
use crate::queue::{self, Point, nothing};
use crate::status::{Result, Status, require, valid};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

const DISABLE_TIMING: u32 = 2;
const INTERPROCESS: u32 = 4;

pub static EVENTS: Table<Event> = Table::new();

pub struct Event {
    device: &'static Device,
    timed: bool,
    latest: Mutex<Option<Record>>,
}

#[derive(Clone)]
struct Record {
    point: Point,
    time: Arc<OnceLock<Instant>>,
}

impl Event {
    /// The latest record, if there is one.
    fn points(&self) -> Vec<Point> {
        lock(&self.latest)
            .iter()
            .map(|record| record.point)
            .collect()
    }

    fn timed_record(&self) -> Result<Record> {
        lock(&self.latest)
            .clone()
            .filter(|_| self.timed)
            .ok_or(Status::INVALID_HANDLE)
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventCreate(event: Out<Handle>, flags: u32) -> Status {
    in_context("cuEventCreate", |device| {
        let timed = flags & DISABLE_TIMING == 0;
        valid(flags < 8 && !(timed && flags & INTERPROCESS != 0))?;
        event.put_with(|| {
            Ok(EVENTS.insert(Event {
                device,
                timed,
                latest: Mutex::new(None),
            }))
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventDestroy_v2(event: Handle) -> Status {
    in_context("cuEventDestroy_v2", |_| EVENTS.remove(event).map(drop))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventRecord(event: Handle, stream: Handle) -> Status {
    on_stream("cuEventRecord", stream, |stream| {
        let event = EVENTS.get(event)?;
        require(event.device == stream.device, Status::INVALID_HANDLE)?;
        let time = Arc::new(OnceLock::new());
        let stamp = time.clone();
        let point = stream.submit(Arc::new(move || {
            stamp.get_or_init(Instant::now);
            Ok(())
        }));
        *lock(&event.latest) = Some(Record { point, time });
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventQuery(event: Handle) -> Status {
    in_context("cuEventQuery", |_| {
        let event = EVENTS.get(event)?;
        require(queue::query(&event.points()), Status::NOT_READY)?;
        event.device.health()
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventSynchronize(event: Handle) -> Status {
    in_context("cuEventSynchronize", |_| {
        let event = EVENTS.get(event)?;
        queue::wait(event.points());
        event.device.health()
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventElapsedTime(milliseconds: Out<f32>, start: Handle, end: Handle) -> Status {
    in_context("cuEventElapsedTime", |_| {
        let (start, end) = (EVENTS.get(start)?, EVENTS.get(end)?);
        require(start.device == end.device, Status::INVALID_HANDLE)?;
        let (start, end) = (start.timed_record()?, end.timed_record()?);
        let (&start, &end) = start
            .time
            .get()
            .zip(end.time.get())
            .ok_or(Status::NOT_READY)?;
        // One of the two differences saturates at zero.
        milliseconds.put(((end - start).as_secs_f32() - (start - end).as_secs_f32()) * 1000.0)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamWaitEvent(stream: Handle, event: Handle, flags: u32) -> Status {
    on_stream("cuStreamWaitEvent", stream, |stream| {
        valid(flags == 0)?;
        stream.submit_after(nothing(), EVENTS.get(event)?.points());
        Ok(())
    })
}
