//! Deadlocks and livelocks: who waits for what, and who holds it.

use racefuzz_core::engine::{OpKind, Step};
use racefuzz_core::run::{Waiter, WaitsFor, lock_cycle};
use racefuzz_core::symbols::LockMode;
use racefuzz_report::{Kind, Participant};
use rustc_hash::FxHashSet;

use super::Sighting;
use crate::parties::{Cast, letter};

pub(super) fn deadlock(waiters: &[Waiter], cast: &Cast<'_>) -> Sighting {
    let cycle = lock_cycle(waiters);
    let parent = |waiter: &Waiter| cast.threads.get(waiter.at.0.index())?.lineage.parent;
    let parents: FxHashSet<_> = waiters.iter().map(parent).collect();
    // The waiters with the most blame define the bug. The others only pile up behind them.
    let blame = |waiter: &Waiter| {
        let statement = waiter.at.1.statement;
        let wait = match waiter.waits_for {
            WaitsFor::Lock(_) => 2,
            WaitsFor::WakeUp if !cast.places.ends_scope(statement) => 1,
            WaitsFor::Io if cast.places.involves_user(statement) => 1,
            _ => 0,
        };
        (
            cycle.contains(&waiter.at.0),
            wait,
            cast.places.involves_user(statement) || !cycle.is_empty(),
            // A scope that is not inlined cannot be told from any other wait for a child.
            waiter.waits_for != WaitsFor::WakeUp || !parents.contains(&Some(waiter.at.0)),
        )
    };
    let most = waiters.iter().map(blame).max();
    let (mut sighting, first) =
        stuck(Kind::Deadlock, waiters, |waiter| Some(blame(waiter)) == most, cast);
    let name = first.map_or("a thread".into(), |waiter| cast.quoted(waiter.at.0));
    sighting.finding.message = match (cycle.len(), first.map(|waiter| &waiter.waits_for)) {
        (1, _) => format!("{name} asks again for a lock that it holds"),
        (2, _) => "two threads wait for each other's lock".into(),
        (count @ 3.., _) => format!("{count} threads wait in a ring, each for the next one's lock"),
        (_, Some(WaitsFor::Lock(_))) => format!("{name} waits for a lock that is never released"),
        (_, Some(WaitsFor::WakeUp)) => format!("{name} waits for a wake-up that never comes"),
        (_, Some(WaitsFor::Io)) => {
            format!("{name} waits for a file descriptor that no thread makes ready")
        }
        _ => "every thread waits for another to end".into(),
    };
    let is_shared = |(_, op): &Step| {
        matches!(op.kind, OpKind::Lock(LockMode::Shared) | OpKind::Acquired(LockMode::Shared))
    };
    let behind_writer =
        |waiter: &Waiter| is_shared(&waiter.at) && waiter.holders().iter().any(is_shared);
    if waiters.iter().any(behind_writer) {
        return sighting
            .note("a read lock is not given while a writer waits, even to a thread that has one");
    }
    sighting
}

pub(super) fn livelock(waiters: &[Waiter], cast: &Cast<'_>) -> Sighting {
    spinning(waiters, cast, "spins for ever, and no other thread can change that")
        .note("the program's whole state repeats, and no timeout is pending")
}

pub(super) fn suspected_livelock(waiters: &[Waiter], cast: &Cast<'_>) -> Sighting {
    let sighting = spinning(waiters, cast, "was still spinning when the run was cut short");
    Sighting { is_warning: true, ..sighting }.note(
        "the program's state does not repeat, so the loop may yet end; `--max-steps` allows more",
    )
}

fn spinning(waiters: &[Waiter], cast: &Cast<'_>, predicate: &str) -> Sighting {
    let spins = |waiter: &Waiter| waiter.waits_for == WaitsFor::Spinning;
    let (mut sighting, first) = stuck(Kind::Livelock, waiters, spins, cast);
    let name = first.map_or("a thread".into(), |waiter| cast.quoted(waiter.at.0));
    sighting.finding.message = format!("{name} {predicate}");
    // Where in its loop a thread is caught is chance, so the loop is known by its function.
    let defining = sighting.finding.sites.iter().filter(|party| party.access == "spin");
    let place = |party: &Participant| {
        (party.caller.as_ref().unwrap_or(&party.location).function.clone(), 0)
    };
    sighting.identity.1 = defining.map(place).collect();
    sighting.identity.1.sort_unstable();
    sighting.identity.1.dedup();
    sighting
}

/// A sighting with every waiter and holder, led and identified by the waiters that `define` it.
fn stuck<'a>(
    kind: Kind,
    waiters: &'a [Waiter],
    defines: impl Fn(&Waiter) -> bool,
    cast: &Cast<'_>,
) -> (Sighting, Option<&'a Waiter>) {
    let (defining, others): (Vec<_>, Vec<_>) = waiters.iter().partition(|waiter| defines(waiter));
    let ordered = || defining.iter().chain(&others).copied();
    let mut locks = LockNames::default();
    let mut parties: Vec<Participant> =
        ordered().map(|waiter| waits(waiter, &mut locks, cast)).collect();
    let mut shown = Vec::new();
    for &hold in ordered().flat_map(Waiter::holders) {
        if !shown.contains(&hold) {
            shown.push(hold);
            parties.push(cast.party(hold, "holds", format!("holds {}", locks.name(hold))));
        }
    }
    (Sighting::new(kind, String::new(), parties, defining.len()), defining.first().copied())
}

fn waits(waiter: &Waiter, locks: &mut LockNames, cast: &Cast<'_>) -> Participant {
    let (access, label) = match waiter.waits_for {
        WaitsFor::Lock(_) => ("lock", format!("waits for {}", locks.name(waiter.at))),
        WaitsFor::Actor(other) => ("join", format!("waits for {} to end", cast.quoted(other))),
        WaitsFor::WakeUp if cast.places.ends_scope(waiter.at.1.statement) => {
            ("join", "waits for the threads of this scope".into())
        }
        WaitsFor::WakeUp => ("wait", "waits to be woken".into()),
        WaitsFor::Io => ("wait", "waits for a file descriptor".into()),
        WaitsFor::Spinning if waiter.at.1.kind == OpKind::Sleep => {
            ("spin", "sleeps in a loop".into())
        }
        WaitsFor::Spinning if waiter.at.1.kind == OpKind::Wait => {
            ("spin", "waits in a loop".into())
        }
        WaitsFor::Spinning => ("spin", "spins".into()),
    };
    cast.party(waiter.at, access, label)
}

/// Letters for locks, in order of first mention.
#[derive(Default)]
struct LockNames(Vec<u64>);

impl LockNames {
    fn name(&mut self, (_, op): Step) -> String {
        let index = self.0.iter().position(|&lock| lock == op.address).unwrap_or_else(|| {
            self.0.push(op.address);
            self.0.len() - 1
        });
        let is_shared =
            matches!(op.kind, OpKind::Lock(LockMode::Shared) | OpKind::Acquired(LockMode::Shared));
        format!("lock {}{}", letter(index), if is_shared { " for reading" } else { "" })
    }
}
