//! Checks a launch's arguments against a kernel's signature, and lays them out.

use super::launch::ParameterBytes;
use super::{Error, Result};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    Integer,
    Floating,
    /// Bits, an aggregate, or a parameter of an image that does not say.
    Untyped,
}

#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    pub offset: usize,
    pub size: usize,
    pub class: Class,
}

pub struct Signature {
    pub name: String,
    pub parameters: Vec<Parameter>,
    /// The bytes that all the parameters span.
    pub size: usize,
}

/// One argument, or one field of a struct.
#[derive(Clone, Copy)]
pub enum Value {
    /// `size` is the width that it takes as a field.
    Integer {
        value: i64,
        size: usize,
    },
    Floating {
        bits: u64,
        size: usize,
    },
    Address(u64),
    /// Its fields are the `count` values from index `first` on.
    Struct {
        first: usize,
        count: usize,
        align: usize,
    },
    /// A struct of which only the type is known so far.
    AnyStruct,
}

/// A launch's arguments, followed by the fields of those that are structs.
pub trait Values {
    fn get(&mut self, index: usize) -> Result<Value>;
    /// The value as the user wrote it, such as "the double 2.5".
    fn describe(&self, index: usize) -> String;
}

impl Parameter {
    #[inline]
    fn holds(&self, value: i64) -> bool {
        match (self.class, self.size) {
            (_, 0 | 9..) => false,
            (Class::Floating, _) => value == 0,
            (_, 8) => true,
            (_, size) => (-(1 << (8 * size - 1))..1 << (8 * size)).contains(&value),
        }
    }

    /// What it is, and what to pass for it.
    fn expectation(&self) -> String {
        match (self.class, self.size) {
            (Class::Floating, 4) => "a float, such as 2f".into(),
            (Class::Floating, 8) => "a double, such as 2.0".into(),
            (Class::Integer, 8) => "a CudaBuffer or an integer".into(),
            (Class::Integer, size) => {
                let name = match size {
                    1 => "a byte",
                    2 => "a short",
                    _ => "an int",
                };
                format!("{name} or another integer that fits in {size} bytes")
            }
            (_, size @ ..=8) => format!("a value of {size} bytes"),
            (_, size) => format!("a struct of {size} bytes, as a record or a CudaStruct"),
        }
    }
}

impl Signature {
    pub fn new(name: String, parameters: Vec<Parameter>) -> Self {
        let size = parameters
            .iter()
            .map(|slot| slot.offset + slot.size)
            .max()
            .unwrap_or(0);
        Self {
            name,
            parameters,
            size,
        }
    }

    /// Fills the empty `bytes` with the first `count` values, if the kernel takes exactly those.
    #[inline]
    pub fn pack(
        &self,
        count: usize,
        values: &mut impl Values,
        bytes: &mut ParameterBytes,
    ) -> Result<()> {
        if count != self.parameters.len() {
            let wanted = self.parameters.len();
            let plural = if wanted == 1 { "" } else { "s" };
            return Err(Error::Argument(format!(
                "kernel {self} takes {wanted} argument{plural}, but was given {count}"
            )));
        }
        zeroed(bytes, self.size);
        let bytes = &mut bytes[..];
        for (index, parameter) in self.parameters.iter().enumerate() {
            let Parameter {
                offset,
                size,
                class,
            } = *parameter;
            let slot = &mut bytes[offset..offset + size];
            match values
                .get(index)
                .map_err(|error| self.locate(index, error))?
            {
                Value::Integer { value, .. } if parameter.holds(value) => store(slot, value as u64),
                Value::Floating { bits, size: given }
                    if class != Class::Integer && given == size =>
                {
                    store(slot, bits)
                }
                Value::Address(address) if class != Class::Floating && size == 8 => {
                    store(slot, address)
                }
                Value::AnyStruct if class == Class::Untyped => {}
                value @ Value::Struct { .. } => {
                    let given = measure(value, values)
                        .map_err(|error| self.locate(index, error))?
                        .size;
                    if class != Class::Untyped || given != size {
                        return Err(self.mismatch(index, format!("a struct of {given} bytes")));
                    }
                    lay_out(value, values, slot)?;
                }
                _ => return Err(self.mismatch(index, values.describe(index))),
            }
        }
        Ok(())
    }

    fn position(&self, index: usize) -> String {
        format!("argument {} (index {index}) of kernel {self}", index + 1)
    }

    #[cold]
    fn mismatch(&self, index: usize, given: String) -> Error {
        let expected = self.parameters[index].expectation();
        Error::Argument(format!(
            "{} must be {expected}, but is {given}",
            self.position(index)
        ))
    }

    #[cold]
    fn locate(&self, index: usize, error: Error) -> Error {
        match error {
            Error::State(cause) => Error::State(format!("{}: {cause}", self.position(index))),
            other => other,
        }
    }
}

