//! One worker process, and the socket to it.

use std::ffi::OsStr;
use std::io::{self, ErrorKind, PipeReader, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use racefuzz_core::wire::{CONTROL_VARIABLE, Reply};

use super::Limits;
use super::process_tree::{self, Usage};
use super::temporary_dir::TemporaryDir;
use crate::interrupt;

/// How often a wait checks for an interrupt, for its cutoff and for the worker's limits.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The runtime cuts runs short and has a watchdog of its own. If both fail, a worker is given up
/// after this long without a message.
const LONGEST_SILENCE: Duration = Duration::from_secs(600);

/// How many bytes of a dead worker's standard error is shown.
const STDERR_TAIL: usize = 2048;

/// Why a worker is of no more use.
pub enum Fault {
    /// The user has asked to stop.
    Interrupted,
    /// The process has ended, or had to be ended, for this reason. A new worker may fare better.
    Died(String),
    /// The answer had not come by the cutoff.
    Late,
    /// Anything else, in words for the user.
    Broken(String),
}

/// A running worker. Dropping it ends it, and whatever it has started.
pub struct Worker {
    child: Child,
    socket: UnixStream,
    /// Its standard error, until that is closed. A pipe takes no room, however much is printed.
    stderr: Option<PipeReader>,
    stderr_tail: Vec<u8>,
    limits: Limits,
    last_poll: Instant,
    reaped: bool,
    /// Its `TMPDIR`. Runs draw the same "random" names, so workers must not share one.
    temporary_dir: TemporaryDir,
}

impl Worker {
    /// Starts `command`, within `limits`. It ends when the calling thread does.
    pub fn spawn(mut command: Command, limits: Limits) -> Result<Self, Fault> {
        let mut start = || {
            let (socket, theirs) = UnixStream::pair()?;
            socket.set_nonblocking(true)?;
            let (stderr, their_stderr) = io::pipe()?;
            let temporary_dir = TemporaryDir::give_to(&mut command)?;
            withhold_descriptors();
            command.env(OsStr::from_bytes(CONTROL_VARIABLE.to_bytes()), "1");
            command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(their_stderr);
            // With `pre_exec`, `std` would fork, at a cost that grows with all paused campaigns.
            let child = without_random_addresses(|| command.process_group(0).spawn())?;
            process_tree::prefer_for_oom_kill(&child);
            io::Result::Ok(Self {
                child,
                socket,
                stderr: Some(stderr),
                stderr_tail: Vec::new(),
                limits,
                last_poll: Instant::now(),
                reaped: false,
                temporary_dir,
            })
        };
        start().map_err(|error| Fault::Broken(format!("cannot start it: {error}")))
    }

    pub fn temporary_dir(&self) -> &Path {
        self.temporary_dir.path()
    }

    pub fn send(&mut self, frame: &[u8]) -> Result<(), Fault> {
        self.transfer(frame.len(), libc::POLLOUT, None, |mut socket, done| {
            socket.write(&frame[done..])
        })
    }

    /// The worker's next message, which must have begun by `cutoff`.
    pub fn receive(&mut self, cutoff: Option<Instant>) -> Result<Reply, Fault> {
        let mut length = [0; 4];
        self.read(&mut length, cutoff)?;
        let mut message = vec![0; u32::from_le_bytes(length) as usize];
        self.read(&mut message, None)?;
        postcard::from_bytes(&message).map_err(|_| {
            let reason =
                "its answer is garbled; has it written to a descriptor that it does not own?";
            Fault::Broken(reason.into())
        })
    }

    fn read(&mut self, bytes: &mut [u8], cutoff: Option<Instant>) -> Result<(), Fault> {
        self.transfer(bytes.len(), libc::POLLIN, cutoff, |mut socket, done| {
            socket.read(&mut bytes[done..])
        })
    }

    /// Calls `move_some` with the number of bytes moved so far, until `total` have been moved.
    fn transfer(
        &mut self,
        total: usize,
        event: i16,
        cutoff: Option<Instant>,
        mut move_some: impl FnMut(&UnixStream, usize) -> io::Result<usize>,
    ) -> Result<(), Fault> {
        let (mut done, started) = (0, Instant::now());
        while done < total {
            if interrupt::requested() {
                return Err(Fault::Interrupted);
            }
            match move_some(&self.socket, done).map_err(|error| error.kind()) {
                Ok(moved @ 1..) => done += moved,
                Err(ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                    self.poll(started, cutoff)?;
                    self.wait(event, POLL_INTERVAL);
                }
                _ => return Err(self.exit_reason()),
            }
        }
        Ok(())
    }

    /// Checks that a wait that began at `started` should go on.
    fn poll(&mut self, started: Instant, cutoff: Option<Instant>) -> Result<(), Fault> {
        let now = Instant::now();
        if now - self.last_poll < POLL_INTERVAL {
            return Ok(());
        }
        self.last_poll = now;
        let Limits { max_memory, max_processes, .. } = self.limits;
        match Usage::of(&self.child) {
            // The socket may stay open after the worker's end, in a child that it has forked.
            Some(usage) if usage.have_ended() && now - started >= POLL_INTERVAL => {
                Err(self.exit_reason())
            }
            Some(usage) if usage.exceeds(max_memory.saturating_mul(1 << 20)) => {
                Err(Fault::Died(format!(
                    "its process took over {max_memory} MiB of memory; `--max-memory` allows more"
                )))
            }
            Some(usage) if usage.threads() > max_processes.into() => Err(Fault::Died(format!(
                "it had over {max_processes} processes and real threads; `--max-processes` allows more"
            ))),
            _ if cutoff.is_some_and(|cutoff| now >= cutoff) => Err(Fault::Late),
            _ if now - started >= LONGEST_SILENCE => Err(Fault::Broken(format!(
                "one run has taken over {} s",
                LONGEST_SILENCE.as_secs()
            ))),
            _ => Ok(()),
        }
    }

    /// Waits for `event` on the socket, or for standard error, of which it keeps the tail.
    fn wait(&mut self, event: i16, longest: Duration) {
        let stderr = self.stderr.as_ref().map_or(-1, AsRawFd::as_raw_fd);
        let mut watched = [(self.socket.as_raw_fd(), event), (stderr, libc::POLLIN)]
            .map(|(fd, events)| libc::pollfd { fd, events, revents: 0 });
        // SAFETY: the array has that many entries. After a failure, none has events.
        unsafe { libc::poll(watched.as_mut_ptr(), 2, longest.as_millis() as i32) };
        let Some(stderr) = self.stderr.as_mut().filter(|_| watched[1].revents != 0) else {
            return;
        };
        let mut buffer = [0; 1 << 16];
        let Ok(length @ 1..) = stderr.read(&mut buffer) else {
            self.stderr = None;
            return;
        };
        self.stderr_tail.extend(&buffer[length.saturating_sub(STDERR_TAIL)..length]);
        self.stderr_tail.drain(..self.stderr_tail.len().saturating_sub(STDERR_TAIL));
    }

    /// Ends the worker, and describes how it ended.
    fn exit_reason(&mut self) -> Fault {
        let status = self.end().map_or_else(|error| error.to_string(), |s| s.to_string());
        // One read empties a pipe.
        self.wait(0, Duration::ZERO);
        let said = String::from_utf8_lossy(&self.stderr_tail);
        Fault::Died(
            format!("its process ended unexpectedly ({status}) {}", said.trim()).trim_end().into(),
        )
    }

    fn end(&mut self) -> io::Result<ExitStatus> {
        // Once the process has been waited for, its id may be somebody else's.
        if !std::mem::replace(&mut self.reaped, true) {
            process_tree::kill(&self.child);
        }
        self.child.wait()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.end();
    }
}

/// Keeps this command's descriptors from its workers, which take any open descriptor for a
/// library's. An inherited descriptor would therefore cost every run a `fork`.
fn withhold_descriptors() {
    // SAFETY: this closes nothing, and only marks descriptors to be closed by `exec`.
    unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) };
}

/// Has the programs that `start` runs laid out alike each time. Containers may refuse this. Only the
/// addresses of statics and functions then vary.
fn without_random_addresses<T>(start: impl FnOnce() -> T) -> T {
    // SAFETY: this call takes no pointers. It changes only the calling thread, which passes that on.
    let set = |persona: libc::c_int| unsafe { libc::personality(persona as _) };
    let before = set(libc::ADDR_NO_RANDOMIZE);
    let started = start();
    // After a refusal `before` is -1, which only queries the persona.
    set(before);
    started
}
