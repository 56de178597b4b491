//! One spelling for the many that C++ allows for the same types and numbers in a kernel's name.

/// Typedefs that are the same type for every compiler.
const TYPEDEFS: [(&str, &str); 13] = [
    ("size_t", "unsigned long"),
    ("ptrdiff_t", "long"),
    ("int8_t", "signed char"),
    ("int16_t", "short"),
    ("int32_t", "int"),
    ("uint8_t", "unsigned char"),
    ("uint16_t", "unsigned short"),
    ("uint32_t", "unsigned"),
    ("uint", "unsigned"),
    ("half", "__half"),
    ("half2", "__half2"),
    ("nv_bfloat16", "__nv_bfloat16"),
    ("nv_bfloat162", "__nv_bfloat162"),
];
/// The words of the integer types, in the order in which they are written here.
const INTEGER_WORDS: [&str; 6] = ["unsigned", "signed", "short", "long", "char", "int"];

/// What `int64_t` may be: nvcc takes the host's, and libcu++ has its own for NVRTC.
pub const INT64_TYPES: [&str; 2] = ["long", "long long"];

/// The same text for `sum<unsigned, 0x10u>(const float *)` as for
/// `sum<unsigned int, 16>(float const*)`.
pub fn uniform(name: &str, int64: &str) -> String {
    let mut words: Vec<&str> = Vec::new();
    for token in tokens(name) {
        let typedef = TYPEDEFS.iter().find(|(own, _)| *own == token);
        let (sign, meaning) = match (token, typedef) {
            ("int64_t", _) => (None, int64),
            ("uint64_t", _) => (Some("unsigned"), int64),
            (_, Some(&(_, meaning))) => (None, meaning),
            _ => {
                words.push(token);
                continue;
            }
        };
        if words.ends_with(&["std", ":", ":"]) {
            words.truncate(words.len() - 3);
        }
        words.extend(sign.into_iter().chain(meaning.split(' ')));
    }

    let mut spelled = String::new();
    let mut integer = Vec::new();
    // For each open bracket, whether a `const` waits for the end of its type.
    let mut is_const = vec![false];
    for word in words {
        if INTEGER_WORDS.contains(&word) {
            integer.push(word);
            continue;
        }
        if word == "const" {
            is_const.pop();
            is_const.push(true);
            continue;
        }
        spelled += &integer_type(&std::mem::take(&mut integer));
        if matches!(word, "*" | "&" | "," | ">" | ")")
            && is_const.last_mut().is_some_and(std::mem::take)
        {
            spelled += "const ";
        }
        match word {
            "<" | "(" => is_const.push(false),
            ">" | ")" => drop(is_const.pop()),
            "__restrict__" | "__restrict" => continue,
            _ => {}
        }
        spelled += &number(word).map_or_else(|| word.into(), |number| number.to_string());
        spelled.push(' ');
    }
    spelled + &integer_type(&integer)
}

/// Words and numbers, and each other character by itself.
fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let first = rest.chars().next()?;
        let ends_word = |c: char| !(c.is_alphanumeric() || matches!(c, '_' | '\''));
        let len = rest
            .find(ends_word)
            .unwrap_or(rest.len())
            .max(first.len_utf8());
        let token;
        (token, rest) = rest.split_at(len);
        Some(token)
    })
}

fn integer_type(words: &[&str]) -> String {
    if words.is_empty() {
        return String::new();
    }
    let is_char = words.contains(&"char");
    let is_implied = |word: &str| word == "int" || (word == "signed" && !is_char);
    let kept = INTEGER_WORDS.iter().filter(|word| !is_implied(word));
    let sorted = kept.flat_map(|word| words.iter().filter(move |own| *own == word));
    sorted
        .chain(&["int"])
        .flat_map(|word| [word, " "])
        .collect()
}

/// The value of an integer or character literal.
fn number(word: &str) -> Option<u64> {
    match word.as_bytes() {
        [b'\'', character, b'\''] => return Some((*character).into()),
        [b'0'..=b'9', ..] => {}
        _ => return None,
    }
    let word = word.to_ascii_lowercase().replace('\'', "");
    let digits = word.trim_end_matches(['u', 'l', 'z']);
    let prefixed = [("0x", 16), ("0b", 2), ("0", 8)]
        .iter()
        .find_map(|&(prefix, radix)| {
            Some((
                digits
                    .strip_prefix(prefix)
                    .filter(|rest| !rest.is_empty())?,
                radix,
            ))
        });
    let (digits, radix) = prefixed.unwrap_or((digits, 10));
    u64::from_str_radix(digits, radix).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_spellings_of_the_same_thing_are_equal() {
        let groups = [
            "k<unsigned>|k<unsigned int>|k<int unsigned>|k<std::uint32_t>",
            "k<int>|k<signed>|k<signed int>",
            "k<const int>|k<int const>",
            "k<char>",
            "k<signed char>|k<int8_t>",
            "k<long>|k<long int>|k<int64_t>",
            "k<long long>|k<signed long long int>",
            "k<long double>",
            "k<65>|k<65UL>|k<0x41u>|k<0101>|k<6'5>|k<'A'>",
            "k<0>|k<0u>",
            "k(const V<int> *__restrict__)|k(V<int> const*)",
            "k(V<const int> *)",
        ];
        let mut seen = std::collections::HashMap::new();
        for group in groups {
            for name in group.split('|') {
                assert_eq!(*seen.entry(uniform(name, "long")).or_insert(group), group);
            }
        }
        assert_eq!(seen.len(), groups.len());
    }

    #[test]
    fn spaces_between_random_tokens_do_not_matter() {
        let words: Vec<_> = "<|>|(|)|const|long|std|:|size_t|0x|0|'|é|€|*|,"
            .split('|')
            .collect();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let name: Vec<_> = (0..random.usize(..12))
                .map(|_| words[random.usize(..words.len())])
                .collect();
            assert_eq!(
                uniform(&name.join(" "), "long"),
                uniform(&name.join(" \t"), "long")
            );
        }
    }
}
