//! What to compile, for which device, and with which tools.

use std::path::PathBuf;

#[derive(Default)]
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

/// The device and the driver that are to load the result.
pub struct Target {
    /// Ten times the major compute capability, plus the minor.
    pub capability: i32,
    /// As `cuDriverGetVersion` gives it, such as 12040.
    pub driver_version: i32,
}

impl Request {
    /// The bytes of all its texts together.
    pub(super) fn size(&self) -> usize {
        let headers = self.headers.iter().flat_map(|(name, text)| [name, text]);
        let texts = self.options().into_iter().flatten().chain(headers);
        self.name.len() + self.source.len() + texts.map(String::len).sum::<usize>()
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
