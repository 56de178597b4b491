//! Finds kernels and variables by their C++ names.

use crate::driver::Status;
use crate::error::{Error, Result};
use cpp_demangle::{DemangleOptions, Symbol};

/// The most names that a message lists.
const LISTED: usize = 50;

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
fn full(link_name: &str) -> String {
    demangle(link_name, DemangleOptions::new())
}

/// The name without what C++ lets a writer vary or leave out.
pub fn canonical(name: &str) -> String {
    let name: String = name
        .replace("(anonymous namespace)::", "")
        .split_whitespace()
        .collect();
    name.trim_start_matches("::").into()
}

/// Picks the one kernel that `wanted` names: with its parameters, without them, or, for a
/// template, without its arguments too.
pub fn resolve<'a>(wanted: &str, link_names: &'a [String]) -> Result<&'a str> {
    let key = canonical(wanted);
    let template = |name: &str| short(name).split('<').next().unwrap_or_default().to_owned();
    let spellings: [&dyn Fn(&str) -> String; 3] = [&full, &short, &template];
    for spell in spellings {
        let matching: Vec<_> = link_names
            .iter()
            .filter(|name| canonical(&spell(name)) == key)
            .collect();
        match matching[..] {
            [] => {}
            [only] => return Ok(only),
            _ => {
                return Err(Error::cuda(
                    Status::NOT_FOUND,
                    format!("\"{wanted}\" is ambiguous; use one of {}", list(matching)),
                ));
            }
        }
    }
    let known = match link_names {
        [] => "no kernels (a template needs an instantiation)".into(),
        all => list(all.iter().collect()),
    };
    Err(Error::cuda(
        Status::NOT_FOUND,
        format!("there is no kernel \"{wanted}\"; the module has {known}"),
    ))
}

fn list(link_names: Vec<&String>) -> String {
    let describe = |name: &String| match full(name) {
        plain if plain == *name => plain,
        demangled => format!("{demangled} [{name}]"),
    };
    let mut names: Vec<_> = link_names.into_iter().map(describe).collect();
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
        let found = |wanted| resolve(wanted, &names).map_err(|error| error.to_string());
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
}
