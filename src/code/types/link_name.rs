//! The types that a C++ link name shows: scalars, vectors, and pointers to those.

use super::declaration::{Class, Declaration, Elements, Kind, Node};
use super::spelling;
use crate::code::names;

/// The parameters' types as the demangler writes them, such as `float const*`.
pub fn parameters(link_name: &str) -> Option<Vec<String>> {
    let full = names::full(link_name);
    let list = full.strip_suffix(')')?;
    let (mut found, mut depth, mut end) = (Vec::new(), 0_usize, list.len());
    for (at, character) in list.char_indices().rev() {
        match character {
            ',' | '(' if depth == 0 => {
                found.push(list[at + 1..end].trim().to_string());
                end = at;
                if character == '(' {
                    found.reverse();
                    return Some(found);
                }
            }
            ')' | '>' => depth += 1,
            '(' | '<' => depth = depth.checked_sub(1)?,
            _ => {}
        }
    }
    None
}

/// `class` serves where the name alone does not tell, as for an enum.
pub fn declare(written: &str, class: Class, size: usize) -> Declaration {
    let mut unknown = Declaration::of_class(class, size);
    unknown.root.spelling = respell(written);
    let Node { spelling, .. } = unknown.root.clone();
    let known = if let Some(pointee) = written.strip_suffix(['*', '&']) {
        let name = pointee
            .trim_end_matches(" volatile")
            .trim_end_matches(" const");
        let element = spelling::vector(name).map_or(name, |(element, _)| element);
        let elements = spelling::scalar(element).map(|(kind, size)| Elements::of(kind, size));
        Some(
            Node::new(
                spelling,
                Kind::Pointer(elements.unwrap_or(Elements::ANY)),
                8,
            )
            .into(),
        )
    } else if let Some((kind, size)) = spelling::scalar(written) {
        Some(Node::new(spelling, kind, size).into())
    } else {
        vector(written)
    };
    known
        .filter(|known| known.size() == size)
        .unwrap_or(unknown)
}

fn vector(name: &str) -> Option<Declaration> {
    let (element, count) = spelling::vector(name)?;
    let (kind, size) = spelling::scalar(element)?;
    let field = |(index, name): (usize, &str)| Node {
        name: name.into(),
        offset: index * size,
        ..Node::new(element, kind, size)
    };
    let names = ["x", "y", "z", "w"].into_iter().take(count);
    Some(Declaration {
        root: Node::new(name, Kind::Struct(count), count * size),
        fields: names.enumerate().map(field).collect(),
    })
}

/// From `float const*` to `const float *`.
fn respell(written: &str) -> String {
    let name = written.trim_end_matches(['*', '&']);
    let sigils = written[name.len()..].chars();
    let name = name
        .strip_suffix(" const")
        .map_or(name.into(), spelling::constant);
    sigils.fold(name, |pointee, sigil| spelling::pointer_to(&pointee, sigil))
}
