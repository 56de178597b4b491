//! Follows `#if` groups, and skips the branches that cannot be taken.
//!
//! The compiler and the toolkit define macros that are not seen here, so a condition is true, false
//! or unknown (`None`). A branch whose condition is unknown is read, and so are those after it.

use super::{Preprocessor, Token, lexer};
use crate::code::fallible;
use crate::error::Result;
use std::collections::HashMap;

/// A condition of more tokens is unknown, which bounds the recursion of [`truth`].
const LONGEST_CONDITION: usize = 200;

#[derive(Default)]
pub struct Conditions {
    groups: Vec<Group>,
    /// The numbers of the open branches that may not be taken, in rising order.
    doubtful: Vec<usize>,
    last_branch: usize,
    /// Where the `#ifndef` is that has defined each of these names.
    guards: HashMap<Vec<u8>, u32>,
    /// Where each branch that has been skipped ends, by its start.
    ends: HashMap<usize, usize>,
}

/// From an `#if` to its `#endif`.
struct Group {
    /// Whether one of its branches so far is taken.
    is_taken: Option<bool>,
    /// Its current branch is in [`Conditions::doubtful`].
    is_doubtful: bool,
    /// The name that its current branch needs to be undefined, and where it says so.
    guard: Option<(Vec<u8>, u32)>,
}

impl Conditions {
    pub fn depth(&self) -> usize {
        self.groups.len()
    }

    /// The innermost branch that may not be taken, or 0.
    pub fn branch(&self) -> usize {
        self.doubtful.last().copied().unwrap_or(0)
    }

    pub fn new_branch(&mut self) -> usize {
        self.last_branch += 1;
        self.last_branch
    }

    pub fn is_open(&self, branch: usize) -> bool {
        branch == 0 || self.doubtful.binary_search(&branch).is_ok()
    }

    /// Whether a branch inside the outermost `depth` groups may not be taken.
    pub fn is_in_doubt_from(&self, depth: usize) -> bool {
        self.groups
            .iter()
            .skip(depth)
            .any(|group| group.is_doubtful)
    }

    /// A branch that defines the name which it needs to be undefined is taken once at most.
    pub fn note_macro(&mut self, name: &[u8], is_defined: bool) -> Result<()> {
        if !is_defined {
            self.guards.remove(name);
        } else if let Some(Group {
            guard: Some((guard, at)),
            ..
        }) = self.groups.last()
            && guard == name
        {
            fallible::insert(&mut self.guards, fallible::copy(name)?, *at)?;
        }
        Ok(())
    }

    pub fn end_group(&mut self) -> Option<bool> {
        let group = self.groups.pop()?;
        if group.is_doubtful {
            self.doubtful.pop();
        }
        group.is_taken
    }
}

impl Preprocessor<'_> {
    pub(super) fn begin_group(&mut self, directive: Token, operands: &[Token]) -> Result<()> {
        self.begin_branch(Some(false), directive, operands)
    }

    pub(super) fn next_branch(&mut self, directive: Token, operands: &[Token]) -> Result<()> {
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
}

/// The start of the line with the directive that ends the branch which begins at `at`.
fn end_of_branch(text: &[u8], mut at: usize) -> Option<usize> {
    let (mut depth, mut line_start) = (0, at);
    let mut previous: [&[u8]; 2] = [b""; 2];
    loop {
        let range = lexer::next_token(text, at)?;
        at = range.end;
        let token = &text[range.clone()];
        match (previous, token) {
            (_, b"\n") => line_start = range.end,
            // The digraph of `#` is not followed.
            ([b"\n", b"%"], b":") => return None,
            ([b"\n", b"#" | b"%:"], b"if" | b"ifdef" | b"ifndef") => depth += 1,
            ([b"\n", b"#" | b"%:"], b"endif") if depth > 0 => depth -= 1,
            ([b"\n", b"#" | b"%:"], b"endif" | b"else" | b"elif" | b"elifdef" | b"elifndef")
                if depth == 0 =>
            {
                return Some(line_start);
            }
            _ => {}
        }
        previous = [previous[1], token];
    }
}

fn either(left: Option<bool>, right: Option<bool>) -> Option<bool> {
    match (left, right) {
        (Some(true), _) | (_, Some(true)) => Some(true),
        _ => left.and(right),
    }
}

/// The value of an outline.
fn truth(outline: &[u8]) -> Option<bool> {
    let not = |value: Option<bool>| value.map(|is| !is);
    let split = |operator: &[u8]| {
        let mut depth = 0;
        let at = (0..outline.len()).find(|&at| {
            depth += i32::from(outline[at] == b'(') - i32::from(outline[at] == b')');
            depth == 0 && outline[at..].starts_with(operator)
        })?;
        Some((&outline[..at], &outline[at + operator.len()..]))
    };
    if let Some((left, right)) = split(b"||") {
        return either(truth(left), truth(right));
    }
    if let Some((left, right)) = split(b"&&") {
        return not(either(not(truth(left)), not(truth(right))));
    }
    match outline {
        b"0" => Some(false),
        b"1" => Some(true),
        [b'!', rest @ ..] => not(truth(rest)),
        [b'(', inner @ .., b')'] if split(b")").is_some_and(|(_, after)| after.is_empty()) => {
            truth(inner)
        }
        _ => None,
    }
}
