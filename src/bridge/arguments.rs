//! Decodes launch arguments, which `Arguments.java` encodes as three words each.
//!
//! The low byte of the first word is the kind, and the rest of it is a buffer's offset or a
//! struct's declared alignment. The second is the value, a buffer's id, or where a struct's fields
//! are. The third is the number of a buffer's view, or the id of a record's field names.

use super::field_names;
use super::handle_cache::Buffers;
use crate::code::signature::{Struct, UNTYPED, Value, Values};
use crate::code::types::Elements;
use crate::error::Result;
use crate::memory::View;
use crate::queue::LaunchGuard;
use std::sync::Arc;

pub type Entry = [i64; 3];

const NULL: u8 = 1;
const BOOLEAN: u8 = 2;
const BYTE: u8 = 3;
const SHORT: u8 = 4;
const CHAR: u8 = 5;
pub const INT: u8 = 6;
const LONG: u8 = 7;
const FLOAT: u8 = 8;
const DOUBLE: u8 = 9;
/// Followed by the kinds of the other arrays, in the order of [`Elements::NAMES`].
const BYTE_ARRAY: u8 = 10;
const DOUBLE_ARRAY: u8 = 15;
pub const BUFFER: u8 = BYTE_ARRAY + UNTYPED.trailing_zeros() as u8;
const STRUCT: u8 = 18;
const ANY_STRUCT: u8 = 19;

/// By kind, up to `DOUBLE`.
const SIZES: [usize; 10] = [0, 8, 1, 1, 2, 2, 4, 8, 4, 8];

pub struct Arguments<'a, 'guard> {
    pub entries: &'a [Entry],
    /// `None` when the entries stand for the types of a method, and their values mean nothing.
    pub buffers: Option<(&'a mut Buffers, &'a mut LaunchGuard<'guard>)>,
}

impl Values for Arguments<'_, '_> {
    #[inline(always)]
    fn get(&mut self, index: usize) -> Result<Value> {
        let [head, value, view] = self.entries[index];
        let extra = head as u64 >> 8;
        Ok(match head as u8 {
            kind @ NULL..=DOUBLE => Value::Number {
                bits: value as u64,
                size: SIZES[usize::from(kind)],
                floating: kind >= FLOAT,
            },
            kind @ BYTE_ARRAY..=BUFFER => Value::Address {
                address: match &mut self.buffers {
                    Some((buffers, guard)) => {
                        guard.argument(buffers.get(value)?, View(view))? + extra
                    }
                    None => 0,
                },
                elements: 1 << (kind - BYTE_ARRAY),
            },
            // Fields come after their struct, which rules out cycles.
            STRUCT if (value >> 32) as usize > index => Value::Struct(Struct {
                first: (value >> 32) as usize,
                count: value as u32 as usize,
                align: extra as usize,
                names: view as u32,
            }),
            ANY_STRUCT => Value::AnyStruct,
            kind => panic!("unknown kind of argument {kind}"),
        })
    }

    fn names(&self, id: u32) -> Arc<[String]> {
        field_names::get(id)
    }

    fn describe(&self, index: usize) -> String {
        let [head, value, _] = self.entries[index];
        let (name, shown) = match head as u8 {
            NULL => return "null".into(),
            BUFFER => return "a CudaBuffer".into(),
            kind @ BYTE_ARRAY..=DOUBLE_ARRAY => {
                return format!(
                    "a CudaArray<{}[]>",
                    Elements::NAMES[usize::from(kind - BYTE_ARRAY)]
                );
            }
            STRUCT | ANY_STRUCT => return "a struct".into(),
            BOOLEAN => ("a boolean", (value != 0).to_string()),
            BYTE => ("a byte", value.to_string()),
            SHORT => ("a short", value.to_string()),
            CHAR => ("a char", value.to_string()),
            INT => ("an int", value.to_string()),
            LONG => ("a long", value.to_string()),
            FLOAT => ("a float", format!("{:?}", f32::from_bits(value as u32))),
            _ => ("a double", format!("{:?}", f64::from_bits(value as u64))),
        };
        if self.buffers.is_some() {
            format!("{name}, {shown}")
        } else {
            name.into()
        }
    }
}
