//! Decodes launch arguments, which `Arguments.java` encodes as two words each.
//!
//! The low byte of the first word is the kind, and the rest of it is a buffer's offset or a
//! struct's alignment. The second is the value, a buffer's id, or where a struct's fields are.

use super::recent::Buffers;
use crate::code::signature::{Value, Values};
use crate::gpu::Result;
use crate::gpu::lifetime::Lifetime;

use std::sync::Arc;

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

pub struct Words<'a> {
    pub words: &'a [[i64; 2]],
    /// `None` when the words stand for the types of a method, and their values mean nothing.
    pub buffers: Option<&'a mut Buffers>,
    /// Collects the lifetimes of the buffers, if present.
    pub lifetimes: Option<Vec<Arc<Lifetime>>>,
}

impl Values for Words<'_> {
    #[inline(always)]
    fn get(&mut self, index: usize) -> Result<Value> {
        let [head, value] = self.words[index];
        let extra = head as u64 >> 8;
        Ok(match head as u8 {
            kind @ NULL..=DOUBLE => Value::Number {
                bits: value as u64,
                size: SIZES[usize::from(kind)],
                floating: kind >= FLOAT,
            },
            BUFFER => {
                let Some(buffers) = &mut self.buffers else {
                    return Ok(Value::Address(0));
                };
                let (address, lifetime) = buffers.buffer(value)?;
                if let Some(lifetimes) = &mut self.lifetimes {
                    lifetimes.push(lifetime.clone());
                }
                Value::Address(address + extra)
            }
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
        let [head, value] = self.words[index];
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
