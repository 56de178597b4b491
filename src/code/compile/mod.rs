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
mod process;
mod process_pool;
mod request;
mod version;
mod with_types;

pub use compiled::Compiled;
pub use limits::{ProcessLimits, check_size};
pub use process::Unpack;
pub use request::{Places, Request, Target};

use crate::error::Result;
use cache::Cache;
use locate::Toolkit;

pub fn compile(
    request: &Request,
    target: &Target,
    places: &Places,
    limits: ProcessLimits,
    unpack: Unpack,
) -> Result<Compiled> {
    compile_through_cache(request, target, places, limits, unpack)
        .map_err(|error| error.during("compile"))
}

fn compile_through_cache(
    request: &Request,
    target: &Target,
    places: &Places,
    limits: ProcessLimits,
    unpack: Unpack,
) -> Result<Compiled> {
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
    nesting::check(request)?;
    let compiled = with_types::compile(request, &toolkit, target, limits, unpack)?;
    // A file that was edited during the compilation would leave a stale entry.
    if let Some((cache, before)) = entry.filter(|(_, before)| key() == Some(*before)) {
        cache.put(&before, &compiled);
    }
    Ok(compiled)
}
