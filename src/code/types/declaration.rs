//! A parameter's declaration. These values are [stored](super::stored) in images, so a change to
//! any of them needs a new format version.

use serde::{Deserialize, Serialize};

/// What an image says about a kernel's parameters. Either list may be empty.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct KernelTypes {
    pub classes: Vec<Class>,
    pub declarations: Vec<Declaration>,
}

/// What PTX says about a parameter.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub enum Class {
    /// Or a pointer that is not marked as one.
    Integer,
    Floating,
    Pointer,
    /// Bits, an aggregate, or a parameter of an image that does not say.
    Untyped,
}

/// The parameter, followed by its fields and theirs, each before its own.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Declaration {
    pub root: Node,
    pub fields: Vec<Node>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Node {
    /// Empty if it has none, or that is not known.
    pub name: String,
    /// The type as C++ writes it, or else as PTX does.
    pub spelling: String,
    pub kind: Kind,
    /// From the start of the struct that it is a field of.
    pub offset: usize,
    pub size: usize,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub enum Kind {
    Integer(Sign),
    Floating,
    Half,
    Bfloat16,
    Pointer(Elements),
    /// Followed by this many fields.
    Struct(usize),
    /// Followed by the first of this many elements.
    Array(usize),
    /// A union, a struct with bit fields, or a type of which only the size is known.
    Opaque,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub enum Sign {
    Signed,
    Unsigned,
    /// Plain `char`, an enum, or an integer in PTX.
    Either,
}

/// The kinds of `CudaArray` that a pointer takes, a bit for each.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub struct Elements(pub u8);

impl Elements {
    pub const ANY: Self = Self(u8::MAX);
    /// The Java array of each bit.
    pub const NAMES: [&str; 6] = ["byte", "short", "int", "long", "float", "double"];

    /// Those that hold values of a type that has no fields.
    pub fn of(kind: Kind, size: usize) -> Self {
        match (kind, size) {
            (Kind::Floating, 4) => Self(1 << 4),
            (Kind::Floating, 8) => Self(1 << 5),
            (Kind::Opaque, _) => Self::ANY,
            (_, 1 | 2 | 4 | 8) => Self(size as u8),
            _ => Self::ANY,
        }
    }
}

impl Node {
    pub fn new(spelling: impl Into<String>, kind: Kind, size: usize) -> Self {
        Self {
            name: String::new(),
            spelling: spelling.into(),
            kind,
            offset: 0,
            size,
        }
    }
}

impl Declaration {
    pub fn of_class(class: Class, size: usize) -> Self {
        let bits = 8 * size;
        let (spelling, kind) = match (class, size) {
            (Class::Pointer, 8) => ("u64".into(), Kind::Pointer(Elements::ANY)),
            (Class::Integer | Class::Pointer, _) => {
                (format!("u{bits}"), Kind::Integer(Sign::Either))
            }
            (Class::Floating, 2) => ("f16".into(), Kind::Half),
            (Class::Floating, _) => (format!("f{bits}"), Kind::Floating),
            (Class::Untyped, 1 | 2 | 4 | 8) => (format!("b{bits}"), Kind::Opaque),
            (Class::Untyped, _) => (format!("b8[{size}]"), Kind::Opaque),
        };
        Node::new(spelling, kind, size).into()
    }

    pub fn size(&self) -> usize {
        self.root.size
    }
}

impl From<Node> for Declaration {
    fn from(root: Node) -> Self {
        Self {
            root,
            fields: Vec::new(),
        }
    }
}
