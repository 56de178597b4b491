//! Finds NVRTC and the headers that were installed with it, if possible without loading it.

use super::request::Target;
use super::version::{self, Version};
use crate::driver::Status;
use crate::error::{Error, Result};
use crate::os::{files, library};
use std::path::{Path, PathBuf};
use std::{env, fmt};

const LIBRARY_FOLDERS: [&str; 3] = ["", "lib64", "lib"];
const DEFAULT_TOOLKIT: &str = "/usr/local/cuda";
const DEVICE_RUNTIME: &str = "libcudadevrt.a";

pub struct Toolkit {
    /// With links resolved.
    pub library: PathBuf,
}

/// Somewhere to look for NVRTC.
enum Place {
    /// The library, its folder, or a toolkit.
    Configured(PathBuf),
    /// An environment variable that may name a toolkit.
    Variable(&'static str),
    LoaderPath,
    DefaultToolkit,
}

impl Place {
    fn find(&self, file_name: &str) -> Option<PathBuf> {
        let root = match self {
            Self::Configured(path) => path.clone(),
            Self::Variable(name) => variable(name)?,
            Self::LoaderPath => return library::on_loader_path(file_name),
            Self::DefaultToolkit => DEFAULT_TOOLKIT.into(),
        };
        let within = LIBRARY_FOLDERS.map(|folder| root.join(folder).join(file_name));
        [root].into_iter().chain(within).find(|path| path.is_file())
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Configured(path) => {
                write!(
                    f,
                    "the system property ferrocuda.nvrtc ({})",
                    path.display()
                )
            }
            Self::Variable(name) => match variable(name) {
                Some(path) => write!(f, "{name} ({})", path.display()),
                None => write!(f, "{name} (not set)"),
            },
            Self::LoaderPath => f.write_str("the dynamic loader's path"),
            Self::DefaultToolkit => f.write_str(DEFAULT_TOOLKIT),
        }
    }
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

impl Toolkit {
    /// The version that suits the target best wins, wherever it is. Among equals the first place does.
    pub fn locate(configured: Option<&Path>, target: &Target) -> Result<Self> {
        let places = match configured {
            Some(path) => vec![Place::Configured(path.into())],
            None => vec![
                Place::Variable("CUDA_HOME"),
                Place::Variable("CUDA_PATH"),
                Place::LoaderPath,
                Place::Variable("CONDA_PREFIX"),
                Place::DefaultToolkit,
            ],
        };
        let names: Vec<_> = version::majors_to_try(target)
            .into_iter()
            .map(|major| library::file_name("nvrtc", major))
            .collect();
        let found = names
            .iter()
            .find_map(|name| places.iter().find_map(|place| place.find(name)));
        let library = found
            .and_then(|path| path.canonicalize().ok())
            .ok_or_else(|| {
                let places: Vec<_> = places.iter().map(Place::to_string).collect();
                let reason = match target.driver_version {
                    Some(_) => format!("The driver supports CUDA {}", Version::of_driver(target)),
                    None => "Compiling needs no driver".into(),
                };
                let detail = format!(
                    "NVRTC ({}) was not found. Looked in {}. {reason}, so {}",
                    names.join(" or "),
                    places.join(", "),
                    version::install_advice(target)
                );
                Error::cuda(Status::JIT_COMPILER_NOT_FOUND, detail)
            })?;
        Ok(Self { library })
    }

    /// Changes whenever the library is replaced.
    pub fn identity(&self) -> Option<String> {
        let stamp = files::change_stamp(&self.library).ok()?;
        Some(format!("{:?} {stamp}", self.library))
    }

    /// The library that lets kernels launch kernels.
    pub fn device_runtime(&self) -> Result<PathBuf> {
        let beside_headers = self
            .include_folders()
            .into_iter()
            .map(|folder| folder.join("../lib/"));
        let mut folders = self
            .library
            .parent()
            .map(Path::to_path_buf)
            .into_iter()
            .chain(beside_headers);
        let library =
            |folder: PathBuf| Some(folder.join(DEVICE_RUNTIME)).filter(|path| path.is_file());
        folders.find_map(library).ok_or_else(|| {
            let detail = format!(
                "a kernel that launches kernels needs {DEVICE_RUNTIME} beside {}. It comes with the \
                 CUDA toolkit, conda's cuda-cudart-static, and pip's nvidia-cuda-runtime for CUDA 13",
                self.library.display()
            );
            Error::cuda(Status::JIT_COMPILER_NOT_FOUND, detail)
        })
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
