//! Checks a launch's arguments against a kernel's signature, and lays them out.

use crate::error::{Error, Result};
use bytemuck::cast_slice_mut;
use std::fmt;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    Integer,
    Floating,
    /// Bits, an aggregate, or a parameter of an image that does not say.
    Untyped,
}

struct Parameter {
    /// The word at which its value starts.
    word: usize,
    size: usize,
    class: Class,
    /// The least and greatest integer that it holds; reversed if there is none.
    integers: (i64, i64),
}

pub struct Signature {
    pub name: String,
    parameters: Vec<Parameter>,
    /// The words that all the parameters take.
    pub words: usize,
}

/// One argument, or one field of a struct.
#[derive(Clone, Copy)]
pub enum Value {
    /// An integer is sign-extended. `size` is the width that it takes as a field.
    Number {
        bits: u64,
        size: usize,
        floating: bool,
    },
    Address(u64),
    /// Its fields are the `count` values from index `first` on, and it was declared with an
    /// alignment of at least `align`.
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
    /// The value as the user wrote it, such as "a double, 2.5".
    fn describe(&self, index: usize) -> String;
}

impl Parameter {
    fn new(word: usize, size: usize, class: Class) -> Self {
        let integers = match (class, size) {
            (_, 0 | 9..) => (1, 0),
            (Class::Floating, _) => (0, 0),
            (_, 8) => (i64::MIN, i64::MAX),
            _ => (-(1 << (8 * size - 1)), (1 << (8 * size)) - 1),
        };
        Self {
            word,
            size,
            class,
            integers,
        }
    }

