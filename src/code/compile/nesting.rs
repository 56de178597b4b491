//! Bounds how deeply NVRTC will recurse on a stream of tokens, without parsing them.
//!
//! It recurses on brackets, and also on `- - x`, casts, `a = b = c`, `?:`, `else if`, template
//! arguments and the tree of a long sum. Each such level takes at least one token of the statement.
//! So a statement's depth is taken as its own tokens, plus the depth of the deepest bracket in it.

use super::lexer;
use super::limits::{BRACKETS, STATEMENT_DEPTH, TEMPLATE_BRACKETS};
use crate::error::Result;
use std::mem;

/// For the toolkit's headers, which are not measured, and for templates that instantiate others.
const BASE_STACK_BYTES: usize = 256 << 20;
/// The costliest constructs of NVRTC 13.0, such as nested calls, take 2.7 KiB for each token.
const STACK_BYTES_PER_TOKEN: usize = 4 << 10;
/// A template can instantiate itself from within its brackets, which NVRTC allows 200 times over.
const STACK_BYTES_PER_TEMPLATE_BRACKET: usize = 200 * 2 * STACK_BYTES_PER_TOKEN;
/// Each declaration can build a type on the one before, which takes 0.4 KiB.
const STACK_BYTES_PER_STATEMENT: usize = 512;

#[derive(Default)]
pub struct Nesting {
    current: Level,
    enclosing: Vec<Level>,
    deepest: usize,
    most_template_brackets: usize,
    statements: usize,
}

/// The inside of a pair of brackets, or the top of the file.
#[derive(Default)]
struct Level {
    is_braces: bool,
    /// The brackets around this level that are part of a template.
    template_brackets: usize,
    /// The tokens of the enclosing statements that came before this level.
    outer_tokens: usize,
    /// The depth of the deepest statement so far.
    depth: usize,
    statement: Statement,
}

#[derive(Default)]
struct Statement {
    is_template: bool,
    tokens: usize,
    /// The tokens before the last comma. They count if a `;` shows that this is no table of values.
    listed_tokens: usize,
    deepest_bracket: usize,
    /// Each `?` that awaits its `:`. A comma between them ends nothing.
    open_questions: usize,
    /// The tokens up to each `<` that awaits its `>`. It may begin template arguments, so a comma
    /// ends only what came after it.
    open_angles: Vec<usize>,
    /// The last token was a number, which takes no template arguments.
    follows_number: bool,
    ending: Option<Ending>,
}

/// A token that ends a statement, unless the next one carries it on.
#[derive(Clone, Copy)]
enum Ending {
    Semicolon,
    Brace,
}

impl Nesting {
    /// Takes the next token, and refuses one that goes past a limit.
    pub fn add(&mut self, token: &[u8]) -> Result<()> {
        let level = &mut self.current;
        let statement = &mut level.statement;
        let carries_on = matches!(token, b"else" | b"while" | b"catch");
        let begins_statement = match statement.ending.take() {
            Some(Ending::Semicolon) => !carries_on,
            Some(Ending::Brace) => !carries_on && (token == b"{" || lexer::is_word(token)),
            None => false,
        };
        if begins_statement {
            *statement = Statement::default();
        }
        let is_number = token.first().is_some_and(u8::is_ascii_digit);
        let follows_number = mem::replace(&mut statement.follows_number, is_number);
        match token {
            b"(" | b"[" => self.open(false)?,
            b"{" | b"<%" => self.open(true)?,
            b")" | b"]" | b"}" | b"%>" => self.close(),
            b";" => {
                statement.tokens += mem::take(&mut statement.listed_tokens);
                statement.ending = Some(Ending::Semicolon);
                self.statements += 1;
            }
            b"," if level.is_braces && statement.open_questions == 0 => {
                let kept = statement.open_angles.last().copied().unwrap_or(0);
                statement.listed_tokens += mem::replace(&mut statement.tokens, kept) - kept;
            }
            // Adjacent strings are one string.
            [b'"', ..] => {}
            _ => {
                statement.tokens += 1;
                match token {
                    b"template" => statement.is_template = true,
                    b"<" if !follows_number => statement.open_angles.push(statement.tokens),
                    b">" => drop(statement.open_angles.pop()),
                    b"?" => statement.open_questions += 1,
                    b":" => statement.open_questions = statement.open_questions.saturating_sub(1),
                    _ => {}
                }
            }
        }
        let level = &mut self.current;
        let depth = level.statement.tokens + level.statement.deepest_bracket;
        level.depth = level.depth.max(depth);
        self.deepest = self.deepest.max(level.outer_tokens + depth);
        STATEMENT_DEPTH.check(self.deepest)
    }

    /// Takes tokens that are parsed on their own, such as the condition of an `#if`.
    pub fn add_apart<'a>(&mut self, mut tokens: impl Iterator<Item = &'a [u8]>) -> Result<()> {
        let mut apart = Self::default();
        tokens.try_for_each(|token| apart.add(token))?;
        self.deepest = self.deepest.max(apart.deepest);
        Ok(())
    }

    /// Makes room for another reading of the same source too.
    pub fn cover(&mut self, other: &Self) {
        self.deepest = self.deepest.max(other.deepest);
        self.most_template_brackets = self
            .most_template_brackets
            .max(other.most_template_brackets);
        self.statements = self.statements.max(other.statements);
    }

    fn open(&mut self, is_braces: bool) -> Result<()> {
        self.current.statement.tokens += 1;
        let in_template = self.current.statement.is_template || self.current.template_brackets > 0;
        let template_brackets = self.current.template_brackets + usize::from(in_template);
        TEMPLATE_BRACKETS.check(template_brackets)?;
        self.most_template_brackets = self.most_template_brackets.max(template_brackets);
        let inner = Level {
            is_braces,
            template_brackets,
            outer_tokens: self.current.outer_tokens + self.current.statement.tokens,
            ..Level::default()
        };
        self.enclosing.push(mem::replace(&mut self.current, inner));
        BRACKETS.check(self.enclosing.len())
    }

    fn close(&mut self) {
        if let Some(outer) = self.enclosing.pop() {
            let inner = mem::replace(&mut self.current, outer);
            let statement = &mut self.current.statement;
            statement.deepest_bracket = statement.deepest_bracket.max(inner.depth);
            statement.ending = inner.is_braces.then_some(Ending::Brace);
        }
    }

    /// The stack that NVRTC is to have for the tokens so far. Pages that it leaves alone are free.
    pub fn stack_bytes(&self) -> usize {
        BASE_STACK_BYTES
            + self.deepest * STACK_BYTES_PER_TOKEN
            + self.most_template_brackets * STACK_BYTES_PER_TEMPLATE_BRACKET
            + self.statements * STACK_BYTES_PER_STATEMENT
    }
}
