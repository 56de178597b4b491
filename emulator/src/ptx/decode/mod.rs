//! The meaning of each instruction. A family consumes the modifiers that it understands, and an
//! instruction with one left over is refused.

mod bits;
mod compare;
mod control;
mod convert;
mod float;
mod integer;
mod memory;
mod warp;

use super::ast::{Instruction, Operand};
use super::builder::Builder;
use super::program::Slot;
use super::types::Type;
use super::{Error, Result};

struct Decoder<'d, 'a, 'l> {
    builder: &'d mut Builder<'a, 'l>,
    instruction: &'d Instruction<'d>,
    name: &'d str,
    modifiers: Vec<&'d str>,
    operands: &'d [Operand],
}

pub fn decode(builder: &mut Builder, instruction: &Instruction) -> Result {
    let Instruction {
        name,
        modifiers,
        operands,
        ..
    } = instruction;
    let mut decoder = Decoder {
        builder,
        instruction,
        name,
        modifiers: modifiers.clone(),
        operands,
    };
    match *name {
        "bra" | "brx" | "call" | "ret" | "exit" | "trap" | "brkpt" | "nanosleep" => {
            decoder.control()
        }
        "bar" | "barrier" => decoder.barrier(),
        "shfl" | "vote" | "match" | "redux" | "activemask" => decoder.warp(),
        "ld" | "ldu" | "st" => decoder.load_or_store(),
        "atom" | "red" => decoder.atomic(),
        "cvta" | "isspacep" | "mapa" => decoder.address_arithmetic(),
        // Every access is already ordered, and nothing is cached.
        "membar" | "fence" | "prefetch" | "prefetchu" => return Ok(()),
        "mov" => decoder.mov(),
        "cvt" => decoder.convert(),
        "setp" | "set" | "selp" | "slct" => decoder.compare(),
        _ => match decoder.ty()? {
            ty if ty.format().is_some() => decoder.float(ty),
            ty => decoder.integer(ty),
        },
    }?;
    if decoder.modifiers.is_empty() {
        Ok(())
    } else {
        Err(decoder.unsupported())
    }
}

impl<'d> Decoder<'d, '_, '_> {
    fn unsupported(&self) -> Error {
        let full_name = [self.name, &self.instruction.modifiers.concat()].concat();
        self.builder.error(format!(
            "Not a name of any instruction known to the emulator: '{full_name}'"
        ))
    }

    fn mismatch(&self) -> Error {
        self.builder.error(format!(
            "Arguments mismatch for instruction '{}'",
            self.name
        ))
    }

    /// Consumes the first modifier that `read` makes something of.
    fn take<T>(&mut self, read: impl Fn(&'d str) -> Option<T>) -> Option<T> {
        let (index, value) = self
            .modifiers
            .iter()
            .enumerate()
            .find_map(|(index, modifier)| Some((index, read(modifier)?)))?;
        self.modifiers.remove(index);
        Some(value)
    }

    fn one_of(&mut self, names: &[&str]) -> Option<&'d str> {
        self.take(|modifier| names.contains(&modifier).then_some(modifier))
    }

    fn required(&mut self, names: &[&str]) -> Result<&'d str> {
        self.one_of(names).ok_or_else(|| self.unsupported())
    }

    fn flag(&mut self, name: &str) -> bool {
        self.one_of(&[name]).is_some()
    }

    fn ty(&mut self) -> Result<Type> {
        self.take(Type::parse).ok_or_else(|| self.unsupported())
    }

    fn exactly<const N: usize>(&self) -> Result<&'d [Operand; N]> {
        self.operands.try_into().map_err(|_| self.mismatch())
    }

    /// The first operand, and the registers of the others, which have the given types.
    fn split<const N: usize>(&mut self, types: [Type; N]) -> Result<(&'d Operand, [Slot; N])> {
        let (first, rest) = self
            .operands
            .split_first()
            .filter(|(_, rest)| rest.len() == N)
            .ok_or_else(|| self.mismatch())?;
        let mut slots = [0; N];
        for (index, operand) in rest.iter().enumerate() {
            slots[index] = self.builder.source(operand, types[index])?;
        }
        Ok((first, slots))
    }

    /// Emits an instruction whose first operand is a function of the others.
    fn compute<const N: usize>(
        &mut self,
        types: [Type; N],
        formula: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
    ) -> Result {
        let (target, sources) = self.split(types)?;
        let target = self.builder.target(target)?;
        self.builder.emit_compute(move |registers| {
            registers[target] = formula(std::array::from_fn(|index| registers[sources[index]]))
        });
        Ok(())
    }

    /// The elements of a vector operand, or a scalar one alone.
    fn elements(operand: &Operand) -> &[Operand] {
        match operand {
            Operand::List(elements) => elements,
            scalar => std::slice::from_ref(scalar),
        }
    }

    fn vector_sources(&mut self, operand: &Operand, ty: Type) -> Result<Vec<Slot>> {
        Self::elements(operand)
            .iter()
            .map(|element| self.builder.source(element, ty))
            .collect()
    }

    fn vector_targets(&mut self, operand: &Operand) -> Result<Vec<Slot>> {
        Self::elements(operand)
            .iter()
            .map(|element| self.builder.target(element))
            .collect()
    }
}
