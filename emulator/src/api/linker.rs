//! The linker.

use super::{Out, Text, array, in_context};
use crate::handles::{Handle, Table};
use crate::jit::{Consumer, Jit};
use crate::linker::Linker;
use crate::lock;
use crate::status::{Status, valid};
use std::sync::Mutex;

pub static LINKERS: Table<Mutex<Linker>> = Table::new();

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuLinkCreate_v2(
    count: u32,
    names: *const u32,
    values: *mut usize,
    linker: Out<Handle>,
) -> Status {
    in_context("cuLinkCreate_v2", |_| {
        // SAFETY: the caller passes `count` options and keeps their outputs valid while the linker lives.
        let jit = unsafe { Jit::new(Consumer::Linker, count, names, values) }?;
        linker.put_with(|| Ok(LINKERS.insert(Mutex::new(Linker::new(jit)?))))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuLinkAddData_v2(
    linker: Handle,
    kind: u32,
    data: *const u8,
    len: usize,
    _name: Text,
    count: u32,
    names: *const u32,
    values: *mut usize,
) -> Status {
    in_context("cuLinkAddData_v2", |_| {
        let linker = LINKERS.get(linker)?;
        valid(len > 0)?;
        // SAFETY: the caller passes `len` bytes and `count` options, valid throughout this call.
        let (data, mut jit) = unsafe {
            (
                array(data, len)?,
                Jit::new(Consumer::LinkerInput, count, names, values)?,
            )
        };
        jit.step(|_| lock(&linker).add(kind, data))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuLinkComplete(linker: Handle, image: Out<*const u8>, len: Out<usize>) -> Status {
    in_context("cuLinkComplete", |_| {
        let linker = LINKERS.get(linker)?;
        let mut linker = lock(&linker);
        let output = linker.complete()?;
        len.offer(output.len());
        image.put(output.as_ptr())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuLinkDestroy(linker: Handle) -> Status {
    in_context("cuLinkDestroy", |_| LINKERS.remove(linker).map(drop))
}
