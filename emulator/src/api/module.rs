//! Loading modules and looking up what they hold.

use super::{Out, Text, in_context};
use crate::handles::{Handle, Table};
use crate::image;
use crate::jit::{Consumer, Jit};
use crate::module::Module;
use crate::ptx::Program;
use crate::status::{Result, Status, valid};

pub static MODULES: Table<Module> = Table::new();

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuModuleLoadDataEx(
    module: Out<Handle>,
    image: *const u8,
    count: u32,
    names: *const u32,
    values: *mut usize,
) -> Status {
    in_context("cuModuleLoadDataEx", |device| {
        valid(!image.is_null())?;
        // SAFETY: the caller passes a whole image and `count` options, valid throughout this call.
        let (image, mut jit) = unsafe {
            (
                image::measure(image),
                Jit::new(Consumer::Module, count, names, values)?,
            )
        };
        module.put_with(|| Ok(MODULES.insert(jit.step(|jit| Module::load(device, image?, jit))?)))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuModuleUnload(module: Handle) -> Status {
    in_context("cuModuleUnload", |_| {
        MODULES.remove(module).map(|module| module.unload())
    })
}

fn look_up(
    symbol: &'static str,
    module: Handle,
    name: Text,
    body: impl FnOnce(&Module, &str) -> Result,
) -> Status {
    in_context(symbol, |_| {
        let module = MODULES.get(module)?;
        let name = name
            .get()
            .filter(|name| !name.is_empty())
            .ok_or(Status::INVALID_VALUE)?;
        body(&module, &name.to_string_lossy())
    })
}

fn kernel_index(program: &Program, name: &str) -> Option<usize> {
    program
        .kernels
        .iter()
        .position(|kernel| kernel.name.as_bytes() == name.as_bytes())
}

#[unsafe(no_mangle)]
pub extern "C" fn cuModuleGetFunction(function: Out<Handle>, module: Handle, name: Text) -> Status {
    look_up("cuModuleGetFunction", module, name, |module, name| {
        function.put(
            module.functions[kernel_index(&module.code.program, name).ok_or(Status::NOT_FOUND)?],
        )
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuModuleGetGlobal_v2(
    address: Out<u64>,
    len: Out<u64>,
    module: Handle,
    name: Text,
) -> Status {
    look_up("cuModuleGetGlobal_v2", module, name, |module, name| {
        let program = &module.code.program;
        valid(kernel_index(program, name).is_none())?;
        let global = program
            .globals
            .iter()
            .find(|global| global.name == name)
            .ok_or(Status::NOT_FOUND)?;
        address.offer(global.address);
        len.offer(global.len);
        Ok(())
    })
}

/// No entry point takes a texture or surface reference, so the address of its name serves as one.
fn reference(names: &[String], name: &str) -> Result<Handle> {
    let found = names
        .iter()
        .find(|known| *known == name)
        .ok_or(Status::NOT_FOUND)?;
    Ok(found.as_ptr() as Handle)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuModuleGetSurfRef(surface: Out<Handle>, module: Handle, name: Text) -> Status {
    look_up("cuModuleGetSurfRef", module, name, |module, name| {
        surface.put(reference(&module.code.program.surfaces, name)?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuModuleGetTexRef(texture: Out<Handle>, module: Handle, name: Text) -> Status {
    look_up("cuModuleGetTexRef", module, name, |module, name| {
        texture.put(reference(&module.code.program.textures, name)?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuModuleGetFunctionCount(count: Out<u32>, module: Handle) -> Status {
    in_context("cuModuleGetFunctionCount", |_| {
        count.put(MODULES.get(module)?.functions.len() as u32)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuModuleEnumerateFunctions(
    functions: *mut Handle,
    capacity: u32,
    module: Handle,
) -> Status {
    in_context("cuModuleEnumerateFunctions", |_| {
        let module = MODULES.get(module)?;
        valid(!functions.is_null())?;
        let count = module.functions.len().min(capacity as usize);
        // SAFETY: the caller's array has room for `capacity` handles.
        unsafe { functions.copy_from_nonoverlapping(module.functions.as_ptr(), count) };
        Ok(())
    })
}
