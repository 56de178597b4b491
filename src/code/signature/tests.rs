use super::*;
use crate::code::types::{Class, Node, Sign};
use std::sync::Arc;

impl Values for &[Value] {
    fn get(&mut self, index: usize) -> Result<Value> {
        Ok(self[index])
    }

    fn describe(&self, _: usize) -> String {
        "that".into()
    }

    fn names(&self, _: u32) -> Arc<[String]> {
        ["id", "at", "x", "b"].map(String::from).into()
    }
}

fn integer(value: i64, size: usize) -> Value {
    Value::Number {
        bits: value as u64,
        size,
        floating: false,
    }
}

fn fields(first: usize, count: usize, align: usize) -> Value {
    Value::Struct(Struct {
        first,
        count,
        align,
        names: 0,
    })
}

fn pack(declaration: Declaration, mut values: &[Value]) -> Option<Vec<u8>> {
    let size = declaration.size();
    let signature = Signature::new("k".into(), [(0, declaration)]);
    let mut words = vec![0; signature.words];
    signature.pack(1, &mut values, &mut words).ok()?;
    Some(cast_slice_mut(&mut words)[..size].to_vec())
}

/// Gives random values to a parameter, which may have come from a damaged image.
pub fn pack_anything(declaration: Declaration, random: &mut fastrand::Rng) {
    // The driver would have to agree about the size.
    if !(1..1 << 15).contains(&declaration.size()) {
        return;
    }
    let count = random.usize(..8);
    let scalar = |random: &mut fastrand::Rng| match random.u8(..4) {
        0 => Value::Address {
            address: 1,
            elements: 1 << random.u8(..8),
        },
        1 => Value::Number {
            bits: 1,
            size: 4 << random.u8(..2),
            floating: true,
        },
        _ => integer(random.i64(-1..2), 1 << random.u8(..4)),
    };
    let mut values = Vec::from_iter((0..12).map(|_| scalar(random)));
    values[random.usize(1..9)] = fields(9, random.usize(..4), 1 << random.u8(..5));
    if random.bool() {
        values[0] = Value::Struct(Struct {
            first: 1,
            count,
            align: 1,
            names: random.u32(..2),
        });
    }
    pack(declaration, &values);
}

#[test]
fn an_integer_fits_by_its_width_and_the_parameters_sign() {
    let takes = |sign, value, size| {
        let parameter = Node::new("", Kind::Integer(sign), 2);
        pack(parameter.into(), &[integer(value, size)]).is_some()
    };
    for (value, size, signed, unsigned, either) in [
        (-1, 2, true, true, true),
        (65535, 2, true, true, true),
        (-1, 1, true, false, true),
        (32767, 4, true, true, true),
        (32768, 4, false, true, true),
        (-32768, 8, true, true, true),
        (-32769, 8, false, false, false),
        (65536, 8, false, false, false),
    ] {
        assert_eq!(
            [Sign::Signed, Sign::Unsigned, Sign::Either].map(|sign| takes(sign, value, size)),
            [signed, unsigned, either],
            "{value} of {size} bytes"
        );
    }
}

#[test]
fn a_struct_of_unknown_fields_is_padded_as_in_c() {
    let values = [
        fields(1, 3, 1),
        integer(1, 1),
        fields(4, 1, 4),
        integer(3, 1),
        integer(0x0202, 2),
    ];
    let opaque = |size| Declaration::of_class(Class::Untyped, size);
    assert_eq!(
        pack(opaque(12), &values),
        Some(vec![1, 0, 0, 0, 2, 2, 0, 0, 3, 0, 0, 0])
    );
    assert_eq!(
        [pack(opaque(9), &values), pack(opaque(16), &values)],
        [None, None]
    );
}
