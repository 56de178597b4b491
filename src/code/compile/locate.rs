//! Finds NVRTC and the headers that were installed with it, if possible without loading it.

use crate::driver::{self, Status};
use crate::error::{Error, Result};
use libloading::os::unix::Library;
use std::env;
use std::ffi::c_void;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

const NAMES: [&str; 2] = ["libnvrtc.so.13", "libnvrtc.so.12"];
const LIBRARY_FOLDERS: [&str; 3] = ["", "lib64", "lib"];
const DEFAULT_TOOLKIT: &str = "/usr/local/cuda";

pub struct Toolkit {
    /// With links resolved.
    pub library: PathBuf,
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

/// The library at `place`, in it, or in its library folder.
fn library_at(place: &Path) -> Option<PathBuf> {
    let within = NAMES
        .iter()
        .flat_map(|name| LIBRARY_FOLDERS.map(|folder| place.join(folder).join(name)));
    [place.into()]
        .into_iter()
        .chain(within)
        .find(|path: &PathBuf| path.is_file())
}

/// Asks the dynamic loader, which only answers by loading the library.
fn library_on_loader_path() -> Option<PathBuf> {
    NAMES.iter().find_map(|name| {
        // SAFETY: this is NVIDIA's library, and it is never unloaded. `dladdr` fills a plain
        // struct with a name that lasts as long as the library.
        unsafe {
            let library = std::mem::ManuallyDrop::new(Library::new(*name).ok()?);
            let symbol = *library.get::<*const c_void>("nvrtcVersion").ok()?;
            let mut info: libc::Dl_info = std::mem::zeroed();
            libc::dladdr(symbol, &mut info);
            driver::text(info.dli_fname).map(PathBuf::from)
        }
    })
}

impl Toolkit {
    pub fn locate(configured: Option<&Path>) -> Result<Self> {
        let mut tried = Vec::new();
        let mut look = |label: &str, place: Option<PathBuf>| {
            let shown = place
                .as_ref()
                .map_or("not set".into(), |place| place.display().to_string());
            tried.push(format!("{label} ({shown})"));
            library_at(&place?)
        };
        let mut found = look(
            "the system property ferrocuda.nvrtc",
            configured.map(Path::to_path_buf),
        );
        if configured.is_none() {
            found = ["CUDA_HOME", "CUDA_PATH"]
                .into_iter()
                .find_map(|name| look(name, variable(name)))
                .or_else(library_on_loader_path)
                .or_else(|| {
                    look(
                        "the dynamic loader's path, CONDA_PREFIX",
                        variable("CONDA_PREFIX"),
                    )
                })
                .or_else(|| look("the usual toolkit folder", Some(DEFAULT_TOOLKIT.into())));
        }
        let library = found.and_then(|path| path.canonicalize().ok()).ok_or_else(|| {
            let detail = format!(
                "NVRTC ({}) was not found. Looked in {}. Install the CUDA toolkit, or run `conda install -c conda-forge \
                 cuda-nvrtc` or `pip install nvidia-cuda-nvrtc`, and give the library's path in ferrocuda.nvrtc if it is \
                 in none of those places",
                NAMES.join(" or "),
                tried.join(", ")
            );
            Error::cuda(Status::JIT_COMPILER_NOT_FOUND, detail)
        })?;
        Ok(Self { library })
    }

    /// Changes whenever the library is replaced.
    pub fn identity(&self) -> Option<String> {
        let file = self.library.metadata().ok()?;
        Some(format!(
            "{:?} {} {}.{} {}.{}",
            self.library,
            file.len(),
            file.mtime(),
            file.mtime_nsec(),
            file.ctime(),
            file.ctime_nsec()
        ))
    }

    /// The folders of `cuda_fp16.h` and the rest, in the layouts of NVIDIA's installer, conda,
    /// pip for CUDA 13, pip for CUDA 12, and Debian.
    pub fn include_folders(&self) -> Vec<PathBuf> {
        let Some(root) = self.library.ancestors().nth(2) else {
            return Vec::new();
        };
        let conda = format!("targets/{}-linux/include", env::consts::ARCH);
        let candidates = [
            "include",
            &conda,
            "targets/sbsa-linux/include",
            "../cuda_runtime/include",
            "../include",
        ];
        let headers = candidates
            .into_iter()
            .map(|folder| root.join(folder))
            .find(|folder| folder.join("cuda_fp16.h").is_file());
        let beside = |headers: PathBuf| {
            [
                headers.clone(),
                headers.join("cccl"),
                root.join("../cuda_cccl/include"),
                root.join("../cuda_nvcc/include"),
            ]
        };
        headers
            .into_iter()
            .flat_map(beside)
            .filter(|folder| folder.is_dir())
            .collect()
    }
}
