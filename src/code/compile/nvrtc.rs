//! Turns a request into a job that suits one NVRTC, and its outcome into code or an error.

use super::compiled::Compiled;
use super::locate::Toolkit;
use super::process::Process;
use super::request::{Request, Target};
use super::version::{self, Version};
use super::{advice, includes, key, lexer, standard_headers};
use crate::code::fallible;
use crate::driver::Status;
use crate::error::{Error, Result};
use ferrocuda_nvrtc::{Greeting, Job, NVRTC_ERROR_OUT_OF_MEMORY, Outcome};
use std::path::Path;
use tempfile::TempDir;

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

/// From this architecture on, each has a variant with instructions that no later one need have.
const FIRST_WITH_OWN_FEATURES: i32 = 90;

/// What a source turns out to need. Each changes how other code compiles, so it is given only to
/// a source that has failed without it.
#[derive(Clone, Copy, Default, PartialEq)]
struct Needs {
    host_functions: bool,
    launches: bool,
    standard_names: bool,
}

pub fn compile(
    process: &mut Process,
    toolkit: &Toolkit,
    request: &Request,
    target: &Target,
    purpose: Purpose,
) -> Result<Compiled> {
    let own = usable_version(&process.nvrtc, toolkit, target)?;
    let mut standard = None;
    let mut needs = Needs::default();
    let outcome = loop {
        if standard.is_none() && (needs != Needs::default() || includes::may_have_any(request)) {
            standard = Some(standard_headers::write_in(&process.temporary_folder)?);
        }
        let mut flags = flags(&process.nvrtc, own, request, target, needs)?;
        add_folders(
            &mut flags,
            request,
            standard.as_ref().map(TempDir::path),
            toolkit,
        )?;
        if purpose == Purpose::Types {
            ask_for_types(&mut flags);
        }
        let outcome = run(process, request, &flags)?;
        let tried = needs;
        needs.host_functions |= advice::has_host_functions(&outcome.log);
        needs.standard_names |= advice::lacks_standard_names(&outcome.log);
        needs.launches |= advice::has_launches(&outcome.log);
        if outcome.status == 0 || needs == tried || !process.is_reusable() {
            break outcome;
        }
    };
    let log = match standard {
        Some(folder) => outcome
            .log
            .replace(&format!("{}/", folder.path().display()), ""),
        None => outcome.log,
    };
    if outcome.status != 0 {
        let status = match outcome.status {
            NVRTC_ERROR_OUT_OF_MEMORY => Status::OUT_OF_MEMORY,
            _ => Status::INVALID_SOURCE,
        };
        let error = Error::cuda(status, outcome.status_name);
        return Err(error.because(advice::for_failure(&log)).because(log));
    }
    if outcome.cubin.is_empty() && outcome.ptx.iter().all(|&byte| byte == 0) {
        let detail = "NVRTC gave neither PTX nor machine code; remove the flag that asks for \
            something else, such as -dlto or --optix-ir";
        return Err(Error::cuda(Status::INVALID_SOURCE, detail));
    }
    let names = request
        .instantiations
        .iter()
        .map(|name| name.trim_start_matches('&').into());
    let mut compiled = Compiled {
        cubin: outcome.cubin,
        ptx: outcome.ptx,
        link_names: names.zip(outcome.link_names).collect(),
        log,
        implicit_headers: if needs.standard_names {
            key::of_implicit_headers(request, toolkit, target)
        } else {
            String::new()
        },
        ..Compiled::default()
    };
    if own > Version::of_driver(target) {
        compiled.version_advice = version::mismatch(own, target);
    }
    Ok(compiled)
}

fn run(process: &mut Process, request: &Request, flags: &[String]) -> Result<Outcome> {
    let headers = request.headers.iter();
    process.run(&Job {
        name: text("the source's name", request.name.as_bytes())?,
        source: text("the source", &request.source)?,
        header_names: texts("a header's name", headers.clone().map(|(name, _)| name))?,
        header_texts: texts("a header", headers.map(|(_, text)| text))?,
        flags: texts("an option", flags.iter())?,
        instantiations: texts("an instantiation", request.instantiations.iter())?,
    })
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
    request: &Request,
    target: &Target,
    needs: Needs,
) -> Result<Vec<String>> {
    let mut flags = Vec::new();
    let mut add =
        |option, value: &str| fallible::push(&mut flags, fallible::string(&[option, value])?);
    request.flags.iter().try_for_each(|flag| add("", flag))?;
    let is_given = |names: [&str; 2]| {
        let mut given = request.flags.iter();
        given.any(|flag| names.iter().any(|name| flag.starts_with(name)))
    };
    let names_architecture = is_given(["-arch", "--gpu-architecture"]);
    let is_relocatable = is_given(["-rdc", "--relocatable-device-code"]);
    if !names_architecture {
        let may_be_linked = needs.launches || is_relocatable;
        add("-arch=", &architecture(nvrtc, own, target, may_be_linked)?)?;
    }
    if !is_given(["-default-device", "--device-as-default-execution-space"]) {
        add("-default-device", "")?;
    }
    if needs.host_functions {
        add("--pre-include=", standard_headers::HOST_AS_DEVICE)?;
    }
    if needs.standard_names {
        add("--pre-include=", standard_headers::IMPLICIT)?;
    }
    match (needs.launches && !is_relocatable, names_architecture) {
        // This drops a launcher that was meant for the host and is not called, but gives only PTX.
        (true, false) => add("--extensible-whole-program", "")?,
        (true, true) => add("--relocatable-device-code=true", "")?,
        (false, _) => {}
    }
    if own >= FIRST_WITH_CACHE && !is_given(["-no-cache", "--no-cache"]) {
        add("--no-cache", "")?;
    }
    request
        .defines
        .iter()
        .try_for_each(|define| add("-D", define))?;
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

/// A program's own headers come before the standard ones. Those come before the toolkit's, since
/// on Debian its folder also has the host's C library.
fn add_folders(
    flags: &mut Vec<String>,
    request: &Request,
    standard: Option<&Path>,
    toolkit: &Toolkit,
) -> Result<()> {
    let installed = toolkit.include_folders();
    let folders = (request.include_folders.iter().map(Path::new))
        .chain(standard)
        .chain(installed.iter().map(|folder| folder.as_path()));
    for folder in folders {
        fallible::push(flags, fallible::string(&["-I", &folder.to_string_lossy()])?)?;
    }
    Ok(())
}

/// Machine code if NVRTC knows the device, which an older driver loads too. Otherwise PTX, as also
/// for code that may have to be linked.
fn architecture(
    nvrtc: &Greeting,
    own: Version,
    target: &Target,
    may_be_linked: bool,
) -> Result<String> {
    let (capability, known) = (target.capability, nvrtc.architectures.iter().copied());
    match known.filter(|&known| known <= capability).max() {
        Some(best) if best < capability || may_be_linked => Ok(format!("compute_{best}")),
        Some(best) if best >= FIRST_WITH_OWN_FEATURES => Ok(format!("sm_{best}a")),
        Some(best) => Ok(format!("sm_{best}")),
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

fn texts<'a, T: AsRef<[u8]> + 'a>(
    what: &str,
    items: impl ExactSizeIterator<Item = &'a T>,
) -> Result<Vec<&'a [u8]>> {
    let mut texts = fallible::with_capacity(items.len())?;
    for item in items {
        texts.push(text(what, item.as_ref())?);
    }
    Ok(texts)
}
