//! Giving a launch to a stream, or to the thread's recording.

use super::launch_guard::{LaunchGuard, Uses};
use super::operation::Operation;
use super::stream::Stream;
use super::{recording, stream_memory};
use crate::device::{Entered, caller};
use crate::driver::Shape;
use crate::error::Result;
use crate::kernel::{Function, Launch};
use crate::scratch::Scratch;
use std::sync::Arc;

/// A launch that has yet to be checked.
struct Request<'a, Pack> {
    stream: &'a Arc<Stream>,
    function: &'a Arc<Function>,
    shape: &'a Shape,
    parameters: &'a mut [u64],
    pack: Pack,
}

/// Checks a launch, and queues or records it. `pack` lays out the arguments in zeroed words.
#[inline(always)]
pub fn launch(
    stream: &Arc<Stream>,
    function: &Arc<Function>,
    shape: &Shape,
    pack: impl FnMut(&mut LaunchGuard, &mut [u64]) -> Result<()>,
) -> Result<()> {
    let mut storage = Scratch::new();
    let parameters = storage.zeroed(function.signature.words);
    let mut request = Request {
        stream,
        function,
        shape,
        parameters,
        pack,
    };
    stream.context().enter(
        "launch",
        #[inline(always)]
        |entered| {
            if caller::is_recording() {
                request.record(entered)
            } else if request.try_to_queue(entered)? {
                Ok(())
            } else {
                request.claim_and_queue(entered)
            }
        },
    )
}

impl<Pack: FnMut(&mut LaunchGuard, &mut [u64]) -> Result<()>> Request<'_, Pack> {
    #[inline(always)]
    fn check(&mut self, entered: &Entered, guard: &mut LaunchGuard) -> Result<Launch<'_>> {
        guard.admit(&self.function.lifetime)?;
        (self.pack)(guard, self.parameters)?;
        self.stream.require_in(self.function.context, "kernel")?;
        Launch::check(entered, self.function, self.shape, self.parameters)
    }

    /// Returns false if an argument belongs to another stream.
    #[inline(always)]
    fn try_to_queue(&mut self, entered: &Entered) -> Result<bool> {
        self.stream.add_work(
            entered,
            #[inline(always)]
            |locked| {
                let mut guard = LaunchGuard::for_queue(entered.context, locked);
                let launch = self.check(entered, &mut guard)?;
                if guard.must_claim {
                    return Ok(false);
                }
                locked.launch(launch)?;
                if self.function.may_wait {
                    self.stream.queues.uploads.note_visible(locked.queue());
                }
                Ok(true)
            },
        )
    }

    #[cold]
    fn claim_and_queue(&mut self, entered: &Entered) -> Result<()> {
        let mut uses = Uses::default();
        self.check(
            entered,
            &mut LaunchGuard::collecting(entered.context, &mut uses),
        )?;
        let _claim =
            stream_memory::claim(entered, self.stream, uses.buffers.iter().map(Arc::as_ref))?;
        let queued = self.try_to_queue(entered)?;
        assert!(
            queued,
            "a claimed buffer is the stream's, or else is closed and was refused"
        );
        Ok(())
    }

    #[cold]
    fn record(&mut self, entered: &Entered) -> Result<()> {
        self.stream.lifetime().check()?;
        let mut uses = Uses::default();
        let launch = self.check(
            entered,
            &mut LaunchGuard::collecting(entered.context, &mut uses),
        )?;
        recording::add(&[entered.context], |recording| {
            recording.uses.lifetimes.extend(uses.lifetimes);
            recording.uses.buffers.extend(uses.buffers);
            recording
                .operations
                .push(Operation::Launch(launch.stored()));
            Ok(())
        })
    }
}
