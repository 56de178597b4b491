//! Where a parameter's fields lie, with arrays and nested structs written out.

use super::scalar::Scalar;
use crate::code::types::{Declaration, Kind, Node};

/// Past these limits, which only damaged types reach, a parameter is known by its size alone.
const MOST_DEPTH: usize = 64;
const MOST_MEMBERS: usize = 1 << 17;

/// A field at any depth, or an element of an array.
pub struct Member {
    /// Empty for an element or a base class.
    pub name: String,
    /// Its place in the array that it is an element of.
    index: Option<usize>,
    /// The member that it is part of.
    parent: Option<usize>,
    pub offset: usize,
    pub size: usize,
}

/// A member that has no members.
pub struct Leaf {
    member: usize,
    pub offset: usize,
    pub scalar: Scalar,
}

/// Both lists are in the order of their offsets. The first member is the parameter itself.
#[derive(Default)]
pub struct Layout {
    pub members: Vec<Member>,
    pub leaves: Vec<Leaf>,
}

impl Layout {
    pub fn of(declaration: &Declaration) -> Self {
        let expand = |root: &Node, mut fields: &[Node]| {
            let mut layout = Self::default();
            layout.add(root, &mut fields, (None, None), 0, 0)?;
            layout.members[0].name.clear();
            Some(layout)
        };
        let opaque = || expand(&Node::new("", Kind::Opaque, declaration.size()), &[]);
        expand(&declaration.root, &declaration.fields)
            .or_else(opaque)
            .unwrap_or_default()
    }

    /// Adds `node`, and takes its own fields from the front of `rest`.
    fn add(
        &mut self,
        node: &Node,
        rest: &mut &[Node],
        (parent, index): (Option<usize>, Option<usize>),
        offset: usize,
        depth: usize,
    ) -> Option<()> {
        let end = offset.checked_add(node.size)?;
        let is_inside = |outer: usize| end <= self.members[outer].offset + self.members[outer].size;
        if depth > MOST_DEPTH || self.members.len() > MOST_MEMBERS || !parent.is_none_or(is_inside)
        {
            return None;
        }
        let own = self.members.len();
        let (name, size) = (node.name.clone(), node.size);
        self.members.push(Member {
            name,
            index,
            parent,
            offset,
            size,
        });
        match node.kind {
            Kind::Struct(count) => (0..count).try_for_each(|_| {
                let field = rest.split_off_first()?;
                self.add(
                    field,
                    rest,
                    (Some(own), None),
                    offset.checked_add(field.offset)?,
                    depth + 1,
                )
            }),
            Kind::Array(count) => {
                let element = rest.split_off_first()?;
                let fields = *rest;
                // An empty array has no room for its element, and so makes the parameter opaque.
                (0..count.max(1)).try_for_each(|index| {
                    *rest = fields;
                    let start = offset.checked_add(index.checked_mul(element.size)?)?;
                    self.add(element, rest, (Some(own), Some(index)), start, depth + 1)
                })
            }
            kind => {
                let is_next = self.leaves.last().is_none_or(|last| last.end() <= offset);
                let scalar = Scalar::new(kind, size);
                (is_next && (size <= 8 || kind == Kind::Opaque)).then(|| {
                    self.leaves.push(Leaf {
                        member: own,
                        offset,
                        scalar,
                    })
                })
            }
        }
    }

    /// As in `at.x` or `rows[2]`.
    pub fn path(&self, leaf: &Leaf) -> String {
        let outwards = std::iter::successors(Some(leaf.member), |&at| self.members[at].parent);
        let step = |at: usize| match &self.members[at] {
            Member {
                index: Some(index), ..
            } => format!("[{index}]"),
            Member { name, .. } if name.is_empty() => String::new(),
            Member { name, .. } => format!(".{name}"),
        };
        let path = outwards
            .map(step)
            .fold(String::new(), |inner, outer| outer + &inner);
        path.trim_start_matches('.').into()
    }
}

impl Leaf {
    pub fn end(&self) -> usize {
        self.offset + self.scalar.size
    }

    pub fn is_opaque(&self) -> bool {
        self.scalar.kind == Kind::Opaque
    }
}
