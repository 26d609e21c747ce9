//! Writes a failure file, laid out for people to read.

use std::fmt::{self, Formatter};

use racefuzz_core::plan::RunConfig;

use super::schema::CLOSING;
use super::{Access, Anchor, Failure, Input, StoredAnswer, Until};
use crate::files::candidates::write::{location, scalar, thread};

/// The YAML, which [`read`](super::read) gives back.
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "# A bug that racefuzz found. Commit this file, and every search tries it first."
        )?;
        writeln!(f, "version: 1")?;
        writeln!(f, "test: {}", scalar(&self.test))?;
        writeln!(f, "target: {}", scalar(&self.target))?;
        writeln!(f, "kind: {}", self.kind)?;
        writeln!(f, "message: {}", quoted(&self.message))?;
        writeln!(f, "seed: \"{}\"", self.seed)?;
        let RunConfig { cpus, early_timeouts, recognise_locks, max_steps } = self.world;
        writeln!(f, "settings:\n  cpus: {cpus}\n  max-steps: {max_steps}")?;
        for (is_unusual, setting) in [
            (early_timeouts, "early-timeouts: true"),
            (!recognise_locks, "lock-recognition: false"),
            (self.timeless, "time-stands-still: true"),
        ] {
            if is_unusual {
                writeln!(f, "  {setting}")?;
            }
        }
        let input = |Input { name, text, choice }: &Input| {
            let (name, text) = (scalar(name), quoted(text));
            vec![format!("name: {name}"), format!("value: {text}"), format!("choice: {choice}")]
        };
        list(f, "inputs", self.inputs.iter().map(input))?;
        list(f, "sites", self.sites.iter().map(anchor))?;
        list(f, "meeting", self.meeting.iter().map(access))?;
        let turns = self.schedule.iter().map(|turn| {
            let thread = thread(&turn.thread);
            match &turn.until {
                Until::Waits => vec![format!("{{ thread: {thread}, until: waits }}")],
                Until::Yields => vec![format!("{{ thread: {thread}, until: yields }}")],
                Until::Steps(steps) => vec![format!("{{ thread: {thread}, steps: {steps} }}")],
                Until::Held(hold) => {
                    let mut lines = vec![format!("thread: {thread}")];
                    lines.extend(nested("held-before", access(&hold.before)));
                    lines.push(format!("occurrence: {}", hold.occurrence));
                    let other = hold.overtaken_by.iter();
                    lines.extend(other.flat_map(|other| nested("overtaken-by", access(other))));
                    lines
                }
            }
        });
        list(f, "schedule", turns)?;
        let answer = |StoredAnswer { thread: path, occurrence }: &StoredAnswer| {
            vec![format!("{{ thread: {}, occurrence: {occurrence} }}", thread(path))]
        };
        list(f, "spurious", self.answers.iter().map(answer))?;
        writeln!(f, "{CLOSING}")
    }
}

/// A list whose items have several lines each; nothing if it is empty.
fn list(f: &mut Formatter<'_>, key: &str, items: impl Iterator<Item = Vec<String>>) -> fmt::Result {
    for (index, lines) in items.enumerate() {
        if index == 0 {
            writeln!(f, "{key}:")?;
        }
        writeln!(f, "  - {}", lines.join("\n    "))?;
    }
    Ok(())
}

fn nested(key: &str, lines: Vec<String>) -> impl Iterator<Item = String> {
    std::iter::once(format!("{key}:")).chain(lines.into_iter().map(|line| format!("  {line}")))
}

fn anchor(Anchor { line, function, text, nth }: &Anchor) -> Vec<String> {
    let mut lines = vec![format!("at: {}", location(line))];
    lines.extend((!function.is_empty()).then(|| format!("function: {}", scalar(function))));
    lines.extend((!text.is_empty()).then(|| format!("text: {}", quoted(text))));
    lines.extend((*nth > 1).then(|| format!("nth: {nth}")));
    lines
}

fn access(Access { at, caller, does }: &Access) -> Vec<String> {
    let mut lines = anchor(at);
    lines.extend(does.iter().map(|does| format!("does: {}", scalar(does))));
    lines.extend(caller.iter().flat_map(|caller| nested("caller", anchor(caller))));
    lines
}

/// In single quotes where that spares escapes, as it does in most code that has a string.
fn quoted(text: &str) -> String {
    let is_plain = text.chars().all(|c| c != '\'' && (c == ' ' || c.is_ascii_graphic()));
    if is_plain && text.contains(['"', '\\']) { format!("'{text}'") } else { scalar(text) }
}
