//! The key under which a compilation is cached.

use super::compiled::Compiled;
use super::locate::Toolkit;
use super::request::{Request, Target};
use super::{includes, standard_headers};
use crate::code::types::stored;

pub type Key = blake3::Hash;

const UNKNOWN: &str = "unknown";

/// A hash of all that decides the result, or `None` if that cannot be known.
pub fn of(request: &Request, toolkit: &Toolkit, target: &Target) -> Option<Key> {
    let mut hasher = blake3::Hasher::new();
    // Lengths keep one field from running into the next.
    let mut add = |field: &[u8]| {
        hasher.update(&field.len().to_le_bytes()).update(field);
    };
    add(env!("CARGO_PKG_VERSION").as_bytes());
    add(standard_headers::HASH.as_bytes());
    add(&stored::VERSION.to_le_bytes());
    add(toolkit.identity()?.as_bytes());
    add(&target.capability.to_le_bytes());
    add(&target.driver_version.unwrap_or(0).to_le_bytes());
    add(request.name.as_bytes());
    add(&request.source);
    for list in request.options() {
        add(&list.len().to_le_bytes());
        list.iter().for_each(|item| add(item.as_bytes()));
    }
    for (name, text) in &request.headers {
        add(name.as_bytes());
        add(text);
    }
    includes::visit(request, &toolkit.include_folders(), add)?;
    Some(hasher.finalize())
}

/// A hash of the files that are read for a source which uses standard names without including them.
/// Whether it does is known only once it has been compiled, so its key cannot cover them.
pub fn of_implicit_headers(request: &Request, toolkit: &Toolkit, target: &Target) -> String {
    let including = Request {
        source: format!("#include <{}>", standard_headers::IMPLICIT).into(),
        include_folders: request.include_folders.clone(),
        ..Request::default()
    };
    of(&including, toolkit, target).map_or(UNKNOWN.into(), |key| key.to_string())
}

/// Whether a result from the cache was compiled with the implicit headers as they are now.
pub fn is_fresh(
    compiled: &Compiled,
    request: &Request,
    toolkit: &Toolkit,
    target: &Target,
) -> bool {
    match compiled.implicit_headers.as_str() {
        "" => true,
        UNKNOWN => false,
        then => then == of_implicit_headers(request, toolkit, target),
    }
}
