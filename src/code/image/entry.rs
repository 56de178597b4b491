//! What an image says about a kernel and the driver does not tell.

use crate::code::types::KernelTypes;
use crate::code::types::stored::Types;
use std::collections::HashMap;

/// The kernels of an image, by link name.
pub type Entries = HashMap<String, Entry>;

#[derive(Debug, Default, PartialEq)]
pub struct Entry {
    pub types: KernelTypes,
    /// The only block size that it may be launched with, from `.reqntid`.
    pub block: Option<[u32; 3]>,
    /// From `.blocksareclusters`: a launch's grid counts clusters, of the size that is compiled
    /// in, and not blocks.
    pub blocks_are_clusters: bool,
    /// Whether its code shows that it cannot wait for the host or another kernel to write memory.
    pub never_waits: bool,
}

/// The types of those kernels that have any.
pub fn types_of(entries: Entries) -> Types {
    let types = entries.into_iter().map(|(name, entry)| (name, entry.types));
    types
        .filter(|(_, types)| *types != KernelTypes::default())
        .collect()
}

/// Adds what another source knows of the same kernels.
pub fn add_types(entries: &mut Entries, types: Types) {
    for (name, more) in types {
        let own = &mut entries.entry(name).or_default().types;
        if own.classes.is_empty() {
            own.classes = more.classes;
        }
        if own.declarations.is_empty() {
            own.declarations = more.declarations;
        }
    }
}
