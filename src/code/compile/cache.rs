//! Compiled images on disk. Any trouble here is a miss, never an error.
//!
//! An entry is named by its key. It holds a hash of the rest, keyed the same, and then fields
//! that each begin with a 64-bit length: the cubin, the PTX, and pairs of C++ name and link name.

use super::Compiled;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

const MOST_BYTES: u64 = 256 << 20;
const MOST_ENTRIES: usize = 1024;

pub type Key = blake3::Hash;

pub struct Cache {
    folder: PathBuf,
}

impl Cache {
    /// Entries are code that will be run, so a folder that others can write to is not used.
    pub fn open(root: &Path) -> Option<Self> {
        let folder = root.join("kernels");
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&folder)
            .ok()?;
        let found = folder.metadata().ok()?;
        // SAFETY: `geteuid` takes nothing and cannot fail.
        let is_private = found.uid() == unsafe { libc::geteuid() } && found.mode() & 0o022 == 0;
        is_private.then_some(Self { folder })
    }

    fn path(&self, key: &Key) -> PathBuf {
        self.folder.join(key.to_hex().as_str())
    }

    pub fn get(&self, key: &Key) -> Option<Compiled> {
        let path = self.path(key);
        let compiled = decode(key, &fs::read(&path).ok()?)?;
        // The time orders evictions.
        let _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
        Some(compiled)
    }

    pub fn put(&self, key: &Key, compiled: &Compiled) {
        let store = || {
            // A rename shows other processes all of an entry or none of it.
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(&encode(key, compiled))?;
            file.persist(self.path(key))?;
            self.evict()
        };
        let _: io::Result<()> = store();
    }

    fn evict(&self) -> io::Result<()> {
        let describe = |entry: io::Result<fs::DirEntry>| {
            let entry = entry.ok()?;
            let file = entry.metadata().ok()?;
            Some((file.modified().ok()?, file.len(), entry.path()))
        };
        let mut entries: Vec<_> = fs::read_dir(&self.folder)?.filter_map(describe).collect();
        entries.sort();
        let mut bytes = 0;
        for (newer, (_, len, path)) in entries.into_iter().rev().enumerate() {
            bytes += len;
            if bytes > MOST_BYTES || newer >= MOST_ENTRIES {
                // Another process may have got there first.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

fn encode(key: &Key, compiled: &Compiled) -> Vec<u8> {
    let names = compiled
        .link_names
        .iter()
        .flat_map(|(name, link_name)| [name.as_bytes(), link_name.as_bytes()]);
    let mut body = Vec::new();
    for field in [&compiled.cubin[..], &compiled.ptx[..]]
        .into_iter()
        .chain(names)
    {
        body.extend(field.len().to_le_bytes());
        body.extend(field);
    }
    [
        blake3::keyed_hash(key.as_bytes(), &body).as_bytes(),
        &body[..],
    ]
    .concat()
}

fn decode(key: &Key, entry: &[u8]) -> Option<Compiled> {
    let (hash, mut body) = entry.split_first_chunk::<{ blake3::OUT_LEN }>()?;
    if blake3::keyed_hash(key.as_bytes(), body) != *hash {
        return None;
    }
    let mut next = || {
        let (len, rest) = body.split_first_chunk()?;
        let (field, rest) = rest.split_at_checked(usize::from_le_bytes(*len))?;
        body = rest;
        Some(field.to_vec())
    };
    let mut compiled = Compiled {
        cubin: next()?,
        ptx: next()?,
        link_names: Vec::new(),
    };
    while let Some(name) = next() {
        compiled.link_names.push((
            String::from_utf8(name).ok()?,
            String::from_utf8(next()?).ok()?,
        ));
    }
    Some(compiled)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_reads_back_only_whole_and_under_its_own_key() {
        let compiled = Compiled {
            cubin: vec![1, 2],
            ptx: vec![3],
            link_names: vec![("k<1>".into(), "_Z1k".into())],
        };
        let key = blake3::hash(b"key");
        let entry = encode(&key, &compiled);
        assert_eq!(decode(&key, &entry), Some(compiled));
        assert_eq!(decode(&blake3::hash(b"other"), &entry), None);
        assert!((0..entry.len()).all(|len| decode(&key, &entry[..len]).is_none()));
    }
}
