//! Compiled images on disk. Any trouble here is a miss, never an error.
//!
//! The folder may hold other people's files too, so a name alone does not make a file an entry. An
//! entry is a regular file that is named by its key and begins with [`MAGIC`] and that same key.
//! Then come a hash of the rest, and fields that each begin with a 64-bit length: the cubin, the
//! PTX, the advice on versions, the log, the hash of
//! the implicit headers, and pairs of C++ name and link name.

use super::compiled::Compiled;
use super::key::Key;
use crate::code::fallible;
use crate::os::private;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

const MOST_BYTES: u64 = 256 << 20;
const MOST_ENTRIES: usize = 1024;
const FOLDER: &str = "compiled-kernels";
const MAGIC: &[u8; 16] = b"ferrocuda cache\n";
/// An entry that is being written, or whose writer died, is named `KEY.RANDOM.partial`.
const PARTIAL: &str = ".partial";

pub struct Cache {
    folder: PathBuf,
}

impl Cache {
    /// Entries are code that will be run, so a folder that others can write to is not used.
    pub fn open(root: &Path) -> Option<Self> {
        let folder = root.join(FOLDER);
        private::ensure_folder(&folder).ok()?;
        Some(Self { folder })
    }

    fn path(&self, key: &Key) -> PathBuf {
        self.folder.join(key.to_hex().as_str())
    }

    pub fn get(&self, key: &Key) -> Option<Compiled> {
        let file = open_entry(&self.path(key), key)?;
        let len = file.metadata().ok()?.len().min(MOST_BYTES);
        let mut rest = fallible::with_capacity(len as usize).ok()?;
        (&file).take(len).read_to_end(&mut rest).ok()?;
        let compiled = decode(key, &rest)?;
        // The time orders evictions.
        let _ = file.set_modified(SystemTime::now());
        Some(compiled)
    }

    pub fn put(&self, key: &Key, compiled: &Compiled) {
        let _ = self.store(key, compiled).and_then(|()| self.evict());
    }

    fn store(&self, key: &Key, compiled: &Compiled) -> io::Result<()> {
        let path = self.path(key);
        // Only this cache gives a regular file the hash of this very compilation for a name, so
        // one that is there is a damaged entry. A link or a pipe is somebody's own doing.
        if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
            return Ok(());
        }
        let mut file = tempfile::Builder::new()
            .prefix(&format!("{key}."))
            .suffix(PARTIAL)
            .tempfile_in(&self.folder)?;
        write_entry(&mut file, key, compiled)?;
        // A rename shows other processes all of an entry or none of it.
        file.persist(path)?;
        Ok(())
    }

    /// Deletes the entries that were used longest ago, until the rest are within the limits.
    fn evict(&self) -> io::Result<()> {
        let describe = |found: io::Result<fs::DirEntry>| {
            let path = found.ok()?.path();
            let key = key_in_name(path.file_name()?.to_str()?)?;
            let file = open_entry(&path, &key)?.metadata().ok()?;
            Some((file.modified().ok()?, file.len(), path))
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

/// The key of an entry with this name, whole or partial.
fn key_in_name(name: &str) -> Option<Key> {
    let digits = match name.strip_suffix(PARTIAL) {
        Some(start) => start.split_once('.')?.0,
        None => name,
    };
    Key::from_hex(digits)
        .ok()
        .filter(|key| key.to_hex().as_str() == digits)
}

/// Opens the file and reads past its header, if this cache wrote it for `key`.
fn open_entry(path: &Path, key: &Key) -> Option<File> {
    let mut file = private::open_file(path).ok()?;
    let mut header = [0; MAGIC.len() + blake3::OUT_LEN];
    file.read_exact(&mut header).ok()?;
    (header.strip_prefix(MAGIC)? == key.as_bytes()).then_some(file)
}

fn write_entry(out: &mut impl Write, key: &Key, compiled: &Compiled) -> io::Result<()> {
    let mut hasher = blake3::Hasher::new_keyed(key.as_bytes());
    write_fields(&mut hasher, compiled)?;
    out.write_all(&[&MAGIC[..], key.as_bytes(), hasher.finalize().as_bytes()].concat())?;
    write_fields(out, compiled)
}

fn write_fields(out: &mut impl Write, compiled: &Compiled) -> io::Result<()> {
    let names = compiled
        .link_names
        .iter()
        .flat_map(|(name, link_name)| [name.as_bytes(), link_name.as_bytes()]);
    let advice = compiled.version_advice.as_bytes();
    for field in [
        &compiled.cubin,
        &compiled.ptx,
        advice,
        compiled.log.as_bytes(),
        compiled.implicit_headers.as_bytes(),
    ]
    .into_iter()
    .chain(names)
    {
        out.write_all(&field.len().to_le_bytes())?;
        out.write_all(field)?;
    }
    Ok(())
}

/// Reads what follows an entry's header.
fn decode(key: &Key, rest: &[u8]) -> Option<Compiled> {
    let (hash, mut fields) = rest.split_first_chunk::<{ blake3::OUT_LEN }>()?;
    if blake3::keyed_hash(key.as_bytes(), fields) != *hash {
        return None;
    }
    let mut compiled = Compiled {
        cubin: take_field(&mut fields)?,
        ptx: take_field(&mut fields)?,
        version_advice: take_text(&mut fields)?,
        log: take_text(&mut fields)?,
        implicit_headers: take_text(&mut fields)?,
        ..Compiled::default()
    };
    while !fields.is_empty() {
        let names = (take_text(&mut fields)?, take_text(&mut fields)?);
        compiled.link_names.push(names);
    }
    Some(compiled)
}

fn take_field(fields: &mut &[u8]) -> Option<Vec<u8>> {
    let (len, rest) = fields.split_first_chunk()?;
    let (field, rest) = rest.split_at_checked(usize::from_le_bytes(*len))?;
    *fields = rest;
    fallible::copy(field).ok()
}

fn take_text(fields: &mut &[u8]) -> Option<String> {
    String::from_utf8(take_field(fields)?).ok()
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
            version_advice: "advice".into(),
            log: "warning".into(),
            implicit_headers: "hash".into(),
            device_runtime: None,
        };
        let root = tempfile::tempdir().unwrap();
        let cache = Cache::open(root.path()).unwrap();
        let (key, other) = (blake3::hash(b"key"), blake3::hash(b"other"));
        cache.put(&key, &compiled);
        assert_eq!(cache.get(&key), Some(compiled));

        fs::copy(cache.path(&key), cache.path(&other)).unwrap();
        assert_eq!(cache.get(&other), None);
        let entry = fs::read(cache.path(&key)).unwrap();
        for len in 0..entry.len() {
            fs::write(cache.path(&key), &entry[..len]).unwrap();
            assert_eq!(cache.get(&key), None, "{len} bytes");
        }
    }
}
