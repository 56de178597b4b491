//! Finds every file that a compilation could read, for the cache's key. NVRTC cannot list them, so
//! this follows the literal includes, in every branch and into every folder that might supply them.

use super::lexer;
use super::limits::SOURCE_BYTES;
use super::request::{Request, folder_of};
use super::standard_headers;
use crate::code::fallible;
use crate::os::files::{self, FileId};
use memchr::memmem;
use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

/// Options that bring in files by other means.
const OPAQUE_FLAGS: [&str; 8] = [
    "-I",
    "-include",
    "--include",
    "--pre-include",
    "-pch",
    "--pch",
    "-use-pch",
    "--use-pch",
];
const CLOCK_MACROS: [&str; 2] = ["__DATE__", "__TIME"];
/// Thrust includes its back ends through macros that begin like this.
const THRUST_MACROS: [&str; 3] = [
    "__THRUST_HOST_SYSTEM_",
    "__THRUST_DEVICE_SYSTEM_",
    "THRUST_MR_STD_MR_HEADER",
];
/// The folder that those macros choose from. As a name, it stands for every file under it.
const THRUST_SYSTEMS: &str = "thrust/system/";
/// Past this many paths to try, the cache is not worth its key.
const MOST_PATHS: usize = 200_000;

/// Gives `add` the folders that are searched, and the path and text of each file that is found.
/// Returns `None` if the files cannot be known.
pub fn visit(
    request: &Request,
    toolkit_folders: &[PathBuf],
    mut add: impl FnMut(&[u8]),
) -> Option<()> {
    if has_opaque_flag(request) {
        return None;
    }
    let folders: Vec<_> = request
        .include_folders
        .iter()
        .map(PathBuf::from)
        .chain(toolkit_folders.iter().cloned())
        .collect();
    for folder in &folders {
        add(folder.as_os_str().as_encoded_bytes());
    }

    let home = folder_of(Path::new(&request.name));
    let mut wanted = Vec::new();
    let mut searched = HashSet::new();
    // The toolkit's headers name the standard ones in branches that only other compilers take.
    let mut follow = |text: &[u8], beside: &[&Path], wanted: &mut Vec<PathBuf>| {
        let in_toolkit = |folder: &Path| toolkit_folders.iter().any(|own| folder.starts_with(own));
        let is_thrust = |folder: &Path| folder.iter().any(|part| part == "thrust");
        let takes_standard = !in_toolkit(beside[0]) || is_thrust(beside[0]);
        let mut names = literal_includes(text)?;
        while let Some(name) = names.pop() {
            if wanted.len() > MOST_PATHS {
                return None;
            }
            let path = files::path_from(&name);
            wanted.extend(beside.iter().map(|folder| folder.join(path)));
            if !searched.insert((name.clone(), takes_standard)) {
                continue;
            }
            for found in folders.iter().map(|folder| folder.join(path)) {
                if name == THRUST_SYSTEMS.as_bytes() {
                    list_files(&found, wanted)?;
                } else {
                    wanted.push(found);
                }
            }
            if takes_standard && let Some(text) = standard_headers::find(&name) {
                names.extend(literal_includes(text.as_bytes())?);
            }
        }
        Some(())
    };
    follow(&request.source, &[home], &mut wanted)?;
    for text in request.defines.iter().chain(&request.flags) {
        follow(text.as_bytes(), &[home], &mut wanted)?;
    }
    for (name, text) in &request.headers {
        follow(text, &[home, folder_of(Path::new(name))], &mut wanted)?;
    }

    let (mut tried, mut read) = (HashSet::new(), HashSet::new());
    while let Some(path) = wanted.pop() {
        if !tried.insert(path.clone()) {
            continue;
        }
        match path.metadata() {
            Ok(file) if file.is_file() && file.len() <= SOURCE_BYTES as u64 => {}
            Ok(file) if file.is_dir() => continue,
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                continue;
            }
            _ => return None,
        }
        // A file that appears or disappears changes the sequence of paths.
        add(path.as_os_str().as_encoded_bytes());
        // One file has many paths, but what it includes depends only on the folder it is seen in.
        let folder = FileId::of(&folder_of(&path).join(".")).ok()?;
        let fresh = read.insert((FileId::of(&path).ok()?, folder));
        let mut text = std::fs::read(&path).ok()?;
        add(&text);
        lexer::end_lines_with_line_feeds(&mut text);
        if fresh {
            follow(&text, &[folder_of(&path)], &mut wanted)?;
        }
    }
    Some(())
}

/// Whether NVRTC might look for any header.
pub fn may_have_any(request: &Request) -> bool {
    has_opaque_flag(request)
        || literal_includes(&request.source).is_none_or(|names| !names.is_empty())
}

fn has_opaque_flag(request: &Request) -> bool {
    let is_opaque = |flag: &str| OPAQUE_FLAGS.iter().any(|start| flag.starts_with(start));
    request
        .flags
        .iter()
        .any(|flag| is_opaque(flag.trim_start()))
}

