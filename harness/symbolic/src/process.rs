//! Z3 as a child process, spoken to in SMT-LIB.
//!
//! A solver that ignores its own time limit must not hang the test. So a thread does the blocking,
//! and the child is killed when its time is up. `easy_smt` can start a solver too, but then blocks
//! on each reply and keeps the child to itself, so that nothing could kill it.

use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

/// What the solver is asked to echo after each reply.
const END: &str = "end-of-reply";

/// The most bytes of a reply, and the most characters of one that a message quotes.
const LONGEST_REPLY: u64 = 1 << 24;
const QUOTED: usize = 200;

/// The most memory for one solver.
const MEGABYTES: u32 = 4096;

/// The variable that names the program, unless the user's code does.
const VARIABLE: &str = "RACEFUZZ_Z3";

/// Which solver to run, and how much to ask of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setup {
    /// A path, or a name to look for on `PATH`. None leaves it to the environment.
    pub program: Option<PathBuf>,
    /// The most time for one question.
    pub timeout: Duration,
    /// How many different comparisons of a thread at one place are negated.
    pub unroll_bound: u32,
}

impl Default for Setup {
    fn default() -> Self {
        Self { program: None, timeout: Duration::from_secs(10), unroll_bound: 16 }
    }
}

impl Setup {
    /// Why the program cannot be started, if it cannot.
    pub fn absence(&self) -> Option<SolverError> {
        Process::start(self).err()
    }

    /// The error for a solver that misbehaves. `how` follows its name.
    pub(crate) fn broken(&self, how: &str) -> SolverError {
        SolverError::Broken(self.program(), how.into())
    }

    /// The error for a `reply` that answers nothing.
    pub(crate) fn bad_reply(&self, reply: &str) -> SolverError {
        let start: String = reply.trim().chars().take(QUOTED).collect();
        self.broken(&format!("said {start:?} in place of an answer"))
    }

    fn program(&self) -> PathBuf {
        let named = || std::env::var_os(VARIABLE).filter(|name| !name.is_empty()).map(Into::into);
        self.program.clone().or_else(named).unwrap_or_else(|| "z3".into())
    }
}

/// Why a question has no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SolverError {
    /// The program could not be started, for this reason.
    #[error(
        "symbolic inputs need the Z3 solver, and `{}` could not be started: {}; install it with \
         `pip install z3-solver`, `apt install z3` or `brew install z3`, or give its path in \
         `RACEFUZZ_Z3` or to `Config::solver`",
        .0.display(), .1
    )]
    Missing(PathBuf, String),
    /// The solver gave up.
    #[error("the solver answered \"unknown\"")]
    Unknown,
    /// The solver took longer than this.
    #[error("the solver gave no answer within {0:?}; `Config::solver_timeout` allows longer")]
    TimedOut(Duration),
    /// The campaign's time is up.
    #[error("the time ran out while the solver was at work")]
    OutOfTime,
    /// The solver ended, or said something other than an answer.
    #[error("the solver `{}` {}", .0.display(), .1)]
    Broken(PathBuf, String),
}

/// A running solver, which is killed when this is dropped.
pub struct Process {
    child: Child,
    requests: Sender<String>,
    replies: Receiver<String>,
}

impl Process {
    pub fn start(setup: &Setup) -> Result<Self, SolverError> {
        let missing = |error: io::Error| SolverError::Missing(setup.program(), error.to_string());
        // The solver's own time limit ends it even if this process is killed meanwhile.
        let milliseconds = setup.timeout.as_millis().saturating_add(1).min(i32::MAX as u128);
        let mut child = Command::new(setup.program())
            .args(["-smt2", "-in", &format!("-t:{milliseconds}"), &format!("-memory:{MEGABYTES}")])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .map_err(missing)?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let ((requests, to_send), (received, replies)) = (mpsc::channel(), mpsc::channel());
        let process = Self { child, requests, replies };
        let relay = move || _ = relay(input, output, &to_send, &received);
        std::thread::Builder::new().name("racefuzz solver".into()).spawn(relay).map_err(missing)?;
        Ok(process)
    }

    /// Sends `commands`, and waits at most `limit` for all that the solver says to them.
    pub fn exchange(&self, commands: &str, limit: Duration) -> Result<String, RecvTimeoutError> {
        // If the relay has ended, waiting for the reply fails too.
        _ = self.requests.send(format!("{commands}(echo \"{END}\")\n"));
        self.replies.recv_timeout(limit)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Passes on each request and its reply, until either side goes away.
fn relay(
    mut input: ChildStdin,
    output: ChildStdout,
    requests: &Receiver<String>,
    replies: &Sender<String>,
) -> Option<()> {
    let mut output = BufReader::new(output);
    loop {
        input.write_all(requests.recv().ok()?.as_bytes()).ok()?;
        let mut reply = String::new();
        let mut lines = io::Read::take(&mut output, LONGEST_REPLY).lines();
        loop {
            match lines.next()?.ok()? {
                line if line.trim().trim_matches('"') == END => break,
                line => reply.extend([&line, "\n"]),
            }
        }
        replies.send(reply).ok()?;
    }
}
