//! Reads a request as NVRTC's preprocessor will, to measure its nesting before NVRTC meets it.
//!
//! Macros are expanded and includes followed, since a few lines of either can nest without bound.
//! A branch is read unless it cannot be taken, and a source whose macros depend on the branch is
//! read again with their other definitions. The toolkit's own headers are trusted, and are not read.

mod conditions;
mod macros;

use self::conditions::Conditions;
use self::macros::{Definition, Macro};
use super::lexer;
use super::limits::{INCLUDE_DEPTH, MACRO_TOKENS, SOURCE_BYTES};
use super::nesting::Nesting;
use super::request::Request;
use crate::code::fallible;
use crate::driver::Status;
use crate::error::{Error, Result};
use crate::os::files::{self, FileId};
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// Enough for [`measure`], which recurses once for each level of macro calls.
pub const STACK_BYTES: usize = 8 << 20;

/// How many times a source is read at most, each time with other definitions of its macros.
const MOST_READINGS: usize = 6;
/// What looking for a header counts as, so that headers cannot multiply without bound.
const TOKENS_PER_INCLUDE: usize = 50;

/// A part of [`Preprocessor::text`].
#[derive(Clone, Copy)]
struct Token {
    start: u32,
    end: u32,
    /// It named a macro inside that macro's own expansion, so it is never expanded.
    is_final: bool,
}

/// What is to be read before any more of a file.
enum Pending {
    Token(Token),
    EndOfMacro(Rc<Macro>),
    /// The end of tokens that are expanded on their own.
    Stop,
}

struct OpenFile {
    path: PathBuf,
    /// Its place in [`Preprocessor::text`].
    range: Range<usize>,
    at: usize,
    /// A token has been read from the current line.
    is_in_line: bool,
    /// It has been read before, so its tokens count like those of a macro.
    is_repeat: bool,
    /// How many `#if`s were open where it was included.
    outer_groups: usize,
}

#[derive(Default)]
struct Preprocessor<'a> {
    /// Every file so far, and the tokens that `##` has made.
    text: Vec<u8>,
    /// The innermost include is last.
    open_files: Vec<OpenFile>,
    /// The next to be read is last.
    pending: Vec<Pending>,
    /// The definitions that each name may have. The latest is last.
    macros: HashMap<Vec<u8>, Vec<Definition>>,
    /// Which reading of the source this is, from 0.
    reading: usize,
    /// The most definitions that a name has had to choose from where it was used.
    most_choices: usize,
    conditions: Conditions,
    /// What `#pragma push_macro` has saved for each name.
    pushed: HashMap<Vec<u8>, Vec<Vec<Definition>>>,
    /// The request's own headers.
    headers: HashMap<&'a Path, &'a str>,
    folders: Vec<&'a Path>,
    /// Where each header that has been read is in `text`.
    headers_read: HashMap<&'a Path, Range<usize>>,
    files_read: HashMap<FileId, Range<usize>>,
    /// Where the headers with `#pragma once` start in `text`.
    once_only: HashSet<usize>,
    /// Of the request and the files read.
    source_bytes: usize,
    macro_depth: usize,
    macro_tokens: usize,
    nesting: Nesting,
}

/// Measures a request, or refuses one that goes past a limit.
pub fn measure(request: &Request) -> Result<Nesting> {
    let (mut nesting, mut choices) = read_once(request, 0)?;
    let mut reading = 1;
    while reading < choices.min(MOST_READINGS) {
        let (other, other_choices) = read_once(request, reading)?;
        nesting.cover(&other);
        choices = choices.max(other_choices);
        reading += 1;
    }
    Ok(nesting)
}

/// Gives the nesting in one reading, and the most definitions that a macro had to choose from.
fn read_once(request: &Request, reading: usize) -> Result<(Nesting, usize)> {
    let headers = request.headers.iter();
    let folders = request.include_folders.iter().map(String::as_str);
    let mut reader = Preprocessor {
        headers: headers
            .map(|(name, text)| (Path::new(name), &text[..]))
            .collect(),
        folders: folders
            .chain(flag_values(request, ["-I", "--include-path"]))
            .map(Path::new)
            .collect(),
        source_bytes: request.size(),
        reading,
        ..Preprocessor::default()
    };
    match reader.read_request(request) {
        Ok(()) => Ok((reader.nesting, reader.most_choices)),
        Err(error) => Err(error.because(reader.position())),
    }
}

