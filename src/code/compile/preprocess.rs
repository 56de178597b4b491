//! Reads a request as NVRTC's preprocessor will, to measure its nesting before NVRTC meets it.
//!
//! Macros are expanded and includes followed, since a few lines of either can nest without bound.
//! Conditions are not evaluated: every branch is read, and each header once. The toolkit's own
//! headers are trusted, and are not read.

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

/// A part of [`Preprocessor::text`].
#[derive(Clone, Copy)]
struct Token {
    start: u32,
    end: u32,
    /// It named a macro inside that macro's own expansion, so it is never expanded.
    is_final: bool,
}

struct Macro {
    /// `None` if it is used without parentheses.
    parameters: Option<usize>,
    /// The last parameter takes all the remaining arguments.
    is_variadic: bool,
    body: Vec<Part>,
    is_expanding: Cell<bool>,
}

/// A piece of a macro's body.
#[derive(Clone, Copy)]
enum Part {
    Token(Token),
    Parameter(usize),
    /// `##`
    Paste,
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
}

#[derive(Default)]
struct Preprocessor<'a> {
    /// Every file so far, and the tokens that `##` has made.
    text: Vec<u8>,
    /// The innermost include is last.
    open_files: Vec<OpenFile>,
    /// The next to be read is last.
    pending: Vec<Pending>,
    macros: HashMap<Vec<u8>, Rc<Macro>>,
    /// The request's own headers that have not been read yet.
    headers: HashMap<&'a Path, &'a str>,
    folders: Vec<&'a Path>,
    files_read: HashSet<FileId>,
    /// Of the request and the files read.
    source_bytes: usize,
    macro_depth: usize,
    macro_tokens: usize,
    nesting: Nesting,
}

/// Measures a request, or refuses one that goes past a limit.
pub fn measure(request: &Request) -> Result<Nesting> {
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
        ..Preprocessor::default()
    };
    match reader.read_request(request) {
        Ok(()) => Ok(reader.nesting),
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
        INCLUDE_DEPTH.check(self.open_files.len())?;
        let at = self.text.len();
        let joined = lexer::join_continued_lines(lexer::without_byte_order_mark(text))?;
        fallible::extend(&mut self.text, joined.into_iter())?;
        let range = at..self.text.len();
        self.open_files.push(OpenFile { path, range, at });
        Ok(())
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
        file.at = found.as_ref().map_or(file.range.end, |range| range.end);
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
            match self.next_in_file() {
                Some(token) => match self.spelling(token) {
                    b"\n" => {}
                    b"#" => self.directive()?,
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
            (b"if" | b"elif" | b"pragma", _) => {
                let tokens = self.expand_apart(operands)?;
                let spellings = tokens.iter().map(|token| &self.text[token.range()]);
                self.nesting.add_apart(spellings)
            }
            // An `#undef` is passed over too, since it may be in a branch that is not taken.
            _ => Ok(()),
        }
    }

    /// Opens the header, if it is the user's and is new. NVRTC reports one that cannot be read.
    fn include(&mut self, operands: &[Token]) -> Result<()> {
        const LONGEST_PATH: usize = 4096;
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
            if let Some(text) = self.headers.remove(path) {
                return self.open(path.into(), text.as_bytes());
            }
        }
        // Folders can hold headers of one name that include each other, so the first new one counts.
        for path in paths.into_iter().filter(|path| path.is_file()) {
            if let (Ok(id), Ok(file)) = (FileId::of(&path), File::open(&path))
                && self.files_read.insert(id)
            {
                let text = self.contents(file, &path)?;
                return self.open(path, &text);
            }
        }
        Ok(())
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

/// Macros.
impl Preprocessor<'_> {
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
        let name = fallible::copy(self.spelling(name))?;
        fallible::insert(&mut self.macros, name, definition)
    }

    fn next_expanded(&mut self) -> Result<Option<Token>> {
        while let Some(token) = self.next()? {
            let found = self.macros.get(self.spelling(token));
            let Some(called) = found.filter(|_| !token.is_final).cloned() else {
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
            let expansion = self.substitute(&called, &arguments)?;
            called.is_expanding.set(true);
            self.put_back(Pending::EndOfMacro(called), &expansion)?;
        }
        Ok(None)
    }

    /// Arranges for `tokens` to be read next, and then `end`.
    fn put_back(&mut self, end: Pending, tokens: &[Token]) -> Result<()> {
        self.macro_tokens += tokens.len();
        MACRO_TOKENS.check(self.macro_tokens)?;
        fallible::push(&mut self.pending, end)?;
        fallible::extend(
            &mut self.pending,
            tokens.iter().rev().copied().map(Pending::Token),
        )
    }

    /// Reads the arguments after a macro's name. Gives `None` if it needs some and there are none.
    fn arguments(&mut self, called: &Macro) -> Result<Option<Vec<Vec<Token>>>> {
        let Some(count) = called.parameters else {
            return Ok(Some(Vec::new()));
        };
        let Some(first) = self.next()? else {
            return Ok(None);
        };
        if self.spelling(first) != b"(" {
            return fallible::push(&mut self.pending, Pending::Token(first)).map(|()| None);
        }
        let mut arguments: Vec<Vec<Token>> = fallible::zeroed(count)?;
        let (mut index, mut depth) = (0, 0);
        while let Some(token) = self.next()? {
            match self.spelling(token) {
                b")" if depth == 0 => break,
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
        Ok(Some(arguments))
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
mod tests {
    use super::*;

    fn expand(source: &str) -> String {
        let mut reader = Preprocessor::default();
        reader.open("test.cu".into(), source.as_bytes()).unwrap();
        let mut words = Vec::new();
        while let Some(token) = reader.next_expanded().unwrap() {
            words.push(String::from_utf8(reader.spelling(token).into()).unwrap());
        }
        words.join(" ")
    }

    #[test]
    fn expands_as_the_standard_says() {
        for (source, expected) in [
            ("#define A A B\n#define B A\nA", "A A"),
            (
                "#define F(x) [x]\nF(F(1)) F + F\n(2)",
                "[ [ 1 ] ] F + [ 2 ]",
            ),
            ("#define F (x)\n#define G() 1\nF G()", "( x ) 1"),
            (
                "#define C(a, b) < a##b\n#define xy 1\nC(x, y) C(, y) C(x, )",
                "< 1 < y < x",
            ),
            (
                "#define V(a, ...) a(0, ##__VA_ARGS__)\nV(f, 1, (2, 3))",
                "f ( 0 , 1 , ( 2 , 3 ) )",
            ),
            ("#define f(a) a*g\n#define g(a) f(a)\nf(2)(9)", "2 * 9 * g"),
            ("#define S(x) #x\nS((((1))))", "x"),
        ] {
            assert_eq!(expand(source), expected, "{source}");
        }
    }

    #[test]
    fn any_text_is_measured_or_refused() {
        const WORDS: [&str; 20] = [
            "\n#define ",
            "\n#if ",
            "\n#include ",
            "\n",
            "A",
            "B",
            "A(",
            " ",
            "(",
            ")",
            ",",
            "##",
            "#",
            "...",
            "\"",
            "R\"(",
            "\\",
            "{",
            "}",
            ";",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let source: String = (0..40)
                .map(|_| WORDS[random.usize(..WORDS.len())])
                .collect();
            let request = Request {
                source: source.clone().into(),
                ..Request::default()
            };
            let refusal = measure(&request).err();
            assert!(
                refusal.is_none_or(|error| error.is(Status::INVALID_SOURCE)),
                "{source}"
            );
        }
    }
}
