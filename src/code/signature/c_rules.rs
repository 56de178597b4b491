//! Where C's rules put the fields of a struct that Java has passed.

use super::value::{Struct, Value, Values};
use crate::error::Result;

/// A field, with the offset at which it starts.
#[derive(Clone, Copy)]
pub struct Placed {
    pub owner: Struct,
    /// Among all the values.
    pub index: usize,
    pub value: Value,
    pub offset: usize,
}

/// Puts a struct at the first offset from `after` on that the rules allow, and shows `visit` each
/// field, a nested struct before its own. Returns where it ends.
pub fn place(
    owner: Struct,
    values: &mut impl Values,
    after: usize,
    visit: &mut impl FnMut(Placed),
) -> Result<usize> {
    let align = alignment(owner, values)?;
    let start = align_up(after, align);
    let mut end = start;
    for index in owner.first..owner.first + owner.count {
        let value = values.get(index)?;
        let offset = align_up(end, alignment_of(value, values)?);
        visit(Placed {
            owner,
            index,
            value,
            offset,
        });
        end = match value {
            Value::Struct(nested) => place(nested, values, offset, visit)?,
            _ => offset + value.scalar().map_or(0, |(_, size)| size),
        };
    }
    // An empty struct takes one byte in C++.
    Ok(align_up(end.max(start + 1), align))
}

/// Writes the low bytes of `bits`, as far as they fit.
#[inline]
pub fn write(slot: &mut [u8], offset: usize, size: usize, bits: u64) {
    let bytes = slot.iter_mut().skip(offset).take(size);
    bytes
        .zip(bits.to_le_bytes())
        .for_each(|(byte, bits)| *byte = bits);
}

/// The greatest of a struct's declared alignment and those of its fields.
fn alignment(owner: Struct, values: &mut impl Values) -> Result<usize> {
    (owner.first..owner.first + owner.count).try_fold(owner.align, |greatest, index| {
        Ok(greatest.max(alignment_of(values.get(index)?, values)?))
    })
}

#[inline]
fn alignment_of(value: Value, values: &mut impl Values) -> Result<usize> {
    match value {
        Value::Struct(nested) => alignment(nested, values),
        _ => Ok(value.scalar().map_or(1, |(_, size)| size)),
    }
}

/// `align` is a power of two, which spares a division.
fn align_up(offset: usize, align: usize) -> usize {
    (offset + align - 1) & !(align - 1)
}
