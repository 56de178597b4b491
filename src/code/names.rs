//! Finds kernels and variables by their C++ names.

mod spelling;

use crate::driver::Status;
use crate::error::{Error, Result};
use cpp_demangle::{DemangleOptions, Symbol};
use spelling::INT64_TYPES;
use std::collections::HashMap;
use std::sync::OnceLock;

/// The most names that a message lists.
const LISTED: usize = 50;
const ANONYMOUS: &str = "(anonymous namespace)::";

fn demangle(link_name: &str, options: DemangleOptions) -> String {
    let symbol = Some(link_name)
        .filter(|name| name.starts_with("_Z"))
        .and_then(|name| Symbol::new(name).ok());
    let options = options.no_return_type().hide_expression_literal_types();
    symbol
        .and_then(|symbol| symbol.demangle_with_options(&options).ok())
        .unwrap_or_else(|| link_name.into())
}

/// As in `sim::scale<float>`.
pub fn short(link_name: &str) -> String {
    demangle(link_name, DemangleOptions::new().no_params())
}

/// As in `sim::scale<float>(float*, int)`.
pub fn full(link_name: &str) -> String {
    demangle(link_name, DemangleOptions::new())
}

/// The name without what C++ lets a writer vary or leave out.
pub fn canonical(name: &str) -> String {
    let name: String = name.replace(ANONYMOUS, "").split_whitespace().collect();
    name.trim_start_matches("::").into()
}

/// Finds a module's kernels by C++ name. Building it demangles every link name, and a lookup none.
pub struct Index {
    link_names: Vec<String>,
    /// Positions in `link_names` by canonical spelling: with parameters, without them, and
    /// without template arguments too.
    spellings: [HashMap<String, Vec<usize>>; 3],
    /// The same by uniform spelling, with parameters and without. Only a name that is spelled
    /// otherwise than by the demangler needs it.
    uniform: OnceLock<HashMap<String, Vec<usize>>>,
    /// What a failed lookup says the module has.
    listing: OnceLock<String>,
}

impl Index {
    pub fn new(link_names: Vec<String>) -> Self {
        let mut spellings: [HashMap<_, Vec<_>>; 3] = Default::default();
        for (position, link_name) in link_names.iter().enumerate() {
            let (full, short) = (full(link_name), short(link_name));
            let template = short.split('<').next().unwrap_or_default();
            for (map, spelling) in spellings.iter_mut().zip([&full, &short, template]) {
                map.entry(canonical(spelling)).or_default().push(position);
            }
        }
        Self {
            link_names,
            spellings,
            uniform: OnceLock::new(),
            listing: OnceLock::new(),
        }
    }

    fn find_uniform(&self, wanted: &str) -> Option<&Vec<usize>> {
        let key = |name: &str, int64| {
            let name = name.replace(ANONYMOUS, "");
            spelling::uniform(name.trim_start().trim_start_matches("::"), int64)
        };
        let map = self.uniform.get_or_init(|| {
            let mut map: HashMap<_, Vec<_>> = HashMap::new();
            for (position, link_name) in self.link_names.iter().enumerate() {
                for name in [full(link_name), short(link_name)] {
                    let positions = map.entry(key(&name, INT64_TYPES[0])).or_default();
                    positions.push(position);
                    positions.dedup();
                }
            }
            map
        });
        INT64_TYPES
            .iter()
            .find_map(|int64| map.get(&key(wanted, int64)))
    }

    /// The link name of the one kernel that `wanted` names: with its parameters, without them,
    /// or, for a template, without its arguments too.
    pub fn resolve(&self, wanted: &str) -> Result<&str> {
        let key = canonical(wanted);
        let found = self.spellings.iter().find_map(|map| map.get(&key));
        let found = found.or_else(|| self.find_uniform(wanted));
        let detail = match found.map(Vec::as_slice) {
            Some(&[only]) => return Ok(&self.link_names[only]),
            Some(several) => {
                let candidates = list(several.iter().map(|&at| &self.link_names[at]));
                format!("\"{wanted}\" is ambiguous; use one of {candidates}")
            }
            None => {
                let known = self.listing.get_or_init(|| match &self.link_names[..] {
                    [] => "no kernels (a template needs an instantiation)".into(),
                    all => list(all.iter()),
                });
                format!("there is no kernel \"{wanted}\"; the module has {known}")
            }
        };
        Err(Error::cuda(Status::NOT_FOUND, detail))
    }
}

fn list<'a>(link_names: impl Iterator<Item = &'a String>) -> String {
    let describe = |name: &String| match full(name) {
        plain if plain == *name => plain,
        demangled => format!("{demangled} [{name}]"),
    };
    let mut names: Vec<_> = link_names.map(describe).collect();
    names.sort();
    if names.len() > LISTED {
        let more = names.split_off(LISTED).len();
        names.push(format!("and {more} more"));
    }
    names.join(", ")
}

/// The link name of a variable in a namespace, such as `sim::table`.
pub fn mangle_variable(name: &str) -> Option<String> {
    let name = canonical(name);
    let parts: String = name
        .split("::")
        .map(|part| format!("{}{part}", part.len()))
        .collect();
    name.contains("::").then(|| format!("_ZN{parts}E"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resolves_every_unambiguous_spelling() {
        let names = [
            "_ZN3sim7advanceEPfi",
            "_Z4tileILj16EEvPf",
            "_Z4tileILj32EEvPf",
            "_Z1fPf",
            "_Z1fPi",
            "_Z3oneIfLb1EEvPT_",
        ]
        .map(String::from);
        let index = Index::new(names.into());
        let found = |wanted| index.resolve(wanted).map_err(|error| error.to_string());
        assert_eq!(found(" ::sim :: advance"), Ok("_ZN3sim7advanceEPfi"));
        assert_eq!(found("tile< 32 >"), Ok("_Z4tileILj32EEvPf"));
        assert_eq!(found("f(int *)"), Ok("_Z1fPi"));
        assert_eq!(
            [found("one"), found("one<float, true>")],
            [Ok("_Z3oneIfLb1EEvPT_"), Ok("_Z3oneIfLb1EEvPT_")]
        );
        assert!(
            found("tile")
                .is_err_and(|text| text.contains("ambiguous") && text.contains("tile<16>"))
        );
        assert!(found("advance").is_err_and(|text| text.contains("sim::advance(float*, int)")));
    }

    /// Demangling every name for each lookup would take many minutes.
    #[test]
    fn finding_every_kernel_of_a_large_module_takes_linear_time() {
        const KERNELS: usize = 20_000;
        let start = std::time::Instant::now();
        let link_name = |number| format!("_Z4tileILi{number}EEvPf");
        let index = Index::new((0..KERNELS).map(link_name).collect());
        for number in 0..KERNELS {
            assert_eq!(
                index.resolve(&format!("tile<{number}>")).unwrap(),
                link_name(number)
            );
            assert!(index.resolve("absent").is_err());
            assert!(start.elapsed().as_secs() < 30);
        }
    }
}
