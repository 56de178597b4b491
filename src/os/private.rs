//! Folders and files that no other user can change, for keeping code that will be run.

use std::fs::{DirBuilder, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

/// Makes the folder and its missing parents, for this user alone. A folder that exists is left as
/// it is, and is refused if it is a link or if another user could write to it.
pub fn ensure_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    let found = path.symlink_metadata()?;
    require(found.is_dir() && is_private(&found))
}

/// Opens a regular file that only this user can change, for reading. It neither follows a link nor
/// waits on a pipe.
pub fn open_file(path: &Path) -> io::Result<File> {
    let file = File::options()
        .read(true)
        .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
        .open(path)?;
    let found = file.metadata()?;
    require(found.is_file() && is_private(&found)).map(|()| file)
}

fn is_private(found: &Metadata) -> bool {
    const WRITABLE_BY_OTHERS: u32 = 0o022;
    // SAFETY: `geteuid` takes nothing and cannot fail.
    found.uid() == unsafe { libc::geteuid() } && found.mode() & WRITABLE_BY_OTHERS == 0
}

fn require(allowed: bool) -> io::Result<()> {
    allowed
        .then_some(())
        .ok_or(ErrorKind::PermissionDenied.into())
}
