//! Defines and expands macros.

use super::super::limits::{BRACKETS, MACRO_DEPTH, MACRO_TOKENS};
use super::{MOST_READINGS, Pending, Preprocessor, Token};
use crate::code::fallible;
use crate::error::Result;
use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;

/// What a `#define` or an `#undef` has made of a name.
#[derive(Clone)]
pub struct Definition {
    value: Option<Rc<Macro>>,
    /// It is sure to hold while this branch is being read.
    branch: usize,
}

pub struct Macro {
    /// `None` if it is used without parentheses.
    parameters: Option<usize>,
    /// The last parameter takes all the remaining arguments.
    is_variadic: bool,
    body: Vec<Part>,
    pub is_expanding: Cell<bool>,
}

/// A piece of a macro's body.
#[derive(Clone, Copy)]
enum Part {
    Token(Token),
    Parameter(usize),
    /// `##`
    Paste,
}

impl Preprocessor<'_> {
    pub(super) fn define(&mut self, name: Token, mut rest: &[Token]) -> Result<()> {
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

    pub(super) fn set_macro(&mut self, name: Token, value: Option<Rc<Macro>>) -> Result<()> {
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

    pub(super) fn push_macro(&mut self, operands: &[Token]) -> Result<()> {
        let name = self.quoted_name(operands)?;
        let mut saved = self.pushed.remove(&name).unwrap_or_default();
        fallible::push(
            &mut saved,
            self.macros.get(&name).cloned().unwrap_or_default(),
        )?;
        fallible::insert(&mut self.pushed, name, saved)
    }

    /// Brings the saved definitions back beside the present ones, and leaves the name in doubt.
    pub(super) fn pop_macro(&mut self, operands: &[Token]) -> Result<()> {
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

    pub(super) fn is_defined(&self, name: Token) -> Option<bool> {
        Some(self.sure_definition(name)?.value.is_some())
    }

    /// The one token that a word is sure to stand for, which is itself if it is no macro.
    pub(super) fn sure_token(&self, word: Token) -> Option<Token> {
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

    pub(super) fn next_expanded(&mut self) -> Result<Option<Token>> {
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
    pub(super) fn expand_apart(&mut self, tokens: &[Token]) -> Result<Vec<Token>> {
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
