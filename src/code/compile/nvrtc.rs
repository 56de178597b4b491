//! Calls NVRTC, which is opened on first use.

use super::locate::Toolkit;
use super::{Compiled, Request, signals};
use crate::driver::{self, Status};
use crate::error::{Error, Result};
use libloading::os::unix::Library;
use std::ffi::{CString, c_char, c_int, c_void};
use std::mem::ManuallyDrop;
use std::path::Path;
use std::{ptr, thread};

type RawProgram = *mut c_void;
type Text = *const c_char;

/// Declares NVRTC's functions as fields of their own names.
macro_rules! functions {
    ($($name:ident($($parameter:ty),*) -> $result:ty;)*) => {
        #[allow(non_snake_case)]
        struct Nvrtc {
            $($name: unsafe extern "C" fn($($parameter),*) -> $result,)*
        }

        impl Nvrtc {
            fn bind(library: &Library) -> Result<Self, libloading::Error> {
                // SAFETY: these are the signatures in nvrtc.h, and the library is never unloaded.
                Ok(unsafe { Self { $($name: *library.get(stringify!($name))?,)* } })
            }
        }
    };
}

functions! {
    nvrtcGetErrorString(c_int) -> Text;
    nvrtcVersion(*mut c_int, *mut c_int) -> c_int;
    nvrtcGetNumSupportedArchs(*mut c_int) -> c_int;
    nvrtcGetSupportedArchs(*mut c_int) -> c_int;
    nvrtcCreateProgram(*mut RawProgram, Text, Text, c_int, *const Text, *const Text) -> c_int;
    nvrtcDestroyProgram(*mut RawProgram) -> c_int;
    nvrtcAddNameExpression(RawProgram, Text) -> c_int;
    nvrtcCompileProgram(RawProgram, c_int, *const Text) -> c_int;
    nvrtcGetLoweredName(RawProgram, Text, *mut Text) -> c_int;
    nvrtcGetProgramLogSize(RawProgram, *mut usize) -> c_int;
    nvrtcGetProgramLog(RawProgram, *mut u8) -> c_int;
    nvrtcGetPTXSize(RawProgram, *mut usize) -> c_int;
    nvrtcGetPTX(RawProgram, *mut u8) -> c_int;
    nvrtcGetCUBINSize(RawProgram, *mut usize) -> c_int;
    nvrtcGetCUBIN(RawProgram, *mut u8) -> c_int;
}

struct Program<'a> {
    nvrtc: &'a Nvrtc,
    raw: RawProgram,
}

/// C strings, with an array of pointers to them.
struct Texts {
    _owners: Vec<CString>,
    pointers: Vec<Text>,
}

impl Texts {
    fn new<T: AsRef<[u8]>>(what: &str, items: impl IntoIterator<Item = T>) -> Result<Self> {
        let convert = |item: T| {
            let bytes = item.as_ref();
            CString::new(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes)).map_err(|error| {
                let detail = format!(
                    "{what} has a NUL at byte {}; it must be UTF-8 text",
                    error.nul_position()
                );
                Error::cuda(Status::INVALID_SOURCE, detail)
            })
        };
        let owners: Vec<_> = items.into_iter().map(convert).collect::<Result<_>>()?;
        Ok(Self {
            pointers: owners.iter().map(|text| text.as_ptr()).collect(),
            _owners: owners,
        })
    }
}

