//! Memory, calls, cooperation between threads, and faults.

use super::{run, shape, source};
use crate::exec::Shape;
use crate::status::Status;

/// Stores `%r0` in the word of the block.
const STORE_BY_BLOCK: &str = "mad.wide.u32 %d0, %ctaid.x, 4, %out; st.u32 [%d0], %r0;";

#[test]
fn initialisers_and_recursive_calls() {
    let declarations = ".const .u32 table[3] = {9, 5}; .global .u64 pointer = generic(table)+4;
        .func (.param .b32 result) factorial(.reg .b32 n) { .reg .b32 r; .reg .pred p; .param .b32 inner;
          mov.u32 r, 1; setp.eq.u32 p, n, 0; @p bra done;
          sub.u32 r, n, 1; call (inner), factorial, (r); ld.param.u32 r, [inner]; mul.lo.u32 r, r, n;
          done: st.param.u32 [result], r; }";
    let body = "ld.global.u64 %d0, [pointer]; ld.u32 %r0, [%d0]; call (%r0), factorial, (%r0);
        ld.const.u32 %r1, [table+8]; st.v2.u32 [%out], {%r0, %r1};";
    assert_eq!(run(&source(declarations, body), shape(1, 1)), Ok([120, 0]));
}

#[test]
fn shuffles_barriers_and_atomics() {
    let body = "shfl.sync.bfly.b32 %r0, %t, 1, 31, -1; mad.lo.u32 %r1, %t, 4, cells; st.shared.u32 [%r1], %r0;
        setp.lt.u32 %p0, %t, 5; bar.red.popc.u32 %r2, 0, %p0; vote.sync.ballot.b32 %r3, %p0, -1;
        ld.shared.u32 %r0, [cells+252]; red.global.add.u32 [%out], %r0;
        st.u32 [%out+4], %r2; @%p0 st.u32 [%out+8], %r3;";
    let shape = Shape {
        dynamic_shared: 256,
        ..shape(1, 64)
    };
    assert_eq!(
        run(
            &source(".extern .shared .align 4 .b8 cells[];", body),
            shape
        ),
        Ok([64 * 62, 5, 31])
    );
}

#[test]
fn blocks_of_a_cluster_share_memory() {
    let body = format!(
        ".shared .u32 cell; st.shared.u32 [cell], %ctaid.x; barrier.cluster.arrive; barrier.cluster.wait;
        xor.b32 %r1, %cluster_ctarank, 1; cvta.shared.u64 %d1, cell; mapa.u64 %d1, %d1, %r1;
        ld.u32 %r0, [%d1]; {STORE_BY_BLOCK}"
    );
    let shape = Shape {
        cluster: Some([2, 1, 1]),
        ..shape(4, 2)
    };
    assert_eq!(run(&source("", &body), shape), Ok([1, 0, 3, 2]));
}

#[test]
fn blocks_of_a_cooperative_grid_wait_for_each_other() {
    let body = format!(
        "mov.b64 %d1, {{%envreg2, %envreg1}}; red.add.u32 [%d1+4], 1;
        spin: ld.acquire.gpu.u32 %r0, [%d1+4]; setp.lt.u32 %p0, %r0, 3; @%p0 bra spin; {STORE_BY_BLOCK}"
    );
    let shape = Shape {
        cooperative: true,
        ..shape(3, 1)
    };
    assert_eq!(run(&source("", &body), shape), Ok([3; 3]));
}

#[test]
fn faults() {
    let declarations =
        ".extern .func (.reg .b64 p) malloc(.reg .b64 n); .extern .func free(.reg .b64 p);
        .extern .func __assertfail(); .global .b8 text[2] = {65};";
    for (body, status) in [
        ("st.u32 [%out+4], 0;", Status::ILLEGAL_ADDRESS),
        (
            ".shared .u32 cell; st.shared.u32 [cell+4], 0;",
            Status::ILLEGAL_ADDRESS,
        ),
        (
            "call (%d0), malloc, (4); st.u32 [%d0], 0; call free, (%d0); ld.u32 %r0, [%d0];",
            Status::ILLEGAL_ADDRESS,
        ),
        ("st.u16 [%out+1], 0;", Status::MISALIGNED_ADDRESS),
        (
            "call __assertfail, (text, text, 1, text, 1);",
            Status::ASSERT,
        ),
        ("trap;", Status::LAUNCH_FAILED),
        ("bar.sync %t;", Status::LAUNCH_FAILED),
    ] {
        assert_eq!(
            run::<1>(&source(declarations, body), shape(1, 2)),
            Err(status),
            "{body}"
        );
    }
}
