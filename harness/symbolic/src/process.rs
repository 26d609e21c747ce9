//! Z3 as a child process, spoken to in SMT-LIB.
//!
//! A solver that ignores its own time limit must not hang the test. So a thread does the blocking,
//! and the child is killed when its time is up.

use std::fmt::{self, Write as _};
use std::io::{self, BufRead, BufReader, Write as _};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

/// What the solver is asked to echo after each reply.
const END: &str = "end-of-reply";

/// The most bytes of a reply, and the most characters of one that a message quotes.
const LONGEST_REPLY: u64 = 1 << 24;
const QUOTED: usize = 200;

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
    /// How many different comparisons of a thread at one place are turned the other way.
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
    /// It gave up.
    #[error("the solver answered \"unknown\"")]
    Unknown,
    /// It took longer than this.
    #[error("the solver gave no answer within {0:?}; `Config::solver_timeout` allows longer")]
    TimedOut(Duration),
    /// The campaign's time is up.
    #[error("the time ran out while the solver was at work")]
    OutOfTime,
    /// It ended, or said something else than an answer.
    #[error("the solver `{}` {}", .0.display(), .1)]
    Broken(PathBuf, String),
}

/// A conversation with a solver, which is started by the first question.
pub(super) struct Solver {
    setup: Setup,
    deadline: Option<Instant>,
    /// The commands that go with the next question.
    unsent: String,
    /// After an error, the solver may have missed a command, and is asked nothing more.
    process: Option<Result<Process, SolverError>>,
}

impl Solver {
    pub fn new(setup: &Setup, deadline: Option<Instant>) -> Self {
        let mut solver =
            Self { setup: setup.clone(), deadline, unsent: String::new(), process: None };
        solver.say("(set-option :produce-models true) (set-option :produce-unsat-cores true)");
        solver
    }

    /// Gives a command that has no reply.
    pub fn say(&mut self, command: impl fmt::Display) {
        writeln!(self.unsent, "{command}").expect("a string takes any text");
    }

    pub fn assert(&mut self, formula: impl fmt::Display) {
        self.say(format_args!("(assert {formula})"));
    }

    /// Whether all assertions can hold, together with the constants named in `assumed`.
    pub fn check(&mut self, assumed: &[String]) -> Result<bool, SolverError> {
        let asked = Instant::now();
        match self.ask(format_args!("(check-sat-assuming ({}))", assumed.join(" ")))?.trim() {
            "sat" => Ok(true),
            "unsat" => Ok(false),
            "unknown" if asked.elapsed() >= self.setup.timeout => Err(self.lateness()),
            "unknown" => Err(SolverError::Unknown),
            other => Err(self.nonsense(other)),
        }
    }

    /// After a check that failed, those of its assumptions that were to blame.
    pub fn culprits(&mut self) -> Result<Vec<String>, SolverError> {
        Ok(words(&self.ask("(get-unsat-core)")?).map(String::from).collect())
    }

    /// After a check that succeeded, the values of the constants with these names. True is 1.
    pub fn values(&mut self, names: &[String]) -> Result<Vec<i128>, SolverError> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let reply = self.ask(format_args!("(get-value ({}))", names.join(" ")))?;
        parse_values(&reply, names).ok_or_else(|| self.nonsense(&reply))
    }

    fn ask(&mut self, question: impl fmt::Display) -> Result<String, SolverError> {
        self.say(format_args!("{question}\n(echo \"{END}\")"));
        let left = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let patience = left.map_or(self.setup.timeout, |left| left.min(self.setup.timeout));
        let process = self.process.get_or_insert_with(|| Process::start(&self.setup));
        let process = process.as_ref().map_err(SolverError::clone)?;
        // If nobody listens, no reply comes either.
        _ = process.requests.send(std::mem::take(&mut self.unsent));
        let trouble = match process.replies.recv_timeout(patience) {
            Ok(reply) if reply.contains("(error") => self.nonsense(&reply),
            Ok(reply) => return Ok(reply),
            Err(RecvTimeoutError::Timeout) if patience < self.setup.timeout => {
                SolverError::OutOfTime
            }
            Err(RecvTimeoutError::Timeout) => self.lateness(),
            Err(RecvTimeoutError::Disconnected) => self.broken("ended without an answer".into()),
        };
        self.process = Some(Err(trouble.clone()));
        Err(trouble)
    }

    fn lateness(&self) -> SolverError {
        SolverError::TimedOut(self.setup.timeout)
    }

    fn nonsense(&self, reply: &str) -> SolverError {
        let start: String = reply.trim().chars().take(QUOTED).collect();
        self.broken(format!("said {start:?} in place of an answer"))
    }

    pub fn broken(&self, how: String) -> SolverError {
        SolverError::Broken(self.setup.program(), how)
    }
}

struct Process {
    child: Child,
    requests: Sender<String>,
    replies: Receiver<String>,
}

impl Process {
    fn start(setup: &Setup) -> Result<Self, SolverError> {
        let missing = |error: io::Error| SolverError::Missing(setup.program(), error.to_string());
        // Its own limit ends it too if this process is killed meanwhile.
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

fn words(reply: &str) -> impl Iterator<Item = &str> {
    reply.split(|c: char| c.is_whitespace() || c == '(' || c == ')').filter(|it| !it.is_empty())
}

fn parse_values(reply: &str, names: &[String]) -> Option<Vec<i128>> {
    let mut words = words(reply);
    let value = |name: &String| {
        words.next().filter(|word| word == name)?;
        match words.next()? {
            "true" => Some(1),
            "false" => Some(0),
            "-" => words.next()?.parse::<i128>().ok()?.checked_neg(),
            word => match word.split_at_checked(2) {
                Some(("#x", digits)) => i128::from_str_radix(digits, 16).ok(),
                Some(("#b", digits)) => i128::from_str_radix(digits, 2).ok(),
                _ => word.parse().ok(),
            },
        }
    };
    names.iter().map(value).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_read_in_every_notation_or_not_at_all() {
        let names = ["a", "b", "c", "d", "e"].map(String::from);
        let reply = "((a #xffffffffffffffff)\r\n (b #b101) (c (- 12)) (d 7) (e true))";
        assert_eq!(parse_values(reply, &names), Some(vec![u64::MAX.into(), 5, -12, 7, 1]));
        for reply in ["((a 1))", "((b 1) (a 1))", "((a #xg) (b 1))", "((a é) (b 1))", ""] {
            assert_eq!(parse_values(reply, &names[..2]), None, "{reply}");
        }
    }
}
