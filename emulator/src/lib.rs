//! A stand-in for `libcuda.so.1` that is stricter than a GPU.
//!
//! `api` holds the exported entry points. They put work on the streams of `queue`, which runs it
//! late. A kernel is compiled by `ptx` and interpreted by `exec` against the blocks of `memory`.

mod api;
mod attributes;
mod capture;
mod control;
mod device;
mod event;
mod exec;
mod graph;
mod handles;
mod host_pages;
mod image;
mod jit;
mod launch;
mod linker;
mod memory;
mod module;
mod ordered;
mod ptx;
mod queue;
mod settings;
mod status;
mod transfer;

#[cfg(test)]
mod tests;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex even after a panic, which has already been reported as `CUDA_ERROR_UNKNOWN`.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
