//! Checks a launch's arguments against a kernel's signature, and lays them out.

mod c_rules;
mod fields;
mod layout;
mod scalar;
mod value;

pub use value::{Struct, UNTYPED, Value, Values};

use super::types::{Declaration, Kind};
use crate::error::{Error, Result};
use bytemuck::cast_slice_mut;
use c_rules::Placed;
use fields::Misfit;
use layout::Layout;
use scalar::Scalar;
use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub struct Signature {
    pub name: String,
    /// For each parameter, the word at which its value starts, and what it takes as it is.
    slots: Vec<(usize, Scalar)>,
    parameters: Vec<Parameter>,
    /// The words that all the parameters take.
    pub words: usize,
}

struct Parameter {
    declaration: Declaration,
    layout: OnceLock<Layout>,
    /// A hash of the names and places of the last record's fields that were found in order.
    checked_names: AtomicU64,
}

impl Signature {
    /// Takes the first word and the declaration of each parameter.
    pub fn new(name: String, declared: impl IntoIterator<Item = (usize, Declaration)>) -> Self {
        let parameter = |(word, declaration): (usize, Declaration)| {
            let scalar = Scalar::new(declaration.root.kind, declaration.size());
            let (layout, checked_names) = Default::default();
            (
                (word, scalar),
                Parameter {
                    declaration,
                    layout,
                    checked_names,
                },
            )
        };
        let (slots, parameters): (Vec<_>, _) = declared.into_iter().map(parameter).unzip();
        let words = slots
            .last()
            .map_or(0, |(word, last)| word + last.size.div_ceil(8));
        Self {
            name,
            slots,
            parameters,
            words,
        }
    }

    /// Fills the zeroed `words` with the first `count` values, if the kernel takes exactly those.
    #[inline(always)]
    pub fn pack(&self, count: usize, values: &mut impl Values, words: &mut [u64]) -> Result<()> {
        if count != self.slots.len() {
            return Err(self.miscount(count));
        }
        for (index, (word, scalar)) in self.slots.iter().enumerate() {
            match values.get(index).ok().and_then(|value| scalar.bits(value)) {
                Some(bits) => words[*word] = bits,
                None => {
                    let slot = &mut cast_slice_mut(&mut words[*word..])[..scalar.size];
                    self.pack_uncommon(index, values, slot)?;
                }
            }
        }
        Ok(())
    }

    /// Packs a struct or a number that has to be converted, and refuses any other value.
    #[cold]
    fn pack_uncommon(&self, index: usize, values: &mut impl Values, slot: &mut [u8]) -> Result<()> {
        let (parameter, scalar) = (&self.parameters[index], &self.slots[index].1);
        let layout = parameter
            .layout
            .get_or_init(|| Layout::of(&parameter.declaration));
        let takes_struct = matches!(
            scalar.kind,
            Kind::Struct(_) | Kind::Opaque | Kind::Half | Kind::Bfloat16
        );
        let value = values
            .get(index)
            .map_err(|error| self.locate(index, error))?;
        match (value, &layout.leaves[..]) {
            (Value::AnyStruct, _) if takes_struct => return Ok(()),
            (Value::Struct(given), _) if takes_struct => {
                return self.pack_struct(index, layout, given, values, slot);
            }
            // This also serves a struct that only wraps a pointer or a number.
            (value, [only]) => {
                if let Some(bits) = only.scalar.convert(value) {
                    c_rules::write(slot, only.offset, only.scalar.size, bits);
                    return Ok(());
                }
            }
            _ => {}
        }
        Err(mismatch(
            self.position(index),
            scalar,
            values.describe(index),
        ))
    }

    fn pack_struct(
        &self,
        index: usize,
        layout: &Layout,
        given: Struct,
        values: &mut impl Values,
        slot: &mut [u8],
    ) -> Result<()> {
        let mut names = 0_u64;
        let mut hash = |field: Option<Placed>| {
            names = field.map_or(0, |field| {
                let word = u64::from(field.owner.names) << 32 | field.offset as u64;
                (names.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
            });
        };
        let misfit = fields::pack(layout, given, values, slot, &mut hash);
        if let Some(misfit) = misfit.map_err(|error| self.locate(index, error))? {
            return Err(self.refuse_struct(index, layout, misfit, values));
        }
        let checked = &self.parameters[index].checked_names;
        if checked.load(Relaxed) != names {
            self.check_names(index, layout, given, values, slot)?;
            checked.store(names, Relaxed);
        }
        Ok(())
    }

    #[cold]
    fn check_names(
        &self,
        index: usize,
        layout: &Layout,
        given: Struct,
        values: &mut impl Values,
        slot: &mut [u8],
    ) -> Result<()> {
        let mut placed = Vec::new();
        let mut collect = |field| match field {
            Some(field) => placed.push(field),
            None => placed.clear(),
        };
        fields::pack(
            layout,
            given,
            values,
            &mut vec![0; slot.len()],
            &mut collect,
        )?;
        let Some((name, own)) = fields::misplaced(layout, &placed, values) else {
            return Ok(());
        };
        Err(Error::Argument(format!(
            "{} has the struct's fields in another order: its {name} is where the kernel has {}",
            self.position(index),
            own.unwrap_or_else(|| "padding".into())
        )))
    }

    #[cold]
    fn refuse_struct(
        &self,
        index: usize,
        layout: &Layout,
        misfit: Misfit,
        values: &impl Values,
    ) -> Error {
        let position = self.position(index);
        let field = |leaf| match layout.path(leaf) {
            path if path.is_empty() => position.clone(),
            path => format!("field {path} of {position}"),
        };
        match misfit {
            Misfit::Field(leaf, given) => {
                mismatch(field(leaf), &leaf.scalar, values.describe(given))
            }
            Misfit::Missing(leaf) => mismatch(field(leaf), &leaf.scalar, "missing".into()),
            Misfit::Size(size) => mismatch(
                position,
                &self.slots[index].1,
                format!("a struct of {size} bytes"),
            ),
            Misfit::Surplus(given) => Error::Argument(format!(
                "{position} has more values than the struct's {}, from {} on",
                layout.leaves.len(),
                values.describe(given)
            )),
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
        let name = &self.parameters[index].declaration.root.name;
        let name = if name.is_empty() {
            String::new()
        } else {
            format!("{name}, ")
        };
        format!(
            "argument {} ({name}index {index}) of kernel {self}",
            index + 1
        )
    }

    #[cold]
    fn locate(&self, index: usize, error: Error) -> Error {
        match error {
            Error::State(cause) => Error::State(format!("{}: {cause}", self.position(index))),
            Error::Argument(cause) => Error::Argument(format!("{}: {cause}", self.position(index))),
            other => other,
        }
    }
}

fn mismatch(position: String, scalar: &Scalar, given: String) -> Error {
    Error::Argument(format!(
        "{position} must be {}, but is {given}",
        scalar.expectation()
    ))
}

/// As in `saxpy(float *y, const float *x, float a, int n)`, or `saxpy(u64, u64, f32, u32)` where
/// only PTX tells.
impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let declare = |parameter: &Parameter| {
            let node = &parameter.declaration.root;
            let is_joined = node.name.is_empty() || node.spelling.ends_with(['*', '&']);
            format!(
                "{}{}{}",
                node.spelling,
                if is_joined { "" } else { " " },
                node.name
            )
        };
        let list = Vec::from_iter(self.parameters.iter().map(declare));
        write!(f, "{}({})", self.name, list.join(", "))
    }
}

#[cfg(test)]
pub mod tests;
