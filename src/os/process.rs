//! A child process that talks to this one over a channel.

use super::library;
use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{self, Command, ExitStatus, Stdio};
use std::time::Duration;

const DYNAMIC_LOADER: &str = if cfg!(target_arch = "aarch64") {
    "ld-linux-aarch64.so.1"
} else {
    "ld-linux-x86-64.so.2"
};

/// Reading and writing use the channel, which is the child's standard input. Dropping this kills
/// the child and waits for it.
pub struct Child {
    process: process::Child,
    channel: UnixStream,
    errors: UnixStream,
}

impl Child {
    /// Starts a program, whose file must stay until the child has been heard from. A read or a
    /// write that waits for longer than `timeout` fails with [`io::ErrorKind::WouldBlock`].
    pub fn start(program: &Path, arguments: &[&OsStr], timeout: Duration) -> io::Result<Self> {
        let (channel, input) = UnixStream::pair()?;
        channel.set_read_timeout(Some(timeout))?;
        channel.set_write_timeout(Some(timeout))?;
        // Nobody reads this while the child works, so what does not fit is to be lost.
        let (errors, error_output) = UnixStream::pair()?;
        errors.set_nonblocking(true)?;
        error_output.set_nonblocking(true)?;
        // This process's own loader maps the program as it would a library. So it runs wherever
        // this library loads, even on a system with no loader at the usual path, and even while
        // another thread's new child still has the file open for writing.
        let loader = library::on_loader_path(DYNAMIC_LOADER)
            .ok_or_else(|| io::Error::other(format!("{DYNAMIC_LOADER} was not found")))?;
        let process = Command::new(loader)
            .arg(program)
            .args(arguments)
            .stdin(OwnedFd::from(input))
            .stdout(Stdio::null())
            .stderr(OwnedFd::from(error_output))
            // A terminal sends Ctrl-C to a whole group, and the JVM may want to carry on.
            .process_group(0)
            .spawn()?;
        Ok(Self {
            process,
            channel,
            errors,
        })
    }

    pub fn is_running(&mut self) -> bool {
        matches!(self.process.try_wait(), Ok(None))
    }

    /// Kills the child unless it is ending already. The status is unknown if SIGCHLD is ignored.
    pub fn end(&mut self) -> Option<ExitStatus> {
        if self.is_running() {
            let _ = self.process.kill();
        }
        self.process.wait().ok()
    }

    /// What the child has written to its standard error since this was last asked.
    pub fn take_error_output(&mut self) -> String {
        let mut text = Vec::new();
        let _ = self.errors.read_to_end(&mut text);
        String::from_utf8_lossy(&text).trim().into()
    }
}

/// Whether a process was ended from outside, in the way that the kernel uses when memory runs out.
pub fn was_killed(status: ExitStatus) -> bool {
    status.signal() == Some(libc::SIGKILL)
}

impl Read for Child {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.channel.read(buffer)
    }
}

impl Write for Child {
    /// Raises no SIGPIPE if the child has gone.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (socket, start) = (self.channel.as_raw_fd(), bytes.as_ptr().cast());
        // SAFETY: the socket is open, and the kernel reads only the slice.
        let sent = unsafe { libc::send(socket, start, bytes.len(), libc::MSG_NOSIGNAL) };
        sent.try_into().map_err(|_| io::Error::last_os_error())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.end();
    }
}
