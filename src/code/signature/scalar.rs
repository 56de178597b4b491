//! Which numbers and buffers a parameter or a field takes.

use super::value::{UNTYPED, Value};
use crate::code::types::{Elements, Kind, Sign};

const ALL: (i64, i64) = (i64::MIN, i64::MAX);
const ZERO: (i64, i64) = (0, 0);
const NONE: (i64, i64) = (1, 0);

#[derive(Clone, Copy)]
pub struct Scalar {
    pub kind: Kind,
    pub size: usize,
    /// For integers of 1, 2, 4 and 8 bytes, the least and the greatest that it takes.
    integers: [(i64, i64); 4],
    /// The size of the floating-point numbers that it takes as they are, or 0.
    floating: usize,
    /// The elements of the buffers that it takes.
    addresses: u8,
}

fn integers(kind: Kind, size: usize, given: usize) -> (i64, i64) {
    if !(1..=8).contains(&size) {
        return NONE;
    }
    let greatest = i64::MAX >> (64 - 8 * size);
    match kind {
        Kind::Floating => ZERO,
        _ if given == size => ALL,
        Kind::Half | Kind::Bfloat16 | Kind::Pointer(_) => ZERO,
        Kind::Integer(Sign::Unsigned) if given < size => (0, i64::MAX),
        Kind::Integer(Sign::Signed) => (-greatest - 1, greatest),
        _ => (-greatest - 1, greatest.saturating_mul(2).saturating_add(1)),
    }
}

impl Scalar {
    pub fn new(kind: Kind, size: usize) -> Self {
        Self {
            kind,
            size,
            integers: [1, 2, 4, 8].map(|given| integers(kind, size, given)),
            floating: if matches!(kind, Kind::Floating | Kind::Opaque) {
                size
            } else {
                0
            },
            addresses: match kind {
                Kind::Pointer(Elements(elements)) if size == 8 => elements | UNTYPED,
                Kind::Integer(_) | Kind::Opaque if size == 8 => u8::MAX,
                _ => 0,
            },
        }
    }

    /// The value's own bits, if those are right. Numbers take no branch, since the kinds of a
    /// kernel's arguments follow no pattern.
    #[inline(always)]
    pub fn bits(&self, value: Value) -> Option<u64> {
        match value {
            Value::Number {
                bits,
                size,
                floating,
            } => {
                let (least, greatest) = self.integers[size.trailing_zeros() as usize % 4];
                let as_integer = (least <= bits as i64) & (bits as i64 <= greatest);
                ((floating & (size == self.floating)) | (!floating & as_integer)).then_some(bits)
            }
            Value::Address { address, elements } => {
                (elements & self.addresses != 0).then_some(address)
            }
            Value::Struct(_) | Value::AnyStruct => None,
        }
    }

    /// As [`bits`](Self::bits), but also rounds a float to a 16-bit type.
    #[inline]
    pub fn convert(&self, value: Value) -> Option<u64> {
        let Value::Number {
            bits,
            size: 4,
            floating: true,
        } = value
        else {
            return self.bits(value);
        };
        let float = f32::from_bits(bits as u32);
        match self.kind {
            Kind::Half => Some(half::f16::from_f32(float).to_bits().into()),
            Kind::Bfloat16 => Some(half::bf16::from_f32(float).to_bits().into()),
            _ => self.bits(value),
        }
    }

    /// What to pass for it.
    pub fn expectation(&self) -> String {
        let size = self.size;
        let name = match size {
            1 => "a byte",
            2 => "a short",
            4 => "an int",
            _ => "a long",
        };
        match (self.kind, size) {
            (Kind::Floating, 4) => "a float, such as 2f".into(),
            (Kind::Floating, 8) => "a double, such as 2.0".into(),
            (Kind::Half | Kind::Bfloat16, _) => {
                "a float, such as 2f, or its 16 bits as a short".into()
            }
            (Kind::Pointer(Elements::ANY), _) => {
                "a CudaBuffer, a CudaArray, null or an address as a long".into()
            }
            (Kind::Pointer(Elements(elements)), _) => {
                let arrays = (Elements::NAMES.iter().enumerate())
                    .filter(|(bit, _)| elements >> bit & 1 != 0)
                    .map(|(_, name)| format!("a CudaArray<{name}[]>, "));
                format!(
                    "a CudaBuffer, {}null or an address as a long",
                    String::from_iter(arrays)
                )
            }
            (Kind::Integer(Sign::Either), 8) => "a CudaBuffer or an integer".into(),
            (Kind::Integer(Sign::Either), _) => {
                format!("{name} or another integer that fits in {size} bytes")
            }
            (Kind::Integer(Sign::Signed), _) => {
                let (least, greatest) = integers(self.kind, size, 0);
                format!("{name} or another integer from {least} to {greatest}")
            }
            (Kind::Integer(Sign::Unsigned), _) => {
                let greatest = u64::MAX >> (64 - 8 * size.clamp(1, 8));
                format!("{name} or another integer from 0 to {greatest}")
            }
            (Kind::Opaque, ..=8) => format!("a value of {size} bytes"),
            _ => format!("a struct of {size} bytes, as a record or a CudaStruct"),
        }
    }
}
