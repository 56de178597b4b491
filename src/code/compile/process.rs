//! One process that runs NVRTC, and the errors for the ways in which it can end.

use super::limits::{self, ProcessLimits};
use crate::driver::Status;
use crate::error::{Error, Result};
use crate::os::process::{self, Child};
use ferrocuda_nvrtc::{EXIT_OUT_OF_MEMORY, EXIT_PAST_MEMORY_LIMIT, STACK_BYTES};
use ferrocuda_nvrtc::{Greeting, Job, Outcome};
use std::fs;
use std::io::{self, BufWriter, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Puts the compiler program alone in a new folder, and gives its path. The caller deletes both.
pub type Unpack<'a> = &'a mut dyn FnMut() -> Result<PathBuf>;

/// What Rust, C++ and LLVM write before they abort for lack of memory.
const OUT_OF_MEMORY_TEXTS: [&str; 3] = ["memory allocation of", "bad_alloc", "out of memory"];
/// What Rust writes before it aborts for lack of stack.
const STACK_OVERFLOW_TEXT: &str = "has overflowed its stack";

pub struct Process {
    child: Child,
    limits: ProcessLimits,
    pub nvrtc: Greeting,
    /// Where its program was unpacked, which is a place for other short-lived files.
    pub temporary_folder: PathBuf,
    reusable: bool,
}

impl Process {
    pub fn start(library: &Path, limits: ProcessLimits, unpack: Unpack) -> Result<Self> {
        let program = unpack()?;
        let started = Self::start_program(&program, library, limits);
        let _ = fs::remove_file(&program);
        let _ = program.parent().map(fs::remove_dir);
        started
    }

    fn start_program(program: &Path, library: &Path, limits: ProcessLimits) -> Result<Self> {
        let bytes = (limits.mebibytes << 20).to_string();
        let timeout = Duration::from_secs(limits.seconds);
        let child = Child::start(program, &[library.as_ref(), bytes.as_ref()], timeout);
        let mut child = child.map_err(|cause| {
            let status = match cause.kind() {
                ErrorKind::OutOfMemory => Status::OUT_OF_MEMORY,
                _ => Status::OPERATING_SYSTEM,
            };
            Error::cuda(
                status,
                format!("the compiler's process could not be started: {cause}"),
            )
        })?;
        let nvrtc = Greeting::read(&mut child).map_err(|cause| {
            diagnose(&mut child, limits, &cause, Status::JIT_COMPILER_NOT_FOUND)
        })?;
        Ok(Self {
            child,
            limits,
            temporary_folder: program.ancestors().nth(2).unwrap_or(program).into(),
            reusable: nvrtc.problem.is_empty(),
            nvrtc,
        })
    }

    pub fn run(&mut self, job: &Job<&[u8]>) -> Result<Outcome> {
        let child = &mut self.child;
        // What earlier jobs wrote explains nothing about this one.
        child.take_error_output();
        let sent = job.write(&mut BufWriter::new(&mut *child));
        let outcome = sent.and_then(|()| Outcome::read(child));
        self.reusable = outcome.as_ref().is_ok_and(|outcome| outcome.reusable);
        outcome.map_err(|cause| diagnose(child, self.limits, &cause, Status::INVALID_SOURCE))
    }

    pub fn is_reusable(&mut self) -> bool {
        self.reusable && self.child.is_running()
    }
}

/// Ends a process whose channel has failed, and says why. A crash gets the status `crashed`.
fn diagnose(child: &mut Child, limits: ProcessLimits, cause: &io::Error, crashed: Status) -> Error {
    let (status, output) = (child.end(), child.take_error_output());
    let code = status.and_then(|status| status.code());
    let out_of_memory = |detail| Error::cuda(Status::OUT_OF_MEMORY, detail);
    if cause.kind() == ErrorKind::WouldBlock {
        limits::exceeded(limits.seconds, "seconds for the compiler")
            .because("the system property ferrocuda.compileSeconds sets it")
    } else if cause.kind() == ErrorKind::OutOfMemory {
        out_of_memory("the host has too little memory for the compiled code")
    } else if code == Some(EXIT_PAST_MEMORY_LIMIT) {
        limits::exceeded(limits.mebibytes, "MiB of memory for the compiler")
            .because("the system property ferrocuda.compileMiB sets it")
    } else if output.contains(STACK_OVERFLOW_TEXT) {
        limits::exceeded(STACK_BYTES >> 20, "MiB of stack for the compiler")
            .because("expressions, macros or templates are nested too deeply")
    } else if code == Some(EXIT_OUT_OF_MEMORY)
        || OUT_OF_MEMORY_TEXTS.iter().any(|text| output.contains(text))
    {
        out_of_memory("the host has too little memory for the compiler").because(output)
    } else if status.is_some_and(process::was_killed) {
        out_of_memory(
            "the compiler's process was killed, by a user or because the host ran out of memory",
        )
    } else {
        let how = status.map_or_else(|| cause.to_string(), |status| status.to_string());
        Error::cuda(
            crashed,
            format!("the compiler's process ended early ({how})"),
        )
        .because(output)
    }
}
