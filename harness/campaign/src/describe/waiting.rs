//! Deadlocks and livelocks: who waits for what, and who holds it.

use std::collections::BTreeSet;

use racefuzz_core::engine::{OpKind, Step};
use racefuzz_core::run::{Waiter, WaitsFor, lock_cycle};
use racefuzz_core::symbols::LockMode;
use racefuzz_report::Kind;
use rustc_hash::FxHashSet;

use super::names::{Part, ThreadNames, letter};
use super::unconfirmed::Unconfirmed;

pub fn deadlock(waiters: &[Waiter], names: &ThreadNames<'_>) -> Unconfirmed {
    let cycle = lock_cycle(waiters);
    let parent = |waiter: &Waiter| names.actors.get(waiter.at.0.index())?.lineage.parent;
    let parents: FxHashSet<_> = waiters.iter().map(parent).collect();
    // The waiters with the most blame define the bug. The others only pile up behind them.
    let blame = |waiter: &Waiter| {
        let statement = waiter.at.1.statement;
        let wait = match waiter.waits_for {
            WaitsFor::Lock(_) => 2,
            WaitsFor::WakeUp if !names.places.ends_scope(statement) => 1,
            WaitsFor::Io if names.places.involves_user(statement) => 1,
            _ => 0,
        };
        (
            cycle.contains(&waiter.at.0),
            wait,
            names.places.involves_user(statement) || !cycle.is_empty(),
            // A scope that is not inlined cannot be told from any other wait for a child.
            waiter.waits_for != WaitsFor::WakeUp || !parents.contains(&Some(waiter.at.0)),
        )
    };
    let most = waiters.iter().map(blame).max();
    let (mut found, first) =
        stuck(Kind::Deadlock, waiters, |waiter| Some(blame(waiter)) == most, names);
    let name = first.map_or("a thread".into(), |waiter| names.quoted(waiter.at.0));
    found.finding.message = match (cycle.len(), first.map(|waiter| &waiter.waits_for)) {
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
    let behind_writer =
        |waiter: &Waiter| is_shared(&waiter.at) && waiter.holders().iter().any(is_shared);
    if waiters.iter().any(behind_writer) {
        return found
            .note("a read lock is not given while a writer waits, even to a thread that has one");
    }
    found
}

pub fn livelock(waiters: &[Waiter], names: &ThreadNames<'_>) -> Unconfirmed {
    spinning(waiters, names, "spins for ever, and no other thread can change that")
        .note("the program's whole state repeats, and no timeout is pending")
}

pub fn suspected_livelock(waiters: &[Waiter], names: &ThreadNames<'_>) -> Unconfirmed {
    let found = spinning(waiters, names, "was still spinning when the run was cut short");
    Unconfirmed { is_warning: true, ..found }.note(
        "the program's state does not repeat, so the loop may yet end; `--max-steps` allows more",
    )
}

fn spinning(waiters: &[Waiter], names: &ThreadNames<'_>, predicate: &str) -> Unconfirmed {
    let spins = |waiter: &Waiter| waiter.waits_for == WaitsFor::Spinning;
    let (mut found, first) = stuck(Kind::Livelock, waiters, spins, names);
    let name = first.map_or("a thread".into(), |waiter| names.quoted(waiter.at.0));
    found.finding.message = format!("{name} {predicate}");
    // Where in its loop a thread is caught is chance, so the loop is known by its function.
    let spinners = found.finding.sites.iter().filter(|site| site.access == "spin");
    let places = spinners.map(|site| site.caller.as_ref().unwrap_or(&site.location));
    let functions: BTreeSet<_> = places.map(|at| (at.function.clone(), 0)).collect();
    found.identity.1 = functions.into_iter().collect();
    found
}

/// A finding with every waiter and holder, led and identified by the waiters that `defines` picks.
fn stuck<'a>(
    kind: Kind,
    waiters: &'a [Waiter],
    defines: impl Fn(&Waiter) -> bool,
    names: &ThreadNames<'_>,
) -> (Unconfirmed, Option<&'a Waiter>) {
    let (defining, others): (Vec<_>, Vec<_>) = waiters.iter().partition(|waiter| defines(waiter));
    let ordered = || defining.iter().chain(&others).copied();
    let mut locks = LockNames::default();
    let mut parts: Vec<_> = ordered().map(|waiter| waits(waiter, &mut locks, names)).collect();
    for &holder in ordered().flat_map(Waiter::holders) {
        if parts.iter().all(|(shown, _)| *shown != holder) {
            parts.push(names.part(holder, "holds", format!("holds {}", locks.name(holder))));
        }
    }
    (Unconfirmed::new(kind, String::new(), parts, defining.len()), defining.first().copied())
}

fn waits(waiter: &Waiter, locks: &mut LockNames, names: &ThreadNames<'_>) -> Part {
    let (access, label) = match waiter.waits_for {
        WaitsFor::Lock(_) => ("lock", format!("waits for {}", locks.name(waiter.at))),
        WaitsFor::Actor(other) => ("join", format!("waits for {} to end", names.quoted(other))),
        WaitsFor::WakeUp if names.places.ends_scope(waiter.at.1.statement) => {
            ("join", "waits for the threads of this scope".into())
        }
        WaitsFor::WakeUp | WaitsFor::Waker => ("wait", "waits to be woken".into()),
        WaitsFor::Executor => ("wait", "is ready, but no thread is free to poll it".into()),
        WaitsFor::Io => ("wait", "waits for a file descriptor".into()),
        WaitsFor::Spinning if waiter.at.1.kind == OpKind::Sleep => {
            ("spin", "sleeps in a loop".into())
        }
        WaitsFor::Spinning if waiter.at.1.kind == OpKind::Wait => {
            ("spin", "waits in a loop".into())
        }
        WaitsFor::Spinning => ("spin", "spins".into()),
    };
    names.part(waiter.at, access, label)
}

/// Whether a step asks for or holds a read lock.
fn is_shared((_, op): &Step) -> bool {
    matches!(op.kind, OpKind::Lock(LockMode::Shared) | OpKind::Acquired(LockMode::Shared))
}

/// Letters for locks, in order of first mention.
#[derive(Default)]
struct LockNames(Vec<u64>);

impl LockNames {
    fn name(&mut self, step @ (_, op): Step) -> String {
        let index = self.0.iter().position(|&lock| lock == op.address).unwrap_or_else(|| {
            self.0.push(op.address);
            self.0.len() - 1
        });
        format!("lock {}{}", letter(index), if is_shared(&step) { " for reading" } else { "" })
    }
}
