use super::*;

fn expand(source: &str) -> String {
    let mut reader = Preprocessor::default();
    reader.open("test.cu".into(), source.as_bytes()).unwrap();
    let mut words = Vec::new();
    while let Some(token) = reader.next_expanded().unwrap() {
        words.push(String::from_utf8(reader.spelling(token).into()).unwrap());
    }
    words.join(" ")
}

#[test]
fn expands_as_the_standard_says() {
    for (source, expected) in [
        ("#define A A B\n#define B A\nA", "A A"),
        (
            "#define F(x) [x]\nF(F(1)) F + F\n(2)",
            "[ [ 1 ] ] F + [ 2 ]",
        ),
        ("#define F (x)\n#define G() 1\nF G()", "( x ) 1"),
        (
            "#define C(a, b) < a##b\n#define xy 1\nC(x, y) C(, y) C(x, )",
            "< 1 < y < x",
        ),
        (
            "#define V(a, ...) a(0, ##__VA_ARGS__)\nV(f, 1, (2, 3))",
            "f ( 0 , 1 , ( 2 , 3 ) )",
        ),
        ("#define f(a) a*g\n#define g(a) f(a)\nf(2)(9)", "2 * 9 * g"),
        ("#define S(x) #x\nS((((1))))", "x"),
    ] {
        assert_eq!(expand(source), expected, "{source}");
    }
}

#[test]
fn any_text_is_measured_or_refused() {
    const WORDS: [&str; 24] = [
        "\n#define ",
        "\n#if ",
        "\n#else",
        "\n#endif",
        "\n#ifndef ",
        "\n#undef ",
        "\n#include ",
        "\n",
        "A",
        "B",
        "A(",
        " ",
        "(",
        ")",
        ",",
        "##",
        "#",
        "...",
        "\"",
        "R\"(",
        "\\",
        "{",
        "}",
        ";",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..50_000 {
        let source: String = (0..40)
            .map(|_| WORDS[random.usize(..WORDS.len())])
            .collect();
        let request = Request {
            source: source.clone().into(),
            ..Request::default()
        };
        let refusal = measure(&request).err();
        assert!(
            refusal.is_none_or(|error| error.is(Status::INVALID_SOURCE)),
            "{source}"
        );
    }
}

fn is_refused(source: &str, headers: &[(&str, &str)]) -> bool {
    let headers = headers
        .iter()
        .map(|&(name, text)| (name.into(), text.into()))
        .collect();
    measure(&Request {
        source: source.into(),
        headers,
        ..Request::default()
    })
    .is_err()
}

fn chain() -> String {
    "- ".repeat(100_001)
}

#[test]
fn every_definition_that_may_hold_is_measured() {
    for source in [
        "#if 1\n#define M @\n#else\n#define M 1\n#endif\nM",
        "#if X\n#define M @\n#else\n#define M 1\n#endif\nM",
        "#if X\n#define M 1\n#elif Y\n#define M @\n#else\n#define M 2\n#endif\nM",
        "#define M @\n#ifdef X\n#undef M\n#endif\nM",
        "#ifdef X\n#define F(x) 0\n#endif\nF(@)",
        "#define F(x) 0\n#undef F\nF(@)",
        "#define M @\n#pragma push_macro(\"M\")\n#undef M\n#pragma pop_macro(\"M\")\nM",
    ] {
        assert!(is_refused(&source.replace('@', &chain()), &[]), "{source}");
    }
    assert!(!is_refused(
        &format!("#define M {}\n#undef M\n#define M 1\nM", chain()),
        &[]
    ));
}

#[test]
fn a_header_counts_each_time_unless_it_is_guarded() {
    let source = "#include \"h\"\n".repeat(1000);
    for (header, refused) in [
        ("@", true),
        ("#ifndef G\n#define G\n@\n#undef G\n#endif", true),
        ("#ifndef G\n#define G\n#endif\n@", true),
        ("#ifndef G\n#define G\n#include \"h\"\n@\n#endif", false),
        ("#if !defined(G)\n#define G\n@\n#endif", false),
        ("#pragma once\n#include \"h\"\n@", false),
        ("#if X\n#include \"h\"\n#endif", false),
    ] {
        let text = header.replace('@', &"(".repeat(1000));
        assert_eq!(is_refused(&source, &[("h", &text)]), refused, "{header}");
    }
}

#[test]
fn an_x_macro_header_is_read_with_each_definition() {
    let uses = |body: &str| format!("#define X(a) {body}\n#include \"h\"\n#undef X\n");
    let list = "X(1)\n".repeat(60_000);
    let flat = uses("f(a);") + "int t[] = {\n" + &uses("-a,") + "};\n";
    assert!(!is_refused(&flat, &[("h", &list)]));
    assert!(is_refused(&(flat + &uses("a +")), &[("h", &list)]));
}

#[test]
fn an_unclosed_call_hides_nothing() {
    for condition in ["0", "X"] {
        let source = format!(
            "#define LOG(x)\n#if {condition}\nLOG(old\n#endif\n{} 1);",
            chain()
        );
        assert!(is_refused(&source, &[]), "{condition}");
    }
}

#[test]
fn a_comparison_does_not_chain_a_table() {
    let table =
        |first: &str, entry: &str| format!("int t[] = {{{first}{}}};", entry.repeat(60_000));
    assert!(!is_refused(&table("w < 8 ? 1 : 2,", "-1,"), &[]));
    assert!(!is_refused(&table("", "4 < 8,"), &[]));
    assert!(is_refused(&table("", "A<int,"), &[]));
    assert!(is_refused(&table("", "x ? 1, 2 :"), &[]));
}

#[test]
fn only_a_branch_that_cannot_be_taken_is_skipped() {
    for (source, refused) in [
        ("#if 0\n#if X\n#else\n#endif\nsee #endif\n@\n#endif", false),
        ("#if 1\n#elif X\n@\n#else\n@\n#endif", false),
        ("#define A 0\n#if (A && X) || !defined(A)\n@\n#endif", false),
        ("#if 0\n#else\n@\n#endif", true),
        ("#if 0\n#endif\n@", true),
        ("#if 0 || X\n@\n#endif", true),
        ("#if 0 && X ? 1 : 1\n@\n#endif", true),
        ("#if X\n#define A\n#endif\n#ifndef A\n@\n#endif", true),
    ] {
        assert_eq!(
            is_refused(&source.replace('@', &chain()), &[]),
            refused,
            "{source}"
        );
    }
}
