//! Compiles for architectures that the program names, into one image that it can store.

use super::compiled::Compiled;
use super::request::{Request, Target};
use crate::code::image;
use crate::code::image::pack::{self, Architecture};
use crate::code::types::stored::{self, Types};
use crate::driver::Status;
use crate::error::{Error, Result};

/// Gives a fat binary with the kernels' types behind it, and the warnings. `sm_90` adds machine
/// code, and `compute_90` PTX.
pub fn for_architectures(
    request: &Request,
    names: &[String],
    mut compile: impl FnMut(Request, &Target) -> Result<Compiled>,
) -> Result<(Vec<u8>, String)> {
    let architectures: Vec<_> = names
        .iter()
        .map(|name| parse(name))
        .collect::<Result<_>>()?;
    let is_architecture = |flag: &String| {
        ["-arch", "--gpu-architecture"]
            .iter()
            .any(|own| flag.starts_with(own))
    };
    if let Some(flag) = request.flags.iter().find(|flag| is_architecture(flag)) {
        return Err(Error::Argument(format!(
            "the flag {flag} conflicts with the compiler's architectures; remove it"
        )));
    }
    // One NVRTC has to serve them all, and the oldest architecture decides which.
    let oldest = architectures
        .iter()
        .map(|architecture| architecture.capability)
        .min();
    let target = Target {
        capability: oldest.unwrap_or(0) as i32,
        driver_version: None,
    };
    let (mut all, mut types, mut logs) = (Vec::new(), Types::new(), Vec::new());
    for name in names {
        let mut request = request.clone();
        request.flags.push(format!("-arch={name}"));
        let compiled = compile(request, &target)
            .map_err(|error| error.because(format!("compiling for {name}")))?;
        if compiled.needs_device_runtime() {
            let detail = "kernels that launch kernels have to be linked by the driver; use CudaModule.compile";
            return Err(Error::cuda(Status::NOT_SUPPORTED, detail).during("compile"));
        }
        types.extend(image::types_of(compiled.entries()?));
        if !logs.contains(&compiled.log) {
            logs.push(compiled.log.clone());
        }
        all.push(compiled);
    }
    let codes = all
        .iter()
        .map(|compiled| Ok(stored::split(compiled.image())?.0));
    let members: Vec<_> = architectures
        .into_iter()
        .zip(codes.collect::<Result<Vec<_>>>()?)
        .collect();
    let mut image = pack::fat_binary(&members);
    stored::append(&mut image, &types);
    Ok((image, logs.concat()))
}

fn parse(name: &str) -> Result<Architecture> {
    Architecture::parse(name).ok_or_else(|| {
        Error::Argument(format!(
            "\"{name}\" is not an architecture; name one such as sm_90, sm_90a or compute_75"
        ))
    })
}
