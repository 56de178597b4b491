//! The driver's streams that closed ones have left, for programs with a stream for each request.
//!
//! Making and destroying a stream shuts out every other thread's calls, and with eight threads
//! that takes ten times as long as a small request does.

use crate::driver;
use crate::idle::{IdleTimer, Remaining};
use parking_lot::Mutex;

const MOST: usize = 256;

/// What a stream was made with.
#[derive(Clone, Copy, PartialEq)]
pub struct Options {
    pub flags: u32,
    pub priority: i32,
}

#[derive(Default)]
pub struct SpareStreams {
    streams: Mutex<Vec<(Options, driver::Stream)>>,
    timer: IdleTimer,
}

impl SpareStreams {
    pub fn take(&self, wanted: Options) -> Option<driver::Stream> {
        let mut streams = self.streams.lock();
        let index = streams
            .iter()
            .rposition(|(options, _)| *options == wanted)?;
        Some(streams.remove(index).1)
    }

    /// Keeps a stream that has no unfinished work and that no other library knows, or gives it
    /// back if there are enough.
    pub fn keep(&'static self, options: Options, stream: driver::Stream) -> Option<driver::Stream> {
        let mut streams = self.streams.lock();
        if streams.len() == MOST {
            return Some(stream);
        }
        streams.push((options, stream));
        drop(streams);
        self.timer.restart(|| {
            self.clear();
            Remaining::Nothing
        });
        None
    }

    pub fn clear(&self) {
        let streams = std::mem::take(&mut *self.streams.lock());
        drop(streams);
    }
}
