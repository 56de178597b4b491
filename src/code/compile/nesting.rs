//! Refuses brackets that are plainly nested too deeply, on which NVRTC can spend minutes.
//!
//! This only saves time. What macros and files bring in is left to the limits of NVRTC's process.

use super::lexer;
use super::limits::{self, NESTED_BRACKETS};
use super::request::Request;
use crate::error::Result;

pub fn check(request: &Request) -> Result<()> {
    check_text(&request.name, &request.source)?;
    let mut headers = request.headers.iter();
    headers.try_for_each(|(name, text)| check_text(name, text))
}

fn check_text(name: &str, text: &[u8]) -> Result<()> {
    let text = lexer::join_continued_lines(text)?;
    let (mut at, mut depth) = (0, 0_usize);
    while let Some(token) = lexer::next_token(&text, at) {
        at = token.end;
        match text[token.start] {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > NESTED_BRACKETS {
            let line = 1 + memchr::memchr_iter(b'\n', &text[..at]).count();
            let error = limits::exceeded(NESTED_BRACKETS, "levels of nested brackets");
            return Err(error.because(format!("at {name}({line})")));
        }
    }
    Ok(())
}
