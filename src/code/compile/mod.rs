//! From CUDA C++ source to an image, through a disk cache and NVRTC.

mod advice;
mod architectures;
mod cache;
mod compiled;
mod gather;
mod includes;
mod key;
mod lexer;
mod limits;
mod locate;
mod nesting;
mod nvrtc;
mod process;
mod process_pool;
mod request;
mod standard_headers;
mod version;
mod with_types;

pub use architectures::for_architectures;
pub use compiled::Compiled;
pub use gather::JavaFolders;
pub use limits::{ProcessLimits, check_size};
pub use process::Unpack;
pub use request::{Places, Request, Target};

use crate::error::{Error, Result};
use cache::Cache;
use locate::Toolkit;

pub fn compile(
    request: Request,
    java: &mut JavaFolders,
    target: &Target,
    places: &Places,
    limits: ProcessLimits,
    unpack: Unpack,
) -> Result<Compiled> {
    let steps = || {
        check_size(request.size())?;
        let request = with_java_files(request, java)?;
        let toolkit = Toolkit::locate(places.nvrtc.as_deref(), target)?;
        let mut compiled =
            compile_through_cache(&request, &toolkit, target, places, limits, unpack)?;
        if target.driver_version.is_some() && compiled.needs_device_runtime() {
            compiled.device_runtime = Some(toolkit.device_runtime()?);
        }
        Ok(compiled)
    };
    steps().map_err(|error: Error| error.during("compile"))
}

/// Adds the headers that only Java can read, so that the cache's key covers them.
fn with_java_files(mut request: Request, java: &mut JavaFolders) -> Result<Request> {
    let headers = request.headers.iter_mut().map(|(_, text)| text);
    for text in headers.chain([&mut request.source]) {
        lexer::end_lines_with_line_feeds(text);
    }
    if java.names.is_empty() {
        return Ok(request);
    }
    Ok(gather::gather(&request, java)?.unwrap_or(request))
}

fn compile_through_cache(
    request: &Request,
    toolkit: &Toolkit,
    target: &Target,
    places: &Places,
    limits: ProcessLimits,
    unpack: Unpack,
) -> Result<Compiled> {
    let key = || key::of(request, toolkit, target);
    let entry = places
        .cache
        .as_deref()
        .and_then(Cache::open)
        .and_then(|cache| Some((cache, key()?)));
    let cached = entry.as_ref().and_then(|(cache, key)| cache.get(key));
    if let Some(compiled) = cached.filter(|cached| key::is_fresh(cached, request, toolkit, target))
    {
        return Ok(compiled);
    }
    nesting::check(request)?;
    // Headers that are too many to gather are still for NVRTC to read.
    let gathered = gather::from_disk(request).ok().flatten();
    let request = gathered.as_ref().unwrap_or(request);
    let compiled = with_types::compile(request, toolkit, target, limits, unpack)?;
    // A file that was edited during the compilation would leave a stale entry.
    if let Some((cache, before)) = entry.filter(|(_, before)| key() == Some(*before)) {
        cache.put(&before, &compiled);
    }
    Ok(compiled)
}
