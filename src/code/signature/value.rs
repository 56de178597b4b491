//! What a launch passes.

use crate::error::Result;
use std::sync::Arc;

/// One argument, or one field of a struct.
#[derive(Clone, Copy)]
pub enum Value {
    /// An integer is sign-extended. `size` is the width that it takes as a field.
    Number {
        bits: u64,
        size: usize,
        floating: bool,
    },
    /// `elements` is [`UNTYPED`], or one bit of [`Elements`](crate::code::types::Elements).
    Address {
        address: u64,
        elements: u8,
    },
    Struct(Struct),
    /// A struct of which only the type is known so far.
    AnyStruct,
}

/// The elements of a plain buffer, which every pointer takes.
pub const UNTYPED: u8 = 1 << 7;

/// Its fields are the `count` values from index `first` on.
#[derive(Clone, Copy)]
pub struct Struct {
    pub first: usize,
    pub count: usize,
    /// The least alignment that it was declared with.
    pub align: usize,
    /// Stands for the names of its fields; 0 if they have none.
    pub names: u32,
}

/// A launch's arguments, followed by the fields of those that are structs.
pub trait Values {
    fn get(&mut self, index: usize) -> Result<Value>;
    /// The value as the user wrote it, such as "a double, 2.5".
    fn describe(&self, index: usize) -> String;
    /// What [`Struct::names`] stands for.
    fn names(&self, id: u32) -> Arc<[String]>;
}

impl Value {
    /// The bits and the width of a value that is no struct.
    #[inline(always)]
    pub fn scalar(self) -> Option<(u64, usize)> {
        match self {
            Self::Number { bits, size, .. } => Some((bits, size)),
            Self::Address { address, .. } => Some((address, 8)),
            Self::Struct(_) | Self::AnyStruct => None,
        }
    }
}
