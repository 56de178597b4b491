//! Events.

use super::stream::on_stream;
use super::{Out, in_context};
use crate::event::{EVENTS, Event};
use crate::handles::Handle;
use crate::ordered;
use crate::queue::{self, nothing};
use crate::status::{Status, require, valid};

const DISABLE_TIMING: u32 = 2;
const INTERPROCESS: u32 = 4;

#[unsafe(no_mangle)]
pub extern "C" fn cuEventCreate(event: Out<Handle>, flags: u32) -> Status {
    in_context("cuEventCreate", |device| {
        let timed = flags & DISABLE_TIMING == 0;
        valid(flags < 8 && !(timed && flags & INTERPROCESS != 0))?;
        event.put_with(|| Ok(EVENTS.insert(Event::new(device, timed))))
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
        event.record(stream);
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
        ordered::release_surplus(event.device);
        event.device.health()
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventElapsedTime(milliseconds: Out<f32>, start: Handle, end: Handle) -> Status {
    in_context("cuEventElapsedTime", |_| {
        let (start, end) = (EVENTS.get(start)?, EVENTS.get(end)?);
        require(start.device == end.device, Status::INVALID_HANDLE)?;
        let (start, end) = start.time()?.zip(end.time()?).ok_or(Status::NOT_READY)?;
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
