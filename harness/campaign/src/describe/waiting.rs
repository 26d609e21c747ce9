//! Deadlocks and livelocks: who waits for what, and who holds it.

use std::collections::BTreeSet;

use racefuzz_core::engine::{ActorId, OpKind, Step};
use racefuzz_core::run::{Waiter, WaitsFor, lock_cycle};
use racefuzz_core::symbols::LockMode;
use racefuzz_report::Kind;
use rustc_hash::FxHashSet;

use super::names::{Part, ThreadNames};
use super::objects::{is_parker, letter};
use super::unconfirmed::Unconfirmed;

const ALL_JOIN: &str = "every thread waits for another to end";

pub fn deadlock(waiters: &[Waiter], names: &ThreadNames<'_>) -> Unconfirmed {
    deadlock_due_to(waiters, |_| true, names)
}

/// A deadlock in which the blame goes first to the waiters that are `suspect`.
pub fn deadlock_due_to(
    waiters: &[Waiter],
    suspect: impl Fn(&Waiter) -> bool,
    names: &ThreadNames<'_>,
) -> Unconfirmed {
    let cycle = lock_cycle(waiters);
    let parent = |waiter: &Waiter| names.actors.get(waiter.at.0.index())?.lineage.parent;
    let parents: FxHashSet<_> = waiters.iter().map(parent).collect();
    // The idle workers of a pool may queue for the lock that one of them holds as it waits for work.
    let asleep = waiters.iter().filter(|it| it.waits_for == WaitsFor::WakeUp);
    let asleep: FxHashSet<_> = asleep.map(|it| it.at.0).collect();
    let queues_behind_its_like = |waiter: &Waiter| {
        // An unrolled loop spawns at several statements of one line.
        let role = |&(actor, op): &Step| {
            let spawned_at =
                names.actors.get(actor.index()).map(|it| names.places.of(it.spawned_at));
            (spawned_at, names.places.of(op.statement))
        };
        matches!(waiter.holders(), [hold] if asleep.contains(&hold.0) && role(hold) == role(&waiter.at))
    };
    // The waiters with the most blame define the bug. The others only pile up behind them.
    let blame = |waiter: &Waiter| {
        let statement = waiter.at.1.statement;
        let wait = match waiter.waits_for {
            WaitsFor::Lock(_) if queues_behind_its_like(waiter) => 0,
            WaitsFor::Lock(_) => 2,
            WaitsFor::WakeUp if !names.places.ends_scope(statement) => 1,
            WaitsFor::Io if names.places.involves_user(statement) => 1,
            _ => 0,
        };
        (
            cycle.contains(&waiter.at.0),
            suspect(waiter),
            wait,
            names.places.involves_user(statement) || !cycle.is_empty(),
            // A scope that is not inlined cannot be told from a wait for a child's message.
            waiter.waits_for != WaitsFor::WakeUp
                || !parents.contains(&Some(waiter.at.0))
                || names.places.is_in_condvar(statement),
        )
    };
    let most = waiters.iter().map(blame).max();
    let (mut found, first) =
        stuck(Kind::Deadlock, waiters, |waiter| Some(blame(waiter)) == most, names);
    found.finding.message = match first {
        _ if !cycle.is_empty() => ring(&cycle, waiters, names),
        Some(waiter) => headline(waiter, names),
        None => ALL_JOIN.into(),
    };
    found
}

/// The headline for a `cycle` among `waiters`, each of which wants a lock that the next holds.
pub fn ring(cycle: &[ActorId], waiters: &[Waiter], names: &ThreadNames<'_>) -> String {
    let noun = if cycle.iter().any(|&it| names.is_task(it)) { "tasks" } else { "threads" };
    match *cycle {
        [only] => {
            let request = waiters.iter().find(|waiter| waiter.at.0 == only);
            let lock = request.map_or("a lock that".into(), |it| a_lock_that(it, names));
            format!("{} asks again for {lock} it holds", names.quoted(only))
        }
        [_, _] => format!("two {noun} wait for each other's lock"),
        _ => format!("{} {noun} wait in a ring, each for the next one's lock", cycle.len()),
    }
}

/// The headline for a deadlock that is due to `waiter`.
pub fn headline(waiter: &Waiter, names: &ThreadNames<'_>) -> String {
    let name = names.quoted(waiter.at.0);
    match waiter.waits_for {
        WaitsFor::Lock(_) => {
            format!("{name} waits for {} is never released", a_lock_that(waiter, names))
        }
        WaitsFor::WakeUp => {
            format!("{name} waits{} for a wake-up that never comes", on(waiter, names))
        }
        WaitsFor::Io => format!("{name} waits for a file descriptor that no thread makes ready"),
        _ => ALL_JOIN.into(),
    }
}

/// The lock that `waiter` wants, with the start of a clause about it.
pub fn a_lock_that(waiter: &Waiter, names: &ThreadNames<'_>) -> String {
    let name = names.objects.name(&waiter.at.1);
    name.map_or("a lock that".into(), |name| format!("lock {name}, which"))
}

