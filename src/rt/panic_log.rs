//! The panics of one run, and the exit status that follows from them.

use std::io::Write;
use std::panic::Location;

use racefuzz_core::engine::{ActorId, Op, OpKind, Step};
use racefuzz_core::run::{End, Panic};
use racefuzz_core::symbols::Statement;

/// The exit status of a test that fails.
const FAILURE: i32 = 101;

/// How a test's body ended on the root thread.
#[derive(Debug, PartialEq, Eq)]
pub enum BodyResult {
    /// As the test expects.
    Passed,
    /// In a panic, with its message if it has one.
    Panicked(Option<String>),
    /// In a panic that is not the expected one. The text tells the user so.
    WrongPanic(String),
    /// By returning, although that fails the test. The text tells the user why.
    Failed(String),
}

/// The panics that the hook has seen in one run.
#[derive(Default)]
pub struct PanicLog {
    panics: Vec<Panic>,
    /// What the standard hook would have printed.
    pub output: Vec<u8>,
}

impl PanicLog {
    /// Adds the panic of the thread called `name`.
    pub fn push(&mut self, at: Step, name: &str, location: &Location<'_>, message: &str) {
        let _ = writeln!(self.output, "thread '{name}' panicked at {location}:\n{message}");
        self.panics.push(Panic::new(at, self.output.len()));
    }

    /// Where the latest panic began.
    pub fn latest(&self) -> Option<Step> {
        self.panics.last().map(|panic| panic.at)
    }

    /// The latest panic of `actor`.
    pub fn latest_of(&self, actor: ActorId) -> Option<Panic> {
        self.panics.iter().rfind(|panic| panic.at.0 == actor).cloned()
    }

    /// The end of a run whose body has ended with `result`.
    pub fn end(&mut self, result: BodyResult) -> End {
        let mut panics = std::mem::take(&mut self.panics);
        let note = match result {
            BodyResult::Passed => return End::Passed,
            BodyResult::WrongPanic(why) => Some(why),
            BodyResult::Failed(why) => {
                panics.clear();
                Some(why)
            }
            BodyResult::Panicked(message) => {
                // The program may have replaced the hook, and `resume_unwind` calls none. If the
                // log lacks this message, the panics that it does have were all caught.
                let logged = String::from_utf8_lossy(&self.output);
                if message.as_ref().is_some_and(|it| !logged.contains(&format!(":\n{it}\n"))) {
                    panics.clear();
                }
                let is_unlogged = panics.is_empty();
                if panics.iter().all(|panic| panic.at.0 != ActorId::ROOT) {
                    let at = (ActorId::ROOT, Op::bare(OpKind::External, Statement::default()));
                    // Nothing was printed for the root thread's panic.
                    panics.push(Panic { is_resumed: true, ..Panic::new(at, 0) });
                }
                message.filter(|_| is_unlogged)
            }
        };
        let verdict = note.map(|note| format!("note: {note}")).unwrap_or_default();
        End::Failed { status: FAILURE, exit: None, panics, verdict }
    }
}
