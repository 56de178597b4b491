//! Brings into memory the headers that NVRTC cannot read itself: those in a jar or another of
//! Java's file systems, and those whose lines end in a carriage return alone.
//!
//! NVRTC finds a header in memory only by the very text of the `#include`. So each header gets its
//! full name, and each `#include` that finds it is rewritten to that name.

use super::lexer;
use super::limits::{self, SOURCE_BYTES};
use super::request::{Request, folder_of};
use crate::code::fallible;
use crate::error::Result;
use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// Stops a header that includes itself under ever longer names.
const MOST_HEADERS: usize = 10_000;

type Read<'a> = &'a mut dyn FnMut(usize, &str) -> Result<Option<Vec<u8>>>;

/// The folders that only Java can read.
pub struct JavaFolders<'a> {
    /// The URI of each. Those among a request's include folders are searched.
    pub names: &'a [String],
    /// Whether the source is in the first.
    pub has_source: bool,
    /// Gives the file, if there is one, at a relative path from the folder with that index.
    pub read: Read<'a>,
}

#[derive(Clone)]
enum Folder {
    Disk(PathBuf),
    /// An index among the Java folders, and a path from there.
    Java(usize, String),
}

struct Gatherer<'a, 'b> {
    java: &'a mut JavaFolders<'b>,
    searched: Vec<Folder>,
    /// The names of the request's own headers, and of those found so far.
    known: HashSet<String>,
    /// The name, text and folder of each header whose includes are still to be followed.
    pending: Vec<(String, Vec<u8>, Folder)>,
    bytes: usize,
    is_needed: bool,
}

/// The request with its headers in memory, or `None` if NVRTC can read them where they are.
pub fn gather(request: &Request, java: &mut JavaFolders) -> Result<Option<Request>> {
    let folder = |name: &String| match java.names.iter().position(|own| own == name) {
        Some(index) => Folder::Java(index, String::new()),
        None => Folder::Disk(name.into()),
    };
    let home = match java.has_source {
        true => Folder::Java(0, String::new()),
        false => Folder::Disk(folder_of(Path::new(&request.name)).into()),
    };
    let flagged = request.flags.iter().filter_map(|flag| {
        let path = ["-I", "--include-path="]
            .iter()
            .find_map(|option| flag.strip_prefix(option));
        Some(Folder::Disk(path?.trim().into()))
    });
    let mut gatherer = Gatherer {
        searched: flagged
            .chain(request.include_folders.iter().map(folder))
            .collect(),
        java,
        known: request
            .headers
            .iter()
            .map(|(name, _)| name.clone())
            .collect(),
        pending: Vec::new(),
        bytes: request.size(),
        is_needed: false,
    };
    let source = gatherer.rewrite(&request.source, &home)?;
    let mut headers = Vec::new();
    for (name, text) in &request.headers {
        headers.push((name.clone(), gatherer.rewrite(text, &home)?));
    }
    while let Some((name, text, folder)) = gatherer.pending.pop() {
        headers.push((name, gatherer.rewrite(&text, &folder)?));
    }
    Ok(gatherer.is_needed.then(|| Request {
        name: request.name.clone(),
        source,
        headers,
        include_folders: request.include_folders.clone(),
        defines: request.defines.clone(),
        instantiations: request.instantiations.clone(),
        flags: request.flags.clone(),
    }))
}

/// As [`gather`], with no folders of Java's.
pub fn from_disk(request: &Request) -> Result<Option<Request>> {
    let mut java = JavaFolders {
        names: &[],
        has_source: false,
        read: &mut |_, _| Ok(None),
    };
    gather(request, &mut java)
}

impl Gatherer<'_, '_> {
    /// Gives a text the full names of the headers that it includes.
    fn rewrite(&mut self, text: &[u8], beside: &Folder) -> Result<Vec<u8>> {
        let (mut rewritten, mut done) = (Vec::new(), 0);
        let mut append = |part: &[u8]| fallible::extend(&mut rewritten, part);
        for operand in operands(text) {
            let Ok(name) = str::from_utf8(&text[operand.start + 1..operand.end - 1]) else {
                continue;
            };
            let beside = (text[operand.start] == b'"').then_some(beside);
            if let Some(found) = self.search(name, beside)? {
                append(&text[done..operand.start])?;
                append(format!("\"{found}\"").as_bytes())?;
                done = operand.end;
            }
        }
        append(&text[done..])?;
        Ok(rewritten)
    }

