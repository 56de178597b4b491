//! Comparison and selection.

use super::Decoder;
use super::float::Style;
use crate::ptx::Result;
use crate::ptx::ast::Literal;
use crate::ptx::program::ZERO;
use crate::ptx::types::Type;
use std::cmp::Ordering;

const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;

/// The outcomes for which a comparison operator is true.
fn outcomes(operator: &str) -> Option<u8> {
    Some(match operator {
        ".eq" => EQUAL,
        ".ne" => LESS | GREATER,
        ".lt" | ".lo" => LESS,
        ".le" | ".ls" => LESS | EQUAL,
        ".gt" | ".hi" => GREATER,
        ".ge" | ".hs" => GREATER | EQUAL,
        ".num" => LESS | EQUAL | GREATER,
        ".nan" => UNORDERED,
        _ => outcomes(operator.strip_suffix('u')?)? | UNORDERED,
    })
}

#[derive(Clone, Copy)]
struct Test {
    ty: Type,
    style: Option<Style>,
    outcomes: u8,
}

impl Test {
    fn holds(self, a: u64, b: u64) -> bool {
        let ordering = match self.style {
            Some(style) => style.read(a).partial_cmp(&style.read(b)),
            None => Some(self.ty.value(a).cmp(&self.ty.value(b))),
        };
        let outcome = match ordering {
            Some(Ordering::Less) => LESS,
            Some(Ordering::Equal) => EQUAL,
            Some(Ordering::Greater) => GREATER,
            None => UNORDERED,
        };
        self.outcomes & outcome != 0
    }
}

impl Decoder<'_, '_, '_> {
    fn test(&mut self, ty: Type, outcomes: u8) -> Test {
        let flush = self.flag(".ftz");
        Test {
            ty,
            style: ty.format().map(|format| Style {
                flush,
                ..Style::plain(format)
            }),
            outcomes,
        }
    }

    pub(super) fn compare(&mut self) -> Result {
        let first = self.ty()?;
        match self.name {
            "selp" => self.compute(
                [first, first, Type::PRED],
                |[a, b, c]| if c & 1 == 1 { a } else { b },
            ),
            "slct" => {
                let test = self.ty().map(|ty| self.test(ty, GREATER | EQUAL))?;
                self.compute([first, first, test.ty], move |[a, b, c]| {
                    if test.holds(c, 0) { a } else { b }
                })
            }
            "set" => self.ty().and_then(|ty| self.set(first, ty)),
            _ => self.set(Type::PRED, first),
        }
    }

    /// `set` and `setp`. Packed inputs give one result for each half.
    fn set(&mut self, result: Type, ty: Type) -> Result {
        let outcomes = self.take(outcomes).ok_or_else(|| self.unsupported())?;
        let test = self.test(ty, outcomes);
        let operator = self.one_of(&[".and", ".or", ".xor"]);
        let (target, [a, b, c]) = match operator {
            Some(_) => self.split([ty, ty, Type::PRED])?,
            None => self
                .split([ty; 2])
                .map(|(target, [a, b])| (target, [a, b, ZERO]))?,
        };
        // Bit `2 * test + c` is the result of combining the two.
        let table: u64 = match operator {
            Some(".and") => 0b1000,
            Some(".xor") => 0b0110,
            _ => 0b1110,
        };
        let [first, second] = self.builder.targets(target)?;
        let packed = ty.format().is_some_and(|format| format.bits() < ty.bits);
        let truth = if result.format().is_some() {
            Literal::Integer(1).bits(result)
        } else {
            u64::MAX
        };
        self.builder.emit_compute(move |registers| {
            let (a, b, c) = (registers[a], registers[b], registers[c] & 1);
            let low = test.holds(a, b);
            let high = if packed {
                test.holds(a >> 16, b >> 16)
            } else {
                !low
            };
            let value = |holds: bool| (table >> (2 * u64::from(holds) + c) & 1) * truth;
            registers[second] = value(high);
            registers[first] = if packed {
                value(high) << 16 | value(low) & 0xFFFF
            } else {
                value(low)
            };
        });
        Ok(())
    }
}