    /// Free of branches, since the kinds of a kernel's arguments follow no pattern.
    #[inline(always)]
    fn takes(&self, bits: u64, size: usize, floating: bool) -> bool {
        let (least, greatest) = self.integers;
        let as_integer = (least <= bits as i64) & (bits as i64 <= greatest);
        let as_floating = (self.class != Class::Integer) & (size == self.size);
        (floating & as_floating) | (!floating & as_integer)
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
    /// Takes the first word, the size and the class of each parameter.
    pub fn new(name: String, declared: impl IntoIterator<Item = (usize, usize, Class)>) -> Self {
        let parameter = |(word, size, class)| Parameter::new(word, size, class);
        let parameters: Vec<_> = declared.into_iter().map(parameter).collect();
        let words = parameters
            .last()
            .map_or(0, |last| last.word + last.size.div_ceil(8));
        Self {
            name,
            parameters,
            words,
        }
    }

    /// Fills the zeroed `words` with the first `count` values, if the kernel takes exactly those.
    #[inline(always)]
    pub fn pack(&self, count: usize, values: &mut impl Values, words: &mut [u64]) -> Result<()> {
        if count != self.parameters.len() {
            return Err(self.miscount(count));
        }
        for (index, parameter) in self.parameters.iter().enumerate() {
            let Parameter {
                word, size, class, ..
            } = *parameter;
            words[word] = match values.get(index) {
                Ok(Value::Number {
                    bits,
                    size,
                    floating,
                }) if parameter.takes(bits, size, floating) => bits,
                Ok(Value::Address(address)) if class != Class::Floating && size == 8 => address,
                _ => {
                    self.pack_struct(index, values, &mut words[word..])?;
                    continue;
                }
            };
        }
        Ok(())
    }

    /// Packs a value that is a fitting struct, and refuses any other.
    #[cold]
    fn pack_struct(&self, index: usize, values: &mut impl Values, words: &mut [u64]) -> Result<()> {
        let Parameter { size, class, .. } = self.parameters[index];
        let slot = &mut cast_slice_mut(words)[..size];
        match values
            .get(index)
            .map_err(|error| self.locate(index, error))?
        {
            Value::AnyStruct if class == Class::Untyped => Ok(()),
            value @ Value::Struct { .. } => {
                let given =
                    place(value, values, slot, 0).map_err(|error| self.locate(index, error))?;
                if class == Class::Untyped && given == size {
                    return Ok(());
                }
                Err(self.mismatch(index, format!("a struct of {given} bytes")))
            }
            _ => Err(self.mismatch(index, values.describe(index))),
        }
    }

    #[cold]
    fn miscount(&self, given: usize) -> Error {
        let wanted = self.parameters.len();
        let plural = if wanted == 1 { "" } else { "s" };
        Error::Argument(format!(
            "kernel {self} takes {wanted} argument{plural}, but was given {given}"
        ))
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

/// Writes a value at the first offset from `end` on that C's rules allow, as far as it fits in
/// `slot`, and returns where it ends.
#[inline(always)]
fn place(value: Value, values: &mut impl Values, slot: &mut [u8], end: usize) -> Result<usize> {
    let (bits, size) = match value {
        Value::Number { bits, size, .. } => (bits, size),
        Value::Address(address) => (address, 8),
        Value::Struct {
            first,
            count,
            align,
        } => return place_fields(first..first + count, align, values, slot, end),
        Value::AnyStruct => unreachable!("a struct with a field of unknown size has no fields"),
    };
    let start = align_up(end, size);
    if let Some(bytes) = slot.get_mut(start..start + size) {
        bytes
            .iter_mut()
            .zip(bits.to_le_bytes())
            .for_each(|(byte, bits)| *byte = bits);
    }
    Ok(start + size)
}

fn place_fields(
    fields: Range<usize>,
    align: usize,
    values: &mut impl Values,
    slot: &mut [u8],
    end: usize,
) -> Result<usize> {
    let align = alignment(fields.clone(), align, values)?;
    let start = align_up(end, align);
    let mut end = start;
    for index in fields {
        end = place(values.get(index)?, values, slot, end)?;
    }
    // An empty struct takes one byte in C++.
    Ok(align_up(end.max(start + 1), align))
}

/// The greatest of a struct's declared alignment and those of its fields.
fn alignment(fields: Range<usize>, declared: usize, values: &mut impl Values) -> Result<usize> {
    let mut greatest = declared;
    for index in fields {
        greatest = greatest.max(match values.get(index)? {
            Value::Number { size, .. } => size,
            Value::Struct {
                first,
                count,
                align,
            } => alignment(first..first + count, align, values)?,
            Value::Address(_) | Value::AnyStruct => 8,
        });
    }
    Ok(greatest)
}

/// `align` is a power of two, which spares a division.
fn align_up(offset: usize, align: usize) -> usize {
    (offset + align - 1) & !(align - 1)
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

    fn integer(value: i64, size: usize) -> Value {
        Value::Number {
            bits: value as u64,
            size,
            floating: false,
        }
    }

    fn pack(class: Class, size: usize, mut values: &[Value]) -> Option<Vec<u8>> {
        let signature = Signature::new("k".into(), [(0, size, class)]);
        let mut words = vec![0; signature.words];
        signature.pack(1, &mut values, &mut words).ok()?;
        Some(cast_slice_mut(&mut words)[..size].to_vec())
    }

    #[test]
    fn an_integer_fits_signed_or_unsigned() {
        let short = |value| pack(Class::Integer, 2, &[integer(value, 8)]);
        assert_eq!(
            [short(-32768), short(65535)],
            [Some(vec![0, 0x80]), Some(vec![0xff, 0xff])]
        );
        assert_eq!([short(-32769), short(65536)], [None, None]);
    }

    #[test]
    fn structs_are_padded_as_in_c() {
        let byte = |value| integer(value, 1);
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
            integer(0x0202, 2),
        ];
        assert_eq!(
            pack(Class::Untyped, 12, &values),
            Some(vec![1, 0, 0, 0, 2, 2, 0, 0, 3, 0, 0, 0])
        );
        assert_eq!(pack(Class::Untyped, 9, &values), None);
    }
}
