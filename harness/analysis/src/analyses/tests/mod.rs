//! The analyses against the papers, against brute force, and against another tool's results.

mod checker;
mod oracle;
mod papers;
mod properties;
mod public_traces;
mod scenarios;

use std::collections::BTreeSet;

use super::{Analyser, Analysis, Finding, Findings};
use crate::recording::tests::script;
use crate::recording::{Recording, Source, Space};

fn run(recording: &Recording, analysis: Analysis) -> Findings {
    Analyser::new(Source::Memory(recording)).run(analysis).unwrap()
}

/// The names of the variables of `races`, in one word.
fn variables<'a>(recording: &Recording, races: impl IntoIterator<Item = &'a Finding>) -> String {
    let name =
        |race: &Finding| recording.summary.names.name(Space::Variable, race.events[0].1.object);
    races.into_iter().map(name).collect::<BTreeSet<_>>().into_iter().collect()
}
