//! Failing tests: which panic is the one that matters, and what it said.

use racefuzz_core::engine::{ActorId, Step};
use racefuzz_core::run::{Outcome, Panic};
use racefuzz_report::{Kind, Participant};

use super::Sighting;
use crate::parties::Cast;

/// What a panic says when it only passes on another thread's.
const ECHOES: [&str; 8] = [
    "Any { .. }",
    "a scoped thread panicked",
    "a thread that nobody joins panicked",
    "PoisonError",
    "JoinError::Panic",
    "RecvError",
    "SendError",
    "Disconnected",
];

const BACKTRACE_HINT: &str = "note: run with `RUST_BACKTRACE=1`";

/// What a run printed, without the advice of the panic hook, which does not apply here.
pub(super) fn output(outcome: &Outcome) -> String {
    let text = String::from_utf8_lossy(&outcome.output);
    text.split_inclusive('\n').filter(|line| !line.starts_with(BACKTRACE_HINT)).collect()
}

/// What the standard hook printed for a panic.
struct Printed {
    /// `file:line:column`.
    location: String,
    message: String,
}

/// Each panic, with what was printed for it. A hook of the program's own may print nothing.
fn with_messages<'a>(panics: &'a [Panic], output: &[u8]) -> Vec<(&'a Panic, Option<Printed>)> {
    let starts = [0].into_iter().chain(panics.iter().map(|panic| panic.output_end));
    let parse = |(start, panic): (usize, &Panic)| {
        let text = String::from_utf8_lossy(output.get(start..panic.output_end)?);
        let (location, message) = text.rsplit_once(" panicked at ")?.1.split_once(":\n")?;
        let message = message.split(BACKTRACE_HINT).next()?.trim_end().into();
        Some(Printed { location: location.into(), message })
    };
    panics.iter().zip(starts.zip(panics).map(parse)).collect()
}

/// Whether a panic only passes on an earlier one.
fn is_echo((panic, printed): &(&Panic, Option<Printed>)) -> bool {
    let says = |echo| printed.as_ref().is_some_and(|it| it.message.contains(echo));
    panic.is_resumed || ECHOES.into_iter().any(says)
}

pub(super) fn failure(
    status: i32,
    exit: Option<Step>,
    panics: &[Panic],
    verdict: &str,
    output: &[u8],
    cast: &Cast<'_>,
) -> Sighting {
    let panics = with_messages(panics, output);
    // Earlier panics may have been caught on purpose, so only the root thread's last one can have
    // failed the test. If it only passes one on, the latest with a cause of its own is to blame.
    let last = panics.iter().rfind(|(panic, _)| panic.at.0 == ActorId::ROOT);
    let fatal = last.filter(|(panic, _)| !panic.is_caught);
    let culprit = fatal.map(|fatal| {
        let mut causes = [fatal].into_iter().chain(panics.iter().rev());
        causes.find(|panic| !is_echo(panic)).unwrap_or(&panics[0])
    });
    // libtest explains a `should_panic` test that did not, or not as expected.
    let explanation = verdict.lines().find_map(|line| line.strip_prefix("note: "));

    let (message, party) = match (culprit, exit) {
        (Some((panic, Some(printed))), _) => {
            (printed.message.clone(), Some(panicking(panic.at, printed, cast)))
        }
        (Some((panic, None)), _) => {
            ("the test panicked".into(), Some(cast.party(panic.at, "panic", "panics")))
        }
        (None, Some(exit)) => (
            format!("the program exited with status {status}"),
            Some(cast.party(exit, "exit", "exits")),
        ),
        (None, None) => (explanation.unwrap_or("the test returned an error").into(), None),
    };
    let sighting = Sighting::new(Kind::Panic, message, party.into_iter().collect(), 1);
    match explanation.filter(|_| fatal.is_some()) {
        Some(explanation) => sighting.note(explanation),
        None => sighting,
    }
}

/// The compiler may merge the code of two panics, so the printed line is surer than the stack's.
fn panicking(at: Step, panic: &Printed, cast: &Cast<'_>) -> Participant {
    let mut party = cast.party(at, "panic", "panics");
    let mut parts = panic.location.rsplitn(3, ':');
    let mut number = || parts.next().and_then(|part| part.parse().ok());
    if let (Some(column), Some(line), Some(file)) = (number(), number(), parts.next()) {
        let mut places = [&mut party.location].into_iter().chain(&mut party.caller);
        if let Some(place) = places.find(|place| file.ends_with(&place.file)) {
            (place.line, place.column) = (line, column);
        }
    }
    party
}