/// The values that the raw flags give to an option with these two names.
fn flag_values<'a>(request: &'a Request, names: [&'a str; 2]) -> impl Iterator<Item = &'a str> {
    let flags = &request.flags;
    flags.iter().enumerate().filter_map(move |(index, flag)| {
        match names
            .iter()
            .find_map(|name| flag.trim().strip_prefix(name))?
        {
            "" => flags.get(index + 1).map(String::as_str),
            value => Some(value.trim_start_matches(['=', ' '])),
        }
    })
}

impl Token {
    fn at(range: Range<usize>) -> Self {
        Self {
            start: range.start as u32,
            end: range.end as u32,
            is_final: false,
        }
    }

    fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Files and directives.
impl Preprocessor<'_> {
    fn read_request(&mut self, request: &Request) -> Result<()> {
        let defines = request.defines.iter().map(String::as_str);
        for define in defines.chain(flag_values(request, ["-D", "--define-macro"])) {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            let line = fallible::string(&["#define ", name, " ", value])?;
            self.read("the options", line.as_bytes())?;
        }
        // An option that undefines a macro leaves it in doubt, whatever the order of the options.
        for name in flag_values(request, ["-U", "--undefine-macro"]) {
            let lines = fallible::string(&["#if __UNKNOWN\n#undef ", name, "\n#endif"])?;
            self.read("the options", lines.as_bytes())?;
        }
        for header in flag_values(request, ["-include", "--pre-include"]) {
            let line = fallible::string(&["#include \"", header, "\""])?;
            self.read(&request.name, line.as_bytes())?;
        }
        self.read(&request.name, &request.source)?;
        for name in &request.instantiations {
            self.read(
                "the instantiations",
                fallible::string(&[name, ";"])?.as_bytes(),
            )?;
        }
        Ok(())
    }

    fn read(&mut self, name: &str, text: &[u8]) -> Result<()> {
        self.open_files.clear();
        self.open(name.into(), text)?;
        while let Some(token) = self.next_expanded()? {
            self.nesting.add(&self.text[token.range()])?;
        }
        Ok(())
    }

    fn open(&mut self, path: PathBuf, text: &[u8]) -> Result<()> {
        let at = self.text.len();
        let joined = lexer::join_continued_lines(lexer::without_byte_order_mark(text))?;
        fallible::extend(&mut self.text, joined.into_iter())?;
        self.enter(path, at..self.text.len(), false)
    }

    fn enter(&mut self, path: PathBuf, range: Range<usize>, is_repeat: bool) -> Result<()> {
        INCLUDE_DEPTH.check(self.open_files.len())?;
        self.open_files.push(OpenFile {
            path,
            at: range.start,
            range,
            is_in_line: false,
            is_repeat,
            outer_groups: self.conditions.depth(),
        });
        Ok(())
    }

    /// Reads a header again, unless it forbids that, or includes itself on an unknown condition.
    fn reopen(&mut self, path: PathBuf, range: Range<usize>) -> Result<()> {
        let mut open = self.open_files.iter().filter(|file| file.range == range);
        let may_not_end = open
            .nth(1)
            .is_some_and(|file| self.conditions.is_in_doubt_from(file.outer_groups));
        if may_not_end || self.once_only.contains(&range.start) {
            return Ok(());
        }
        self.enter(path, range, true)
    }

    fn file(&mut self) -> &mut OpenFile {
        self.open_files.last_mut().expect("a file is open")
    }

    fn count_tokens(&mut self, count: usize) -> Result<()> {
        self.macro_tokens += count;
        MACRO_TOKENS.check(self.macro_tokens)
    }

    /// The file and line being read, as NVRTC's log would give them.
    fn position(&self) -> String {
        self.open_files.last().map_or(String::new(), |file| {
            let ends = memchr::memchr_iter(b'\n', &self.text[file.range.start..file.at]).count();
            format!("at {}({})", file.path.display(), ends + 1)
        })
    }

    fn spelling(&self, token: Token) -> &[u8] {
        &self.text[token.range()]
    }

    /// The next token of the innermost file, which may be a line end.
    fn next_in_file(&mut self) -> Option<Token> {
        let file = self.open_files.last_mut()?;
        let found = lexer::next_token(&self.text[..file.range.end], file.at);
        let end = found.as_ref().map_or(file.range.end, |range| range.end);
        if file.is_repeat {
            self.macro_tokens += 1 + (end - file.at) / 64;
        }
        file.at = end;
        file.is_in_line = found
            .clone()
            .is_some_and(|range| &self.text[range] != b"\n");
        found.map(Token::at)
    }

    /// The next token before expansion. Directives are carried out on the way.
    fn next(&mut self) -> Result<Option<Token>> {
        while let Some(pending) = self.pending.pop() {
            match pending {
                Pending::Token(token) => return Ok(Some(token)),
                Pending::EndOfMacro(ended) => ended.is_expanding.set(false),
                Pending::Stop => {
                    self.pending.push(Pending::Stop);
                    return Ok(None);
                }
            }
        }
        loop {
            let is_in_line = self.open_files.last().is_some_and(|file| file.is_in_line);
            match self.next_in_file() {
                Some(token) => match self.spelling(token) {
                    b"\n" => {}
                    b"#" if !is_in_line => self.directive()?,
                    _ => return Ok(Some(token)),
                },
                None if self.open_files.len() > 1 => drop(self.open_files.pop()),
                None => return Ok(None),
            }
        }
    }

    fn directive(&mut self) -> Result<()> {
        let mut line = Vec::new();
        while let Some(token) = self.next_in_file() {
            if self.spelling(token) == b"\n" {
                // An error is to name this line, not the next.
                self.open_files.last_mut().expect("a file is open").at -= 1;
                break;
            }
            fallible::push(&mut line, token)?;
        }
        let [name, ref operands @ ..] = line[..] else {
            return Ok(());
        };
        match (self.spelling(name), operands) {
            (b"define", &[name, ref rest @ ..]) => self.define(name, rest),
            (b"include" | b"include_next", _) => self.include(operands),
            (b"undef", &[name, ..]) => self.set_macro(name, None),
            (b"if" | b"ifdef" | b"ifndef", _) => self.begin_group(name, operands),
            (b"elif" | b"elifdef" | b"elifndef" | b"else", _) => self.next_branch(name, operands),
            (b"endif", _) => {
                self.conditions.end_group();
                Ok(())
            }
            (b"pragma", &[word]) if self.spelling(word) == b"once" => {
                let start = self.file().range.start;
                self.once_only.insert(start);
                Ok(())
            }
            (b"pragma", &[word, ..]) if self.spelling(word) == b"pop_macro" => {
                self.pop_macro(operands)
            }
            (b"pragma", &[word, ..]) if self.spelling(word) == b"push_macro" => {
                self.push_macro(operands)
            }
            (b"pragma", _) => self.measure_apart(operands),
            _ => Ok(()),
        }
    }

    fn measure_apart(&mut self, tokens: &[Token]) -> Result<()> {
        let tokens = self.expand_apart(tokens)?;
        let spellings = tokens.iter().map(|token| &self.text[token.range()]);
        self.nesting.add_apart(spellings)
    }

    /// Opens the header, if it is the user's. NVRTC reports one that cannot be read.
    fn include(&mut self, operands: &[Token]) -> Result<()> {
        const LONGEST_PATH: usize = 4096;
        self.count_tokens(TOKENS_PER_INCLUDE)?;
        let is_computed = operands
            .first()
            .is_some_and(|&first| lexer::is_word(self.spelling(first)));
        let tokens = if is_computed {
            &self.expand_apart(operands)?
        } else {
            operands
        };
        let bytes = tokens.iter().flat_map(|&token| self.spelling(token));
        let operand: Vec<u8> = bytes.take(LONGEST_PATH).copied().collect();
        let ([b'"', name @ .., b'"'] | [b'<', name @ .., b'>']) = &operand[..] else {
            return Ok(());
        };
        let name = files::path_from(name);
        let beside = self.open_files.last().and_then(|file| file.path.parent());
        let folders = beside.into_iter().chain(self.folders.iter().copied());
        let paths: Vec<_> = folders.map(|folder| folder.join(name)).collect();
        for path in [name].into_iter().chain(paths.iter().map(PathBuf::as_path)) {
            if let Some((&path, text)) = self.headers.get_key_value(path) {
                if let Some(range) = self.headers_read.get(path) {
                    return self.reopen(path.into(), range.clone());
                }
                self.open(path.into(), text.as_bytes())?;
                let range = self.file().range.clone();
                return fallible::insert(&mut self.headers_read, path, range);
            }
        }
        // Folders can hold headers of one name that include each other, so the first new one counts.
        let mut known = Vec::new();
        for path in paths.into_iter().filter(|path| path.is_file()) {
            let Ok(id) = FileId::of(&path) else { continue };
            if let Some(range) = self.files_read.get(&id) {
                known.push((path, range.clone()));
            } else if let Ok(file) = File::open(&path) {
                let text = self.contents(file, &path)?;
                self.open(path, &text)?;
                let range = self.file().range.clone();
                return fallible::insert(&mut self.files_read, id, range);
            }
        }
        let is_open =
            |range: &Range<usize>| self.open_files.iter().any(|file| file.range == *range);
        match known.into_iter().min_by_key(|(_, range)| is_open(range)) {
            Some((path, range)) => self.reopen(path, range),
            None => Ok(()),
        }
    }

    fn contents(&mut self, file: File, path: &Path) -> Result<Vec<u8>> {
        let unreadable = |cause| {
            let detail = format!("{} cannot be read: {cause}", path.display());
            Error::cuda(Status::INVALID_SOURCE, detail)
        };
        let len = file.metadata().map_err(unreadable)?.len();
        self.source_bytes += len as usize;
        SOURCE_BYTES.check(self.source_bytes)?;
        let mut text = fallible::with_capacity(len as usize)?;
        file.take(len).read_to_end(&mut text).map_err(unreadable)?;
        Ok(text)
    }
}

#[cfg(test)]
mod tests;