/// The front end recurses deeply. It lifts the stack limit for that, which helps no Java thread.
pub fn compile(toolkit: &Toolkit, request: &Request, capability: i32) -> Result<Compiled> {
    const STACK_BYTES: usize = 256 << 20;
    thread::scope(|scope| {
        let builder = thread::Builder::new()
            .name("ferrocuda-nvrtc".into())
            .stack_size(STACK_BYTES);
        let compiler = builder.spawn_scoped(scope, || compile_here(toolkit, request, capability));
        let compiler = compiler.map_err(|cause| {
            Error::cuda(
                Status::OUT_OF_MEMORY,
                format!("no thread for the compiler: {cause}"),
            )
        })?;
        compiler
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn compile_here(toolkit: &Toolkit, request: &Request, capability: i32) -> Result<Compiled> {
    let nvrtc = Nvrtc::open(&toolkit.library)?;
    let mut flags = request.flags.clone();
    if !flags
        .iter()
        .any(|flag| flag.starts_with("-arch") || flag.starts_with("--gpu-architecture"))
    {
        flags.push(format!("-arch={}", nvrtc.target(capability)?));
    }
    flags.extend(request.defines.iter().map(|define| format!("-D{define}")));
    flags.extend(
        request
            .include_folders
            .iter()
            .map(|folder| format!("-I{folder}")),
    );
    flags.extend(
        toolkit
            .include_folders()
            .iter()
            .map(|folder| format!("-I{}", folder.display())),
    );
    Program::new(&nvrtc, request)?.compile(&flags, &request.instantiations)
}

impl Nvrtc {
    fn open(path: &Path) -> Result<Self> {
        let unusable = |cause: String| {
            Error::cuda(
                Status::JIT_COMPILER_NOT_FOUND,
                format!("{} is not a usable NVRTC 12 or 13: {cause}", path.display()),
            )
        };
        let describe = |error: libloading::Error| {
            unusable(
                std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string),
            )
        };
        // SAFETY: this is NVIDIA's library, and it is never unloaded.
        let load = |path: &Path| unsafe { Library::new(path) }.map(ManuallyDrop::new);
        let library = load(path).map_err(describe)?;
        let nvrtc = Self::bind(&library).map_err(describe)?;
        // SAFETY: the handle is open, and giving it up leaves it so.
        unsafe { signals::disarm(ManuallyDrop::into_inner(library).into_raw()) };
        let (major, minor) = nvrtc.version()?;
        if major < 12 {
            return Err(unusable(format!("it is version {major}.{minor}")));
        }
        // NVRTC opens its companion by bare name, which works only if the loader knows it already.
        let _ = load(&path.with_file_name(format!("libnvrtc-builtins.so.{major}.{minor}")));
        Ok(nvrtc)
    }

    fn check(&self, result: c_int) -> Result<()> {
        if result == 0 {
            return Ok(());
        }
        // SAFETY: it takes any code, and answers with a static string.
        let name = unsafe { driver::text((self.nvrtcGetErrorString)(result)) };
        Err(Error::cuda(
            Status::INVALID_SOURCE,
            name.unwrap_or_default(),
        ))
    }

    fn version(&self) -> Result<(c_int, c_int)> {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: both pointers are to locals.
        self.check(unsafe { (self.nvrtcVersion)(&mut major, &mut minor) })?;
        Ok((major, minor))
    }

    /// Machine code if NVRTC knows the device, which an older driver loads too; otherwise PTX.
    fn target(&self, capability: i32) -> Result<String> {
        let mut count = 0;
        // SAFETY: the pointer is to a local.
        self.check(unsafe { (self.nvrtcGetNumSupportedArchs)(&mut count) })?;
        let mut known = vec![0; count as usize];
        // SAFETY: the array has the length that NVRTC asked for.
        self.check(unsafe { (self.nvrtcGetSupportedArchs)(known.as_mut_ptr()) })?;
        match known.into_iter().filter(|&known| known <= capability).max() {
            Some(best) if best == capability => Ok(format!("sm_{best}")),
            Some(best) => Ok(format!("compute_{best}")),
            None => {
                let (major, minor) = self.version()?;
                let detail = format!(
                    "NVRTC {major}.{minor} does not support this device's compute capability, {}.{}; use NVRTC 12 \
                     (pip install nvidia-cuda-nvrtc-cu12), which goes back to 5.0, and give its path in ferrocuda.nvrtc",
                    capability / 10,
                    capability % 10
                );
                Err(Error::cuda(Status::NO_BINARY_FOR_GPU, detail))
            }
        }
    }
}

impl<'a> Program<'a> {
    fn new(nvrtc: &'a Nvrtc, request: &Request) -> Result<Self> {
        let source = Texts::new("the source", [&request.source])?;
        let name = Texts::new("the source's name", [&request.name])?;
        let names = Texts::new(
            "a header's name",
            request.headers.iter().map(|(name, _)| name),
        )?;
        let texts = Texts::new("a header", request.headers.iter().map(|(_, text)| text))?;
        let (mut raw, count) = (ptr::null_mut(), request.headers.len() as c_int);
        // SAFETY: the strings outlive the call, which copies them; both arrays hold `count`.
        nvrtc.check(unsafe {
            (nvrtc.nvrtcCreateProgram)(
                &mut raw,
                source.pointers[0],
                name.pointers[0],
                count,
                texts.pointers.as_ptr(),
                names.pointers.as_ptr(),
            )
        })?;
        Ok(Self { nvrtc, raw })
    }

    fn compile(&self, flags: &[String], instantiations: &[String]) -> Result<Compiled> {
        let nvrtc = self.nvrtc;
        let (flags, expressions) = (
            Texts::new("an option", flags)?,
            Texts::new("an instantiation", instantiations)?,
        );
        for &expression in &expressions.pointers {
            // SAFETY: the program and the string are live.
            nvrtc.check(unsafe { (nvrtc.nvrtcAddNameExpression)(self.raw, expression) })?;
        }
        // SAFETY: the program is live, and the array holds that many live strings.
        let result = unsafe {
            (nvrtc.nvrtcCompileProgram)(
                self.raw,
                flags.pointers.len() as c_int,
                flags.pointers.as_ptr(),
            )
        };
        if let Err(error) = nvrtc.check(result) {
            return Err(error.because(driver::text_in(
                &self.output(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog)?,
            )));
        }
        let mut link_names = Vec::new();
        for (name, &expression) in instantiations.iter().zip(&expressions.pointers) {
            let mut lowered = ptr::null();
            // SAFETY: the program and the string are live, and the program owns the answer.
            let link_name = unsafe {
                nvrtc.check((nvrtc.nvrtcGetLoweredName)(
                    self.raw,
                    expression,
                    &mut lowered,
                ))?;
                driver::text(lowered)
            };
            link_names.push((
                name.trim_start_matches('&').into(),
                link_name.unwrap_or_default(),
            ));
        }
        Ok(Compiled {
            cubin: self.output(nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN)?,
            ptx: self.output(nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX)?,
            link_names,
        })
    }

    fn output(
        &self,
        size: unsafe extern "C" fn(RawProgram, *mut usize) -> c_int,
        get: unsafe extern "C" fn(RawProgram, *mut u8) -> c_int,
    ) -> Result<Vec<u8>> {
        let mut len = 0;
        // SAFETY: the program is live, and the other pointer is to a local.
        self.nvrtc.check(unsafe { size(self.raw, &mut len) })?;
        let mut bytes = vec![0; len];
        if len > 0 {
            // SAFETY: the buffer has the size that this output's other function gave.
            let result = unsafe { get(self.raw, bytes.as_mut_ptr()) };
            self.nvrtc.check(result)?;
        }
        Ok(bytes)
    }
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        // SAFETY: this is the program's only owner.
        unsafe { (self.nvrtc.nvrtcDestroyProgram)(&mut self.raw) };
    }
}
