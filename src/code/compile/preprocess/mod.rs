//! Reads a request as NVRTC's preprocessor will, to measure its nesting before NVRTC meets it.
//!
//! Macros are expanded and includes followed, since a few lines of either can nest without bound.
//! A branch is read unless it cannot be taken, and a source whose macros depend on the branch is
//! read again with their other definitions. The toolkit's own headers are trusted, and are not read.

mod conditions;
mod macros;

use self::conditions::{Conditions, Group, LONGEST_CONDITION, either, end_of_branch, truth};
use self::macros::{Definition, Macro, Part, Token};
use super::lexer;
use super::limits::{BRACKETS, INCLUDE_DEPTH, MACRO_DEPTH, MACRO_TOKENS, SOURCE_BYTES};
use super::nesting::Nesting;
use super::request::Request;
use crate::code::fallible;
use crate::driver::Status;
use crate::error::{Error, Result};
use crate::os::files::{self, FileId};
use std::cell::Cell;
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

    fn begin_group(&mut self, directive: Token, operands: &[Token]) -> Result<()> {
        self.begin_branch(Some(false), directive, operands)
    }

    fn next_branch(&mut self, directive: Token, operands: &[Token]) -> Result<()> {
        let was_taken = self.conditions.end_group();
        self.begin_branch(was_taken, directive, operands)
    }

    fn begin_branch(
        &mut self,
        was_taken: Option<bool>,
        directive: Token,
        operands: &[Token],
    ) -> Result<()> {
        let guard = self
            .guard(directive, operands)
            .map(|name| self.spelling(name));
        let guard = guard
            .map(fallible::copy)
            .transpose()?
            .map(|name| (name, directive.start));
        let is_spent = guard
            .as_ref()
            .is_some_and(|(name, at)| self.conditions.guards.get(name) == Some(at));
        let holds = match (self.spelling(directive), operands) {
            (b"else", _) => Some(true),
            (b"ifdef", &[name]) => self.is_defined(name),
            (b"ifndef", &[name]) => self.is_defined(name).map(|is| !is),
            (b"if" | b"elif", _) => {
                self.measure_apart(operands)?;
                self.outline(operands).and_then(|outline| truth(&outline))
            }
            _ => None,
        };
        let is_dead =
            was_taken == Some(true) || holds == Some(false) || (is_spent && holds.is_none());
        let is_skipped = is_dead && self.skip_branch()?;
        let is_doubtful = !is_skipped && (was_taken, holds) != (Some(false), Some(true));
        if is_doubtful {
            let branch = self.conditions.new_branch();
            fallible::push(&mut self.conditions.doubtful, branch)?;
        }
        let group = Group {
            is_taken: either(was_taken, holds),
            is_doubtful,
            guard,
        };
        fallible::push(&mut self.conditions.groups, group)
    }

    /// The name in `#ifndef NAME` or `#if !defined(NAME)`.
    fn guard(&self, directive: Token, operands: &[Token]) -> Option<Token> {
        match (self.spelling(directive), operands) {
            (b"ifndef", &[name]) => Some(name),
            (b"if", &[not, defined, name] | &[not, defined, _, name, _])
                if self.spelling(not) == b"!" && self.spelling(defined) == b"defined" =>
            {
                Some(name)
            }
            _ => None,
        }
    }

    /// Moves to the directive that ends this branch. Stays, and gives `false`, if none is found.
    fn skip_branch(&mut self) -> Result<bool> {
        let (start, file_end) = (self.file().at, self.file().range.end);
        let known = self.conditions.ends.get(&start).copied();
        let end =
            known.unwrap_or_else(|| end_of_branch(&self.text[..file_end], start).unwrap_or(start));
        fallible::insert(&mut self.conditions.ends, start, end)?;
        if end == start && known.is_none() {
            // Many branches without an end would each be searched to the end of the file.
            self.count_tokens((file_end - start) / 8)?;
        }
        self.file().at = end;
        self.file().is_in_line = false;
        Ok(end > start)
    }

    /// A condition with `0`, `1` or `x` (unknown) for each operand, if its form is known.
    fn outline(&self, mut tokens: &[Token]) -> Option<Vec<u8>> {
        if tokens.len() > LONGEST_CONDITION {
            return None;
        }
        let mut outline = Vec::new();
        while let [first, rest @ ..] = tokens {
            tokens = rest;
            if self.spelling(*first) == b"defined" {
                let name;
                (name, tokens) = match rest {
                    [open, name, _, rest @ ..] if self.spelling(*open) == b"(" => (name, rest),
                    _ => rest.split_first()?,
                };
                outline.push(
                    self.is_defined(*name)
                        .map_or(b'x', |is| b'0' + u8::from(is)),
                );
                continue;
            }
            match self.spelling(self.sure_token(*first)?) {
                b"0" | b"false" => outline.push(b'0'),
                b"true" | [b'1'..=b'9'] => outline.push(b'1'),
                b"?" | b"," | b"or" | b"and" => return None,
                text @ (b"(" | b")" | b"!" | b"&" | b"|" | b"&&" | b"||") => outline.extend(text),
                _ => outline.push(b'x'),
            }
        }
        Some(outline)
    }

    fn define(&mut self, name: Token, mut rest: &[Token]) -> Result<()> {
        let is = |token: &Token, text: &[u8]| self.spelling(*token) == text;
        let (mut positions, mut parameters, mut is_variadic) = (HashMap::new(), None, false);
        if rest
            .first()
            .is_some_and(|first| is(first, b"(") && first.start == name.end)
            && let Some(end) = rest.iter().position(|token| is(token, b")"))
        {
            let list = &rest[1..end];
            for (index, parameter) in list.split(|token| is(token, b",")).enumerate() {
                let name = match parameter.first().map(|&token| self.spelling(token)) {
                    Some(b"...") | None => b"__VA_ARGS__",
                    Some(name) => name,
                };
                fallible::insert(&mut positions, name, index)?;
                parameters = Some(index + 1);
            }
            is_variadic = list.last().is_some_and(|last| is(last, b"..."));
            rest = &rest[end + 1..];
        }
        let mut body = fallible::with_capacity(rest.len())?;
        let mut tokens = rest.iter();
        while let Some(&token) = tokens.next() {
            body.push(match self.spelling(token) {
                b"##" => Part::Paste,
                // `#x` gives one string, for which the name of the parameter stands here.
                b"#" => Part::Token(Token {
                    is_final: true,
                    ..*tokens.next().unwrap_or(&token)
                }),
                text => positions
                    .get(text)
                    .map_or(Part::Token(token), |&index| Part::Parameter(index)),
            });
        }
        let definition = Rc::new(Macro {
            parameters,
            is_variadic,
            body,
            is_expanding: Cell::new(false),
        });
        self.set_macro(name, Some(definition))
    }

    fn set_macro(&mut self, name: Token, value: Option<Rc<Macro>>) -> Result<()> {
        let name = fallible::copy(self.spelling(name))?;
        self.conditions.note_macro(&name, value.is_some())?;
        let branch = self.conditions.branch();
        let mut definitions = self.macros.remove(&name).unwrap_or_default();
        // Those made since this branch began are replaced whenever they were made.
        definitions.retain(|earlier| earlier.branch < branch);
        fallible::push(&mut definitions, Definition { value, branch })?;
        self.keep(name, definitions)
    }

    /// Keeps no more definitions than there are readings: the latest, and the longest of the rest.
    fn keep(&mut self, name: Vec<u8>, mut definitions: Vec<Definition>) -> Result<()> {
        while definitions.len() > MOST_READINGS {
            let length = |&at: &usize| definitions[at].value.as_ref().map(|it| it.body.len());
            let shortest = (0..definitions.len() - 1).min_by_key(length);
            definitions.remove(shortest.unwrap_or(0));
        }
        fallible::insert(&mut self.macros, name, definitions)
    }

    /// The name in `push_macro("name")` or `pop_macro("name")`.
    fn quoted_name(&self, operands: &[Token]) -> Result<Vec<u8>> {
        match operands.get(2).map(|&token| self.spelling(token)) {
            Some([b'"', name @ .., b'"']) => fallible::copy(name),
            _ => Ok(Vec::new()),
        }
    }

    fn push_macro(&mut self, operands: &[Token]) -> Result<()> {
        let name = self.quoted_name(operands)?;
        let mut saved = self.pushed.remove(&name).unwrap_or_default();
        fallible::push(
            &mut saved,
            self.macros.get(&name).cloned().unwrap_or_default(),
        )?;
        fallible::insert(&mut self.pushed, name, saved)
    }

    /// Brings the saved definitions back beside the present ones, and leaves the name in doubt.
    fn pop_macro(&mut self, operands: &[Token]) -> Result<()> {
        let name = self.quoted_name(operands)?;
        let saved = self
            .pushed
            .get_mut(&name)
            .and_then(Vec::pop)
            .unwrap_or_default();
        let mut definitions = self.macros.remove(&name).unwrap_or_default();
        definitions.extend(saved);
        if let Some(latest) = definitions.last_mut() {
            latest.branch = self.conditions.new_branch();
        }
        self.keep(name, definitions)
    }

    /// The definition that a name has whichever branches are taken, if that is known.
    fn sure_definition(&self, name: Token) -> Option<&Definition> {
        let latest = self.macros.get(self.spelling(name))?.last()?;
        self.conditions.is_open(latest.branch).then_some(latest)
    }

    fn is_defined(&self, name: Token) -> Option<bool> {
        Some(self.sure_definition(name)?.value.is_some())
    }

    /// The one token that a word is sure to stand for, which is itself if it is no macro.
    fn sure_token(&self, word: Token) -> Option<Token> {
        if !self.macros.contains_key(self.spelling(word)) {
            return Some(word);
        }
        let value = self.sure_definition(word)?.value.as_ref()?;
        match (value.parameters, &value.body[..]) {
            (None, &[Part::Token(token)]) if !self.macros.contains_key(self.spelling(token)) => {
                Some(token)
            }
            _ => None,
        }
    }

    /// The macro that a token names in this reading.
    fn chosen(&mut self, name: Token) -> Option<Rc<Macro>> {
        let definitions = self.macros.get(&self.text[name.range()])?;
        // One that is sure to have been made hides those before it.
        let sure = definitions
            .iter()
            .rposition(|it| self.conditions.is_open(it.branch));
        let choices = &definitions[sure.unwrap_or(0)..];
        self.most_choices = self.most_choices.max(choices.len());
        choices
            .iter()
            .rev()
            .nth(self.reading)
            .or(choices.first())?
            .value
            .clone()
    }

    fn next_expanded(&mut self) -> Result<Option<Token>> {
        while let Some(token) = self.next()? {
            let Some(called) = self.chosen(token).filter(|_| !token.is_final) else {
                return Ok(Some(token));
            };
            if called.is_expanding.get() {
                return Ok(Some(Token {
                    is_final: true,
                    ..token
                }));
            }
            let Some(arguments) = self.arguments(&called)? else {
                return Ok(Some(token));
            };
            if self.is_defined(token).is_none() {
                // It may be no macro, and then NVRTC parses even the arguments that it drops.
                for argument in &arguments {
                    let spellings = argument.iter().map(|token| &self.text[token.range()]);
                    // The brace lets a long list of values count as a table.
                    self.nesting
                        .add_apart([&b"{"[..]].into_iter().chain(spellings))?;
                }
            }
            let expansion = self.substitute(&called, &arguments)?;
            called.is_expanding.set(true);
            self.put_back(Pending::EndOfMacro(called), &expansion)?;
        }
        Ok(None)
    }

    /// Arranges for `tokens` to be read next, and then `end`.
    fn put_back(&mut self, end: Pending, tokens: &[Token]) -> Result<()> {
        self.count_tokens(tokens.len())?;
        fallible::push(&mut self.pending, end)?;
        fallible::extend(
            &mut self.pending,
            tokens.iter().rev().copied().map(Pending::Token),
        )
    }

    /// Reads the arguments after a macro's name. Gives `None` if it needs some and there are none,
    /// or if the call is not closed in the branch where it began. Its tokens are then read as they are.
    fn arguments(&mut self, called: &Macro) -> Result<Option<Vec<Vec<Token>>>> {
        let Some(count) = called.parameters else {
            return Ok(Some(Vec::new()));
        };
        let branch = self.conditions.branch();
        let Some(first) = self.next()? else {
            return Ok(None);
        };
        if self.spelling(first) != b"(" {
            return fallible::push(&mut self.pending, Pending::Token(first)).map(|()| None);
        }
        let mut arguments: Vec<Vec<Token>> = fallible::zeroed(count)?;
        let (mut index, mut depth) = (0, 0);
        let mut taken = vec![first];
        while let Some(token) = self.next()? {
            fallible::push(&mut taken, token)?;
            if !self.conditions.is_open(branch) {
                break;
            }
            match self.spelling(token) {
                b")" if depth == 0 => return Ok(Some(arguments)),
                b"," if depth == 0 && (index + 1 < count || !called.is_variadic) => {
                    index = (index + 1).min(count - 1);
                    continue;
                }
                b"(" => depth += 1,
                b")" => depth -= 1,
                _ => {}
            }
            BRACKETS.check(depth)?;
            fallible::push(&mut arguments[index], token)?;
        }
        self.count_tokens(taken.len())?;
        fallible::extend(
            &mut self.pending,
            taken.into_iter().rev().map(Pending::Token),
        )?;
        Ok(None)
    }

    /// The body of a macro with the arguments in place.
    fn substitute(&mut self, called: &Macro, arguments: &[Vec<Token>]) -> Result<Vec<Token>> {
        let mut expanded: Vec<Option<Vec<Token>>> = fallible::zeroed(arguments.len())?;
        let mut result: Vec<Token> = Vec::new();
        // Where the tokens begin that the next `##` may join to. An empty argument gives none.
        let mut left_start = 0;
        for (at, part) in called.body.iter().enumerate() {
            let is_paste = |at: usize| matches!(called.body.get(at), Some(Part::Paste));
            let follows_paste = is_paste(at.wrapping_sub(1));
            let mut tokens = match *part {
                Part::Paste => continue,
                Part::Token(token) => &[token][..],
                Part::Parameter(index) if follows_paste || is_paste(at + 1) => &arguments[index],
                Part::Parameter(index) => match &mut expanded[index] {
                    Some(tokens) => tokens,
                    empty => empty.insert(self.expand_apart(&arguments[index])?),
                },
            };
            if !follows_paste {
                left_start = result.len();
            } else if let (Some(left), [right, rest @ ..]) = (result[left_start..].last_mut(), tokens)
                // In `, ## __VA_ARGS__` nothing is joined.
                && self.spelling(*left) != b","
            {
                (*left, tokens) = (self.paste(*left, *right)?, rest);
            }
            MACRO_TOKENS.check(self.macro_tokens + result.len() + tokens.len())?;
            fallible::extend(&mut result, tokens.iter().copied())?;
        }
        Ok(result)
    }

    fn paste(&mut self, left: Token, right: Token) -> Result<Token> {
        let start = self.text.len();
        for token in [left, right] {
            let spelling = fallible::copy(self.spelling(token))?;
            // Pasting can double a token's length each time, so long ones count as many.
            self.macro_tokens += spelling.len() / 16;
            MACRO_TOKENS.check(self.macro_tokens)?;
            fallible::extend(&mut self.text, spelling.into_iter())?;
        }
        Ok(Token::at(start..self.text.len()))
    }

    /// Expands tokens as if nothing followed them.
    fn expand_apart(&mut self, tokens: &[Token]) -> Result<Vec<Token>> {
        self.macro_depth += 1;
        MACRO_DEPTH.check(self.macro_depth)?;
        self.put_back(Pending::Stop, tokens)?;
        let mut result = Vec::new();
        while let Some(token) = self.next_expanded()? {
            fallible::push(&mut result, token)?;
        }
        self.pending.pop();
        self.macro_depth -= 1;
        Ok(result)
    }
}

#[cfg(test)]
mod tests;
