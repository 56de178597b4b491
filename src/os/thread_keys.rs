//! The keys to thread-local values, of which a process has 1,024.
//!
//! Each copy of this library keeps one for good, and Rust aborts the process if it can get none.

/// Whether that many keys are unused.
pub fn are_free(count: usize) -> bool {
    let create = |_| {
        let mut key = 0;
        // SAFETY: the pointer is to a local, and there is no destructor.
        (unsafe { libc::pthread_key_create(&mut key, None) } == 0).then_some(key)
    };
    let keys: Vec<_> = (0..count).map_while(create).collect();
    for &key in &keys {
        // SAFETY: the key was made above, and nothing else knows it.
        unsafe { libc::pthread_key_delete(key) };
    }
    keys.len() == count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn asking_takes_no_key() {
        assert!((0..100).all(|_| are_free(64)));
    }
}
