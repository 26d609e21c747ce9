//! One worker process, and the socket to it.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use racefuzz::campaign::ExecutorError;
use racefuzz::wire::{CONTROL_DESCRIPTOR, CONTROL_VARIABLE, Reply};

use crate::interrupt;

/// How often a wait looks up to see whether the user has asked to stop.
const GLANCE: Duration = Duration::from_millis(50);

/// The runtime cuts runs short and has a watchdog of its own. This is for when both have failed.
const SILENCE: Duration = Duration::from_secs(600);

/// How much of a dead worker's standard error is shown.
const LAST_WORDS: u64 = 2048;

/// A running worker. Dropping it ends it, and whatever it has started.
pub struct Worker {
    child: Child,
    socket: UnixStream,
    stderr: File,
    reaped: bool,
}

impl Worker {
    pub fn spawn(mut command: Command) -> Result<Self, ExecutorError> {
        let mut start = || {
            let (socket, theirs) = UnixStream::pair()?;
            socket.set_read_timeout(Some(GLANCE))?;
            socket.set_write_timeout(Some(GLANCE))?;
            let stderr = tempfile::tempfile()?;
            command.env(OsStr::from_bytes(CONTROL_VARIABLE.to_bytes()), "1");
            command.stdout(Stdio::null()).stderr(stderr.try_clone()?).process_group(0);
            let descriptor = theirs.as_raw_fd();
            // SAFETY: the closure makes only system calls, which is allowed between fork and exec.
            unsafe { command.pre_exec(move || prepare(descriptor)) };
            io::Result::Ok(Self { child: command.spawn()?, socket, stderr, reaped: false })
        };
        start().map_err(|error| ExecutorError::Failed(format!("cannot start it: {error}")))
    }

    pub fn send(&mut self, frame: &[u8]) -> Result<(), ExecutorError> {
        self.transfer(frame.len(), |mut socket, done| socket.write(&frame[done..]))
    }

    pub fn receive(&mut self) -> Result<Reply, ExecutorError> {
        let mut length = [0; 4];
        self.transfer(length.len(), |mut socket, done| socket.read(&mut length[done..]))?;
        let mut message = vec![0; u32::from_le_bytes(length) as usize];
        self.transfer(message.len(), |mut socket, done| socket.read(&mut message[done..]))?;
        postcard::from_bytes(&message).map_err(|_| {
            let reason =
                "its answer is garbled; has it written to a descriptor that it does not own?";
            ExecutorError::Failed(reason.into())
        })
    }

    /// Repeats `some`, which is given the bytes moved so far, until `total` are.
    fn transfer(
        &mut self,
        total: usize,
        mut some: impl FnMut(&UnixStream, usize) -> io::Result<usize>,
    ) -> Result<(), ExecutorError> {
        let (mut done, started) = (0, Instant::now());
        while done < total {
            if interrupt::requested() {
                return Err(ExecutorError::Interrupted);
            }
            match some(&self.socket, done).map_err(|error| error.kind()) {
                Ok(moved @ 1..) => done += moved,
                Err(ErrorKind::WouldBlock | ErrorKind::Interrupted)
                    if started.elapsed() < SILENCE => {}
                Err(ErrorKind::WouldBlock) => {
                    let reason = format!("one run has taken over {} s", SILENCE.as_secs());
                    return Err(ExecutorError::Failed(reason));
                }
                _ => return Err(self.obituary()),
            }
        }
        Ok(())
    }

    fn obituary(&mut self) -> ExecutorError {
        self.kill();
        let status = self.child.wait().map_or_else(|error| error.to_string(), |s| s.to_string());
        self.reaped = true;
        let size = self.stderr.metadata().map_or(0, |metadata| metadata.len());
        let mut said = vec![0; size.min(LAST_WORDS) as usize];
        // Without its last words, the status must do.
        let _ = self.stderr.read_exact_at(&mut said, size.saturating_sub(LAST_WORDS));
        let said = String::from_utf8_lossy(&said);
        ExecutorError::Failed(format!("its process ended unexpectedly ({status}) {}", said.trim()))
    }

    fn kill(&mut self) {
        if let Ok(group) = libc::pid_t::try_from(self.child.id()) {
            // SAFETY: this only sends a signal, to the group that the worker leads.
            unsafe { libc::killpg(group, libc::SIGKILL) };
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // Once it has been waited for, its id may be somebody else's.
        if !self.reaped {
            self.kill();
            let _ = self.child.wait();
        }
    }
}

/// Runs in the child, just before it becomes the worker.
fn prepare(socket: i32) -> io::Result<()> {
    // SAFETY: these calls take no pointers, and change only this new process.
    unsafe {
        if libc::dup2(socket, CONTROL_DESCRIPTOR) < 0
            || libc::fcntl(CONTROL_DESCRIPTOR, libc::F_SETFD, 0) < 0
        {
            return Err(io::Error::last_os_error());
        }
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        // Containers may refuse this. Only the addresses of statics and functions then vary.
        libc::personality(libc::ADDR_NO_RANDOMIZE as _);
    }
    Ok(())
}
