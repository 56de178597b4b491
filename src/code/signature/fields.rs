//! Matches a struct that Java has passed with the kernel's own, field by field.
//!
//! It fits *by offset* if C's rules put its fields where the kernel's are, with any others in the
//! padding. Otherwise it fits *by order* if it has a value for each of the kernel's fields in turn,
//! however either is nested or aligned.

use super::c_rules::{self, Placed, write};
use super::layout::{Layout, Leaf};
use super::value::{Struct, Value, Values};
use crate::error::Result;

/// Why a struct does not fit. A `usize` is the index of a value.
pub enum Misfit<'a> {
    Field(&'a Leaf, usize),
    Missing(&'a Leaf),
    Surplus(usize),
    /// The size that it has, where only that can be compared.
    Size(usize),
}

/// Fills the zeroed `slot`, and shows `note` each field with its place in the kernel's struct.
/// `None` means that what it has been shown so far does not count.
pub fn pack<'a>(
    layout: &'a Layout,
    given: Struct,
    values: &mut impl Values,
    slot: &mut [u8],
    note: &mut impl FnMut(Option<Placed>),
) -> Result<Option<Misfit<'a>>> {
    let mut by_offset = ByOffset {
        layout,
        rest: &layout.leaves,
        slot,
        fits: true,
        is_in_opaque: false,
    };
    let size = c_rules::place(given, values, 0, &mut |field| {
        note(Some(field));
        by_offset.add(field);
    })?;
    if by_offset.has_fitted(size) {
        return Ok(None);
    } else if matches!(&layout.leaves[..], [only] if only.is_opaque() && only.scalar.size == slot.len())
    {
        return Ok(Some(Misfit::Size(size)));
    }
    note(None);
    slot.fill(0);
    let mut rest = &layout.leaves[..];
    let misfit = by_order(&mut rest, given, values, slot, note)?;
    Ok(misfit.or(rest.first().map(Misfit::Missing)))
}

struct ByOffset<'a> {
    layout: &'a Layout,
    /// The leaves that have no value yet.
    rest: &'a [Leaf],
    slot: &'a mut [u8],
    fits: bool,
    /// Whether the first of them is opaque, and has been given part of its value.
    is_in_opaque: bool,
}

impl ByOffset<'_> {
    #[inline(always)]
    fn add(&mut self, Placed { value, offset, .. }: Placed) {
        let Some((bits, size)) = value.scalar() else {
            return;
        };
        let end = offset + size;
        if self.is_in_opaque && self.rest[0].end() <= offset {
            (self.rest, self.is_in_opaque) = (&self.rest[1..], false);
        }
        self.fits &= match self.rest.first().filter(|leaf| leaf.offset < end) {
            None => matches!(value, Value::Number { .. }),
            Some(leaf) if leaf.is_opaque() => {
                self.is_in_opaque = true;
                leaf.offset <= offset && end <= leaf.end()
            }
            Some(leaf) if (leaf.offset, leaf.scalar.size) == (offset, size) => {
                self.rest = &self.rest[1..];
                leaf.scalar.bits(value).is_some()
            }
            Some(leaf) => leaf.offset >= offset && self.takes_as_bits(value, offset, size),
        };
        write(self.slot, offset, size, bits);
    }

    /// A small struct or array takes an integer of its own size.
    #[cold]
    fn takes_as_bits(&mut self, value: Value, offset: usize, size: usize) -> bool {
        let covered = self
            .rest
            .iter()
            .take_while(|leaf| leaf.end() <= offset + size);
        self.rest = &self.rest[covered.count()..];
        let mut members = self.layout.members.iter();
        matches!(
            value,
            Value::Number {
                floating: false,
                ..
            }
        ) && members.any(|member| (member.offset, member.size) == (offset, size))
    }

    /// What is opaque has only its size to show that nothing is missing.
    fn has_fitted(&self, size: usize) -> bool {
        let has_opaque = || self.layout.leaves.iter().any(Leaf::is_opaque);
        let is_empty = |leaf: &Leaf| leaf.is_opaque() && self.slot.len() == 1;
        self.fits
            && (self.rest.len() == usize::from(self.is_in_opaque) || self.rest.iter().all(is_empty))
            && (size == self.slot.len() || size < self.slot.len() && !has_opaque())
    }
}

fn by_order<'a>(
    rest: &mut &'a [Leaf],
    owner: Struct,
    values: &mut impl Values,
    slot: &mut [u8],
    note: &mut impl FnMut(Option<Placed>),
) -> Result<Option<Misfit<'a>>> {
    for index in owner.first..owner.first + owner.count {
        let (value, leaf) = (values.get(index)?, rest.first());
        if let Some(&Leaf { offset, .. }) = leaf {
            note(Some(Placed {
                owner,
                index,
                value,
                offset,
            }));
        }
        match (value, leaf) {
            (Value::Struct(nested), Some(leaf))
                if leaf.is_opaque()
                    && c_rules::place(nested, values, 0, &mut drop)? == leaf.scalar.size =>
            {
                c_rules::place(nested, values, 0, &mut |field| {
                    let (bits, size) = field.value.scalar().unwrap_or_default();
                    write(slot, leaf.offset + field.offset, size, bits);
                })?;
            }
            (Value::Struct(nested), _) => match by_order(rest, nested, values, slot, note)? {
                None => continue,
                misfit => return Ok(misfit),
            },
            (_, None) => return Ok(Some(Misfit::Surplus(index))),
            (_, Some(leaf)) => match leaf.scalar.convert(value) {
                Some(bits) => write(slot, leaf.offset, leaf.scalar.size, bits),
                None => return Ok(Some(Misfit::Field(leaf, index))),
            },
        }
        *rest = &rest[1..];
    }
    Ok(None)
}

/// Finds a field of a record that has all the names of the kernel's fields, but in another order.
/// Gives its name, and that of the kernel's field which it would become, if any.
pub fn misplaced(
    layout: &Layout,
    fields: &[Placed],
    values: &impl Values,
) -> Option<(String, Option<String>)> {
    let names_at = |field: &Placed| {
        let members = layout.members.iter();
        let here =
            members.filter(|member| member.offset == field.offset && !member.name.is_empty());
        Vec::from_iter(here.map(|member| &member.name))
    };
    let mut fields = Vec::from_iter(fields.iter().filter(|field| field.owner.names != 0));
    fields.sort_by_key(|field| field.index);
    fields
        .chunk_by(|a, b| a.owner.first == b.owner.first)
        .find_map(|record| {
            let given = values.names(record[0].owner.names);
            let own = Vec::from_iter(record.iter().map(|field| names_at(field)));
            let is_given = |names: &Vec<&String>| {
                names.is_empty() || names.iter().any(|name| given.contains(name))
            };
            let is_misplaced = |(name, here): &(&String, &Vec<&String>)| {
                !here.contains(name) && own.iter().any(|names| names.contains(name))
            };
            let (name, here) = given.iter().zip(&own).find(is_misplaced)?;
            own.iter()
                .all(is_given)
                .then(|| (name.clone(), here.first().map(|name| name.to_string())))
        })
}
