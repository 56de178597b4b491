//! Turns a request into a job that suits one NVRTC, and its outcome into code or an error.

use super::compiled::Compiled;
use super::lexer;
use super::locate::Toolkit;
use super::process::Process;
use super::request::{Request, Target};
use super::version::{self, Version};
use crate::code::fallible;
use crate::driver::Status;
use crate::error::{Error, Result};
use ferrocuda_nvrtc::{Greeting, Job, NVRTC_ERROR_OUT_OF_MEMORY};

/// From this version on, NVRTC has a cache of its own. To reach it, NVRTC initializes the driver,
/// which in a new process takes longer than most compilations.
const FIRST_WITH_CACHE: Version = Version {
    major: 12,
    minor: 9,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Code,
    /// A cubin with debugging information, which is not to be run.
    Types,
}

pub fn compile(
    process: &mut Process,
    toolkit: &Toolkit,
    request: &Request,
    target: &Target,
    purpose: Purpose,
) -> Result<Compiled> {
    let own = usable_version(&process.nvrtc, toolkit, target)?;
    let mut flags = flags(&process.nvrtc, own, toolkit, request, target)?;
    if purpose == Purpose::Types {
        ask_for_types(&mut flags);
    }
    let headers = request.headers.iter();
    let outcome = process.run(&Job {
        name: text("the source's name", request.name.as_bytes())?,
        source: text("the source", &request.source)?,
        header_names: texts("a header's name", headers.clone().map(|(name, _)| name))?,
        header_texts: texts("a header", headers.map(|(_, text)| text))?,
        flags: texts("an option", flags.iter())?,
        instantiations: texts("an instantiation", request.instantiations.iter())?,
    })?;
    if outcome.status != 0 {
        let status = match outcome.status {
            NVRTC_ERROR_OUT_OF_MEMORY => Status::OUT_OF_MEMORY,
            _ => Status::INVALID_SOURCE,
        };
        return Err(Error::cuda(status, outcome.status_name).because(outcome.log));
    }
    let names = request
        .instantiations
        .iter()
        .map(|name| name.trim_start_matches('&').into());
    let mut compiled = Compiled {
        cubin: outcome.cubin,
        ptx: outcome.ptx,
        link_names: names.zip(outcome.link_names).collect(),
        version_advice: String::new(),
    };
    if own > Version::of_driver(target) {
        compiled.version_advice = version::mismatch(own, target);
    }
    Ok(compiled)
}

fn usable_version(nvrtc: &Greeting, toolkit: &Toolkit, target: &Target) -> Result<Version> {
    let (own, path) = (
        Version {
            major: nvrtc.major,
            minor: nvrtc.minor,
        },
        toolkit.library.display(),
    );
    let detail = if !nvrtc.problem.is_empty() {
        format!("{path} is not a usable NVRTC: {}", nvrtc.problem)
    } else if own.major < version::OLDEST_MAJOR {
        let oldest = version::OLDEST_MAJOR;
        format!(
            "{path} is not a usable NVRTC: it is version {own}, and {oldest} or later is needed"
        )
    } else if own.major > Version::of_driver(target).major {
        format!("{path} cannot be used; {}", version::mismatch(own, target))
    } else {
        return Ok(own);
    };
    Err(Error::cuda(Status::JIT_COMPILER_NOT_FOUND, detail))
}

fn flags(
    nvrtc: &Greeting,
    own: Version,
    toolkit: &Toolkit,
    request: &Request,
    target: &Target,
) -> Result<Vec<String>> {
    let mut flags = Vec::new();
    let mut add =
        |option, value: &str| fallible::push(&mut flags, fallible::string(&[option, value])?);
    request.flags.iter().try_for_each(|flag| add("", flag))?;
    let is_given = |names: [&str; 2]| {
        let mut given = request.flags.iter();
        given.any(|flag| names.iter().any(|name| flag.starts_with(name)))
    };
    if !is_given(["-arch", "--gpu-architecture"]) {
        add("-arch=", &architecture(nvrtc, own, target)?)?;
    }
    if own >= FIRST_WITH_CACHE && !is_given(["-no-cache", "--no-cache"]) {
        add("--no-cache", "")?;
    }
    request
        .defines
        .iter()
        .try_for_each(|define| add("-D", define))?;
    request
        .include_folders
        .iter()
        .try_for_each(|folder| add("-I", folder))?;
    for folder in toolkit.include_folders() {
        add("-I", &folder.to_string_lossy())?;
    }
    Ok(flags)
}

/// Only machine code has debugging information in a standard form.
fn ask_for_types(flags: &mut Vec<String>) {
    flags.retain(|flag| !["-G", "--device-debug"].contains(&flag.as_str()));
    for flag in flags.iter_mut() {
        if ["-arch", "--gpu-architecture", "compute_"]
            .iter()
            .any(|start| flag.starts_with(start))
        {
            *flag = flag.replace("compute_", "sm_");
        }
    }
    flags.push("-G".into());
}

/// Machine code if NVRTC knows the device, which an older driver loads too; otherwise PTX.
fn architecture(nvrtc: &Greeting, own: Version, target: &Target) -> Result<String> {
    let (capability, known) = (target.capability, nvrtc.architectures.iter().copied());
    match known.filter(|&known| known <= capability).max() {
        Some(best) if best == capability => Ok(format!("sm_{best}")),
        Some(best) => Ok(format!("compute_{best}")),
        None => {
            let detail = format!(
                "NVRTC {own} does not support this device's compute capability, {}.{}; {}",
                capability / 10,
                capability % 10,
                version::install_advice(target)
            );
            Err(Error::cuda(Status::NO_BINARY_FOR_GPU, detail))
        }
    }
}

/// The part of a text that NVRTC is to read. It would take a NUL for the end.
fn text<'a>(what: &str, bytes: &'a [u8]) -> Result<&'a [u8]> {
    let bytes = lexer::without_byte_order_mark(bytes);
    if let Some(at) = memchr::memchr(0, bytes) {
        let detail = format!("{what} has a NUL at byte {at}; it must be UTF-8 text");
        return Err(Error::cuda(Status::INVALID_SOURCE, detail));
    }
    Ok(bytes)
}

fn texts<'a>(
    what: &str,
    items: impl ExactSizeIterator<Item = &'a String>,
) -> Result<Vec<&'a [u8]>> {
    let mut texts = fallible::with_capacity(items.len())?;
    for item in items {
        texts.push(text(what, item.as_bytes())?);
    }
    Ok(texts)
}
