//! `mov` and `cvt`.

use super::Decoder;
use super::float::Style;
use crate::ptx::Result;
use crate::ptx::ast::Operand;
use crate::ptx::rounding::{Exact, Format};
use crate::ptx::types::{Class, Type};

impl Decoder<'_, '_, '_> {
    /// Copies a value, packs a vector into one, or unpacks one into a vector.
    pub(super) fn mov(&mut self) -> Result {
        let ty = self.ty()?;
        let part = |parts: &[Operand]| Type {
            class: Class::Unsigned,
            bits: ty.bits / parts.len() as u32,
        };
        match self.exactly()? {
            [target, source @ Operand::List(parts)] if matches!(parts.len(), 2 | 4) => {
                let part = part(parts);
                let (sources, target) = (
                    self.vector_sources(source, part)?,
                    self.builder.target(target)?,
                );
                self.builder.emit_compute(move |registers| {
                    registers[target] = sources.iter().rev().fold(0, |packed, &slot| {
                        packed << part.bits | part.extend(registers[slot])
                    });
                });
            }
            [target @ Operand::List(parts), source] if matches!(parts.len(), 2 | 4) => {
                let width = part(parts).bits as usize;
                let (source, targets) = (
                    self.builder.source(source, ty)?,
                    self.vector_targets(target)?,
                );
                self.builder.emit_compute(move |registers| {
                    let packed = registers[source];
                    for (index, &slot) in targets.iter().enumerate() {
                        registers[slot] = packed >> (index * width);
                    }
                });
            }
            _ => self.compute([ty], |[a]| a)?,
        }
        Ok(())
    }

    pub(super) fn convert(&mut self) -> Result {
        let (to, from) = (self.ty()?, self.ty()?);
        let integral = self.rounding("i");
        let style = self.style(Format::F32);
        // `.ftz` applies to whichever side is an f32.
        let side = |format| Style {
            format,
            flush: style.flush && format == Format::F32,
            ..style
        };
        match (to.format().map(side), from.format().map(side), integral) {
            (None, None, None) if style.saturate => {
                self.compute([from], move |[a]| to.saturate(from.value(a)))
            }
            (None, None, None) => self.compute([from], move |[a]| to.extend(from.extend(a))),
            (Some(output), None, None) => self.compute([from], move |[a]| {
                output.write(Exact::integer(from.value(a)))
            }),
            (None, Some(input), Some(mode)) => {
                self.compute([from], move |[a]| match input.read(a) {
                    value if value.is_nan() && (to.bits == 64 || from.bits == 64) => {
                        1 << (to.bits - 1)
                    }
                    value => to.saturate(mode.to_integer(value) as i128),
                })
            }
            (Some(output), Some(input), _) => {
                let convert = move |bits| {
                    let value = input.read(bits);
                    output.write(integral.map_or(value, |mode| mode.to_integer(value)).into())
                };
                if to.bits == output.format.bits() {
                    self.compute([from], move |[a]| convert(a))
                } else {
                    self.compute([from; 2], move |[a, b]| convert(a) << 16 | convert(b))
                }
            }
            _ => Err(self.unsupported()),
        }
    }
}
