//! What an image says about a kernel and the driver does not tell.

use crate::code::signature::Class;
use std::collections::HashMap;

/// The kernels of an image, by link name.
pub type Entries = HashMap<String, Entry>;

#[derive(Debug, Default, PartialEq)]
pub struct Entry {
    /// One for each parameter. Empty for machine code, which has no types.
    pub classes: Vec<Class>,
    /// The only block size that it may be launched with, from `.reqntid`.
    pub block: Option<[u32; 3]>,
    /// From `.blocksareclusters`: a launch's grid counts clusters, of the size that is compiled
    /// in, and not blocks.
    pub blocks_are_clusters: bool,
    /// Whether its code shows that it cannot wait for the host or another kernel to write memory.
    pub never_waits: bool,
}
