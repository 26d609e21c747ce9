//! Hangs behind activity: who is stuck, and who keeps the program moving meanwhile.

use racefuzz_core::engine::ActorId;
use racefuzz_core::run::{Outcome, Waiter, WaitsFor};
use racefuzz_report::Kind;
use racefuzz_report::text::numbers::grouped;

use super::awaits;
use super::names::{ThreadNames, virtual_time};
use super::unconfirmed::Unconfirmed;
use super::waiting::{self, LockNames};

/// A run that has been judged to hang with these `waiters`.
pub fn describe(waiters: &[Waiter], outcome: &Outcome, names: &ThreadNames<'_>) -> Unconfirmed {
    let is_busy = |waiter: &Waiter| waiter.waits_for == WaitsFor::Spinning;
    let ends = awaited_by_test(waiters, names);
    let mut found = if ends.iter().copied().all(is_busy) {
        let is_awaited =
            |waiter: &Waiter| is_busy(waiter) && (ends.is_empty() || ends.contains(&waiter));
        waiting::spinning(waiters, is_awaited, names, "goes round a loop that does not end")
    } else {
        let (busy, stuck): (Vec<_>, Vec<_>) = waiters.iter().cloned().partition(is_busy);
        let mut found = match awaits::is_async(&stuck, names) {
            true => awaits::deadlock(&stuck, outcome, names),
            false => waiting::deadlock_due_to(&stuck, |waiter| ends.contains(&waiter), names),
        };
        // Where in its loop a bystander is caught is chance, so it has no step in the counterexample.
        let bystanders = busy.iter().filter(|it| names.places.involves_user(it.at.1.statement));
        let sites = bystanders.map(|it| waiting::waits(it, &mut LockNames::default(), names).1);
        found.finding.sites.extend(sites);
        found
    };
    (found.finding.kind, found.identity.0) = (Kind::Hang, Kind::Hang);
    let Some(usual) = outcome.judged_by else { return found };
    found.note(format!(
        "this is judged by a bound, and not proved: other schedules end within {} steps and {}, and \
         this one had not after a thousand times as long under a fair schedule",
        grouped(usual.work()),
        virtual_time(usual.time()),
    ))
}

/// Where the chains of waits end that begin at the test.
fn awaited_by_test<'w>(waiters: &'w [Waiter], names: &ThreadNames<'_>) -> Vec<&'w Waiter> {
    let parent = |it: &Waiter| names.actors.get(it.at.0.index())?.lineage.parent;
    let awaits = |waiter: &Waiter, other: &Waiter| match waiter.waits_for {
        WaitsFor::Actor(joined) => joined == other.at.0,
        WaitsFor::WakeUp if names.places.ends_scope(waiter.at.1.statement) => {
            parent(other) == Some(waiter.at.0)
        }
        _ => waiter.holders().iter().any(|(holder, _)| *holder == other.at.0),
    };
    let (mut chain, mut rest): (Vec<_>, Vec<_>) =
        waiters.iter().partition(|it| it.at.0 == ActorId::ROOT);
    let (mut ends, mut next) = (Vec::new(), 0);
    while let Some(&waiter) = chain.get(next) {
        next += 1;
        let known = chain.len();
        chain.extend(rest.extract_if(.., |other| awaits(waiter, other)));
        ends.extend((chain.len() == known).then_some(waiter));
    }
    ends
}
