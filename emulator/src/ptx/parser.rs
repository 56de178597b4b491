//! Tokens to a syntax tree.

use super::ast::*;
use super::lexer::{Kind, Token, tokenize};
use super::program::Tuning;
use super::rounding::Format;
use super::types::{Space, Type};
use super::{Error, Result};
use crate::attributes::WARP;
use crate::settings::SETTINGS;
use crate::status::Status;

const MAX_VARIABLE_BYTES: u64 = 1 << 36;
/// Of blocks and operands, which are parsed by recursion on the caller's stack.
const MAX_NESTING: u32 = 1024;

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    at: usize,
    nesting: u32,
}

pub fn parse(source: &[u8]) -> Result<Unit<'_>> {
    let mut parser = Parser {
        tokens: tokenize(source)?,
        at: 0,
        nesting: 0,
    };
    let target = parser.header()?;
    let mut unit = Unit {
        target,
        variables: Vec::new(),
        functions: Vec::new(),
        textures: Vec::new(),
        surfaces: Vec::new(),
    };
    while parser.peek().kind != Kind::End {
        if !parser.skip_annotation()? {
            parser.item(&mut unit)?;
        }
    }
    Ok(unit)
}

/// The newest PTX that the emulated driver compiles.
fn newest_version() -> (u32, u32) {
    match SETTINGS.driver_version {
        ..12050 => (8, 4),
        12050..12070 => (8, 5),
        12070..12080 => (8, 6),
        12080..12090 => (8, 7),
        12090..13000 => (8, 8),
        // Leaves room for the minor releases of NVRTC 13, whose output has to load.
        _ => (9, 4),
    }
}

