//! Follows `#if` groups, and skips the branches that cannot be taken.
//!
//! The compiler and the toolkit define macros that are not seen here, so a condition is true, false
//! or unknown (`None`). A branch whose condition is unknown is read, and so are those after it.

use super::super::lexer;
use crate::code::fallible;
use crate::error::Result;
use std::collections::HashMap;

/// A condition of more tokens is unknown, which bounds the recursion of [`truth`].
pub const LONGEST_CONDITION: usize = 200;

#[derive(Default)]
pub struct Conditions {
    pub groups: Vec<Group>,
    /// The numbers of the open branches that may not be taken, in rising order.
    pub doubtful: Vec<usize>,
    pub last_branch: usize,
    /// Where the `#ifndef` is that has defined each of these names.
    pub guards: HashMap<Vec<u8>, u32>,
    /// Where each branch that has been skipped ends, by its start.
    pub ends: HashMap<usize, usize>,
}

/// From an `#if` to its `#endif`.
pub struct Group {
    /// Whether one of its branches so far is taken.
    pub is_taken: Option<bool>,
    /// Its current branch is in [`Conditions::doubtful`].
    pub is_doubtful: bool,
    /// The name that its current branch needs to be undefined, and where it says so.
    pub guard: Option<(Vec<u8>, u32)>,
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

/// The start of the line with the directive that ends the branch which begins at `at`.
pub fn end_of_branch(text: &[u8], mut at: usize) -> Option<usize> {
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

pub fn either(left: Option<bool>, right: Option<bool>) -> Option<bool> {
    match (left, right) {
        (Some(true), _) | (_, Some(true)) => Some(true),
        _ => left.and(right),
    }
}

/// The value of an outline.
pub fn truth(outline: &[u8]) -> Option<bool> {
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