/// Adds every file under a folder, if there is such a folder, in a fixed order.
fn list_files(folder: &Path, files: &mut Vec<PathBuf>) -> Option<()> {
    if !folder.is_dir() {
        return Some(());
    }
    let entries = folder
        .read_dir()
        .ok()?
        .map(|entry| Some(entry.ok()?.path()));
    let mut paths: Vec<_> = entries.collect::<Option<_>>()?;
    paths.sort();
    for path in paths {
        list_files(&path, files)?;
        files.push(path);
        if files.len() > MOST_PATHS {
            return None;
        }
    }
    Some(())
}

/// The names that `text` includes or tests for, or `None` if one is computed or the clock is read.
/// Comments and strings are not skipped: a name too many is harmless, and one too few is not.
fn literal_includes(text: &[u8]) -> Option<Vec<Vec<u8>>> {
    let text = lexer::join_continued_lines(text).ok()?;
    if CLOCK_MACROS
        .iter()
        .any(|name| memmem::find(&text, name.as_bytes()).is_some())
    {
        return None;
    }
    let mut names = Vec::new();
    for word in ["include", "INCLUDE", "import", "embed"] {
        for start in memmem::find_iter(&text, word) {
            let (before, after) = (&text[..start], &text[start + word.len()..]);
            let after = after.strip_prefix(b"_next").unwrap_or(after);
            if after
                .first()
                .is_some_and(|&next| next.is_ascii_alphanumeric() || next == b'_')
            {
                continue;
            }
            let is_test = before.ends_with(b"has_") || before.ends_with(b"HAS_");
            let operand = match skip_blanks(after) {
                [b'(', rest @ ..] if is_test => skip_blanks(rest),
                _ if is_test => continue,
                operand => operand,
            };
            match lexer::delimited(operand) {
                Some(name) => fallible::push(&mut names, fallible::copy(name).ok()?).ok()?,
                None if THRUST_MACROS
                    .iter()
                    .any(|start| operand.starts_with(start.as_bytes())) =>
                {
                    fallible::push(&mut names, THRUST_SYSTEMS.into()).ok()?;
                }
                None if is_test && defines_wrapper(last_line(&text[..start + word.len()])) => {}
                None if is_test || begins_directive(last_line(before)) => return None,
                None => {}
            }
        }
    }
    Some(names)
}

/// Skips spaces and block comments.
fn skip_blanks(mut text: &[u8]) -> &[u8] {
    loop {
        text = match text {
            [b' ' | b'\t', rest @ ..] => rest,
            [b'/', b'*', rest @ ..] => {
                memmem::find(rest, b"*/").map_or(&[], |end| &rest[end + 2..])
            }
            _ => return text,
        }
    }
}

fn last_line(text: &[u8]) -> &[u8] {
    memchr::memrchr2(b'\n', b'\r', text).map_or(text, |end| &text[end + 1..])
}

/// Whether the line defines a macro such as `_CCCL_HAS_INCLUDE`, whose uses count as tests.
fn defines_wrapper(line: &[u8]) -> bool {
    let name =
        memmem::find(line, b"define ").and_then(|at| line[at..].split(|&byte| byte == b'(').next());
    name.is_some_and(|name| name.ends_with(b"HAS_INCLUDE") || name.ends_with(b"has_include"))
}

/// Whether the word that follows this start of a line could be the name of a directive.
fn begins_directive(line: &[u8]) -> bool {
    let line = lexer::without_byte_order_mark(line).trim_ascii();
    let opening = line
        .strip_suffix(b"#")
        .or_else(|| line.strip_suffix(b"%:"))
        .map(<[u8]>::trim_ascii);
    line.ends_with(b"*/") || opening.is_some_and(|rest| rest.is_empty() || rest.ends_with(b"*/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(text: &str) -> Option<Vec<String>> {
        Some(
            literal_includes(text.as_bytes())?
                .into_iter()
                .map(|name| String::from_utf8(name).unwrap())
                .collect(),
        )
    }

    #[test]
    fn finds_every_literal_spelling() {
        let text = "#include<a>\r\n # /**/ inc\\\nlude /* x */ \"b\"\n#if __has_include( <c> )\n// we include more\n";
        assert_eq!(names(text).unwrap(), ["a", "b", "c"]);
        let wrapped = "#define __has_include(x) 0\n#define X_HAS_INCLUDE(h) __has_include(h)\n#if X_HAS_INCLUDE(<d>)";
        assert_eq!(names(wrapped).unwrap(), ["d"]);
    }

    #[test]
    fn gives_up_on_what_it_cannot_know() {
        for text in [
            "#include NAME",
            "/* */ # /* */ include NAME",
            "#if __has_include(NAME)",
            "#if X_HAS_INCLUDE(NAME)",
            "#define THERE(h) __has_include(h)",
            "puts(__TIME__)",
        ] {
            assert_eq!(names(text), None, "{text}");
        }
    }
}
