//! Tokens, and the macros that are made of them.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

/// What a `#define` or an `#undef` has made of a name.
#[derive(Clone)]
pub struct Definition {
    pub value: Option<Rc<Macro>>,
    /// It is sure to hold while this branch is being read.
    pub branch: usize,
}

pub struct Macro {
    /// `None` if it is used without parentheses.
    pub parameters: Option<usize>,
    /// The last parameter takes all the remaining arguments.
    pub is_variadic: bool,
    pub body: Vec<Part>,
    pub is_expanding: Cell<bool>,
}

/// A piece of a macro's body.
#[derive(Clone, Copy)]
pub enum Part {
    Token(Token),
    Parameter(usize),
    /// `##`
    Paste,
}

/// A part of [`Preprocessor::text`].
#[derive(Clone, Copy)]
pub struct Token {
    pub start: u32,
    pub end: u32,
    /// It named a macro inside that macro's own expansion, so it is never expanded.
    pub is_final: bool,
}

impl Token {
    pub fn at(range: Range<usize>) -> Self {
        Self {
            start: range.start as u32,
            end: range.end as u32,
            is_final: false,
        }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}
