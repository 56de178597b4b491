//! Compiles a source twice at once: for its code, and with `-G` for its kernels' C++ types.

use super::compiled::Compiled;
use super::limits::ProcessLimits;
use super::locate::Toolkit;
use super::nvrtc::{self, Purpose};
use super::process::Unpack;
use super::process_pool::with_process;
use super::request::{Request, Target};
use crate::code::image::{self, Image};
use crate::code::types::stored;
use crate::driver::Status;
use crate::error::{Error, Result};
use std::{panic, thread};

/// The types are stored behind the PTX.
pub fn compile(
    request: &Request,
    toolkit: &Toolkit,
    target: &Target,
    limits: ProcessLimits,
    unpack: Unpack,
) -> Result<Compiled> {
    let run = |process: &mut _, purpose| nvrtc::compile(process, toolkit, request, target, purpose);
    let (mut compiled, debugged) = with_process(toolkit, limits, unpack, |first, unpack| {
        thread::scope(|scope| {
            // Only the calling thread can unpack the program for a second process.
            let code = thread::Builder::new().spawn_scoped(scope, || run(first, Purpose::Code));
            let code = code.map_err(|cause| {
                Error::cuda(
                    Status::OUT_OF_MEMORY,
                    format!("no thread could be started: {cause}"),
                )
            })?;
            let debugged = with_process(toolkit, limits, unpack, |second, _| {
                run(second, Purpose::Types)
            });
            Ok((
                code.join()
                    .unwrap_or_else(|cause| panic::resume_unwind(cause))?,
                debugged,
            ))
        })
    })?;
    match debugged {
        // Some code fits the device only when it is optimized. Its link names and PTX still tell.
        Err(error) if error.is(Status::INVALID_SOURCE) => {}
        Err(error) => return Err(error),
        Ok(Compiled { cubin, .. }) if cubin.is_empty() || compiled.ptx.is_empty() => {}
        Ok(Compiled { cubin, .. }) => {
            let mut entries = Image::new(&cubin, false)?.entries(target.capability)?;
            // The cubin describes the other device functions too.
            let kernels = compiled.entries()?;
            entries.retain(|name, _| kernels.contains_key(name));
            stored::append(&mut compiled.ptx, &image::types_of(entries));
        }
    }
    Ok(compiled)
}
