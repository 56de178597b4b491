//! From CUDA C++ source to an image, through a disk cache and NVRTC.

mod cache;
mod compiled;
mod includes;
mod key;
mod lexer;
mod limits;
mod locate;
mod nesting;
mod nvrtc;
mod preprocess;
mod request;
mod version;

pub use compiled::Compiled;
pub use limits::check_size;
pub use request::{Places, Request, Target};

use crate::driver::Status;
use crate::error::{Error, Result};
use cache::Cache;
use locate::Toolkit;
use std::{panic, thread};

pub fn compile(request: &Request, target: &Target, places: &Places) -> Result<Compiled> {
    compile_through_cache(request, target, places).map_err(|error| error.during("compile"))
}

fn compile_through_cache(request: &Request, target: &Target, places: &Places) -> Result<Compiled> {
    check_size(request.size())?;
    let toolkit = Toolkit::locate(places.nvrtc.as_deref(), target)?;
    let key = || key::of(request, &toolkit, target);
    let entry = places
        .cache
        .as_deref()
        .and_then(Cache::open)
        .and_then(|cache| Some((cache, key()?)));
    if let Some(compiled) = entry.as_ref().and_then(|(cache, key)| cache.get(key)) {
        return Ok(compiled);
    }
    let needed = on_stack(preprocess::STACK_BYTES, || preprocess::measure(request))?;
    let compiled = on_stack(needed.stack_bytes(), || {
        nvrtc::compile(&toolkit, request, target)
    })?;
    // A file that was edited during the compilation would leave a stale entry.
    if let Some((cache, before)) = entry.filter(|(_, before)| key() == Some(*before)) {
        cache.put(&before, &compiled);
    }
    Ok(compiled)
}

/// Runs work that recurses too deeply for a Java thread's stack on a thread of its own.
fn on_stack<T: Send>(bytes: usize, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread::scope(|scope| {
        let builder = thread::Builder::new()
            .name("ferrocuda-nvrtc".into())
            .stack_size(bytes);
        let worker = builder.spawn_scoped(scope, work).map_err(|cause| {
            let detail = format!(
                "the host has no thread with {} MiB of stack for the compiler: {cause}",
                bytes >> 20
            );
            Error::cuda(Status::OUT_OF_MEMORY, detail)
        })?;
        worker
            .join()
            .unwrap_or_else(|cause| panic::resume_unwind(cause))
    })
}
