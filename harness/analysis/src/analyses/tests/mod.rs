//! The analyses against the papers, against brute force, and against another tool's results.

mod checker;
mod oracle;
mod papers;
mod properties;
#[cfg(feature = "formats")]
mod public_traces;
mod scenarios;

use std::collections::BTreeSet;

use super::{Analyser, Finding, Findings, Predictor};
use crate::trace::tests::from_text;
use crate::trace::{Recording, Space};

fn run(recording: &Recording, analysis: Predictor) -> Findings {
    Analyser::new(recording).run(analysis).unwrap()
}

/// The names of the variables of `races`, in one word.
fn variables<'a>(recording: &Recording, races: impl IntoIterator<Item = &'a Finding>) -> String {
    let name =
        |race: &Finding| recording.summary.names.name(Space::Variable, race.events[0].1.object);
    races.into_iter().map(name).collect::<BTreeSet<_>>().into_iter().collect()
}
