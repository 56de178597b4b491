//! What the native library and the compiler process say to each other.
//!
//! The process is started with the path of NVRTC and its memory limit in bytes, and its standard
//! input is a two-way channel. It sends a [`Greeting`], and then answers each [`Job`] with an
//! [`Outcome`]. It exits as soon as the channel closes.

mod fields;

use fields::{read_bytes, read_list, read_number, read_text};
use fields::{write_bytes, write_list, write_number};
use std::io::{self, Read, Write};

/// NVRTC recurses on nested code, by up to 2.7 KiB for each token. Untouched pages cost nothing.
pub const STACK_BYTES: usize = 512 << 20;
/// The exit code of a process that has passed its memory limit.
pub const EXIT_PAST_MEMORY_LIMIT: i32 = 71;
/// The exit code of a process to which the system has refused memory or a thread.
pub const EXIT_OUT_OF_MEMORY: i32 = 72;
pub const NVRTC_ERROR_OUT_OF_MEMORY: i32 = 1;

/// What the process has found at the path that it was given.
#[derive(Default)]
pub struct Greeting {
    /// Why the file cannot be used as NVRTC. Empty if it can.
    pub problem: String,
    pub major: i32,
    pub minor: i32,
    /// Each is ten times a major compute capability, plus the minor.
    pub architectures: Vec<i32>,
}

/// One compilation. The sender borrows its texts and the receiver owns them. None has a NUL.
pub struct Job<T> {
    pub name: T,
    pub source: T,
    pub header_names: Vec<T>,
    pub header_texts: Vec<T>,
    pub flags: Vec<T>,
    pub instantiations: Vec<T>,
}

#[derive(Default)]
pub struct Outcome {
    /// An `nvrtcResult`.
    pub status: i32,
    /// Given only for a failure.
    pub status_name: String,
    pub log: String,
    pub cubin: Vec<u8>,
    pub ptx: Vec<u8>,
    /// One for each instantiation.
    pub link_names: Vec<String>,
    /// Whether the process is fit for another job.
    pub reusable: bool,
}

impl Greeting {
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        write_bytes(out, &self.problem)?;
        write_number(out, self.major)?;
        write_number(out, self.minor)?;
        write_list(out, &self.architectures, |out, &n| write_number(out, n))?;
        out.flush()
    }

    pub fn read(input: &mut impl Read) -> io::Result<Self> {
        Ok(Self {
            problem: read_text(input)?,
            major: read_number(input)?,
            minor: read_number(input)?,
            architectures: read_list(input, read_number)?,
        })
    }
}

impl Job<&[u8]> {
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        write_bytes(out, &self.name)?;
        write_bytes(out, &self.source)?;
        write_list(out, &self.header_names, write_bytes)?;
        write_list(out, &self.header_texts, write_bytes)?;
        write_list(out, &self.flags, write_bytes)?;
        write_list(out, &self.instantiations, write_bytes)?;
        out.flush()
    }
}

impl Job<Vec<u8>> {
    pub fn read(input: &mut impl Read) -> io::Result<Self> {
        Ok(Self {
            name: read_bytes(input)?,
            source: read_bytes(input)?,
            header_names: read_list(input, read_bytes)?,
            header_texts: read_list(input, read_bytes)?,
            flags: read_list(input, read_bytes)?,
            instantiations: read_list(input, read_bytes)?,
        })
    }
}

impl Outcome {
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        write_number(out, self.status)?;
        write_bytes(out, &self.status_name)?;
        write_bytes(out, &self.log)?;
        write_bytes(out, &self.cubin)?;
        write_bytes(out, &self.ptx)?;
        write_list(out, &self.link_names, write_bytes)?;
        write_number(out, self.reusable.into())?;
        out.flush()
    }

    pub fn read(input: &mut impl Read) -> io::Result<Self> {
        Ok(Self {
            status: read_number(input)?,
            status_name: read_text(input)?,
            log: read_text(input)?,
            cubin: read_bytes(input)?,
            ptx: read_bytes(input)?,
            link_names: read_list(input, read_text)?,
            reusable: read_number(input)? != 0,
        })
    }
}