    /// The full name of the header that an `#include` finds, unless that is left to NVRTC.
    fn search(&mut self, name: &str, beside: Option<&Folder>) -> Result<Option<String>> {
        if self.known.contains(name) {
            return Ok(None);
        }
        for folder in beside.into_iter().chain(&self.searched.clone()) {
            let found = match folder {
                Folder::Disk(folder) => self.on_disk(&folder.join(name))?,
                Folder::Java(..) if name.starts_with('/') => None,
                Folder::Java(index, folder) => self.in_java(*index, &join(folder, name))?,
            };
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    /// What cannot be read is left for NVRTC to report, if it gets that far.
    fn on_disk(&mut self, path: &Path) -> Result<Option<String>> {
        let fits = |file: std::fs::Metadata| file.is_file() && file.len() <= SOURCE_BYTES as u64;
        let real = path
            .canonicalize()
            .ok()
            .filter(|real| real.metadata().is_ok_and(fits));
        let Some(name) = real.and_then(|real| real.into_os_string().into_string().ok()) else {
            return Ok(None);
        };
        if !self.known.contains(&name) {
            let Ok(text) = std::fs::read(path) else {
                return Ok(None);
            };
            self.add(&name, text, Folder::Disk(folder_of(path).into()))?;
        }
        Ok(Some(name))
    }

    fn in_java(&mut self, index: usize, path: &str) -> Result<Option<String>> {
        let name = join(&self.java.names[index], path);
        if !self.known.contains(&name) {
            let Some(text) = (self.java.read)(index, path)? else {
                return Ok(None);
            };
            self.is_needed = true;
            self.add(&name, text, Folder::Java(index, join(path, "..")))?;
        }
        Ok(Some(name))
    }

    fn add(&mut self, name: &str, mut text: Vec<u8>, folder: Folder) -> Result<()> {
        self.bytes += text.len();
        limits::check_size(self.bytes)?;
        if self.known.len() >= MOST_HEADERS {
            return Err(limits::exceeded(MOST_HEADERS, "headers"));
        }
        self.is_needed |= lexer::end_lines_with_line_feeds(&mut text);
        self.known.insert(name.into());
        self.pending.push((name.into(), text, folder));
        Ok(())
    }
}

/// Follows a relative path from a folder. Any `..` that is left leads the result.
fn join(folder: &str, path: &str) -> String {
    let mut parts: Vec<_> = folder.split_terminator('/').collect();
    for part in path.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|&last| last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// Where each `"name"` or `<name>` of an `#include` or a `__has_include` lies.
fn operands(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut at = text.len() - lexer::without_byte_order_mark(text).len();
    let mut before: [&[u8]; 2] = [b"", b""];
    std::iter::from_fn(move || {
        loop {
            let token = lexer::next_token(text, at)?;
            at = token.end;
            let is_operand = matches!(before, [b"#", b"include"] | [b"__has_include", b"("]);
            before = [before[1], &text[token.clone()]];
            if is_operand && let Some(name) = lexer::delimited(&text[token.start..]) {
                at = token.start + name.len() + 2;
                return Some(token.start..at);
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gathers a source that lies in `jar:/k`, where `read` gives the files.
    fn gathered(source: &[u8], read: impl Fn(&str) -> Option<Vec<u8>>) -> Result<Option<Request>> {
        let request = Request {
            source: source.into(),
            ..Request::default()
        };
        let mut java = JavaFolders {
            names: &["jar:/k".into()],
            has_source: true,
            read: &mut |_, path| Ok(read(path)),
        };
        gather(&request, &mut java)
    }

    #[test]
    fn a_header_has_one_name_however_it_is_reached() {
        let source = b"#include \"s/../../a.h\"\n# include /**/ \"../a.h\"\n// #include \"../a.h\"";
        let read = |path: &str| (path == "../a.h").then(Vec::new);
        let request = gathered(source, read).unwrap().unwrap();
        assert_eq!(request.headers, [("jar:/a.h".into(), Vec::new())]);
        assert_eq!(
            str::from_utf8(&request.source).unwrap(),
            "#include \"jar:/a.h\"\n# include /**/ \"jar:/a.h\"\n// #include \"../a.h\""
        );
    }

    #[test]
    fn endless_headers_are_an_error() {
        let next =
            |path: &str| Some(format!("#include \"{}\"", path.parse::<u32>().ok()? + 1).into());
        let outcome = gathered(b"#include \"0\"", next);
        assert!(outcome.is_err_and(|error| error.to_string().contains("headers")));
    }

    /// `FERROCUDA_FUZZ_ROUNDS` makes the run longer.
    #[test]
    fn random_text_changes_only_in_the_names_of_its_headers() {
        let words: Vec<_> =
            "#include |__has_include(|\"a\"|\"|<|>|'|/*|*/|//|\\|\n|\r|R\"(|)|é|../| "
                .split('|')
                .collect();
        let rounds = std::env::var("FERROCUDA_FUZZ_ROUNDS").map_or(20_000, |n| n.parse().unwrap());
        let (mut random, mut rewritten) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..rounds {
            let len = random.usize(..16);
            let source: String = (0..len)
                .map(|_| words[random.usize(..words.len())])
                .collect();
            let read = |path: &str| (path == "a").then(Vec::new);
            if let Some(request) = gathered(source.as_bytes(), read).unwrap() {
                let text = String::from_utf8(request.source).unwrap();
                assert!(text.contains("\"jar:/k/a\""), "{source:?}");
                assert_eq!(text.matches('\n').count(), source.matches('\n').count());
                rewritten += 1;
            }
        }
        assert!(rewritten > 0);
    }
}
