//! Reads kernels' parameters from the debugging information of a cubin that was built with `-G`.

#![expect(
    non_upper_case_globals,
    reason = "the constants have the standard's names"
)]

use super::declaration::{Declaration, Elements, Kind, Node, Sign};
use super::spelling;
use crate::code::names;
use gimli::constants::*;
use gimli::{AttributeValue, Dwarf, EndianSlice, LittleEndian, Operation, UnitOffset, UnitRef};
use object::read::elf::ElfFile64;
use object::{Object, ObjectSection};
use std::collections::HashMap;

type Bytes<'a> = EndianSlice<'a, LittleEndian>;
type Entry<'a> = gimli::DebuggingInformationEntry<Bytes<'a>>;

/// Past these limits, which only damaged information reaches, a kernel has no types.
const MOST_DEPTH: usize = 128;
const MOST_STEPS: usize = 100_000;

/// The parameters of each function that `is_wanted`, by link name. What cannot be read is left out.
pub fn read(
    file: &ElfFile64<object::LittleEndian>,
    is_wanted: impl Fn(&str) -> bool,
) -> HashMap<String, Vec<Declaration>> {
    let mut found = HashMap::new();
    _ = read_into(file, &is_wanted, &mut found);
    found
}

fn read_into(
    file: &ElfFile64<object::LittleEndian>,
    is_wanted: &dyn Fn(&str) -> bool,
    found: &mut HashMap<String, Vec<Declaration>>,
) -> Option<()> {
    let section = |id: gimli::SectionId| {
        let section = file.section_by_name(id.name());
        let data = section.map_or(Ok(&[][..]), |section| section.data());
        data.map(|data| Bytes::new(data, LittleEndian))
    };
    let dwarf = Dwarf::load(section).ok()?;
    let mut headers = dwarf.units();
    while let Some(header) = headers.next().ok()? {
        let unit = dwarf.unit(header).ok()?;
        let mut reader = Reader {
            unit: unit.unit_ref(&dwarf),
            steps: 0,
        };
        let mut entries = unit.entries();
        while let Some(entry) = entries.next_dfs().ok()? {
            if entry.tag() == DW_TAG_subprogram
                && let Some(name) = reader.link_name(entry).filter(|name| is_wanted(name))
                && let Some(parameters) = reader.parameters(entry)
            {
                found.insert(name, parameters);
            }
        }
    }
    Some(())
}

struct Reader<'a, 'data> {
    unit: UnitRef<'a, Bytes<'data>>,
    /// The entries that have been looked at for the present kernel.
    steps: usize,
}

