//! The types of a kernel's parameters, from whichever source shows them.

mod declaration;
pub mod dwarf;
mod link_name;
mod spelling;
pub mod stored;

pub use declaration::{Class, Declaration, Elements, KernelTypes, Kind, Node, Sign};

/// The best that is known of each parameter of a kernel. A source that disagrees with the driver
/// about the `sizes` is ignored.
pub fn declarations(name: &str, types: Option<&KernelTypes>, sizes: &[usize]) -> Vec<Declaration> {
    let has_size = |(declaration, &size): (&Declaration, &usize)| declaration.size() == size;
    if let Some(KernelTypes { declarations, .. }) = types
        && declarations.len() == sizes.len()
        && declarations.iter().zip(sizes).all(has_size)
    {
        return declarations.clone();
    }
    let classes = types.map(|types| &types.classes[..]);
    let classes = classes.filter(|classes| classes.len() == sizes.len());
    let spellings = link_name::parameters(name).filter(|all| all.len() == sizes.len());
    let declare = |(index, &size): (usize, &usize)| {
        let class = classes.map_or(Class::Untyped, |classes| classes[index]);
        match &spellings {
            Some(spellings) => link_name::declare(&spellings[index], class, size),
            None => Declaration::of_class(class, size),
        }
    };
    sizes.iter().enumerate().map(declare).collect()
}

#[cfg(test)]
mod tests;
