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

/// Puts a struct at `start`, and shows `visit` each field, a nested struct before its own. Returns
/// where it ends.
pub fn place(
    owner: Struct,
    values: &mut impl Values,
    start: usize,
    visit: &mut impl FnMut(Placed),
) -> Result<usize> {
    let (mut end, mut greatest) = (start, owner.align);
    for index in owner.first..owner.first + owner.count {
        let value = values.get(index)?;
        let align = alignment_of(value, values)?;
        let offset = align_up(end, align);
        visit(Placed {
            owner,
            index,
            value,
            offset,
        });
        greatest = greatest.max(align);
        end = match value {
            Value::Struct(nested) => place(nested, values, offset, visit)?,
            _ => offset + align,
        };
    }
    // An empty struct takes one byte in C++.
    Ok(align_up(end.max(start + 1), greatest))
}

/// Writes the low bytes of `bits`, if they fit.
#[inline(always)]
pub fn write(slot: &mut [u8], offset: usize, size: usize, bits: u64) {
    let bytes = bits.to_le_bytes();
    match slot.get_mut(offset..offset + size) {
        // A constant length takes no call.
        Some(word @ [_, _, _, _]) => word.copy_from_slice(&bytes[..4]),
        Some(word @ [_, _, _, _, _, _, _, _]) => word.copy_from_slice(&bytes),
        Some(other) => other.copy_from_slice(&bytes[..size]),
        None => {}
    }
}

/// The greatest of a struct's declared alignment and those of its fields.
fn alignment(owner: Struct, values: &mut impl Values) -> Result<usize> {
    (owner.first..owner.first + owner.count).try_fold(owner.align, |greatest, index| {
        Ok(greatest.max(alignment_of(values.get(index)?, values)?))
    })
}

#[inline(always)]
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
