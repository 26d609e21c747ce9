//! What a run has printed, and the messages of its panics in that.

use racefuzz_core::run::{Outcome, Panic};

const BACKTRACE_HINT: &str = "note: run with `RUST_BACKTRACE=1`";

/// What a run printed, without the advice of the panic hook, which does not apply here.
pub fn printed(outcome: &Outcome) -> String {
    let text = String::from_utf8_lossy(&outcome.output);
    text.split_inclusive('\n').filter(|line| !line.starts_with(BACKTRACE_HINT)).collect()
}

/// What the standard hook printed for a panic.
pub struct Printed {
    /// `file:line:column`.
    pub location: String,
    pub message: String,
}

/// Each panic, with what was printed for it. A hook of the program's own may print nothing.
pub fn with_messages<'a>(panics: &'a [Panic], output: &[u8]) -> Vec<(&'a Panic, Option<Printed>)> {
    let starts = [0].into_iter().chain(panics.iter().map(|panic| panic.output_end));
    let parse = |(start, panic): (usize, &Panic)| {
        let text = String::from_utf8_lossy(output.get(start..panic.output_end)?);
        let (location, message) = text.rsplit_once(" panicked at ")?.1.split_once(":\n")?;
        let message = message.split(BACKTRACE_HINT).next()?.trim_end().into();
        Some(Printed { location: location.into(), message })
    };
    panics.iter().zip(starts.zip(panics).map(parse)).collect()
}
