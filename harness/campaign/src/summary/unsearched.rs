//! Words for the chance that a search has left out.

use std::collections::BTreeMap;

use racefuzz_core::run::Unsearched;
use racefuzz_core::symbols::Statement;

use crate::describe::Places;

/// Each kind of chance that runs have met, in words that follow "the search".
pub fn terms(met: &BTreeMap<Unsearched, Statement>, places: &Places<'_>) -> Vec<String> {
    let term = |(kind, &statement): (&Unsearched, &Statement)| {
        let (location, caller) = places.of(statement);
        // An atomic's own line says more than that of the test which led there.
        let is_atomic = matches!(kind, Unsearched::StaleRead | Unsearched::Spurious);
        let place = caller.filter(|_| !is_atomic).unwrap_or(location);
        let at = match place.line {
            0 => String::new(),
            line => format!(" at {}:{line}", place.file),
        };
        match kind {
            Unsearched::Tasks => "does not vary the order of the test's async tasks".into(),
            Unsearched::SkippedTime => {
                "skips ahead in time while threads are busy, and so cuts their work short".into()
            }
            Unsearched::Random => format!("tries only one value of the random choice{at}"),
            Unsearched::HashKeys => {
                format!(
                    "tries only one value of the random keys behind the hashes or map order{at}"
                )
            }
            Unsearched::StaleRead => format!(
                "does not try stale reads, and the orderings let the atomic access{at} miss a store"
            ),
            Unsearched::Spurious => format!(
                "does not try spurious wake-ups and failures, and the wait or weak exchange{at} is \
                 not seen to be retried after one"
            ),
        }
    };
    met.iter().map(term).collect()
}
