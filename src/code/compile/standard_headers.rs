//! The standard headers, which NVRTC lacks. They forward to libcu++ where it has what is needed.
//!
//! NVRTC gets them as files. It prefers a header in memory to every file of that name, which would
//! hide a program's own `math.h` and the `"limits"` that libcu++ has beside its headers.

use crate::driver::Status;
use crate::error::{Error, Result};
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::LazyLock;
use std::{fs, io};
use tempfile::TempDir;

/// The header that lets a source have `__host__` functions.
pub const HOST_AS_DEVICE: &str = "ferrocuda_host_as_device.h";
/// The header that includes what a source for nvcc need not include itself.
pub const IMPLICIT: &str = "ferrocuda_implicit.h";

macro_rules! text {
    ($file:literal) => {
        include_str!(concat!("headers/", $file, ".h"))
    };
}

/// Each text, and the names that it has. The empty one is for what NVRTC has built in.
#[rustfmt::skip]
const HEADERS: &[(&str, &[&str])] = &[
    ("", &["assert.h", "cassert", "stdbool.h", "stdalign.h", "initializer_list"]),
    (text!("algorithm"), &["algorithm"]),
    (text!("array"), &["array"]),
    (text!("atomic"), &["atomic"]),
    (text!("complex"), &["complex"]),
    (text!("cub"), &["cub/cub.cuh"]),
    (text!("float"), &["float.h", "cfloat"]),
    (text!("functional"), &["functional"]),
    (text!("host_as_device"), &[HOST_AS_DEVICE]),
    (text!("host_only"), &[
        "exception", "fstream", "iomanip", "iosfwd", "iostream", "istream", "new", "ostream",
        "sstream", "stdexcept", "string", "vector",
    ]),
    (text!("implicit"), &[IMPLICIT]),
    (text!("inttypes"), &["inttypes.h", "cinttypes"]),
    (text!("iterator"), &["iterator"]),
    (text!("limits"), &["limits.h", "climits"]),
    (text!("math"), &["math.h", "cmath"]),
    (text!("memory"), &["memory"]),
    (text!("numeric_limits"), &["limits"]),
    (text!("optional"), &["optional"]),
    (text!("ratio"), &["ratio"]),
    (text!("stdarg"), &["stdarg.h", "cstdarg"]),
    (text!("stddef"), &["stddef.h", "cstddef"]),
    (text!("stdint"), &["stdint.h", "cstdint"]),
    (text!("stdio"), &["stdio.h", "cstdio"]),
    (text!("stdlib"), &["stdlib.h", "cstdlib"]),
    (text!("string"), &["string.h", "cstring", "memory.h"]),
    (text!("time"), &["time.h", "ctime"]),
    (text!("tuple"), &["tuple"]),
    (text!("type_traits"), &["type_traits"]),
    (text!("types"), &["sys/types.h"]),
    (text!("utility"), &["utility"]),
];

/// Changes with any of their texts.
pub static HASH: LazyLock<blake3::Hash> = LazyLock::new(|| {
    let texts: String = HEADERS.iter().map(|&(text, _)| text).collect();
    blake3::hash(texts.as_bytes())
});

/// The text of the header with that name.
pub fn find(name: &[u8]) -> Option<&'static str> {
    let is_named = |names: &[&str]| names.iter().any(|own| own.as_bytes() == name);
    let found = HEADERS.iter().find(|(_, names)| is_named(names));
    found.map(|&(text, _)| text)
}

/// Whether [`IMPLICIT`] might declare that name. It does if one of its headers has the word.
pub fn may_be_implicit(name: &str) -> bool {
    let texts = [
        text!("algorithm"),
        text!("float"),
        text!("limits"),
        text!("math"),
        text!("numeric_limits"),
        text!("stddef"),
        text!("stdint"),
        text!("stdio"),
        text!("stdlib"),
        text!("string"),
        text!("type_traits"),
        text!("utility"),
    ];
    let mut words = texts
        .iter()
        .flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_'));
    words.any(|word| word == name)
}

/// Writes them all to a new folder in `parent`. Dropping the result deletes it.
pub fn write_in(parent: &Path) -> Result<TempDir> {
    let write = || -> io::Result<TempDir> {
        let folder = tempfile::Builder::new()
            .prefix("ferrocuda-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(parent)?;
        for (text, names) in HEADERS {
            for name in *names {
                if let Some((subfolder, _)) = name.split_once('/') {
                    fs::create_dir(folder.path().join(subfolder))?;
                }
                fs::write(folder.path().join(name), text)?;
            }
        }
        Ok(folder)
    };
    write().map_err(|cause| {
        let detail = format!("the standard headers could not be written: {cause}");
        Error::cuda(Status::OPERATING_SYSTEM, detail)
            .because("the system property ferrocuda.tmpdir sets the folder")
    })
}
