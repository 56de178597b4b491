//! The names of records' fields. Java gives them once for each class, and then passes an id.

use parking_lot::Mutex;
use std::sync::Arc;

/// An id is a position here, plus one.
static LISTS: Mutex<Vec<Arc<[String]>>> = Mutex::new(Vec::new());

pub fn register(names: Vec<String>) -> u32 {
    let mut lists = LISTS.lock();
    let known = lists.iter().position(|list| **list == names);
    let position = known.unwrap_or_else(|| {
        lists.push(names.into());
        lists.len() - 1
    });
    position as u32 + 1
}

pub fn get(id: u32) -> Arc<[String]> {
    LISTS.lock()[id as usize - 1].clone()
}
