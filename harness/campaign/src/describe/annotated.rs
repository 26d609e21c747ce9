//! Findings against what a program says of itself.

use racefuzz_core::run::{Condition, Intrusion, Outcome};
use racefuzz_report::Kind;

use super::Sighting;
use crate::parties::Cast;

/// Another thread's operations inside an `atomic_region`.
pub(super) fn intrusion(intrusion: &Intrusion, cast: &Cast<'_>) -> Sighting {
    let Intrusion { region, before, between: [first, last], after } = intrusion;
    let message = format!(
        "{} got inside the atomic region \"{region}\" of {}",
        cast.quoted(first.0),
        cast.quoted(before.0)
    );
    let mut acts = vec![(*first, "in between"), (*before, "first"), (*after, "afterwards")];
    if last != first {
        acts.insert(1, (*last, "in between"));
    }
    let parties = acts.into_iter().map(|(act, when)| {
        let mut party = cast.doing(act);
        party.label = format!("{} {when}", party.label);
        party
    });
    let mut sighting = Sighting::new(Kind::AtomicityViolation, message, parties.collect(), 0);
    // A region is one bug, whichever of its operations are involved.
    sighting.identity.1.push((region.clone(), 0));
    sighting
}

/// A `sometimes!` that was not true in `scope`, such as "any of 100 runs".
pub(crate) fn unreached(
    condition: &Condition,
    scope: &str,
    outcome: &Outcome,
    cast: &Cast<'_>,
) -> Sighting {
    let message = format!("`{}` was not true in {scope}", condition.text);
    let party = cast.party(condition.at, "check", "finds it false");
    let mut sighting = Sighting::new(Kind::Unreached, message, vec![party], 0);
    sighting.identity.1.extend([(condition.place.clone(), 0), (condition.text.clone(), 0)]);
    sighting.in_run(outcome)
}
