//! Loads, stores, atomics and address conversions.

use super::Decoder;
use super::float::Style;
use crate::ptx::Result;
use crate::ptx::program::{Op, SINK, Update, ZERO};
use crate::ptx::rounding::Exact;
use crate::ptx::types::{SHARED_RANK_SHIFT, Space, Type};

const ORDERINGS: &[&str] = &[".volatile", ".relaxed", ".acquire", ".release", ".acq_rel"];

/// Scopes and cache hints, which change nothing here.
fn is_hint(modifier: &str) -> bool {
    let hints = [
        ".cta", ".cluster", ".gpu", ".sys", ".weak", ".nc", ".ca", ".cg", ".cs", ".lu", ".cv",
        ".wb", ".wt", ".noftz",
    ];
    hints.contains(&modifier) || modifier.starts_with(".L1::") || modifier.starts_with(".L2::")
}

/// An atomic operation or a warp reduction on integers.
pub fn integer_update(operation: &str, ty: Type) -> Option<Update> {
    Some(match operation {
        ".add" => Box::new(|old, b, _| old.wrapping_add(b)),
        ".and" => Box::new(|old, b, _| old & b),
        ".or" => Box::new(|old, b, _| old | b),
        ".xor" => Box::new(|old, b, _| old ^ b),
        ".exch" => Box::new(|_, b, _| b),
        ".min" => Box::new(move |old, b, _| ty.value(old).min(ty.value(b)) as u64),
        ".max" => Box::new(move |old, b, _| ty.value(old).max(ty.value(b)) as u64),
        ".cas" => Box::new(move |old, b, c| {
            if ty.extend(old) == ty.extend(b) {
                c
            } else {
                old
            }
        }),
        ".inc" => Box::new(move |old, b, _| if old >= ty.extend(b) { 0 } else { old + 1 }),
        ".dec" => Box::new(move |old, b, _| {
            if old == 0 || old > ty.extend(b) {
                b
            } else {
                old - 1
            }
        }),
        _ => return None,
    })
}

fn update(operation: &str, ty: Type) -> Option<Update> {
    let Some(style) = ty.format().map(Style::plain) else {
        return integer_update(operation, ty);
    };
    let lanes = (0..ty.bits).step_by(style.format.bits() as usize);
    let sum = move |a: u64, b: u64, shift| {
        style.write(Exact::sum(style.read(a >> shift), style.read(b >> shift))) << shift
    };
    (operation == ".add").then(|| {
        Box::new(move |old, b, _| lanes.clone().map(|shift| sum(old, b, shift)).sum()) as Update
    })
}

impl Decoder<'_, '_, '_> {
    fn space(&mut self) -> Space {
        self.modifiers.retain(|modifier| !is_hint(modifier));
        self.take(Space::parse).unwrap_or(Space::Generic)
    }

    pub(super) fn load_or_store(&mut self) -> Result {
        let (space, ty) = (self.space(), self.ty()?);
        let lanes = self.take(|modifier| {
            modifier
                .strip_prefix(".v")?
                .parse()
                .ok()
                .filter(|lanes| [2, 4, 8].contains(lanes))
        });
        let [first, second] = self.exactly()?;
        let (address, data) = if self.name == "st" {
            (first, second)
        } else {
            (second, first)
        };
        if Self::elements(data).len() != lanes.unwrap_or(1) {
            return Err(self.mismatch());
        }
        let address = self.builder.address(address, space)?;
        let op = match self.name {
            "st" => Op::Store {
                address,
                ty,
                values: self.vector_sources(data, ty)?,
            },
            _ => Op::Load {
                address,
                ty,
                targets: self.vector_targets(data)?,
            },
        };
        self.builder.emit(op);
        // Taking turns here also keeps the lanes of old warp-synchronous code in step.
        if self.one_of(ORDERINGS).is_some() {
            self.builder.emit(Op::Yield);
        }
        Ok(())
    }

    pub(super) fn atomic(&mut self) -> Result {
        let (space, ty) = (self.space(), self.ty()?);
        self.one_of(ORDERINGS);
        let swaps = self.modifiers.contains(&".cas");
        let update = self
            .take(|operation| update(operation, ty))
            .ok_or_else(|| self.unsupported())?;
        let (target, address, b, c) = match (self.name, swaps, self.operands) {
            ("red", false, [address, b]) => (None, address, b, None),
            ("atom", false, [target, address, b]) => (Some(target), address, b, None),
            ("atom", true, [target, address, b, c]) => (Some(target), address, b, Some(c)),
            _ => return Err(self.mismatch()),
        };
        let operands = [
            self.builder.source(b, ty)?,
            c.map_or(Ok(ZERO), |c| self.builder.source(c, ty))?,
        ];
        let address = self.builder.address(address, space)?;
        let target = target.map_or(Ok(SINK), |target| self.builder.target(target))?;
        self.builder.emit(Op::Atomic {
            address,
            ty,
            target,
            operands,
            update,
        });
        Ok(())
    }

    pub(super) fn address_arithmetic(&mut self) -> Result {
        let space = self.space();
        if self.name == "isspacep" {
            return self.compute([Type::U64], move |[address]| {
                (Space::of(address) == space).into()
            });
        }
        let (ty, to_space) = (self.ty()?, self.flag(".to"));
        match self.name {
            "mapa" => self.compute([ty; 2], |[address, rank]| {
                address & !(0xFF << SHARED_RANK_SHIFT)
                    | (rank.wrapping_add(1) & 0xFF) << SHARED_RANK_SHIFT
            }),
            _ if to_space => {
                self.compute([ty], move |[address]| address.wrapping_sub(space.window()))
            }
            _ => self.compute([ty], move |[address]| {
                space.truncate(address) + space.window()
            }),
        }
    }
}
