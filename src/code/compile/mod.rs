//! From CUDA C++ source to an image, through a disk cache and NVRTC.

mod cache;
mod includes;
mod locate;
mod nvrtc;
mod signals;

use crate::error::{Error, Result};
use cache::{Cache, Key};
use locate::Toolkit;
use std::path::PathBuf;

pub struct Request {
    /// The name that the log uses. Quoted includes are first looked for in its folder.
    pub name: String,
    pub source: Vec<u8>,
    /// Names and texts.
    pub headers: Vec<(String, String)>,
    pub include_folders: Vec<String>,
    /// As `NAME` or `NAME=value`.
    pub defines: Vec<String>,
    pub instantiations: Vec<String>,
    pub flags: Vec<String>,
}

/// Where to find things, as the user has configured it.
pub struct Places {
    pub nvrtc: Option<PathBuf>,
    pub cache: Option<PathBuf>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Compiled {
    /// Empty when the driver has to compile the PTX.
    pub cubin: Vec<u8>,
    pub ptx: Vec<u8>,
    /// Each instantiation and its link name.
    pub link_names: Vec<(String, String)>,
}

/// The device and the driver that are to load the result.
pub struct Target {
    /// Ten times the major compute capability, plus the minor.
    pub capability: i32,
    /// As `cuDriverGetVersion` gives it, such as 12040.
    pub driver_version: i32,
}

pub fn compile(request: &Request, target: &Target, places: &Places) -> Result<Compiled> {
    let Target {
        capability,
        driver_version: _driver_version,
    } = *target;
    let run = || {
        let toolkit = Toolkit::locate(places.nvrtc.as_deref())?;
        let key = || key(request, &toolkit, capability);
        let entry = places
            .cache
            .as_deref()
            .and_then(Cache::open)
            .and_then(|cache| Some((cache, key()?)));
        if let Some(compiled) = entry.as_ref().and_then(|(cache, key)| cache.get(key)) {
            return Ok(compiled);
        }
        let compiled = nvrtc::compile(&toolkit, request, capability)?;
        // A file that was edited during the compilation would leave a stale entry.
        if let Some((cache, before)) = entry.filter(|(_, before)| key() == Some(*before)) {
            cache.put(&before, &compiled);
        }
        Ok(compiled)
    };
    run().map_err(|error: Error| error.during("compile"))
}

/// A hash of all that decides the result, or `None` if that cannot be known.
fn key(request: &Request, toolkit: &Toolkit, capability: i32) -> Option<Key> {
    let mut hasher = Hasher::default();
    hasher
        .add(env!("CARGO_PKG_VERSION"))
        .add(toolkit.identity()?)
        .add(capability.to_le_bytes());
    hasher.add(&request.name).add(&request.source);
    for list in [
        &request.include_folders,
        &request.defines,
        &request.instantiations,
        &request.flags,
    ] {
        hasher.add(list.len().to_le_bytes());
        list.iter().fold(&mut hasher, Hasher::add);
    }
    for (name, text) in &request.headers {
        hasher.add(name).add(text);
    }
    includes::hash(request, &toolkit.include_folders(), &mut hasher)?;
    Some(hasher.0.finalize())
}

#[derive(Default)]
struct Hasher(blake3::Hasher);

impl Hasher {
    /// Lengths keep one field from running into the next.
    fn add(&mut self, field: impl AsRef<[u8]>) -> &mut Self {
        let field = field.as_ref();
        self.0.update(&field.len().to_le_bytes()).update(field);
        self
    }
}
