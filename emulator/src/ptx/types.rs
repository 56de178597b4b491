//! PTX's fundamental types and state spaces.

use super::rounding::Format;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Class {
    /// Unsigned and untyped integers, and predicates.
    Unsigned,
    Signed,
    /// One floating-point value, or two if the type is twice as wide as the format.
    Float(Format),
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Type {
    pub class: Class,
    pub bits: u32,
}

impl Type {
    pub const PRED: Self = Self {
        class: Class::Unsigned,
        bits: 1,
    };
    pub const U32: Self = Self {
        class: Class::Unsigned,
        bits: 32,
    };
    pub const U64: Self = Self {
        class: Class::Unsigned,
        bits: 64,
    };

    pub fn parse(name: &str) -> Option<Self> {
        let (class, bits) = match name {
            ".pred" => return Some(Self::PRED),
            ".f16" => (Class::Float(Format::F16), 16),
            ".f16x2" => (Class::Float(Format::F16), 32),
            ".bf16" => (Class::Float(Format::BF16), 16),
            ".bf16x2" => (Class::Float(Format::BF16), 32),
            ".f32" => (Class::Float(Format::F32), 32),
            ".f64" => (Class::Float(Format::F64), 64),
            _ => match name.split_at_checked(2)? {
                (".b" | ".u", bits @ ("8" | "16" | "32" | "64")) => {
                    (Class::Unsigned, bits.parse().ok()?)
                }
                (".s", bits @ ("8" | "16" | "32" | "64")) => (Class::Signed, bits.parse().ok()?),
                _ => return None,
            },
        };
        Some(Self { class, bits })
    }

    pub fn size(self) -> u64 {
        self.bits.div_ceil(8).into()
    }

    pub fn is_signed(self) -> bool {
        self.class == Class::Signed
    }

    pub fn format(self) -> Option<Format> {
        match self.class {
            Class::Float(format) => Some(format),
            _ => None,
        }
    }

    /// Drops whatever a register holds above this type's bits, extending the sign if it has one.
    pub fn extend(self, register: u64) -> u64 {
        let spare = 64 - self.bits;
        if self.is_signed() {
            ((register << spare) as i64 >> spare) as u64
        } else {
            register << spare >> spare
        }
    }

    /// The integer that a register holds.
    pub fn value(self, register: u64) -> i128 {
        let extended = self.extend(register);
        if self.is_signed() {
            (extended as i64).into()
        } else {
            extended.into()
        }
    }

    pub fn saturate(self, value: i128) -> u64 {
        let min = if self.is_signed() {
            -1 << (self.bits - 1)
        } else {
            0
        };
        value.clamp(min, min + (1 << self.bits) - 1) as u64
    }
}

/// Where an address points. Constants live in global memory, and parameters in local memory.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Space {
    Generic,
    Global,
    Shared,
    Local,
}

/// A shared address holds an offset below this bit. Above it is 0 for the thread's own block, or
/// one more than a block's rank in the cluster.
pub const SHARED_RANK_SHIFT: u32 = 24;

impl Space {
    pub fn parse(name: &str) -> Option<Self> {
        match name.split("::").next()? {
            ".global" | ".const" => Some(Self::Global),
            ".shared" => Some(Self::Shared),
            ".local" | ".param" => Some(Self::Local),
            _ => None,
        }
    }

    /// The generic address of this space's address 0.
    pub fn window(self) -> u64 {
        match self {
            Self::Generic | Self::Global => 0,
            Self::Shared => 0x7E << 56,
            Self::Local => 0x7F << 56,
        }
    }

    /// The space that a generic address points into.
    pub fn of(address: u64) -> Self {
        let inside = |space: &Self| address >> 32 == space.window() >> 32;
        [Self::Shared, Self::Local]
            .into_iter()
            .find(inside)
            .unwrap_or(Self::Global)
    }

    /// Shared and local addresses have 32 bits, whatever register holds them.
    pub fn truncate(self, address: u64) -> u64 {
        if self.window() == 0 {
            address
        } else {
            address & 0xFFFF_FFFF
        }
    }
}
