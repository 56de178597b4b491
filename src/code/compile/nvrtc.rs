//! Calls NVRTC, which is opened on first use.

use super::compiled::Compiled;
use super::lexer;
use super::locate::Toolkit;
use super::request::{Request, Target};
use super::version::{self, Version};
use crate::code::fallible;
use crate::driver::Status;
use crate::error::{Error, Result};
use crate::os::library::{self, Library};
use crate::os::signals;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::ptr;

/// The most of a log that goes into a message.
const LOG_BYTES: usize = 1 << 20;
const NVRTC_ERROR_OUT_OF_MEMORY: c_int = 1;

/// Each NVRTC that has been loaded and prepared, by its path.
static OPENED: Mutex<BTreeMap<PathBuf, Nvrtc>> = Mutex::new(BTreeMap::new());

type RawProgram = *mut c_void;
type Text = *const c_char;

/// Declares NVRTC's functions as fields of their own names.
macro_rules! functions {
    ($($name:ident($($parameter:ty),*) -> $result:ty;)*) => {
        #[allow(non_snake_case)]
        #[derive(Clone, Copy)]
        struct Nvrtc {
            $($name: unsafe extern "C" fn($($parameter),*) -> $result,)*
        }

        impl Nvrtc {
            fn bind(library: &Library) -> Result<Self, String> {
                // SAFETY: these are the signatures in nvrtc.h, and the library is never unloaded.
                Ok(unsafe { Self { $($name: library.function(stringify!($name))?,)* } })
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
    _owners: Vec<Vec<u8>>,
    pointers: Vec<Text>,
}

impl Texts {
    fn new<T: AsRef<[u8]>>(what: &str, items: impl IntoIterator<Item = T>) -> Result<Self> {
        let (mut owners, mut pointers) = (Vec::new(), Vec::new());
        for item in items {
            let bytes = lexer::without_byte_order_mark(item.as_ref());
            if let Some(at) = memchr::memchr(0, bytes) {
                let detail = format!("{what} has a NUL at byte {at}; it must be UTF-8 text");
                return Err(Error::cuda(Status::INVALID_SOURCE, detail));
            }
            let mut text = fallible::zeroed(bytes.len() + 1)?;
            text[..bytes.len()].copy_from_slice(bytes);
            fallible::push(&mut pointers, text.as_ptr().cast())?;
            fallible::push(&mut owners, text)?;
        }
        Ok(Self {
            _owners: owners,
            pointers,
        })
    }
}

/// Compiles on this thread, whose stack must be large enough for the request.
pub fn compile(toolkit: &Toolkit, request: &Request, target: &Target) -> Result<Compiled> {
    let nvrtc = Nvrtc::open(&toolkit.library)?;
    let (own, driver) = (nvrtc.version()?, Version::of_driver(target));
    if own.major > driver.major {
        let found = format!("{} cannot be used", toolkit.library.display());
        let error = Error::cuda(Status::JIT_COMPILER_NOT_FOUND, found);
        return Err(error.because(version::mismatch(own, target)));
    }
    let mut flags = Vec::new();
    let mut add =
        |option, value: &str| fallible::push(&mut flags, fallible::string(&[option, value])?);
    request.flags.iter().try_for_each(|flag| add("", flag))?;
    let names_architecture =
        |flag: &String| flag.starts_with("-arch") || flag.starts_with("--gpu-architecture");
    if !request.flags.iter().any(names_architecture) {
        add("-arch=", &nvrtc.architecture(target)?)?;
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
    let mut compiled = Program::new(&nvrtc, request)?.compile(&flags, &request.instantiations)?;
    if own > driver {
        compiled.version_advice = version::mismatch(own, target);
    }
    Ok(compiled)
}

impl Nvrtc {
    fn open(path: &Path) -> Result<Self> {
        let mut opened = OPENED.lock();
        if let Some(nvrtc) = opened.get(path) {
            return Ok(*nvrtc);
        }
        let nvrtc = Self::load(path).map_err(|cause| {
            let detail = format!("{} is not a usable NVRTC: {cause}", path.display());
            Error::cuda(Status::JIT_COMPILER_NOT_FOUND, detail)
        })?;
        opened.insert(path.into(), nvrtc);
        Ok(nvrtc)
    }

    fn load(path: &Path) -> Result<Self, String> {
        // SAFETY: these are NVRTC's libraries, whose initializers ask nothing of the process.
        let open = |path: &Path| unsafe { Library::open(path) };
        let library = open(path)?;
        let nvrtc = Self::bind(&library)?;
        let own = nvrtc.version().map_err(|error| error.to_string())?;
        if own.major < version::OLDEST_MAJOR {
            return Err(format!(
                "it is version {own}, and {} or later is needed",
                version::OLDEST_MAJOR
            ));
        }
        signals::ignore_handlers_of(&library).map_err(|error| error.to_string())?;
        // NVRTC opens its companion by bare name, which works only if the loader knows it already.
        // It reports a missing one itself.
        let _ = open(&path.with_file_name(library::file_name("nvrtc-builtins", own)));
        Ok(nvrtc)
    }

    fn check(&self, result: c_int) -> Result<()> {
        let status = match result {
            0 => return Ok(()),
            NVRTC_ERROR_OUT_OF_MEMORY => Status::OUT_OF_MEMORY,
            _ => Status::INVALID_SOURCE,
        };
        // SAFETY: it takes any code, and answers with a static string.
        let name = unsafe { CStr::from_ptr((self.nvrtcGetErrorString)(result)) };
        Err(Error::cuda(status, name.to_string_lossy()))
    }

    fn version(&self) -> Result<Version> {
        let mut version = Version::default();
        // SAFETY: both pointers are to a local's fields.
        self.check(unsafe { (self.nvrtcVersion)(&mut version.major, &mut version.minor) })?;
        Ok(version)
    }

    /// Machine code if NVRTC knows the device, which an older driver loads too; otherwise PTX.
    fn architecture(&self, target: &Target) -> Result<String> {
        let (capability, mut count) = (target.capability, 0);
        // SAFETY: the pointer is to a local.
        self.check(unsafe { (self.nvrtcGetNumSupportedArchs)(&mut count) })?;
        let mut known = vec![0; count as usize];
        // SAFETY: the array has the length that NVRTC asked for.
        self.check(unsafe { (self.nvrtcGetSupportedArchs)(known.as_mut_ptr()) })?;
        match known.into_iter().filter(|&known| known <= capability).max() {
            Some(best) if best == capability => Ok(format!("sm_{best}")),
            Some(best) => Ok(format!("compute_{best}")),
            None => {
                let detail = format!(
                    "NVRTC {} does not support this device's compute capability, {}.{}; {}",
                    self.version()?,
                    capability / 10,
                    capability % 10,
                    version::install_advice(target)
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
            let log = self.output(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog)?;
            let len = memchr::memchr(0, &log).unwrap_or(log.len()).min(LOG_BYTES);
            return Err(error.because(String::from_utf8_lossy(&log[..len])));
        }
        let mut link_names = Vec::new();
        for (name, &expression) in instantiations.iter().zip(&expressions.pointers) {
            let mut lowered = ptr::null();
            // SAFETY: the program and the string are live, and on success the answer is a string
            // that the program owns.
            let link_name = unsafe {
                nvrtc.check((nvrtc.nvrtcGetLoweredName)(
                    self.raw,
                    expression,
                    &mut lowered,
                ))?;
                CStr::from_ptr(lowered)
            };
            link_names.push((
                name.trim_start_matches('&').into(),
                link_name.to_string_lossy().into(),
            ));
        }
        Ok(Compiled {
            cubin: self.output(nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN)?,
            ptx: self.output(nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX)?,
            link_names,
            version_advice: String::new(),
        })
    }

    /// Fetches one of the results, given the functions for its size and its bytes.
    fn output(
        &self,
        size: unsafe extern "C" fn(RawProgram, *mut usize) -> c_int,
        get: unsafe extern "C" fn(RawProgram, *mut u8) -> c_int,
    ) -> Result<Vec<u8>> {
        let mut len = 0;
        // SAFETY: the program is live, and the other pointer is to a local.
        self.nvrtc.check(unsafe { size(self.raw, &mut len) })?;
        let mut bytes = fallible::zeroed(len)?;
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
