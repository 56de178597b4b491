//! Allocations whose size comes from the user. Rust's usual ones abort the process when memory
//! runs out, and these give an error.

use crate::driver::Status;
use crate::error::{Error, Result};
use std::collections::{HashMap, TryReserveError};
use std::hash::Hash;

#[cold]
fn out_of_memory(_: TryReserveError) -> Error {
    Error::cuda(
        Status::OUT_OF_MEMORY,
        "the host has too little memory for this code",
    )
}

/// An empty vector with room for `len` items.
pub fn with_capacity<T>(len: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(len).map_err(out_of_memory)?;
    Ok(items)
}

pub fn zeroed<T: Clone + Default>(len: usize) -> Result<Vec<T>> {
    let mut items = with_capacity(len)?;
    items.resize(len, T::default());
    Ok(items)
}

pub fn copy<T: Copy>(items: &[T]) -> Result<Vec<T>> {
    let mut copy = with_capacity(items.len())?;
    copy.extend_from_slice(items);
    Ok(copy)
}

/// Joins texts.
pub fn string(parts: &[&str]) -> Result<String> {
    let mut joined = String::new();
    let len = parts.iter().map(|part| part.len()).sum();
    joined.try_reserve_exact(len).map_err(out_of_memory)?;
    joined.extend(parts.iter().copied());
    Ok(joined)
}

pub fn push<T>(items: &mut Vec<T>, item: T) -> Result<()> {
    items.try_reserve(1).map_err(out_of_memory)?;
    items.push(item);
    Ok(())
}

pub fn extend<T: Copy>(items: &mut Vec<T>, more: &[T]) -> Result<()> {
    items.try_reserve(more.len()).map_err(out_of_memory)?;
    items.extend_from_slice(more);
    Ok(())
}

pub fn insert<K: Eq + Hash, V>(map: &mut HashMap<K, V>, key: K, value: V) -> Result<()> {
    map.try_reserve(1).map_err(out_of_memory)?;
    map.insert(key, value);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn more_than_any_machine_has_is_an_error() {
        assert!(zeroed::<u8>(1 << 60).is_err_and(|error| error.is(Status::OUT_OF_MEMORY)));
    }
}
