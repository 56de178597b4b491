//! PTX text to tokens.

use super::{Error, Result};

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Kind {
    Name,
    /// A directive, type or modifier, with its leading dot.
    Dotted,
    Number,
    Quoted,
    Punctuation,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub line: u32,
}

fn find(text: &[u8], pattern: &[u8]) -> Option<usize> {
    text.windows(pattern.len())
        .position(|window| window == pattern)
}

/// The length of the white space and comments at the start of `text`.
fn blank_len(text: &[u8]) -> usize {
    let mut rest = text;
    loop {
        rest = rest.trim_ascii_start();
        let comment = match rest {
            [b'/', b'/', ..] => find(rest, b"\n"),
            [b'/', b'*', body @ ..] => find(body, b"*/").map(|end| end + 4),
            _ => return text.len() - rest.len(),
        };
        rest = &rest[comment.unwrap_or(rest.len())..];
    }
}

fn lines(text: &[u8]) -> u32 {
    text.iter().filter(|&&byte| byte == b'\n').count() as u32
}

/// How the driver tells PTX from other images.
pub fn starts_like_ptx(text: &[u8]) -> bool {
    text[blank_len(text)..].starts_with(b".version")
}

/// The kind and length of the token at the start of `text`.
fn measure(text: &[u8]) -> (Kind, usize) {
    let word = |at: usize| {
        text.get(at)
            .is_some_and(|&byte| byte.is_ascii_alphanumeric() || b"_$".contains(&byte))
    };
    let end = |continues: &dyn Fn(usize) -> bool| {
        (1..text.len())
            .find(|&at| !continues(at))
            .unwrap_or(text.len())
    };
    match text[0] {
        b'0'..=b'9' => {
            let decimal = !matches!(text.get(1), Some(b'x' | b'X' | b'f' | b'F' | b'd' | b'D'));
            let exponent_sign =
                |at: usize| decimal && b"+-".contains(&text[at]) && b"eE".contains(&text[at - 1]);
            (
                Kind::Number,
                end(&|at| word(at) || text[at] == b'.' || exponent_sign(at)),
            )
        }
        b'.' => (Kind::Dotted, end(&|at| word(at) || text[at] == b':')),
        b'"' => (
            Kind::Quoted,
            text.len().min(end(&|at| text[at] != b'"') + 1),
        ),
        first if first == b'%' || word(0) => (Kind::Name, end(&word)),
        _ => (Kind::Punctuation, 1),
    }
}

/// The tokens of `source`, the last of which is [`Kind::End`].
pub fn tokenize(source: &[u8]) -> Result<Vec<Token<'_>>> {
    if let Some(at) = source.iter().position(|byte| !byte.is_ascii()) {
        return Err(Error::at(
            1 + lines(&source[..at]),
            "Unexpected non-ASCII character encountered",
        ));
    }
    let mut rest = str::from_utf8(source).expect("ASCII is UTF-8");
    let mut tokens = Vec::new();
    let mut line = 1;
    loop {
        let (blank, text) = rest.split_at(blank_len(rest.as_bytes()));
        line += lines(blank.as_bytes());
        if text.is_empty() {
            tokens.push(Token {
                kind: Kind::End,
                text,
                line,
            });
            return Ok(tokens);
        }
        let (kind, len) = measure(text.as_bytes());
        tokens.push(Token {
            kind,
            text: &text[..len],
            line,
        });
        rest = &text[len..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_at_dots_and_counts_lines_through_comments() {
        let tokens = tokenize(b"ld.shared::cta.f32/* a\r\nb */%f1,1.5e-3 0x1e-1// c").unwrap();
        let texts: Vec<_> = tokens.iter().map(|token| token.text).collect();
        assert_eq!(
            texts,
            [
                "ld",
                ".shared::cta",
                ".f32",
                "%f1",
                ",",
                "1.5e-3",
                "0x1e",
                "-",
                "1",
                ""
            ]
        );
        assert_eq!(tokens[3].line, 2);
    }
}
