//! The driver's linker. cust's takes no options.

use super::call::{Result, check, fetch};
use super::context::Current;
use super::ffi;
use super::jit::JitOptions;
use super::owned::Owned;
use super::status::Status;
use cust::sys::{self, CUlinkState_st};
use std::ffi::CStr;

pub struct Linker {
    owned: Owned<CUlinkState_st>,
    /// The driver writes to these for as long as the handle lives.
    options: JitOptions,
}

impl Linker {
    /// Takes `options` if it succeeds, and otherwise leaves the driver's log in them.
    pub fn create(current: &Current, options: &mut JitOptions) -> Result<Self> {
        let (count, keys, values) = options.raw();
        // SAFETY: `options` is kept beside the new handle, and `fetch` supplies the other pointer.
        let owned = unsafe {
            let raw = fetch(|raw| sys::cuLinkCreate_v2(count, keys, values, raw))?;
            Owned::new(current, raw, Some(sys::cuLinkDestroy))
        };
        let options = std::mem::take(options);
        Ok(Self { owned, options })
    }

    pub fn options(&self) -> &JitOptions {
        &self.options
    }

    /// `kind` is a `CUjitInputType`.
    ///
    /// # Safety
    /// As for [`Module::load`](super::Module::load).
    pub unsafe fn add(
        &mut self,
        current: &Current,
        kind: i32,
        image: &[u8],
        name: &CStr,
        options: &mut JitOptions,
    ) -> Result<()> {
        let (raw, (count, keys, values)) = (self.owned.get(current)?, options.raw());
        let (start, len, name) = (image.as_ptr(), image.len(), name.as_ptr());
        // SAFETY: the handle is ours alone, the caller vouches for the image, and the driver keeps
        // none of these pointers.
        check(unsafe { ffi::cuLinkAddData_v2(raw, kind, start, len, name, count, keys, values) })
    }

    /// Links the inputs into a cubin.
    pub fn complete(&mut self, current: &Current) -> Result<Vec<u8>> {
        let (raw, mut len, mut cubin) = (self.owned.get(current)?, 0, Vec::new());
        // SAFETY: the handle is ours alone, and the other pointers are to locals.
        let start = fetch(|start| unsafe { sys::cuLinkComplete(raw, start, &mut len) })?;
        if len > 0 {
            cubin
                .try_reserve_exact(len)
                .map_err(|_| Status::OUT_OF_MEMORY)?;
            // SAFETY: the linker owns these `len` bytes until its next call.
            cubin.extend_from_slice(unsafe { std::slice::from_raw_parts(start.cast(), len) });
        }
        Ok(cubin)
    }

    pub fn destroy(self) -> Result<()> {
        self.owned.release()
    }
}
