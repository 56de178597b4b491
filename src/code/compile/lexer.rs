//! Splits C++ text into tokens, as far as finding its brackets and includes needs.

use crate::code::fallible;
use crate::error::Result;
use memchr::{memchr, memmem};
use std::ops::Range;

pub fn without_byte_order_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text)
}

/// Joins each line that ends in a backslash to the next. Later lines keep their numbers.
pub fn join_continued_lines(text: &[u8]) -> Result<Vec<u8>> {
    let mut joined = fallible::with_capacity(text.len())?;
    let mut removed = 0;
    let mut rest = text;
    while !rest.is_empty() {
        let line;
        (line, rest) = rest.split_at(memchr(b'\n', rest).map_or(rest.len(), |end| end + 1));
        if let [start @ .., b'\\', b'\n'] | [start @ .., b'\\', b'\r', b'\n'] = line {
            joined.extend_from_slice(start);
            removed += 1;
        } else {
            joined.extend_from_slice(line);
            joined.resize(joined.len() + std::mem::take(&mut removed), b'\n');
        }
    }
    Ok(joined)
}

/// Turns each carriage return that ends a line by itself into a line feed, which is the only line
/// end that NVRTC knows. Says whether there was one.
pub fn end_lines_with_line_feeds(text: &mut [u8]) -> bool {
    let (mut at, mut changed) = (0, false);
    while let Some(distance) = memchr(b'\r', &text[at..]) {
        let start = at + distance;
        at = start
            + text[start..]
                .iter()
                .take_while(|&&byte| byte == b'\r')
                .count();
        if text.get(at) != Some(&b'\n') {
            text[start..at].fill(b'\n');
            changed = true;
        }
    }
    changed
}

/// The name in `"name"` or `<name>`.
pub fn delimited(text: &[u8]) -> Option<&[u8]> {
    let (close, rest) = match text {
        [b'"', rest @ ..] => (b'"', rest),
        [b'<', rest @ ..] => (b'>', rest),
        _ => return None,
    };
    memchr::memchr2(close, b'\n', rest)
        .filter(|&end| rest[end] == close)
        .map(|end| &rest[..end])
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// Where the first token from `at` on lies. A line end is a token, and comments are not.
pub fn next_token(text: &[u8], mut at: usize) -> Option<Range<usize>> {
    loop {
        let rest = &text[at..];
        at += match rest {
            [] => return None,
            [b' ' | b'\t' | b'\r' | 0x0b | 0x0c, ..] => 1,
            [b'/', b'/', ..] => memchr(b'\n', rest).unwrap_or(rest.len()),
            [b'/', b'*', body @ ..] => memmem::find(body, b"*/").map_or(rest.len(), |end| end + 4),
            _ => return Some(at..at + token_len(rest)),
        };
    }
}

fn token_len(text: &[u8]) -> usize {
    let len_while = |continues: fn(u8) -> bool| text.iter().take_while(|&&b| continues(b)).count();
    match text[0] {
        b'"' | b'\'' => quoted_len(text),
        b'0'..=b'9' => len_while(|byte| is_in_word(byte) || matches!(byte, b'.' | b'\'')),
        first if is_in_word(first) => {
            let (word, rest) = text.split_at(len_while(is_in_word));
            let is_raw = matches!(word, b"R" | b"LR" | b"uR" | b"UR" | b"u8R");
            word.len() + is_raw.then(|| raw_string_len(rest)).flatten().unwrap_or(0)
        }
        _ => 1,
    }
}

/// A literal that is never closed, as in the prose of an `#error`, ends with its line.
fn quoted_len(text: &[u8]) -> usize {
    let mut at = 1;
    while let Some(&byte) = text.get(at).filter(|&&byte| byte != b'\n') {
        at += if byte == b'\\' { 2 } else { 1 };
        if byte == text[0] {
            break;
        }
    }
    at.min(text.len())
}

/// The length of `"mark(...)mark"`.
fn raw_string_len(text: &[u8]) -> Option<usize> {
    const LONGEST_MARK: usize = 16;
    let after_quote = text.strip_prefix(b"\"")?;
    let mark_len = after_quote
        .iter()
        .take(LONGEST_MARK + 1)
        .position(|&byte| byte == b'(')?;
    let close = [b")", &after_quote[..mark_len], b"\""].concat();
    Some(memmem::find(text, &close).map_or(text.len(), |end| end + close.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_in_comments_and_literals_are_not_tokens() {
        let text = br#"a->b /* ( */ 1'000 '(' "\"(" R"x()" ()x" << ( // ("#;
        let ranges = std::iter::successors(next_token(text, 0), |last| next_token(text, last.end));
        let tokens: Vec<_> = ranges
            .map(|range| str::from_utf8(&text[range]).unwrap())
            .collect();
        assert_eq!(
            tokens.join("|"),
            r#"a|-|>|b|1'000|'('|"\"("|R"x()" ()x"|<|<|("#
        );
    }

    #[test]
    fn joining_keeps_the_numbers_of_later_lines() {
        assert_eq!(
            join_continued_lines(b"a\\\nb\\\r\nc\nd\\").unwrap(),
            b"abc\n\n\nd\\"
        );
    }
}
