//! Reads just enough of PTX text to hand it over cleanly and to know its kernels' parameters.

use super::entry::{Entries, Entry};
use super::limits;
use super::reader::bad_image;
use crate::code::fallible;
use crate::code::types::Class;
use crate::error::Result;
use memchr::{memchr, memchr2, memmem};
use std::iter::{self, Peekable};

/// The text up to its first NUL, without the byte-order mark that the driver refuses.
pub fn text_in(bytes: &[u8]) -> &[u8] {
    let text = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
    &text[..memchr(0, text).unwrap_or(text.len())]
}

/// Checks that `text`, which is that of `bytes` with its comments blanked, is PTX.
pub fn check(text: &[u8], bytes: &[u8]) -> Result<()> {
    let has = |word: &str| memmem::find(text, word.as_bytes()).is_some();
    let start = text.trim_ascii_start();
    if start.starts_with(b".version") || (start.starts_with(b"#") && has(".version")) {
        return check_nesting(text);
    }
    let cause = if bytes
        .iter()
        .all(|&byte| byte == 0 || byte.is_ascii_whitespace())
    {
        "the image is empty"
    } else if has("__global__") || has("__device__") || has("#include") {
        "this is CUDA C++ source, not PTX; give it to CudaModule.compile, or to nvcc -ptx"
    } else if b".version".starts_with(start.trim_ascii_end())
        && memchr(0, &bytes[..bytes.len() - 1]).is_none()
    {
        "the PTX is cut off before its .version directive"
    } else {
        "the image is not a cubin, a fat binary or PTX (ASCII or UTF-8 text that begins with .version)"
    };
    Err(bad_image(cause))
}

fn check_nesting(text: &[u8]) -> Result<()> {
    let mut depth = 0_usize;
    for token in tokens(text) {
        match token {
            b"(" | b"[" | b"{" => depth += 1,
            b")" | b"]" | b"}" => depth = depth.saturating_sub(1),
            _ => continue,
        }
        limits::check_ptx_nesting(depth)?;
    }
    Ok(())
}

/// The length of the comment that `text` begins with, if it does.
fn comment_len(text: &[u8]) -> Option<usize> {
    match text {
        [b'/', b'/', ..] => Some(memchr2(b'\n', b'\r', text).unwrap_or(text.len())),
        [b'/', b'*', body @ ..] => {
            Some(memmem::find(body, b"*/").map_or(text.len(), |end| end + 4))
        }
        _ => None,
    }
}

/// The same for a string. PTX has no escapes.
fn string_len(text: &[u8]) -> Option<usize> {
    let body = text.strip_prefix(b"\"")?;
    Some(memchr2(b'"', b'\n', body).map_or(text.len(), |end| end + 2))
}

/// Turns comments into spaces, and non-ASCII bytes in strings, such as file names, into `?`, since
/// the driver refuses such bytes. Lines keep their numbers.
pub fn blank_comments(text: &mut [u8]) {
    let mut at = 0;
    while let Some(found) = memchr2(b'/', b'"', &text[at..]) {
        let rest = &mut text[at + found..];
        let comment = comment_len(rest);
        let len = comment.or(string_len(rest)).unwrap_or(1);
        for byte in rest[..len].iter_mut().filter(|byte| **byte != b'\n') {
            if comment.is_some() {
                *byte = b' ';
            } else if !byte.is_ascii() {
                *byte = b'?';
            }
        }
        at += found + len;
    }
}

/// Whether cleaned text stops in the middle of a function or statement.
pub fn is_cut_off(text: &[u8]) -> bool {
    let count = |byte| memchr::memchr_iter(byte, text).count();
    count(b'{') > count(b'}') || !matches!(text.trim_ascii_end().last(), Some(b'}' | b';' | b'"'))
}

/// Directives with their dot, names, numbers, strings, and other characters one by one.
fn tokens(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$');
    iter::from_fn(move || {
        rest = rest.trim_ascii_start();
        while let Some(len) = comment_len(rest) {
            rest = rest[len..].trim_ascii_start();
        }
        let (first, others) = rest.split_first()?;
        let len = if in_word(first) || matches!(first, b'.' | b'%') {
            1 + others.iter().take_while(|byte| in_word(byte)).count()
        } else {
            string_len(rest).unwrap_or(1)
        };
        rest.split_off(..len)
    })
}

