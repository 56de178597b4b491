//! What is known of a type from its C++ name alone.

use super::declaration::{Kind, Sign};

/// The kind and size of a fundamental type, or of one of CUDA's 16-bit floating-point types.
pub fn scalar(name: &str) -> Option<(Kind, usize)> {
    use Kind::Integer;
    use Sign::{Either, Signed, Unsigned};
    Some(match name {
        "char" => (Integer(Either), 1),
        "signed char" => (Integer(Signed), 1),
        "unsigned char" | "bool" => (Integer(Unsigned), 1),
        "short" => (Integer(Signed), 2),
        "unsigned short" | "char16_t" => (Integer(Unsigned), 2),
        "int" => (Integer(Signed), 4),
        "unsigned int" | "char32_t" => (Integer(Unsigned), 4),
        "long" | "long long" => (Integer(Signed), 8),
        "unsigned long" | "unsigned long long" => (Integer(Unsigned), 8),
        "float" => (Kind::Floating, 4),
        "double" => (Kind::Floating, 8),
        "__half" | "__half_raw" => (Kind::Half, 2),
        "__nv_bfloat16" | "__nv_bfloat16_raw" => (Kind::Bfloat16, 2),
        _ => return None,
    })
}

/// The element type and count of one of CUDA's vector types, such as `uchar4`.
pub fn vector(name: &str) -> Option<(&str, usize)> {
    let (element, count) = name.split_at_checked(name.len().checked_sub(1)?)?;
    let count = count.parse().ok().filter(|count| (1..=4).contains(count))?;
    let element = match element {
        "char" => "signed char",
        "uchar" => "unsigned char",
        "ushort" => "unsigned short",
        "uint" | "dim" => "unsigned int",
        "ulong" => "unsigned long",
        "longlong" => "long long",
        "ulonglong" => "unsigned long long",
        "__nv_bfloat16" | "__half" | "short" | "int" | "long" | "float" | "double" => element,
        _ => return None,
    };
    Some((element, count))
}

/// As in `float *` and `float **`.
pub fn pointer_to(pointee: &str, sigil: char) -> String {
    let space = if pointee.ends_with('*') { "" } else { " " };
    format!("{pointee}{space}{sigil}")
}

/// As in `const float` and `float *const`.
pub fn constant(spelling: &str) -> String {
    if spelling.ends_with('*') {
        format!("{spelling}const")
    } else {
        format!("const {spelling}")
    }
}
