//! The PTX compiler: text to tokens (`lexer`), to a syntax tree (`parser`), to a [`Program`]
//! (`link`, which has `builder` and `decode` translate each function).

mod ast;
mod builder;
mod decode;
mod lexer;
mod link;
mod parser;
pub mod program;
mod rounding;
pub mod special;
pub mod types;

pub use lexer::starts_like_ptx;
pub use link::{Externals, registers_for_block};
pub use program::{Kernel, Program};

use crate::status::Status;
use std::fmt;

#[derive(Debug)]
pub struct Error {
    pub status: Status,
    pub line: u32,
    /// `fatal` if the text could not be parsed, else `error`.
    pub severity: &'static str,
    pub message: String,
}

type Result<T = ()> = std::result::Result<T, Error>;

impl Error {
    pub fn at(line: u32, message: impl Into<String>) -> Self {
        Self {
            status: Status::INVALID_PTX,
            line,
            severity: "error",
            message: message.into(),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(
            f,
            "ptxas application ptx input, line {}; {:8}: {}",
            self.line, self.severity, self.message
        )?;
        writeln!(f, "ptxas fatal   : Ptx assembly aborted due to errors")
    }
}

/// Compiles and links PTX texts.
pub fn compile(sources: &[&[u8]], externals: Externals, register_limit: u32) -> Result<Program> {
    let units = sources.iter().map(|source| parser::parse(source));
    link::link(
        &units.collect::<Result<Vec<_>>>()?,
        externals,
        register_limit,
    )
}
