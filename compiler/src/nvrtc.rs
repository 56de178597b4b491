//! Calls NVRTC.

use crate::os;
use ferrocuda_nvrtc::{Greeting, Job, NVRTC_ERROR_OUT_OF_MEMORY, Outcome};
use libloading::Library;
use std::error::Error;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::Path;
use std::{mem, ptr};

/// The most of a log that goes into a message.
const LOG_BYTES: usize = 1 << 20;
const NVRTC_ERROR_COMPILATION: c_int = 6;

type RawProgram = *mut c_void;
type Text = *const c_char;
/// The error is an `nvrtcResult`.
type Checked<T> = Result<T, c_int>;

/// Declares NVRTC's functions as fields of their own names.
macro_rules! functions {
    ($($name:ident($($parameter:ty),*) -> $result:ty;)*) => {
        #[allow(non_snake_case)]
        #[derive(Clone, Copy)]
        pub struct Nvrtc {
            $($name: unsafe extern "C" fn($($parameter),*) -> $result,)*
        }

        impl Nvrtc {
            fn bind(library: &'static Library) -> Result<Self, libloading::Error> {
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
    fn new(items: Vec<Vec<u8>>) -> Self {
        let terminate = |text| CString::new(text).expect("a job's texts have no NUL");
        let owners: Vec<_> = items.into_iter().map(terminate).collect();
        Self {
            pointers: owners.iter().map(|text| text.as_ptr()).collect(),
            _owners: owners,
        }
    }
}

fn check(result: c_int) -> Checked<()> {
    if result == 0 { Ok(()) } else { Err(result) }
}

impl Nvrtc {
    /// Loads NVRTC for the life of the process, or says why the file is of no use.
    pub fn load(path: &Path) -> Result<(Self, Greeting), String> {
        // SAFETY: these are NVRTC's libraries, whose initializers ask nothing of the process.
        let open = |path: &Path| unsafe { Library::new(path) };
        let nvrtc = open(path)
            .and_then(|library| Self::bind(Box::leak(Box::new(library))))
            .map_err(|error| error.source().unwrap_or(&error).to_string())?;
        let greeting = nvrtc.describe().map_err(|status| nvrtc.name_of(status))?;
        // NVRTC opens its companion by bare name, which works only if the loader knows it already.
        // It reports a missing one itself.
        let builtins = os::builtins_file_name(greeting.major, greeting.minor);
        mem::forget(open(&path.with_file_name(builtins)));
        Ok((nvrtc, greeting))
    }

    fn describe(&self) -> Checked<Greeting> {
        let (mut found, mut count) = (Greeting::default(), 0);
        // SAFETY: the pointers are to locals, and the array has the length that NVRTC asked for.
        unsafe {
            check((self.nvrtcVersion)(&mut found.major, &mut found.minor))?;
            check((self.nvrtcGetNumSupportedArchs)(&mut count))?;
            found.architectures = vec![0; count as usize];
            check((self.nvrtcGetSupportedArchs)(
                found.architectures.as_mut_ptr(),
            ))?;
        }
        Ok(found)
    }

    fn name_of(&self, status: c_int) -> String {
        // SAFETY: it takes any code, and answers with a static string.
        let name = unsafe { CStr::from_ptr((self.nvrtcGetErrorString)(status)) };
        name.to_string_lossy().into()
    }

    pub fn compile(&self, job: Job<Vec<u8>>) -> Outcome {
        let mut outcome = Outcome::default();
        if let Err(status) = self.compile_into(job, &mut outcome) {
            outcome.status = status;
            outcome.status_name = self.name_of(status);
        }
        outcome.reusable = matches!(outcome.status, 0 | NVRTC_ERROR_COMPILATION);
        outcome
    }

    fn compile_into(&self, job: Job<Vec<u8>>, outcome: &mut Outcome) -> Checked<()> {
        let program = Program::new(
            self,
            job.source,
            job.name,
            job.header_names,
            job.header_texts,
        )?;
        let (flags, expressions) = (Texts::new(job.flags), Texts::new(job.instantiations));
        let compiled = program.compile(&flags, &expressions);
        outcome.log = program.log()?;
        compiled?;
        outcome.link_names = program.link_names(&expressions)?;
        outcome.cubin = program.output(self.nvrtcGetCUBINSize, self.nvrtcGetCUBIN)?;
        outcome.ptx = program.output(self.nvrtcGetPTXSize, self.nvrtcGetPTX)?;
        Ok(())
    }
}

impl<'a> Program<'a> {
    fn new(
        nvrtc: &'a Nvrtc,
        source: Vec<u8>,
        name: Vec<u8>,
        header_names: Vec<Vec<u8>>,
        header_texts: Vec<Vec<u8>>,
    ) -> Checked<Self> {
        let (mut raw, count) = (ptr::null_mut(), header_names.len().min(header_texts.len()));
        let [source, name, names, texts] =
            [vec![source], vec![name], header_names, header_texts].map(Texts::new);
        // SAFETY: the strings outlive the call, which copies them; both arrays hold `count`.
        check(unsafe {
            (nvrtc.nvrtcCreateProgram)(
                &mut raw,
                source.pointers[0],
                name.pointers[0],
                count as c_int,
                texts.pointers.as_ptr(),
                names.pointers.as_ptr(),
            )
        })?;
        Ok(Self { nvrtc, raw })
    }

    fn compile(&self, flags: &Texts, expressions: &Texts) -> Checked<()> {
        for &expression in &expressions.pointers {
            // SAFETY: the program and the string are live.
            check(unsafe { (self.nvrtc.nvrtcAddNameExpression)(self.raw, expression) })?;
        }
        let (count, flags) = (flags.pointers.len() as c_int, flags.pointers.as_ptr());
        // SAFETY: the program is live, and the array holds that many live strings.
        check(unsafe { (self.nvrtc.nvrtcCompileProgram)(self.raw, count, flags) })
    }

    fn log(&self) -> Checked<String> {
        let log = self.output(
            self.nvrtc.nvrtcGetProgramLogSize,
            self.nvrtc.nvrtcGetProgramLog,
        )?;
        let len = log
            .iter()
            .take(LOG_BYTES)
            .take_while(|&&byte| byte != 0)
            .count();
        Ok(String::from_utf8_lossy(&log[..len]).into())
    }

    fn link_names(&self, expressions: &Texts) -> Checked<Vec<String>> {
        let link_name = |&expression| {
            let mut lowered = ptr::null();
            // SAFETY: the program and the string are live, and on success the answer is a string
            // that the program owns.
            unsafe {
                check((self.nvrtc.nvrtcGetLoweredName)(
                    self.raw,
                    expression,
                    &mut lowered,
                ))?;
                Ok(CStr::from_ptr(lowered).to_string_lossy().into())
            }
        };
        expressions.pointers.iter().map(link_name).collect()
    }

    /// Fetches one of the results, given the functions for its size and its bytes.
    fn output(
        &self,
        size: unsafe extern "C" fn(RawProgram, *mut usize) -> c_int,
        get: unsafe extern "C" fn(RawProgram, *mut u8) -> c_int,
    ) -> Checked<Vec<u8>> {
        let (mut len, mut bytes) = (0, Vec::new());
        // SAFETY: the program is live, and the other pointer is to a local.
        check(unsafe { size(self.raw, &mut len) })?;
        bytes
            .try_reserve_exact(len)
            .or(Err(NVRTC_ERROR_OUT_OF_MEMORY))?;
        bytes.resize(len, 0);
        if len > 0 {
            // SAFETY: the buffer has the size that this output's other function gave.
            check(unsafe { get(self.raw, bytes.as_mut_ptr()) })?;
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
