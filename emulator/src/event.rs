//! Events, which streams and graphs record.

use crate::device::Device;
use crate::handles::Table;
use crate::lock;
use crate::queue::{Point, Stream};
use crate::status::{Result, Status};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

pub static EVENTS: Table<Event> = Table::new();

pub struct Event {
    pub device: &'static Device,
    timed: bool,
    latest: Mutex<Option<Record>>,
}

struct Record {
    point: Point,
    time: Arc<OnceLock<Instant>>,
}

impl Event {
    pub fn new(device: &'static Device, timed: bool) -> Self {
        Self {
            device,
            timed,
            latest: Mutex::new(None),
        }
    }

    pub fn record(&self, stream: Stream) -> Point {
        let time = Arc::new(OnceLock::new());
        let stamp = time.clone();
        let point = stream.submit(Arc::new(move || {
            stamp.get_or_init(Instant::now);
            Ok(())
        }));
        *lock(&self.latest) = Some(Record { point, time });
        point
    }

    /// The latest record, if there is one.
    pub fn points(&self) -> Vec<Point> {
        lock(&self.latest)
            .iter()
            .map(|record| record.point)
            .collect()
    }

    /// When the latest record was reached, if it has been.
    pub fn time(&self) -> Result<Option<Instant>> {
        let latest = lock(&self.latest);
        let record = latest.as_ref().filter(|_| self.timed);
        Ok(record.ok_or(Status::INVALID_HANDLE)?.time.get().copied())
    }
}
