//! Logic, shifts and bit fields.

use super::Decoder;
use crate::ptx::Result;
use crate::ptx::types::Type;

fn low_mask(bits: u32) -> u64 {
    !u64::MAX.unbounded_shl(bits)
}

fn concatenate(low: u64, high: u64) -> u64 {
    high << 32 | low & 0xFFFF_FFFF
}

fn extract(ty: Type, value: u64, start: u32, len: u32) -> u64 {
    let shifted = (ty.value(value) >> start.min(64)) as u64;
    if len == 0 {
        0
    } else {
        Type {
            bits: len.min(64),
            ..ty
        }
        .extend(shifted)
    }
}

fn permute(bytes: u64, selector: u64) -> u64 {
    (0..4).fold(0, |result, index| {
        let choice = selector >> (4 * index);
        let byte = (bytes >> (8 * (choice & 7))) as u8;
        let byte = if choice & 8 == 0 {
            byte
        } else {
            (byte as i8 >> 7) as u8
        };
        result | u64::from(byte) << (8 * index)
    })
}

fn look_up(inputs: [u64; 3], table: u64) -> u64 {
    let term = |row: u64| {
        (0..3).fold(!0, |term, index| {
            term & if row >> (2 - index) & 1 == 1 {
                inputs[index]
            } else {
                !inputs[index]
            }
        })
    };
    (0..8)
        .filter(|row| table >> row & 1 == 1)
        .fold(0, |result, row| result | term(row))
}

/// The position of the `offset`th set bit of `mask`, counting from `base` in the offset's direction.
fn nth_set(mask: u64, base: u32, offset: i32) -> Option<u32> {
    let set = (0..32).filter(|bit| mask >> bit & 1 == 1);
    match offset {
        0 => set.into_iter().find(|&bit| bit == base),
        1.. => set.filter(|&bit| bit >= base).nth(offset as usize - 1),
        _ => set
            .filter(|&bit| bit <= base)
            .nth_back(offset.unsigned_abs() as usize - 1),
    }
}

impl Decoder<'_, '_, '_> {
    pub(super) fn bits(&mut self, ty: Type) -> Result {
        let byte = |register: u64| u32::from(register as u8);
        match self.name {
            "and" => self.compute([ty; 2], |[a, b]| a & b),
            "or" => self.compute([ty; 2], |[a, b]| a | b),
            "xor" => self.compute([ty; 2], |[a, b]| a ^ b),
            "not" => self.compute([ty], |[a]| !a),
            "cnot" => self.compute([ty], move |[a]| (ty.extend(a) == 0).into()),
            "lop3" => self.compute([ty; 4], |[a, b, c, table]| look_up([a, b, c], table)),
            "shl" => self.compute([ty; 2], |[a, b]| a.unbounded_shl(b as u32)),
            "shr" => self.compute([ty; 2], move |[a, b]| {
                (ty.value(a) >> (b as u32).min(64)) as u64
            }),
            "shf" => {
                let left = self.required(&[".l", ".r"])? == ".l";
                let clamp = self.required(&[".clamp", ".wrap"])? == ".clamp";
                self.compute([ty; 3], move |[a, b, c]| {
                    let count = if clamp {
                        (c as u32).min(32)
                    } else {
                        c as u32 & 31
                    };
                    concatenate(a, b) >> if left { 32 - count } else { count }
                })
            }
            "popc" => self.compute([ty], move |[a]| ty.extend(a).count_ones().into()),
            "clz" => self.compute([ty], move |[a]| {
                (a << (64 - ty.bits)).leading_zeros().min(ty.bits).into()
            }),
            "brev" => self.compute([ty], move |[a]| a.reverse_bits() >> (64 - ty.bits)),
            "bfind" => {
                let as_shift = self.flag(".shiftamt");
                self.compute([ty], move |[a]| {
                    let value = ty.value(a);
                    let position = value.max(!value).checked_ilog2();
                    position.map_or(u64::MAX, |bit| {
                        if as_shift { ty.bits - 1 - bit } else { bit }.into()
                    })
                })
            }
            "fns" => self.compute([ty; 3], |[mask, base, offset]| {
                nth_set(mask, base as u32, offset as i32).map_or(u64::MAX, u64::from)
            }),
            "bfe" => self.compute([ty; 3], move |[a, start, len]| {
                extract(ty, a, byte(start), byte(len))
            }),
            "bfi" => self.compute([ty; 4], move |[field, into, start, len]| {
                let mask = low_mask(byte(len)).unbounded_shl(byte(start));
                into & !mask | field.unbounded_shl(byte(start)) & mask
            }),
            "prmt" => self.compute([ty; 3], |[a, b, selector]| {
                permute(concatenate(a, b), selector)
            }),
            _ => Err(self.unsupported()),
        }
    }
}
