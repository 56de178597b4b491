//! What to compile, for which device, and with which tools.

use std::path::{Path, PathBuf};

#[derive(Clone, Default)]
pub struct Request {
    /// The name that the log uses. Quoted includes are first looked for in its folder.
    pub name: String,
    pub source: Vec<u8>,
    /// Names and texts.
    pub headers: Vec<(String, Vec<u8>)>,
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

/// The device and the driver that are to load the result.
pub struct Target {
    /// Ten times the major compute capability, plus the minor.
    pub capability: i32,
    /// As `cuDriverGetVersion` gives it, such as 12040. `None` if the code is for another machine.
    pub driver_version: Option<i32>,
}

/// Where a file's quoted includes are first sought.
pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

impl Request {
    /// The bytes of all its texts together.
    pub(super) fn size(&self) -> usize {
        let headers = self
            .headers
            .iter()
            .map(|(name, text)| name.len() + text.len());
        let options = self.options().into_iter().flatten().map(String::len);
        self.name.len() + self.source.len() + headers.chain(options).sum::<usize>()
    }

    pub(super) fn options(&self) -> [&[String]; 4] {
        [
            &self.include_folders,
            &self.defines,
            &self.instantiations,
            &self.flags,
        ]
    }
}
