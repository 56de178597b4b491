//! Single instructions, and what the compiler refuses.

use super::{run, shape, source};
use crate::ptx::{Externals, compile};
use crate::status::Status;

/// Checks what each piece of code leaves in `%r0`.
fn check(cases: &[(&str, u32)]) {
    for &(code, expected) in cases {
        let kernel = source("", &format!("{code}; st.global.u32 [%out], %r0;"));
        assert_eq!(run(&kernel, shape(1, 1)), Ok([expected]), "{code}");
    }
}

#[test]
fn integers() {
    check(&[
        ("add.u32 %r1, 0xFFFFFFFF, 3; shr.u32 %r0, %r1, 1", 1),
        ("shr.s32 %r0, -8, 40", u32::MAX),
        ("div.s32 %r0, -7, 2", -3_i32 as u32),
        ("mul.hi.s32 %r0, -2, 3", u32::MAX),
        ("mul.wide.u32 %d0, -1, 4; mov.b64 {_, %r0}, %d0", 3),
        ("add.sat.s32 %r0, 0x7FFFFFFF, 1", 0x7FFF_FFFF),
        ("sub.cc.u32 %r1, 0, 1; subc.u32 %r0, 5, 0", 4),
        ("sub.cc.u32 %r1, 1, 1; addc.u32 %r0, 0, 0", 1),
        ("bfe.s32 %r0, 0xF0, 4, 4", u32::MAX),
        ("bfi.b32 %r0, 0xFF, 0, 4, 4", 0xF0),
        ("prmt.b32 %r0, 0x03020100, 0x87060504, 0xF410", 0xFF04_0100),
        ("lop3.b32 %r0, 0xF0, 0xCC, 0xAA, 0x1E", 0x1E),
        ("bfind.s32 %r0, -9", 3),
        ("setp.lo.u32 %p0|%p1, -1, 1; selp.u32 %r0, 7, 8, %p1", 7),
    ]);
}

#[test]
fn floats_and_conversions() {
    check(&[
        ("add.rp.f32 %r0, 1.0, 1e-30", 0x3F80_0001),
        ("mul.ftz.f32 %r0, 0f00000001, 1.0", 0),
        ("add.sat.f32 %r0, 1.0, 1.0", 0x3F80_0000),
        ("min.f32 %r0, 0f7FC00000, 2.0", 0x4000_0000),
        ("set.ltu.u32.f32 %r0, 0f7FC00000, 0.0", u32::MAX),
        ("cvt.rni.s32.f32 %r0, 2.5", 2),
        ("cvt.rzi.u32.f64 %r0, -1.0", 0),
        ("cvt.rz.f32.u32 %r0, -1", 0x4F7F_FFFF),
        ("cvt.sat.u8.s32 %r0, 300", 255),
        ("cvt.s32.s8 %r0, 0x80", 0xFFFF_FF80),
        (
            "cvt.rn.f16x2.f32 %r1, 1.5, -2.0; add.f16x2 %r0, %r1, %r1",
            0x4200_C400,
        ),
    ]);
}

#[test]
fn refusals_name_the_line_and_the_cause() {
    for (body, cause) in [
        (
            "tex.1d.v4.f32.s32 {%r0, %r1, %r2, %r3}, [%d0, {%t}];",
            "'tex.1d.v4.f32.s32'",
        ),
        ("add.odd.u32 %r0, 1, 2;", "'add.odd.u32'"),
        ("mov.u32 %r4, 1;", "Unknown symbol '%r4'"),
        ("bra nowhere;", "Unknown symbol 'nowhere'"),
        ("add.u32 %r0, 1;", "error   : Arguments mismatch"),
        ("mov.u32 %r0 1;", "fatal   : Parsing error near '1'"),
        ("/* \u{e9} */", "non-ASCII"),
    ] {
        let error = compile(&[source("", body).as_bytes()], Externals::Refused, 255)
            .err()
            .unwrap();
        let log = error.to_string();
        assert!(log.contains("line 3; ") && log.contains(cause), "{log}");
        assert_eq!(error.status, Status::INVALID_PTX);
    }
}

#[test]
fn headers_and_links_have_their_own_codes() {
    let status = |sources: &[&str]| {
        let sources: Vec<_> = sources.iter().map(|source| source.as_bytes()).collect();
        compile(&sources, Externals::Refused, 255)
            .err()
            .map(|error| error.status.0)
    };
    let caller = source(".extern .func f();", "call f;");
    let callee = ".version 3.2 .target sm_20 .visible .func f() { ret; }";
    assert_eq!(status(&[".version 99.0 .target sm_75"]), Some(222));
    assert_eq!(status(&[".version 8.0 .target sm_999"]), Some(218));
    assert_eq!(status(&[&caller]), Some(218));
    assert_eq!(status(&[&caller, callee]), None);
    assert_eq!(status(&[callee, callee]), Some(300));
}

#[test]
fn no_prefix_of_a_module_panics() {
    let text = source(
        ".global .u32 a[2] = {1, 2};",
        "@!%p0 ld.global.v2.u32 {%r0, %r1}, [a+-0];",
    );
    let loads = |len: &usize| {
        compile(&[&text.as_bytes()[..*len]], Externals::Refused, 255)
            .is_ok_and(|program| !program.kernels.is_empty())
    };
    assert_eq!((0..=text.len()).find(loads), Some(text.len()));
}