/// The words that say on what `waiter` waits or spins, after a space. Empty if that has no name, or is
/// only the thread's parker, which says less than the line does.
fn on(waiter: &Waiter, names: &ThreadNames<'_>) -> String {
    let name = names.objects.name(&waiter.at.1).filter(|name| !is_parker(name));
    name.map(|name| format!(" on {name}")).unwrap_or_default()
}

pub fn livelock(waiters: &[Waiter], names: &ThreadNames<'_>) -> Unconfirmed {
    spinning(waiters, spins, names, "spins for ever, and no other thread can change that")
        .note("the program's whole state repeats, and no timeout is pending")
}

pub fn suspected_livelock(waiters: &[Waiter], names: &ThreadNames<'_>) -> Unconfirmed {
    let found = spinning(waiters, spins, names, "was still spinning when the run was cut short");
    Unconfirmed { is_warning: true, ..found }.note(
        "the program's state does not repeat, so the loop may yet end; `--max-steps` allows more",
    )
}

fn spins(waiter: &Waiter) -> bool {
    waiter.waits_for == WaitsFor::Spinning
}

/// A livelock of the waiters that `defines` picks, with `predicate` in its headline.
pub fn spinning(
    waiters: &[Waiter],
    defines: impl Fn(&Waiter) -> bool,
    names: &ThreadNames<'_>,
    predicate: &str,
) -> Unconfirmed {
    let count = waiters.iter().filter(|waiter| defines(waiter)).count();
    let (mut found, first) = stuck(Kind::Livelock, waiters, defines, names);
    let name = first.map_or("a thread".into(), |waiter| names.quoted(waiter.at.0));
    found.finding.message = format!("{name} {predicate}");
    // Where in its loop a thread is caught is chance, so the loop is known by its function.
    let spinners = found.finding.sites.iter().take(count);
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
    let ordered = [&defining[..], &others].concat();
    let found =
        with_holders(kind, &ordered, defining.len(), names, |it, locks| waits(it, locks, names));
    (found, defining.first().copied())
}

/// A finding with the `part` of each waiter, and then the holders of their locks. The first `defining`
/// waiters identify it.
pub fn with_holders(
    kind: Kind,
    waiters: &[&Waiter],
    defining: usize,
    names: &ThreadNames<'_>,
    part: impl Fn(&Waiter, &mut LockNames) -> Part,
) -> Unconfirmed {
    let mut locks = LockNames::default();
    let mut parts: Vec<_> = waiters.iter().map(|waiter| part(waiter, &mut locks)).collect();
    for &holder in waiters.iter().flat_map(|waiter| waiter.holders()) {
        if parts.iter().all(|(shown, _)| *shown != holder) {
            parts.push(names.part(holder, "holds", format!("holds {}", locks.name(holder, names))));
        }
    }
    let found = Unconfirmed::new(kind, String::new(), parts, defining);
    let behind_writer =
        |waiter: &&Waiter| is_shared(&waiter.at) && waiter.holders().iter().any(is_shared);
    if kind == Kind::Deadlock && waiters.iter().any(behind_writer) {
        return found
            .note("a read lock is not given while a writer waits, even to a thread that has one");
    }
    found
}

pub fn waits(waiter: &Waiter, locks: &mut LockNames, names: &ThreadNames<'_>) -> Part {
    let (access, label) = match waiter.waits_for {
        WaitsFor::Lock(_) => ("lock", format!("waits for {}", locks.name(waiter.at, names))),
        WaitsFor::Actor(other) => ("join", format!("waits for {} to end", names.quoted(other))),
        WaitsFor::WakeUp if names.places.ends_scope(waiter.at.1.statement) => {
            ("join", "waits for the threads of this scope".into())
        }
        WaitsFor::WakeUp => ("wait", format!("waits{} to be woken", on(waiter, names))),
        WaitsFor::Waker => ("await", "waits to be woken".into()),
        WaitsFor::Executor => ("await", "is ready, but no thread is free to poll it".into()),
        WaitsFor::Io => ("wait", "waits for a file descriptor".into()),
        WaitsFor::Spinning if waiter.at.1.kind == OpKind::Sleep => {
            ("spin", "sleeps in a loop".into())
        }
        WaitsFor::Spinning if matches!(waiter.at.1.kind, OpKind::Wait | OpKind::Await) => {
            ("spin", "waits in a loop".into())
        }
        WaitsFor::Spinning => ("spin", format!("spins{}", on(waiter, names))),
    };
    names.part(waiter.at, access, label)
}

/// Whether a step asks for or holds a read lock.
fn is_shared((_, op): &Step) -> bool {
    matches!(op.kind, OpKind::Lock(LockMode::Shared) | OpKind::Acquired(LockMode::Shared))
}

/// Names locks. Those that the source does not name get letters, in order of first mention.
#[derive(Default)]
pub struct LockNames(Vec<u64>);

impl LockNames {
    pub fn name(&mut self, step @ (_, op): Step, names: &ThreadNames<'_>) -> String {
        let name = names.objects.name(&op).map_or_else(|| self.letter(op.address), str::to_owned);
        format!("lock {name}{}", if is_shared(&step) { " for reading" } else { "" })
    }

    fn letter(&mut self, address: u64) -> String {
        letter(self.0.iter().position(|&lock| lock == address).unwrap_or_else(|| {
            self.0.push(address);
            self.0.len() - 1
        }))
    }
}