fn parse_literal(text: &str) -> Option<Literal> {
    let lower = text.to_ascii_lowercase();
    let digits =
        |digits: &str, radix| u64::from_str_radix(digits.trim_end_matches('u'), radix).ok();
    Some(match lower.split_at_checked(2) {
        Some(("0f", hex)) => Literal::Float(Format::F32, digits(hex, 16)?),
        Some(("0d", hex)) => Literal::Float(Format::F64, digits(hex, 16)?),
        Some(("0x", hex)) => Literal::Integer(digits(hex, 16)?),
        Some(("0b", binary)) => Literal::Integer(digits(binary, 2)?),
        _ if lower.contains(['.', 'e']) => {
            Literal::Float(Format::F64, lower.parse::<f64>().ok()?.to_bits())
        }
        _ => Literal::Integer(digits(&lower, if lower.starts_with('0') { 8 } else { 10 })?),
    })
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Token<'a> {
        self.tokens[self.at.min(self.tokens.len() - 1)]
    }

    fn syntax_error(&self) -> Error {
        let token = self.peek();
        let message = format!("Parsing error near '{}': syntax error", token.text);
        Error {
            severity: "fatal",
            ..Error::at(token.line, message)
        }
    }

    /// Consumes the next token if `read` makes something of it.
    fn accept<T>(&mut self, read: impl FnOnce(Token<'a>) -> Option<T>) -> Option<T> {
        read(self.peek()).inspect(|_| self.at += 1)
    }

    fn demand<T>(&mut self, read: impl FnOnce(Token<'a>) -> Option<T>) -> Result<T> {
        self.accept(read).ok_or_else(|| self.syntax_error())
    }

    fn eat(&mut self, text: &str) -> bool {
        self.accept(|token| (token.text == text).then_some(()))
            .is_some()
    }

    fn expect(&mut self, text: &str) -> Result {
        self.demand(|token| (token.text == text).then_some(()))
    }

    fn name(&mut self) -> Result<&'a str> {
        self.demand(|token| (token.kind == Kind::Name).then_some(token.text))
    }

    fn dotted(&mut self) -> Option<&'a str> {
        self.accept(|token| (token.kind == Kind::Dotted).then_some(token.text))
    }

    fn integer(&mut self) -> Result<u64> {
        if self.eat("WARP_SZ") {
            return Ok(WARP.into());
        }
        self.demand(|token| {
            match parse_literal(token.text).filter(|_| token.kind == Kind::Number) {
                Some(Literal::Integer(value)) => Some(value),
                _ => None,
            }
        })
    }

    /// Items separated by commas, up to and including `close`.
    fn list<T>(&mut self, close: &str, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn nested<T>(&mut self, parse: fn(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            return Err(self.syntax_error());
        }
        self.nesting += 1;
        parse(self).inspect(|_| self.nesting -= 1)
    }

    fn skip_past(&mut self, text: &str) -> Result {
        while !self.eat(text) {
            self.demand(|token| (token.kind != Kind::End).then_some(()))?;
        }
        Ok(())
    }

    /// Skips one piece of debugging information or one pragma, if that comes next.
    fn skip_annotation(&mut self) -> Result<bool> {
        let first = self.peek();
        match first.text {
            ".pragma" => self.skip_past(";")?,
            ".section" => self.skip_past("}")?,
            ".file" | ".loc" => {
                while self
                    .accept(|token| {
                        (token.line == first.line && token.kind != Kind::End).then_some(())
                    })
                    .is_some()
                {}
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Checks `.version`, `.target` and `.address_size`, and gives the target.
    fn header(&mut self) -> Result<u32> {
        let line = self.peek().line;
        self.expect(".version")?;
        let (major, minor) = self.demand(|token| {
            let (major, minor) = token.text.split_once('.')?;
            major.parse().ok().zip(minor.parse().ok())
        })?;
        if (major, minor) > newest_version() {
            let (newest_major, newest_minor) = newest_version();
            let message = format!(
                "Unsupported .version {major}.{minor}; current version is '{newest_major}.{newest_minor}'"
            );
            return Err(Error {
                status: Status::UNSUPPORTED_PTX_VERSION,
                ..Error::at(line, message)
            });
        }
        let line = self.peek().line;
        self.expect(".target")?;
        let target = self.demand(|token| {
            let number = token
                .text
                .strip_prefix("sm_")
                .or(token.text.strip_prefix("compute_"))?;
            number.trim_end_matches(['a', 'f']).parse().ok()
        })?;
        if target > SETTINGS.capability {
            return Err(Error::at(
                line,
                "SM version specified by .target is higher than default SM version assumed",
            ));
        }
        while self.eat(",") {
            self.name()?;
        }
        if self.eat(".address_size") && self.integer()? != 64 {
            return Err(Error::at(line, "32-bit addresses are not supported"));
        }
        Ok(target)
    }

    fn item(&mut self, unit: &mut Unit<'a>) -> Result {
        let linkage = self.accept(|token| match token.text {
            ".visible" => Some(Linkage::Visible),
            ".weak" | ".common" => Some(Linkage::Weak),
            ".extern" => Some(Linkage::Extern),
            _ => None,
        });
        let linkage = linkage.unwrap_or(Linkage::Private);
        let references = match (
            self.peek().text,
            self.tokens.get(self.at + 1).map(|token| token.text),
        ) {
            (".entry" | ".func", _) => {
                return self
                    .function(linkage)
                    .map(|function| unit.functions.push(function));
            }
            (".global", Some(".texref")) => &mut unit.textures,
            (".global", Some(".surfref")) => &mut unit.surfaces,
            (".global" | ".const" | ".shared", _) => {
                return self
                    .declaration(linkage)
                    .map(|variables| unit.variables.extend(variables));
            }
            _ => return Err(self.syntax_error()),
        };
        self.at += 2;
        references.push(self.name()?);
        self.skip_past(";")
    }

    /// What the variables of a declaration share: everything before the first name.
    fn variable_type(&mut self, linkage: Linkage) -> Result<Variable<'a>> {
        let line = self.peek().line;
        let space = self.demand(|token| {
            (token.text == ".reg" || Space::parse(token.text).is_some()).then_some(token.text)
        })?;
        let (mut ty, mut align, mut lanes) = (None, 1, 1);
        loop {
            if self.eat(".align") {
                align = self.integer()?.clamp(1, 1 << 16);
            } else if self.eat(".ptr") {
                // What follows describes the memory pointed to.
                self.accept(|token| Space::parse(token.text));
                if self.eat(".align") {
                    self.integer()?;
                }
            } else if self.eat(".attribute") {
                self.skip_past(")")?;
            } else if space != ".reg" && self.eat(".v2") {
                lanes = 2;
            } else if space != ".reg" && self.eat(".v4") {
                lanes = 4;
            } else if let Some(found) = self.accept(|token| Type::parse(token.text)) {
                ty = Some(found);
            } else {
                let ty = ty.ok_or_else(|| self.syntax_error())?;
                let len = lanes * ty.size();
                return Ok(Variable {
                    line,
                    name: "",
                    linkage,
                    space,
                    ty,
                    align: align.max(len),
                    len,
                    family: None,
                    initial: Vec::new(),
                });
            }
        }
    }

    fn declarator(&mut self, mut variable: Variable<'a>) -> Result<Variable<'a>> {
        variable.name = self.name()?;
        if self.eat("<") {
            variable.family = Some(self.integer()?);
            self.expect(">")?;
        }
        while self.eat("[") {
            let count = if self.peek().text == "]" {
                0
            } else {
                self.integer()?
            };
            variable.len = variable.len.saturating_mul(count);
            self.expect("]")?;
        }
        if self.eat("=") {
            flatten(self.operand()?, &mut variable.initial);
        }
        let initialized = variable.initial.len() as u64 * variable.ty.size();
        if variable.len == 0 {
            variable.len = initialized;
        }
        if !(initialized..=MAX_VARIABLE_BYTES).contains(&variable.len) {
            return Err(Error::at(
                variable.line,
                format!("Invalid size for variable '{}'", variable.name),
            ));
        }
        Ok(variable)
    }

    fn declaration(&mut self, linkage: Linkage) -> Result<Vec<Variable<'a>>> {
        let common = self.variable_type(linkage)?;
        self.list(";", |parser| parser.declarator(common.clone()))
    }

    fn parameters(&mut self) -> Result<Vec<Variable<'a>>> {
        if !self.eat("(") {
            return Ok(Vec::new());
        }
        self.list(")", |parser| {
            parser
                .variable_type(Linkage::Private)
                .and_then(|common| parser.declarator(common))
        })
    }

    fn dimensions(&mut self) -> Result<[u32; 3]> {
        let mut size = [1; 3];
        for (axis, extent) in size.iter_mut().enumerate() {
            if axis > 0 && !self.eat(",") {
                break;
            }
            *extent = self.integer()?.clamp(1, 1 << 16) as u32;
        }
        Ok(size)
    }

    fn tuning(&mut self) -> Result<Tuning> {
        let mut tuning = Tuning::default();
        loop {
            if self.eat(".maxntid") {
                tuning.max_block = Some(self.dimensions()?);
            } else if self.eat(".reqntid") {
                tuning.required_block = Some(self.dimensions()?);
            } else if self.eat(".reqnctapercluster") {
                tuning.cluster = Some(self.dimensions()?);
            } else if self.eat(".explicitcluster") {
                tuning.explicit_cluster = true;
            } else if self.eat(".blocksareclusters") {
                tuning.blocks_are_clusters = true;
            } else if self.eat(".maxnreg") {
                tuning.max_registers = Some(self.integer()? as u32);
            } else if self.eat(".minnctapersm")
                || self.eat(".maxnctapersm")
                || self.eat(".maxclusterrank")
                || self.eat(".local_maxnreg")
            {
                self.integer()?;
            } else if !self.eat(".noreturn") && !self.skip_annotation()? {
                return Ok(tuning);
            }
        }
    }

    fn function(&mut self, linkage: Linkage) -> Result<Function<'a>> {
        let line = self.peek().line;
        let is_kernel = self.dotted() == Some(".entry");
        let results = if is_kernel {
            Vec::new()
        } else {
            self.parameters()?
        };
        let (name, parameters, tuning) = (self.name()?, self.parameters()?, self.tuning()?);
        if tuning.blocks_are_clusters && tuning.required_block.and(tuning.cluster).is_none() {
            return Err(Error::at(
                line,
                ".reqntid and .reqnctapercluster directive(s) required for directive '.blocksareclusters'",
            ));
        }
        let body = if self.eat(";") {
            None
        } else {
            Some(self.block()?)
        };
        Ok(Function {
            line,
            name,
            linkage,
            is_kernel,
            results,
            parameters,
            tuning,
            body,
        })
    }

    fn block(&mut self) -> Result<Vec<Statement<'a>>> {
        self.expect("{")?;
        let mut statements = Vec::new();
        while !self.eat("}") {
            if self.skip_annotation()? {
                continue;
            }
            let next = self.peek();
            if next.text == "{" {
                statements.push(Statement::Block(self.nested(Self::block)?));
            } else if next.kind == Kind::Dotted {
                statements.extend(
                    self.declaration(Linkage::Private)?
                        .into_iter()
                        .map(Statement::Declare),
                );
            } else {
                statements.push(self.label_or_instruction()?);
            }
        }
        Ok(statements)
    }

    fn label_or_instruction(&mut self) -> Result<Statement<'a>> {
        let line = self.peek().line;
        let guard = if self.eat("@") {
            Some(self.operand()?)
        } else {
            None
        };
        let name = self.name()?;
        if guard.is_none() && self.eat(":") {
            if self.eat(".branchtargets") {
                return Ok(Statement::BranchTargets(
                    name,
                    self.list(";", Self::operand)?,
                ));
            }
            if self.eat(".callprototype") || self.eat(".calltargets") {
                self.skip_past(";")?;
            }
            return Ok(Statement::Label(name));
        }
        let modifiers = std::iter::from_fn(|| self.dotted()).collect();
        let operands = self.list(";", Self::operand)?;
        Ok(Statement::Instruction(Instruction {
            line,
            guard,
            name,
            modifiers,
            operands,
        }))
    }

    fn operand(&mut self) -> Result<Operand> {
        self.nested(Self::operand_with_parts)
    }

    fn operand_with_parts(&mut self) -> Result<Operand> {
        let operand = if self.eat("{") {
            Operand::List(self.list("}", Self::operand)?)
        } else if self.eat("(") {
            Operand::List(self.list(")", Self::operand)?)
        } else if self.eat("[") {
            // Texture instructions have several parts here. They fail later, by name.
            let first = self.list("]", Self::operand)?.into_iter().next();
            Operand::Address(Box::new(first.ok_or_else(|| self.syntax_error())?))
        } else if self.eat("!") {
            Operand::Not(Box::new(self.operand()?))
        } else if self.peek().kind == Kind::Name {
            self.symbol()?
        } else {
            match self.literal()? {
                Literal::Integer(mask) if self.eat("(") => {
                    let masked = Operand::Masked(mask, Box::new(self.operand()?));
                    self.expect(")").map(|()| masked)?
                }
                literal => Operand::Literal(literal),
            }
        };
        Ok(if self.eat("|") {
            Operand::Pair(Box::new([operand, self.operand()?]))
        } else {
            operand
        })
    }

    fn symbol(&mut self) -> Result<Operand> {
        let mut name = self.name()?.to_owned();
        if name == "generic" && self.eat("(") {
            name = self.name()?.to_owned();
            self.expect(")")?;
        }
        name.extend(self.dotted());
        let mut offset = 0_u64;
        while self.eat("+") || self.peek().text == "-" {
            offset = offset.wrapping_add(self.literal()?.bits(Type::U64));
        }
        Ok(Operand::Name(name, offset))
    }

    fn literal(&mut self) -> Result<Literal> {
        let negative = self.eat("-");
        Ok(
            match self
                .demand(|token| parse_literal(token.text).filter(|_| token.kind == Kind::Number))?
            {
                Literal::Integer(value) if negative => Literal::Integer(value.wrapping_neg()),
                Literal::Float(format, bits) if negative => {
                    Literal::Float(format, bits ^ 1 << (format.bits() - 1))
                }
                literal => literal,
            },
        )
    }
}

fn flatten(operand: Operand, elements: &mut Vec<Operand>) {
    match operand {
        Operand::List(items) => items.into_iter().for_each(|item| flatten(item, elements)),
        element => elements.push(element),
    }
}
