//! The exported functions. Each has the signature and the contract of its namesake in `cuda.h`;
//! that contract is also the safety condition of those that are `unsafe`.

#![allow(non_snake_case)]

pub mod context;
pub mod device;
pub mod event;
pub mod function;
pub mod graph;
mod jni;
pub mod linker;
pub mod memory;
pub mod module;
pub mod pool;
pub mod stream;
mod virtual_memory;

use crate::capture;
use crate::control::control;
use crate::device::{CURRENT, Device, by_context};
use crate::queue::IN_CALLBACK;
use crate::status::{Result, Status, guarded, require};
use std::cell::Cell;
use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;

/// A pointer through which a result is returned.
#[repr(transparent)]
pub struct Out<'a, T>(Option<&'a mut MaybeUninit<T>>);

impl<T> Out<'_, T> {
    fn put(self, value: T) -> Result {
        self.put_with(|| Ok(value))
    }

    /// Makes the value only if there is somewhere to put it.
    fn put_with(self, make: impl FnOnce() -> Result<T>) -> Result {
        self.0.ok_or(Status::INVALID_VALUE)?.write(make()?);
        Ok(())
    }

    /// For a result that the caller may decline by passing null.
    fn offer(self, value: T) {
        if let Some(target) = self.0 {
            target.write(value);
        }
    }
}

#[cfg(test)]
impl<'a, T> From<&'a mut MaybeUninit<T>> for Out<'a, T> {
    fn from(target: &'a mut MaybeUninit<T>) -> Self {
        Self(Some(target))
    }
}

/// A C string argument, or null.
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    fn get(&self) -> Option<&CStr> {
        // SAFETY: a `Text` comes only from a caller, who passes null or a NUL-terminated string.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) })
    }
}

#[cfg(test)]
impl From<&'static CStr> for Text {
    fn from(text: &'static CStr) -> Self {
        Self(text.as_ptr())
    }
}

/// Views a C array, which may be null if it is empty.
///
/// # Safety
/// A `start` that is not null must point to `len` elements that outlive the result.
unsafe fn array<'a, T>(start: *const T, len: usize) -> Result<&'a [T]> {
    match (start.is_null(), len) {
        (_, 0) => Ok(&[]),
        (true, _) => Err(Status::INVALID_VALUE),
        // SAFETY: the caller vouches for the elements.
        (false, _) => Ok(unsafe { std::slice::from_raw_parts(start, len) }),
    }
}

/// Runs an entry point that needs no context.
fn call(symbol: &'static str, body: impl FnOnce() -> Result) -> Status {
    thread_local!(static POLLED: Cell<&'static str> = const { Cell::new("") });
    // A thread that asks again until work is ready makes one call, so that counts are repeatable.
    let counted = if POLLED.take() == symbol {
        Ok(())
    } else {
        control().admit(symbol)
    };
    let status = (counted.and_then(|()| capture::admit(symbol)))
        .and_then(|()| guarded(body))
        .into();
    if status == Status::NOT_READY {
        POLLED.set(symbol);
    }
    status
}

/// Runs an entry point that needs a current context which no fault has killed.
fn in_context(symbol: &'static str, body: impl FnOnce(&'static Device) -> Result) -> Status {
    call(symbol, || {
        require(!IN_CALLBACK.get(), Status::NOT_PERMITTED)?;
        let device = by_context(CURRENT.get())?;
        let _in_progress = device.calls.read();
        device.health()?;
        body(device)
    })
}
