//! Failing tests: which panic is the one that matters, and what it said.

use super::Sighting;
use crate::campaign::parties::Cast;
use crate::engine::ThreadId;
use crate::report::{Kind, Party};
use crate::run::{Act, Outcome, Panic};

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

/// A panic, with what the standard hook printed for it.
struct Printed {
    at: Act,
    /// `file:line:column`.
    location: String,
    message: String,
}

fn printed(panics: &[Panic], output: &[u8]) -> Vec<Printed> {
    let starts = [0].into_iter().chain(panics.iter().map(|panic| panic.output_end));
    let parse = |(start, panic): (usize, &Panic)| {
        let text = String::from_utf8_lossy(output.get(start..panic.output_end)?);
        let (location, message) = text.rsplit_once(" panicked at ")?.1.split_once(":\n")?;
        let message = message.split(BACKTRACE_HINT).next()?.trim_end().into();
        Some(Printed { at: panic.at, location: location.into(), message })
    };
    starts.zip(panics).filter_map(parse).collect()
}

pub(super) fn failure(
    status: i32,
    exit: Option<Act>,
    panics: &[Panic],
    verdict: &str,
    output: &[u8],
    cast: &Cast<'_>,
) -> Sighting {
    let printed = printed(panics, output);
    let is_own = |panic: &&Printed| !ECHOES.iter().any(|echo| panic.message.contains(echo));
    // Earlier panics may have been caught on purpose, so the root thread's last one counts, unless
    // it only passes on one from before.
    let fatal = panics.iter().rfind(|panic| panic.at.0 == ThreadId::ROOT);
    let own = printed.iter().rfind(|panic| fatal.is_some_and(|fatal| fatal.at == panic.at));
    let culprit = own.filter(is_own).or_else(|| printed.iter().rfind(is_own)).or(printed.first());
    // libtest explains a `should_panic` test that did not, or not as expected.
    let explanation = verdict.lines().find_map(|line| line.strip_prefix("note: "));

    let (message, party) = match (exit, culprit, fatal) {
        (Some(exit), _, None) => (
            format!("the program exited with status {status}"),
            Some(cast.party(exit, "exit", "exits")),
        ),
        (_, Some(panic), Some(_)) => (panic.message.clone(), Some(panicking(panic, cast))),
        (_, None, Some(panic)) => {
            ("the test panicked".into(), Some(cast.party(panic.at, "panic", "panics")))
        }
        (None, _, None) => (explanation.unwrap_or("the test returned an error").into(), None),
    };
    let sighting = Sighting::new(Kind::Panic, message, party.into_iter().collect(), 1);
    match explanation.filter(|_| fatal.is_some()) {
        Some(explanation) => sighting.note(explanation),
        None => sighting,
    }
}

/// The compiler may merge the code of two panics, so the printed line is surer than the stack's.
fn panicking(panic: &Printed, cast: &Cast<'_>) -> Party {
    let mut party = cast.party(panic.at, "panic", "panics");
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
