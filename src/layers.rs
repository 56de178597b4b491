//! Checks which way the source files import each other.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// A module's path below the crate, such as `["queue", "stream"]`.
type Name = Vec<String>;

/// The code of every module, without its comments and its tests.
fn read_modules(folder: &Path, name: &Name, found: &mut BTreeMap<Name, String>) {
    for path in fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        let stem = path.file_stem().unwrap().to_str().unwrap();
        let own = [name, &[stem.to_owned()][..]].concat();
        if path.is_dir() {
            read_modules(&path, &own, found);
        } else if path.extension().is_some_and(|end| end == "rs")
            && !["tests", "fuzz", "layers"].contains(&stem)
        {
            let text = fs::read_to_string(&path).unwrap();
            let lines = text.split("#[cfg(test)]\nmod ").next().unwrap().lines();
            let code: Vec<_> = lines
                .filter(|line| !line.trim_start().starts_with("//"))
                .collect();
            found.insert(
                if ["mod", "lib"].contains(&stem) {
                    name.clone()
                } else {
                    own
                },
                code.join("\n"),
            );
        }
    }
}

fn modules() -> BTreeMap<Name, String> {
    let mut found = BTreeMap::new();
    read_modules(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("src"),
        &Name::new(),
        &mut found,
    );
    found
}

/// Spells out the paths at the start of `text`, as in `a::{b, c::d}`, and returns the rest.
fn read_paths<'a>(text: &'a str, mut path: Name, found: &mut Vec<Name>) -> &'a str {
    let mut rest = text.trim_start();
    if let Some(inside) = rest.strip_prefix('{') {
        rest = inside;
        while let Some(item) = Some(rest.trim_start()).filter(|item| !item.starts_with('}')) {
            rest = read_paths(item, path.clone(), found);
            rest = rest[rest.find([',', '}']).unwrap()..].trim_start_matches(',');
        }
        return &rest.trim_start()[1..];
    }
    let (word, rest) = rest.split_at(
        rest.find(|c: char| !c.is_alphanumeric() && c != '_')
            .unwrap_or(rest.len()),
    );
    match word {
        "crate" => path.clear(),
        "super" => drop(path.pop()),
        "self" => {}
        _ => path.push(word.into()),
    }
    match rest.strip_prefix("::") {
        Some(more) => read_paths(more, path, found),
        None => {
            found.push(path);
            rest
        }
    }
}

/// For each module, the others that it names. A `mod.rs` names the files of its folder.
fn imports(modules: &BTreeMap<Name, String>) -> BTreeMap<Name, BTreeSet<Name>> {
    let of = |name: &Name, code: &str| {
        let mut paths: Vec<_> = modules
            .keys()
            .filter(|other| other.len() == name.len() + 1 && other.starts_with(name))
            .cloned()
            .collect();
        let starts = code
            .match_indices("crate::")
            .chain(code.match_indices("super::"));
        for (start, _) in starts.filter(|(start, _)| !code[..*start].ends_with("::")) {
            read_paths(&code[start..], name.clone(), &mut paths);
        }
        let module = |path: Name| {
            (0..=path.len())
                .rev()
                .map(|len| path[..len].to_vec())
                .find(|prefix| modules.contains_key(prefix))
        };
        paths
            .into_iter()
            .filter_map(module)
            .filter(|other| other != name)
            .collect()
    };
    modules
        .iter()
        .map(|(name, code)| (name.clone(), of(name, code)))
        .collect()
}

/// The modules that are part of a cycle, or import one.
fn in_cycles(mut imports: BTreeMap<Name, BTreeSet<Name>>) -> Vec<String> {
    while let Some(leaf) = imports
        .iter()
        .find(|(_, used)| !used.iter().any(|other| imports.contains_key(other)))
    {
        imports.remove(&leaf.0.clone());
    }
    imports.keys().map(|name| name.join("::")).collect()
}

#[test]
fn no_file_is_part_of_an_import_cycle() {
    let imports = imports(&modules());
    assert!(
        imports[&vec!["queue".into(), "batch".into()]]
            .contains(&vec!["queue".into(), "stream".into()])
    );
    assert_eq!(in_cycles(imports), [""; 0]);
}

#[test]
fn a_cycle_is_found() {
    let files = [
        ("a", "use super::{b::{self, B}, c};"),
        ("b", "fn f() { crate::a::g() }"),
        ("c", ""),
    ];
    let modules = files.map(|(name, code)| (vec![name.to_owned()], code.to_owned()));
    assert_eq!(in_cycles(imports(&modules.into())), ["a", "b"]);
}

#[test]
fn a_folder_imports_only_those_declared_before_it() {
    let modules = modules();
    let declared: Vec<_> = modules[&Name::new()]
        .lines()
        .filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';'))
        .collect();
    let rank = |name: &Name| {
        declared
            .iter()
            .position(|folder| *folder == name[0])
            .unwrap()
    };
    for (name, used) in imports(&modules)
        .iter()
        .filter(|(name, _)| !name.is_empty())
    {
        for other in used {
            assert!(rank(other) <= rank(name), "{name:?} imports {other:?}");
        }
    }
}

#[test]
fn only_the_driver_folder_names_cust() {
    for (name, code) in modules().iter().filter(|(_, code)| code.contains("cust::")) {
        assert_eq!(name[0], "driver", "{name:?} has {code}");
    }
}