impl<'data> Reader<'_, 'data> {
    fn text(&self, entry: &Entry<'data>, attribute: DwAt) -> Option<String> {
        let text = self.unit.attr_string(entry.attr_value(attribute)?).ok()?;
        Some(text.to_string_lossy().into())
    }

    fn name(&self, entry: &Entry<'data>) -> String {
        self.text(entry, DW_AT_name).unwrap_or_default()
    }

    fn link_name(&self, entry: &Entry<'data>) -> Option<String> {
        [DW_AT_MIPS_linkage_name, DW_AT_linkage_name, DW_AT_name]
            .into_iter()
            .find_map(|attribute| self.text(entry, attribute))
    }

    fn entry(&mut self, offset: UnitOffset, depth: usize) -> Option<Entry<'data>> {
        self.steps += 1;
        (self.steps < MOST_STEPS && depth < MOST_DEPTH).then(|| self.unit.entry(offset).ok())?
    }

    /// The type that an entry has, or refers to.
    fn type_of(&mut self, entry: &Entry<'data>, depth: usize) -> Option<Entry<'data>> {
        match entry.attr_value(DW_AT_type)? {
            AttributeValue::UnitRef(offset) => self.entry(offset, depth),
            _ => None,
        }
    }

    fn children(&mut self, parent: &Entry<'data>, tags: &[DwTag]) -> Option<Vec<Entry<'data>>> {
        let mut tree = self.unit.entries_tree(Some(parent.offset())).ok()?;
        let (mut children, mut found) = (tree.root().ok()?.children(), Vec::new());
        while let Some(child) = children.next().ok()? {
            self.steps += 1;
            // A static member is only declared here.
            if tags.contains(&child.entry().tag())
                && child.entry().attr(DW_AT_declaration).is_none()
            {
                found.push(child.entry().clone());
            }
        }
        Some(found)
    }

    fn parameters(&mut self, function: &Entry<'data>) -> Option<Vec<Declaration>> {
        self.steps = 0;
        let parameters = self.children(function, &[DW_TAG_formal_parameter])?;
        let declare = |parameter: &Entry<'data>| self.member(parameter, 0);
        parameters.iter().map(declare).collect()
    }

    /// A parameter or a field.
    fn member(&mut self, entry: &Entry<'data>, depth: usize) -> Option<Declaration> {
        let own = self.type_of(entry, depth)?;
        let mut declaration = self.declare(&own, depth + 1)?;
        // NVIDIA's compiler makes a base class a field with such a name.
        declaration.root.name = Some(self.name(entry))
            .filter(|name| !name.starts_with("__b_"))
            .unwrap_or_default();
        declaration.root.offset = match entry.attr_value(DW_AT_data_member_location) {
            None => 0,
            Some(location) => self.offset(location)?,
        };
        Some(declaration)
    }

    fn offset(&self, location: AttributeValue<Bytes<'data>>) -> Option<usize> {
        let Some(expression) = location.exprloc_value() else {
            return location.udata_value()?.try_into().ok();
        };
        match expression.operations(self.unit.encoding()).next().ok()?? {
            Operation::PlusConstant { value } => value.try_into().ok(),
            _ => None,
        }
    }

    fn declare(&mut self, entry: &Entry<'data>, depth: usize) -> Option<Declaration> {
        let spelling = self.spell(entry, depth)?;
        let size = entry
            .attr(DW_AT_byte_size)
            .and_then(|size| size.udata_value());
        let size = u32::try_from(size.unwrap_or(0)).ok()? as usize;
        let plain = |kind, size| Some(Node::new(&spelling, kind, size).into());
        if let Some((kind, _)) = spelling::scalar(&spelling).filter(|known| known.1 == size) {
            return plain(kind, size);
        }
        match entry.tag() {
            DW_TAG_typedef | DW_TAG_const_type | DW_TAG_volatile_type | DW_TAG_restrict_type => {
                let named = self.type_of(entry, depth)?;
                let mut declaration = self.declare(&named, depth + 1)?;
                declaration.root.spelling = spelling;
                Some(declaration)
            }
            DW_TAG_pointer_type | DW_TAG_reference_type | DW_TAG_rvalue_reference_type => plain(
                Kind::Pointer(self.elements(entry, depth).unwrap_or(Elements::ANY)),
                8,
            ),
            DW_TAG_enumeration_type => plain(Kind::Integer(Sign::Either), size),
            DW_TAG_array_type => self.array(entry, spelling, depth),
            DW_TAG_structure_type | DW_TAG_class_type => {
                let members = self.children(entry, &[DW_TAG_member, DW_TAG_inheritance])?;
                if members
                    .iter()
                    .any(|member| member.attr(DW_AT_bit_size).is_some())
                {
                    return plain(Kind::Opaque, size);
                }
                let mut whole: Declaration = plain(Kind::Struct(members.len()), size)?;
                for member in &members {
                    let Declaration { root, fields } = self.member(member, depth + 1)?;
                    whole.fields.extend([root].into_iter().chain(fields));
                }
                Some(whole)
            }
            _ => plain(Kind::Opaque, size),
        }
    }

    /// An array of several dimensions counts as one long one.
    fn array(
        &mut self,
        entry: &Entry<'data>,
        spelling: String,
        depth: usize,
    ) -> Option<Declaration> {
        let count = self
            .extents(entry)?
            .into_iter()
            .try_fold(1, u32::checked_mul)?;
        let element = self.type_of(entry, depth)?;
        let Declaration { root, fields } = self.declare(&element, depth + 1)?;
        let size = count.checked_mul(root.size.try_into().ok()?)?;
        Some(Declaration {
            root: Node::new(spelling, Kind::Array(count as usize), size as usize),
            fields: [root].into_iter().chain(fields).collect(),
        })
    }

    fn extents(&mut self, array: &Entry<'data>) -> Option<Vec<u32>> {
        let extent = |range: &Entry| {
            let number = |attribute| range.attr(attribute)?.udata_value();
            let last = || number(DW_AT_upper_bound)?.checked_add(1);
            number(DW_AT_count)
                .or_else(last)
                .unwrap_or(0)
                .try_into()
                .ok()
        };
        self.children(array, &[DW_TAG_subrange_type])?
            .iter()
            .map(extent)
            .collect()
    }

    /// The arrays that can hold the type which `owner` has or refers to. No pointer is followed
    /// further, since a struct may point to itself.
    fn elements(&mut self, owner: &Entry<'data>, depth: usize) -> Option<Elements> {
        let entry = self.type_of(owner, depth)?;
        match entry.tag() {
            DW_TAG_typedef | DW_TAG_const_type | DW_TAG_volatile_type | DW_TAG_restrict_type
            | DW_TAG_array_type => self.elements(&entry, depth + 1),
            DW_TAG_pointer_type | DW_TAG_reference_type => {
                Some(Elements::of(Kind::Pointer(Elements::ANY), 8))
            }
            tag @ (DW_TAG_structure_type | DW_TAG_class_type | DW_TAG_union_type) => {
                let members = self.children(&entry, &[DW_TAG_member, DW_TAG_inheritance])?;
                let each = members
                    .iter()
                    .map(|member| self.elements(member, depth + 1).map(|own| own.0));
                let all = each.collect::<Option<Vec<_>>>()?.into_iter();
                let joined = all.reduce(|a, b| {
                    if tag == DW_TAG_union_type {
                        a | b
                    } else {
                        a & b
                    }
                });
                Some(joined.map_or(Elements::ANY, Elements))
            }
            _ => {
                let Node { kind, size, .. } = self.declare(&entry, depth + 1)?.root;
                Some(Elements::of(kind, size))
            }
        }
    }

    fn spell(&mut self, entry: &Entry<'data>, depth: usize) -> Option<String> {
        let mut inner = || match entry.attr(DW_AT_type) {
            Some(_) => self
                .type_of(entry, depth)
                .and_then(|inner| self.spell(&inner, depth + 1)),
            None => Some("void".into()),
        };
        Some(match entry.tag() {
            DW_TAG_const_type => spelling::constant(&inner()?),
            DW_TAG_volatile_type | DW_TAG_restrict_type => inner()?,
            DW_TAG_pointer_type => spelling::pointer_to(&inner()?, '*'),
            DW_TAG_reference_type | DW_TAG_rvalue_reference_type => {
                spelling::pointer_to(&inner()?, '&')
            }
            DW_TAG_subroutine_type => format!("{} (...)", inner()?),
            DW_TAG_array_type => {
                let element = inner()?;
                let extents = self.extents(entry)?.into_iter();
                extents.fold(element, |text, extent| format!("{text}[{extent}]"))
            }
            _ => match self.name(entry).as_str() {
                "" => "struct {...}".into(),
                "**128-BIT SIGNED INTEGER**" => "__int128".into(),
                "**128-BIT UNSIGNED INTEGER**" => "unsigned __int128".into(),
                name => names::short(name),
            },
        })
    }
}
