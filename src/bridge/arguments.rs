//! Decodes launch arguments, which `Arguments.java` encodes as three words each.
//!
//! The low byte of the first word is the kind, and the rest of it is a buffer's offset or a
//! struct's declared alignment. The second is the value, a buffer's id, or where a struct's fields
//! are. The third is the number of a buffer's view.

use super::handle_cache::Buffers;
use crate::code::signature::{Value, Values};
use crate::error::Result;
use crate::memory::View;
use crate::queue::LaunchGuard;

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
pub const BUFFER: u8 = 10;
const STRUCT: u8 = 11;
const ANY_STRUCT: u8 = 12;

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
            BUFFER => Value::Address(match &mut self.buffers {
                Some((buffers, guard)) => guard.address(buffers.get(value)?, View(view))? + extra,
                None => 0,
            }),
            // Fields come after their struct, which rules out cycles.
            STRUCT if (value >> 32) as usize > index => Value::Struct {
                first: (value >> 32) as usize,
                count: value as u32 as usize,
                align: extra as usize,
            },
            ANY_STRUCT => Value::AnyStruct,
            kind => panic!("unknown kind of argument {kind}"),
        })
    }

    fn describe(&self, index: usize) -> String {
        let [head, value, _] = self.entries[index];
        let (name, shown) = match head as u8 {
            NULL => return "null".into(),
            BUFFER => return "a CudaBuffer".into(),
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
