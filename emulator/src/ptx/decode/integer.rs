//! Integer arithmetic.

use super::Decoder;
use crate::ptx::Result;
use crate::ptx::program::CARRY;
use crate::ptx::types::{Class, Type};

/// The upper half of a product.
fn high(ty: Type, a: u64, b: u64) -> u64 {
    (ty.value(a).wrapping_mul(ty.value(b)) >> ty.bits) as u64
}

impl Decoder<'_, '_, '_> {
    pub(super) fn integer(&mut self, ty: Type) -> Result {
        let value = move |register| ty.value(register);
        let carry_out = self.flag(".cc");
        let name = self.name;
        match name {
            _ if carry_out || matches!(name, "addc" | "subc" | "madc") => {
                self.with_carry(ty, carry_out)
            }
            "add" if self.flag(".sat") => {
                self.compute([ty; 2], move |[a, b]| ty.saturate(value(a) + value(b)))
            }
            "sub" if self.flag(".sat") => {
                self.compute([ty; 2], move |[a, b]| ty.saturate(value(a) - value(b)))
            }
            "add" => self.compute([ty; 2], |[a, b]| a.wrapping_add(b)),
            "sub" => self.compute([ty; 2], |[a, b]| a.wrapping_sub(b)),
            "mul" | "mad" => match self.required(&[".lo", ".hi", ".wide"])? {
                ".lo" => self.multiply(ty, u64::wrapping_mul),
                ".hi" => self.multiply(ty, move |a, b| high(ty, a, b)),
                _ => self.multiply(ty, move |a, b| ty.extend(a).wrapping_mul(ty.extend(b))),
            },
            "mul24" | "mad24" => {
                let shift = if self.required(&[".lo", ".hi"])? == ".hi" {
                    16
                } else {
                    0
                };
                let narrow = Type { bits: 24, ..ty };
                self.multiply(ty, move |a, b| {
                    ((narrow.value(a) * narrow.value(b)) >> shift) as u64
                })
            }
            "div" => self.compute([ty; 2], move |[a, b]| {
                value(a).checked_div(value(b)).unwrap_or(-1) as u64
            }),
            "rem" => self.compute([ty; 2], move |[a, b]| {
                value(a).checked_rem(value(b)).unwrap_or(-1) as u64
            }),
            "abs" => self.compute([ty], move |[a]| value(a).unsigned_abs() as u64),
            "neg" => self.compute([ty], |[a]| a.wrapping_neg()),
            "min" => self.compute([ty; 2], move |[a, b]| value(a).min(value(b)) as u64),
            "max" => self.compute([ty; 2], move |[a, b]| value(a).max(value(b)) as u64),
            "sad" => self.compute([ty; 3], move |[a, b, c]| {
                c.wrapping_add(value(a).abs_diff(value(b)) as u64)
            }),
            "dp4a" => {
                let [left, right] = [ty, self.ty()?].map(|ty| Type { bits: 8, ..ty });
                self.compute([ty; 3], move |[a, b, c]| {
                    let products = [0, 8, 16, 24]
                        .map(|shift| left.value(a >> shift) * right.value(b >> shift));
                    c.wrapping_add(products.iter().sum::<i128>() as u64)
                })
            }
            _ => self.bits(ty),
        }
    }

    fn multiply(
        &mut self,
        ty: Type,
        product: impl Fn(u64, u64) -> u64 + Send + Sync + 'static,
    ) -> Result {
        if self.name.starts_with("mul") {
            self.compute([ty; 2], move |[a, b]| product(a, b))
        } else {
            self.compute([ty; 3], move |[a, b, c]| product(a, b).wrapping_add(c))
        }
    }

    /// Extended precision: `add`, `sub` and `mad` that read or write the carry flag. A subtraction
    /// adds the complement, so it sets the flag when it does not borrow; nvcc's division needs that.
    fn with_carry(&mut self, ty: Type, carry_out: bool) -> Result {
        let (carry_in, subtract) = (self.name.ends_with('c'), self.name.starts_with("sub"));
        let (target, [a, b, c], half) = match self.name.trim_end_matches('c') {
            "add" | "sub" => self
                .split([ty; 2])
                .map(|(target, [a, c])| (target, [a, a, c], None))?,
            "mad" => {
                let upper = self.required(&[".lo", ".hi"])? == ".hi";
                self.split([ty; 3])
                    .map(|(target, sources)| (target, sources, Some(upper)))?
            }
            _ => return Err(self.unsupported()),
        };
        let target = self.builder.target(target)?;
        let unsigned = Type {
            class: Class::Unsigned,
            ..ty
        };
        self.builder.emit_compute(move |registers| {
            let left = unsigned.value(match half {
                None => registers[a],
                Some(false) => registers[a].wrapping_mul(registers[b]),
                Some(true) => high(ty, registers[a], registers[b]),
            });
            let right = unsigned.value(if subtract {
                !registers[c]
            } else {
                registers[c]
            });
            let result = left
                + right
                + i128::from(if carry_in {
                    registers[CARRY] != 0
                } else {
                    subtract
                });
            registers[target] = result as u64;
            if carry_out {
                registers[CARRY] = (result >> ty.bits != 0).into();
            }
        });
        Ok(())
    }
}
