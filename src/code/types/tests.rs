use super::stored::{self, Types};
use super::*;
use crate::code::image::{self, Image};
use crate::code::signature::Signature;

const STRUCTS: &str = "_ZN3sim7structsENS_4BodyENS_7DerivedENS_6EitherENS_4BitsE";

fn debugged() -> Types {
    let cubin = include_bytes!("../../../tests/resources/images/types.cubin");
    image::types_of(Image::new(cubin, false).unwrap().entries(90).unwrap())
}

fn shown(declarations: &[Declaration]) -> String {
    Signature::new("k".into(), (0..).zip(declarations.to_vec())).to_string()
}

fn pointers() -> Vec<Declaration> {
    let found = debugged()
        .into_iter()
        .find(|(name, _)| name.contains("pointers"));
    found.unwrap().1.declarations
}

#[test]
fn debugging_information_gives_names_and_spellings() {
    assert_eq!(
        shown(&debugged()["plain"].declarations),
        "k(size_t n, signed char, int &r)"
    );
    assert_eq!(
        shown(&pointers()),
        "k(const real *x, void *any, Node *list, Unknown *unknown, Body *bodies, float4[4] *rows, \
         Either *either, float **table)"
    );
}

#[test]
fn a_pointer_takes_the_arrays_that_its_pointee_is_made_of() {
    // The compiler leaves out the fields of a struct that no code uses, such as `Node`'s.
    let (int, long, float, any) = (4, 8, 16, u8::MAX);
    assert_eq!(
        Vec::from_iter(pointers().iter().map(|pointer| pointer.root.kind)),
        [float, any, any, any, 0, float, int | float, long]
            .map(|bits| Kind::Pointer(Elements(bits)))
    );
}

#[test]
fn structs_have_their_fields_at_the_compilers_offsets() {
    let parameters = &debugged()[STRUCTS].declarations;
    let fields = |index: usize| {
        let fields = parameters[index].fields.iter();
        Vec::from_iter(fields.map(|field| (field.name.as_str(), field.offset, field.size)))
    };
    assert_eq!(
        fields(0),
        [
            ("id", 0, 4),
            ("at", 8, 8),
            ("x", 0, 4),
            ("y", 4, 4),
            ("out", 16, 8)
        ]
    );
    assert_eq!(
        fields(1),
        [
            ("", 0, 4),
            ("b", 0, 4),
            ("c", 4, 1),
            ("cells", 5, 6),
            ("", 0, 1),
            ("ok", 11, 1),
            ("mode", 12, 2)
        ]
    );
    assert_eq!(
        [2, 3].map(|index| parameters[index].root.kind),
        [Kind::Opaque; 2]
    );
}

#[test]
fn a_link_name_serves_where_nothing_better_agrees_with_the_driver() {
    let name = "_Z1kPKfm6float26__half4ModePN3sim1VIiLi2EEEPFiiiE";
    let types = KernelTypes {
        classes: vec![Class::Integer; 7],
        declarations: debugged()["plain"].declarations.clone(),
    };
    let found = declarations(name, Some(&types), &[8, 8, 8, 2, 4, 8, 8]);
    assert_eq!(
        shown(&found),
        "k(const float *, unsigned long, float2, __half, Mode, sim::V<int, 2> *, int (*)(int, int))"
    );
    assert_eq!(
        Vec::from_iter(found.iter().map(|declaration| declaration.root.kind)),
        [
            Kind::Pointer(Elements(16)),
            Kind::Integer(Sign::Unsigned),
            Kind::Struct(2),
            Kind::Half,
            Kind::Integer(Sign::Either),
            Kind::Pointer(Elements::ANY),
            Kind::Integer(Sign::Either),
        ]
    );
    assert_eq!(
        shown(&declarations("plain", None, &[4, 12])),
        "k(b32, b8[12])"
    );
}

/// These bytes are what version 1 wrote. They must be read like this for good.
#[test]
fn the_first_format_stays_readable() {
    let image = b"code\0\x01\x01k\x02\x01\x02\x01\x01p\x01S\x05\x02\x00\x10\x02\
        \x01a\x03int\x00\x00\x00\x04\x01b\x01P\x04\x10\x08\x08\
        \x22\0\0\0\0\0\0\0\x01\0\0\0ferrocuda-types\0";
    let field = |name: &str, offset, node| Node {
        name: name.into(),
        offset,
        ..node
    };
    let declaration = Declaration {
        root: field("p", 0, Node::new("S", Kind::Struct(2), 16)),
        fields: vec![
            field("a", 0, Node::new("int", Kind::Integer(Sign::Signed), 4)),
            field("b", 8, Node::new("P", Kind::Pointer(Elements(16)), 8)),
        ],
    };
    let types = KernelTypes {
        classes: vec![Class::Floating, Class::Pointer],
        declarations: vec![declaration],
    };
    let types = Types::from([("k".into(), types)]);
    let mut written = b"code\0".to_vec();
    stored::append(&mut written, &types);
    assert_eq!(written, image);
    assert_eq!(stored::split(image).unwrap(), (&b"code\0"[..], types));
}

#[test]
fn stored_types_that_are_damaged_or_newer_are_refused_or_harmless() {
    let mut image = b"code".to_vec();
    stored::append(&mut image, &debugged());
    let mut random = fastrand::Rng::with_seed(1);
    let mut refused = 0;
    for _ in 0..20_000 {
        let mut mutant = image.clone();
        (0..random.usize(1..4)).for_each(|_| mutant[random.usize(..image.len())] = random.u8(..));
        let Ok((_, types)) = stored::split(&mutant) else {
            refused += 1;
            continue;
        };
        for declaration in types.into_values().flat_map(|types| types.declarations) {
            crate::code::signature::tests::pack_anything(declaration, &mut random);
        }
    }
    assert!(refused > 1000, "{refused}");
    let version = image.len() - 20;
    image[version] = 2;
    assert!(
        stored::split(&image).is_err_and(|error| error.to_string().contains("a later ferrocuda"))
    );
}