/// `SmallVec::resize` would push the zeros one at a time.
#[inline]
fn zeroed(bytes: &mut ParameterBytes, len: usize) {
    const ZEROS: [u8; 512] = [0; 512];
    while bytes.len() < len {
        bytes.insert_from_slice(bytes.len(), &ZEROS[..ZEROS.len().min(len - bytes.len())]);
    }
}

/// Writes the low bytes of `bits` over all of `slot`.
#[inline]
fn store(slot: &mut [u8], bits: u64) {
    let bytes = bits.to_le_bytes();
    // Fixed lengths compile to one move instead of a call.
    match slot.len() {
        8 => slot.copy_from_slice(&bytes),
        4 => slot.copy_from_slice(&bytes[..4]),
        len => slot.copy_from_slice(&bytes[..len]),
    }
}

struct Extent {
    size: usize,
    align: usize,
}

/// A value's size and alignment by C's rules.
fn measure(value: Value, values: &mut impl Values) -> Result<Extent> {
    let scalar = |size| Ok(Extent { size, align: size });
    match value {
        Value::Integer { size, .. } | Value::Floating { size, .. } => scalar(size),
        Value::Address(_) => scalar(8),
        Value::AnyStruct => {
            unreachable!("a struct with a field of unknown size is itself of unknown size")
        }
        Value::Struct {
            first,
            count,
            mut align,
        } => {
            let mut end = 0_usize;
            for index in first..first + count {
                let field = measure(values.get(index)?, values)?;
                end = end.next_multiple_of(field.align) + field.size;
                align = align.max(field.align);
            }
            // An empty struct takes one byte in C++.
            Ok(Extent {
                size: end.max(1).next_multiple_of(align),
                align,
            })
        }
    }
}

/// Writes a value into a slot of the size that [`measure`] gives.
fn lay_out(value: Value, values: &mut impl Values, slot: &mut [u8]) -> Result<()> {
    match value {
        Value::Integer { value, .. } => store(slot, value as u64),
        Value::Floating { bits, .. } | Value::Address(bits) => store(slot, bits),
        Value::AnyStruct => {}
        Value::Struct { first, count, .. } => {
            let mut end = 0_usize;
            for index in first..first + count {
                let field = values.get(index)?;
                let Extent { size, align } = measure(field, values)?;
                end = end.next_multiple_of(align) + size;
                lay_out(field, values, &mut slot[end - size..end])?;
            }
        }
    }
    Ok(())
}

/// In PTX's words, as in `saxpy(u64, u64, f32, u32)`.
impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |parameter: &Parameter| match (parameter.class, parameter.size) {
            (Class::Integer, size) => format!("u{}", 8 * size),
            (Class::Floating, size) => format!("f{}", 8 * size),
            (Class::Untyped, size @ (1 | 2 | 4 | 8)) => format!("b{}", 8 * size),
            (Class::Untyped, size) => format!("b8[{size}]"),
        };
        write!(
            f,
            "{}({})",
            self.name,
            self.parameters
                .iter()
                .map(name)
                .collect::<Vec<_>>()
                .join(", ")
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Values for &[Value] {
        fn get(&mut self, index: usize) -> Result<Value> {
            Ok(self[index])
        }

        fn describe(&self, _: usize) -> String {
            "that".into()
        }
    }

    fn pack(class: Class, size: usize, mut values: &[Value]) -> Option<Vec<u8>> {
        let signature = Signature::new(
            "k".into(),
            vec![Parameter {
                offset: 0,
                size,
                class,
            }],
        );
        let mut bytes = ParameterBytes::new();
        signature
            .pack(1, &mut values, &mut bytes)
            .ok()
            .map(|()| bytes.to_vec())
    }

    #[test]
    fn an_integer_fits_signed_or_unsigned() {
        let short = |value| pack(Class::Integer, 2, &[Value::Integer { value, size: 8 }]);
        assert_eq!(
            [short(-32768), short(65535)],
            [Some(vec![0, 0x80]), Some(vec![0xff, 0xff])]
        );
        assert_eq!([short(-32769), short(65536)], [None, None]);
    }

    #[test]
    fn structs_are_padded_as_in_c() {
        let byte = |value| Value::Integer { value, size: 1 };
        let values = [
            Value::Struct {
                first: 1,
                count: 3,
                align: 1,
            },
            byte(1),
            Value::Struct {
                first: 4,
                count: 1,
                align: 4,
            },
            byte(3),
            Value::Integer {
                value: 0x0202,
                size: 2,
            },
        ];
        assert_eq!(
            pack(Class::Untyped, 12, &values),
            Some(vec![1, 0, 0, 0, 2, 2, 0, 0, 3, 0, 0, 0])
        );
        assert_eq!(pack(Class::Untyped, 9, &values), None);
    }
}
