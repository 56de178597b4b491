//! Tests of the interpreter and of the exported functions, with hand-written PTX.

mod driver;
mod instructions;
mod kernels;
mod pools;

use crate::device::Device;
use crate::exec::{self, Shape};
use crate::jit::{Consumer, Jit};
use crate::memory::{self, Pool};
use crate::module::Module;
use crate::status::Result;
use std::ptr;

/// A module whose kernel `k` runs `body` with `%out` pointing at its argument and `%t` holding its
/// thread's index. The body starts on line 3 plus the lines of `declarations`.
fn source(declarations: &str, body: &str) -> String {
    format!(
        ".version 8.0 .target sm_90 .address_size 64 {declarations}
        .visible .entry k(.param .u64 .ptr .align 1 out) {{ .reg .b64 %out, %d<4>; .reg .b32 %t, %r<4>; \
        .reg .b16 %h<4>; .reg .pred %p<2>; ld.param.u64 %out, [out]; mov.u32 %t, %tid.x;
        {body} }}"
    )
}

fn shape(blocks: u32, threads: u32) -> Shape {
    Shape {
        grid: [blocks, 1, 1],
        block: [threads, 1, 1],
        dynamic_shared: 0,
        cluster: None,
        cooperative: false,
    }
}

/// Runs kernel `k` on `N` zeroed 32-bit words, and gives what they hold afterwards.
fn run<const N: usize>(source: &str, shape: Shape) -> Result<[u32; N]> {
    const ORDINAL: usize = 50;
    let device = Box::leak(Box::new(Device::new(ORDINAL)));
    // SAFETY: there are no options.
    let mut jit = unsafe { Jit::new(Consumer::Module, 0, ptr::null(), ptr::null_mut()) }?;
    let module = Module::load(device, source.as_bytes(), &mut jit)?;
    let out = memory::allocate(Pool::Device(ORDINAL), 4 * N as u64, u64::MAX, None)?;
    memory::Span::new(device, out.address, 4 * N)?.fill(&[0])?;
    exec::run(
        &module.code,
        &module.code.program.kernels[0],
        &shape,
        &out.address.to_le_bytes(),
        device.stack_limit(),
    )?;
    Ok(std::array::from_fn(|index| {
        out.load(out.address + 4 * index as u64, 4) as u32
    }))
}