/// The major and minor number of its `.version`.
pub fn version(text: &[u8]) -> Option<(u16, u16)> {
    let mut after = tokens(text)
        .skip_while(|&token| token != b".version")
        .skip(1);
    let number = |digits: &[u8]| str::from_utf8(digits).ok()?.parse().ok();
    Some((
        number(after.next()?)?,
        number(after.next()?.strip_prefix(b".")?)?,
    ))
}

/// The kernels that PTX text defines. What is malformed is left for the driver to refuse.
pub fn entries(text: &[u8]) -> Result<Entries> {
    let mut tokens = tokens(text).peekable();
    let mut found = Entries::new();
    while tokens.any(|token| token == b".entry") {
        let name = tokens.next().and_then(|name| str::from_utf8(name).ok());
        if let (Some(name), Some(entry)) = (name, read_kernel(&mut tokens)?) {
            fallible::insert(&mut found, fallible::string(&[name])?, entry)?;
        }
    }
    Ok(found)
}

/// Reads a kernel from its name on. Gives `None` for a declaration, which has no body.
fn read_kernel<'a>(tokens: &mut Peekable<impl Iterator<Item = &'a [u8]>>) -> Result<Option<Entry>> {
    let mut entry = Entry::default();
    if tokens.next_if(|&token| token == b"(").is_some() {
        while tokens.peek().is_some_and(|&token| token != b")") {
            let parameter =
                iter::from_fn(|| tokens.next_if(|&token| !matches!(token, b"," | b")")));
            fallible::push(&mut entry.types.classes, classify(parameter))?;
            tokens.next_if(|&token| token == b",");
        }
    }
    while let Some(token) = tokens.next() {
        match token {
            b"{" => {
                entry.never_waits = !may_wait(tokens);
                return Ok(Some(entry));
            }
            b";" => break,
            // The one directive here that ends in a semicolon.
            b".pragma" => drop(tokens.find(|&token| token == b";")),
            b".reqntid" => entry.block = read_extents(tokens),
            b".blocksareclusters" => entry.blocks_are_clusters = true,
            // The others, such as `.maxntid` and `.reqnctapercluster`, take numbers or nothing,
            // and the driver reports what they say.
            _ => {}
        }
    }
    Ok(None)
}

/// Reads a body to its end, and returns whether it has a call, or may read memory afresh in a loop.
fn may_wait<'a>(body: impl Iterator<Item = &'a [u8]>) -> bool {
    let (mut depth, mut has_label, mut loops, mut rereads) = (1, false, false, false);
    for token in body {
        match token {
            b"{" => depth += 1,
            b"}" if depth == 1 => break,
            b"}" => depth -= 1,
            b":" => has_label = true,
            b"bra" | b"brx" => loops |= has_label,
            b"call" => (loops, rereads) = (true, true),
            b"atom" | b"membar" | b"fence" | b".volatile" | b".relaxed" | b".acquire" | b".cv"
            | b".cg" => rereads = true,
            _ => {}
        }
    }
    loops && rereads
}

fn classify<'a>(parameter: impl Iterator<Item = &'a [u8]>) -> Class {
    let (mut class, mut is_aggregate) = (Class::Untyped, false);
    for token in parameter {
        match token {
            b".u8" | b".u16" | b".u32" | b".u64" => class = Class::Integer,
            b".s8" | b".s16" | b".s32" | b".s64" => class = Class::Integer,
            b".f16" | b".f32" | b".f64" => class = Class::Floating,
            b".ptr" => class = Class::Pointer,
            b".texref" | b".surfref" | b".samplerref" if class == Class::Pointer => {
                class = Class::Integer
            }
            b"[" | b".v2" | b".v4" => is_aggregate = true,
            _ => {}
        }
    }
    if is_aggregate { Class::Untyped } else { class }
}

/// Reads `x`, `x, y` or `x, y, z`.
fn read_extents<'a>(tokens: &mut Peekable<impl Iterator<Item = &'a [u8]>>) -> Option<[u32; 3]> {
    let mut extents = [1; 3];
    for extent in &mut extents {
        *extent = integer(tokens.next()?)?;
        if tokens.next_if(|&token| token == b",").is_none() {
            break;
        }
    }
    Some(extents)
}

