//! What this program needs of Linux.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;

/// Gives up what the process has inherited from the JVM, and makes its end harmless to the JVM.
///
/// # Safety
/// Nothing in the process may own a descriptor above standard error.
pub unsafe fn isolate() {
    let open: Vec<i32> = fs::read_dir("/proc/self/fd")
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .collect();
    for descriptor in open.into_iter().filter(|&open| open > libc::STDERR_FILENO) {
        // SAFETY: by the caller's promise. The listing's own is closed already, which is no harm.
        unsafe { libc::close(descriptor) };
    }
    // When memory runs out, the kernel is to kill this process and not the JVM.
    let _ = fs::write("/proc/self/oom_score_adj", "1000");
    // SAFETY: the first option takes a number, and the second a string that it copies.
    unsafe {
        // Unlike a limit on their size, this also stops core dumps that are piped to a program.
        libc::prctl(libc::PR_SET_DUMPABLE, 0 as libc::c_ulong);
        libc::prctl(libc::PR_SET_NAME, c"ferrocuda-nvrtc".as_ptr());
    }
}

/// The channel to the JVM.
pub fn channel() -> io::Result<File> {
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}

/// The memory that this process occupies, or 0 if the system does not say.
pub fn resident_bytes() -> u64 {
    let statistics = fs::read_to_string("/proc/self/statm").unwrap_or_default();
    let pages = statistics.split(' ').nth(1).and_then(|n| n.parse().ok());
    // SAFETY: `sysconf` takes no pointer.
    pages.unwrap_or(0) * unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64
}

/// Ends the process without running NVRTC's destructors, since another thread may be inside it.
pub fn exit(code: i32) -> ! {
    // SAFETY: `_exit` may be called at any time.
    unsafe { libc::_exit(code) }
}

/// The name of the library that holds NVRTC's built-in headers.
pub fn builtins_file_name(major: i32, minor: i32) -> String {
    format!("libnvrtc-builtins.so.{major}.{minor}")
}
