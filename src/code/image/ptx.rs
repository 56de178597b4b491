//! Reads just enough of PTX text to hand it over cleanly and to know its kernels' parameters.

use crate::code::signature::Class;
use memchr::{memchr, memmem};
use std::collections::HashMap;

/// What the `.entry` line of a kernel says.
#[derive(Debug, Default, PartialEq)]
pub struct Entry {
    pub classes: Vec<Class>,
    /// From `.reqntid`.
    pub block: Option<[u32; 3]>,
}

/// The text up to its first NUL, without the byte-order mark and non-ASCII comments that the
/// driver refuses. Lines keep their numbers.
pub fn clean(bytes: &[u8]) -> Result<Vec<u8>, String> {
    let text = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
    let text = blank_comments(&text[..memchr(0, text).unwrap_or(text.len())]);
    let has = |word: &str| memmem::find(&text, word.as_bytes()).is_some();
    let start = text.trim_ascii_start();
    if start.starts_with(b".version") || (start.starts_with(b"#") && has(".version")) {
        Ok(text)
    } else if bytes
        .iter()
        .all(|&byte| byte == 0 || byte.is_ascii_whitespace())
    {
        Err("the image is empty".into())
    } else if has("__global__") || has("__device__") || has("#include") {
        Err(
            "this is CUDA C++ source, not PTX; give it to CudaModule.compile, or to nvcc -ptx"
                .into(),
        )
    } else if b".version".starts_with(start.trim_ascii_end())
        && memchr(0, &bytes[..bytes.len() - 1]).is_none()
    {
        Err("the PTX is cut off before its .version directive".into())
    } else {
        Err("the image is not a cubin, a fat binary or PTX (ASCII or UTF-8 text that begins with .version)".into())
    }
}

/// Turns comments into spaces, and non-ASCII bytes in strings, such as file names, into `?`.
fn blank_comments(text: &[u8]) -> Vec<u8> {
    let mut text = text.to_vec();
    let mut at = 0;
    while let Some(found) = memchr::memchr2(b'/', b'"', &text[at..]) {
        let rest = &mut text[at + found..];
        let line = |rest: &[u8]| memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        let len = match rest {
            [b'/', b'/', ..] => line(rest),
            [b'/', b'*', body @ ..] => memmem::find(body, b"*/").map_or(rest.len(), |end| end + 4),
            [b'"', body @ ..] => {
                memchr::memchr2(b'"', b'\n', body).map_or(rest.len(), |end| end + 2)
            }
            _ => 1,
        };
        let is_comment = rest[0] == b'/' && len > 1;
        for byte in rest[..len].iter_mut().filter(|byte| **byte != b'\n') {
            if is_comment {
                *byte = b' ';
            } else if !byte.is_ascii() {
                *byte = b'?';
            }
        }
        at += found + len;
    }
    text
}

/// Whether cleaned text stops in the middle of a function or statement.
pub fn is_cut_off(text: &[u8]) -> bool {
    let count = |byte| memchr::memchr_iter(byte, text).count();
    count(b'{') > count(b'}') || !matches!(text.trim_ascii_end().last(), Some(b'}' | b';' | b'"'))
}

/// The kernels of PTX text, by link name.
pub fn entries(text: &[u8]) -> HashMap<String, Entry> {
    const ENTRY: &[u8] = b".entry";
    let text = blank_comments(text);
    let mut found = HashMap::new();
    let mut rest = &text[..];
    while let Some(start) = memmem::find(rest, ENTRY) {
        rest = &rest[start + ENTRY.len()..];
        // The word may also be part of a file name, so the head ends at a quote too.
        let end = rest
            .iter()
            .position(|byte| b"{;\"".contains(byte))
            .unwrap_or(rest.len());
        if rest.first().is_some_and(u8::is_ascii_whitespace) && rest.get(end) != Some(&b'"') {
            let (name, entry) = parse_head(&String::from_utf8_lossy(&rest[..end]));
            found.insert(name, entry);
        }
        rest = &rest[end..];
    }
    found
}

/// Reads `name (parameters) directives`, where all but the name may be missing.
fn parse_head(head: &str) -> (String, Entry) {
    let head = head.trim_start();
    let (name, rest) = head.split_at(
        head.find(|c: char| c.is_whitespace() || c == '(')
            .unwrap_or(head.len()),
    );
    let list = rest
        .trim_start()
        .strip_prefix('(')
        .and_then(|rest| rest.split_once(')'));
    let (parameters, directives) = list.unwrap_or(("", rest));
    let classes = parameters
        .split(',')
        .filter(|text| !text.trim().is_empty())
        .map(classify)
        .collect();
    (
        name.into(),
        Entry {
            classes,
            block: required_block(directives),
        },
    )
}

fn classify(parameter: &str) -> Class {
    let class = |directive: &str| match directive.split(char::is_whitespace).next()? {
        "u8" | "u16" | "u32" | "u64" | "s8" | "s16" | "s32" | "s64" => Some(Class::Integer),
        "f16" | "f32" | "f64" => Some(Class::Floating),
        _ => None,
    };
    let aggregate = ["[", ".v2", ".v4"]
        .iter()
        .any(|mark| parameter.contains(mark));
    parameter
        .split('.')
        .skip(1)
        .find_map(class)
        .filter(|_| !aggregate)
        .unwrap_or(Class::Untyped)
}

fn required_block(directives: &str) -> Option<[u32; 3]> {
    let numbers = directives.split_once(".reqntid")?.1.split('.').next()?;
    let mut block = [1; 3];
    for (axis, number) in block.iter_mut().zip(numbers.split(',').map(str::trim)) {
        // Leave octal and hexadecimal to the driver.
        *axis = number.parse().ok().filter(|_| !number.starts_with('0'))?;
    }
    Some(block)
}

#[cfg(test)]
mod tests {
    use super::*;
    use Class::{Floating, Integer, Untyped};

    #[test]
    fn reads_hand_written_heads() {
        let found = entries(
            b".file 1 \"a.entry b(.param .f32 x)\"\n.entry bare{ret;} // .entry gone()\n\
              .visible .entry\tk ( .param.u64 .ptr .align 1 f32, /* .param .u8 no, */ .param .f32 a\n\
              ,.param .align 4 .f32 v[2], .param .b32 u32 ) .reqntid 8, 4 .minnctapersm 1 {}",
        );
        let k = Entry {
            classes: vec![Integer, Floating, Untyped, Untyped],
            block: Some([8, 4, 1]),
        };
        assert_eq!(
            found,
            HashMap::from([("bare".into(), Entry::default()), ("k".into(), k)])
        );
    }

    #[test]
    fn cleaning_keeps_lines_and_strings() {
        let text = clean("\u{feff}/* é\n*/.version 8.0 // ü\r\n.file 1 \"é//x\"\0junk".as_bytes());
        assert_eq!(
            text.as_deref(),
            Ok(&b"     \n  .version 8.0      \r\n.file 1 \"??//x\""[..])
        );
    }
}