fn integer(token: &[u8]) -> Option<u32> {
    let (digits, radix) = match token.strip_suffix(b"U").unwrap_or(token) {
        b"WARP_SZ" => return Some(32),
        [b'0', b'x' | b'X', digits @ ..] => (digits, 16),
        [b'0', b'b' | b'B', digits @ ..] => (digits, 2),
        digits @ [b'0', ..] => (digits, 8),
        digits => (digits, 10),
    };
    u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::code::types::KernelTypes;
    use Class::{Floating, Integer, Pointer, Untyped};

    fn of(classes: Vec<Class>) -> KernelTypes {
        KernelTypes {
            classes,
            ..KernelTypes::default()
        }
    }

    #[test]
    fn reads_hand_written_heads() {
        let found = entries(
            b".file 1 \"a.entry b(.param .f32 x){\"\n.entry%bare.maxnreg 32{ret;} // .entry gone(){\n\
              .visible .entry\tk ( .param.u64 .ptr .align 1 f32, /* .param .u8 no, */ .param .f32 a\n\
              ,.param .align 4 .f32 v[2], .param .b32 u32 ) .reqntid 8, 4 .minnctapersm 1 {}\n\
              .extern .entry k(.param .u8 declared);",
        );
        let k = Entry {
            types: of(vec![Pointer, Floating, Untyped, Untyped]),
            block: Some([8, 4, 1]),
            ..plain()
        };
        assert_eq!(
            found.unwrap(),
            Entries::from([("%bare".into(), plain()), ("k".into(), k)])
        );
    }

    fn plain() -> Entry {
        Entry {
            never_waits: true,
            ..Entry::default()
        }
    }

    #[test]
    fn tells_the_kernels_that_may_wait_for_a_write() {
        for (body, never_waits) in [
            ("@p bra END; atom.global.add.u32 a, [b], 1; END: ret;", true),
            ("L: ld.global.v2.u32 {a, b}, [c]; @p bra L;", true),
            ("L: { ld.volatile.global.u32 a, [b]; } @p bra L;", false),
            ("{ } L: ld.acquire.sys.u32 a, [b]; @p bra.uni L;", false),
            ("L: atom.global.cas.b32 a, [b], 0, 1; @p bra L;", false),
            ("call.uni wait, ();", false),
        ] {
            let text = format!(".entry k() {{ {body} }} .entry next() {{ call f; }}");
            let found = entries(text.as_bytes()).unwrap();
            assert_eq!(found["k"].never_waits, never_waits, "{body}");
            assert!(!found["next"].never_waits);
        }
    }

    fn kernel(parameters: &str, directives: &str) -> Entry {
        let text = format!(".entry k({parameters}) {directives} {{ ret; }}");
        entries(text.as_bytes()).unwrap().remove("k").expect(&text)
    }

    #[test]
    fn no_directive_hides_another_or_the_types() {
        let directives = [
            ".pragma \"nounroll\";",
            ".pragma \"a;{b\", \".reqntid 9\", \"// c\\\";",
            ".pragma \".blocksareclusters\";",
            ".maxnreg 32",
            ".local_maxnreg 32",
            ".maxntid 64, 2, 1",
            ".minnctapersm 2",
            ".maxnctapersm 2",
            ".explicitcluster",
            ".reqnctapercluster 2, 1",
            ".maxclusterrank 8",
            ".blocksareclusters",
            "\n#line 3 \"a.cu\"\n",
        ];
        for before in directives {
            for after in directives {
                let expected = Entry {
                    types: of(vec![Floating]),
                    block: Some([8, 2, 1]),
                    blocks_are_clusters: [before, after].contains(&".blocksareclusters"),
                    ..plain()
                };
                let head = format!("{before} .reqntid 8, 2 {after}");
                assert_eq!(kernel(".param .f32 x", &head), expected, "{head}");
            }
        }
    }

    #[test]
    fn reads_a_block_size_in_every_notation() {
        assert_eq!(
            kernel("", ".reqntid 0x10, 010, 0b11").block,
            Some([16, 8, 3])
        );
        assert_eq!(kernel("", ".reqntid WARP_SZ,2U").block, Some([32, 2, 1]));
        assert_eq!(kernel("", ".reqntid 8 .reqntid 16").block, Some([16, 1, 1]));
    }

    #[test]
    fn classifies_every_form_of_parameter() {
        for (parameter, class) in [
            (".param .u64 .ptr.global.align 16 p", Pointer),
            (".param .u64 .ptr .texref p", Integer),
            (".param .f32 .align 8 %x", Floating),
            (".param .align 2 .f16 x", Floating),
            (".param .f32 x [1]", Untyped),
            (".param .b128 x", Untyped),
            (".param .texref t", Untyped),
            (".param .surfref s", Untyped),
            (".param .samplerref s", Untyped),
        ] {
            let found = kernel(&format!("{parameter}, .param .s8 last"), "");
            assert_eq!(found.types.classes, [class, Integer], "{parameter}");
        }
    }
}
