//! Data races that a trace already has: conflicting accesses that the memory model leaves
//! unordered.
//!
//! Some can never be made adjacent, since one access waits to see a flag that is set after the
//! other. If that flag's orderings are too weak it is a race all the same, and on other hardware
//! the second access can see stale memory. This module also finds the flag.

use racefuzz_core::engine::{OpKind, Ordering, Step};
use racefuzz_core::trace::{Effect, Event};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Observed;
use super::conflicts::Pair;

/// How many distinct races one trace reports.
const MAX_RACES: usize = 32;

/// Two conflicting accesses that nothing orders.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unordered {
    /// The access that came first in the run.
    pub earlier: Step,
    /// The access that came second.
    pub later: Step,
    /// The atomic accesses that would order them if they were stronger.
    pub weaknesses: Vec<Weakness>,
}

/// An atomic access whose ordering is too weak.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Weakness {
    /// The access.
    pub at: Step,
    /// Its ordering.
    pub has: Ordering,
    /// What it lacks: `Release` or `Acquire`.
    pub needs: Ordering,
}

pub(super) fn find(observed: &Observed<'_>) -> Vec<Unordered> {
    let mut distinct = FxHashSet::default();
    let is_new_race = |pair: &&Pair| {
        let [a, b] = pair.events().map(|id| observed.event(id).as_done());
        pair.ordered_by.is_none()
            && a.races_with(&b)
            && distinct.insert((a.statement, b.statement))
            // `ordered_by` leaves out what the later event itself acquires, which may order the two after all.
            && !b.kind.acquires()
            && !may_be_in_destructor(observed, pair)
    };
    let races = observed.conflicts.pairs.iter().filter(is_new_race).take(MAX_RACES);
    let describe = |pair: &Pair| {
        let [earlier, later] = pair.events().map(|id| observed.event(id));
        let between = &observed.trace.events[pair.earlier.index()..pair.later.index()];
        Unordered {
            earlier: (earlier.actor, earlier.as_done()),
            later: (later.actor, later.as_done()),
            weaknesses: weaknesses(earlier, between, later),
        }
    };
    let paired: Vec<_> = races.map(describe).collect();
    let detected = (observed.trace.races.iter())
        .filter(|[earlier, later]| !distinct.contains(&(earlier.1.statement, later.1.statement)))
        .map(|&[earlier, later]| Unordered { earlier, later, weaknesses: Vec::new() });
    paired.into_iter().chain(detected).collect()
}

/// A drop comes after every other thread's use of the object. If the later access is followed by
/// its own thread's drop, and nothing in the trace can have handed the object over in between, then
/// something unseen did, such as `std`'s `Arc` under the shims. That may have been before the
/// access, so unless a weak atomic is to blame, such a race counts only if it can be forced.
fn may_be_in_destructor(observed: &Observed<'_>, pair: &Pair) -> bool {
    let [earlier, later] = pair.events().map(|id| observed.event(id));
    let (first, second) = (pair.earlier.index(), pair.later.index());
    let is_drop =
        |event: &Event| event.op.kind == OpKind::Dispose && event.op.address == later.op.address;
    let Some(length) = observed.trace.events[second..].iter().position(is_drop) else {
        return false;
    };
    let dropped = second + length;
    let synchronises = |event: &&Event| event.op.kind.is_atomic() || event.op.kind.is_request();
    let used_by_others: FxHashSet<_> = (observed.trace.events[first..dropped].iter())
        .filter(|event| event.actor != later.actor)
        .filter(|event| synchronises(event) || event.op.kind == OpKind::Unlock)
        .map(|event| event.op.address)
        .collect();
    let may_take_over = |event: &Event| {
        event.op.kind == OpKind::Join
            || synchronises(&event) && used_by_others.contains(&event.op.address)
    };
    let mut own = observed.trace.events[second..dropped].iter().filter(|e| e.actor == later.actor);
    observed.trace.events[dropped].actor == later.actor
        && !own.any(may_take_over)
        && weaknesses(earlier, &observed.trace.events[first..second], later).is_empty()
}

/// Finds the flag: the last atomic write by the actor of `earlier` that the actor of `later` read in
/// `between`. Returns those of the write and the read that are too weak.
fn weaknesses(earlier: &Event, between: &[Event], later: &Event) -> Vec<Weakness> {
    // Each write, and whether it releases by itself or through a fence before it.
    let mut writes: FxHashMap<u64, (&Event, Ordering, bool)> = FxHashMap::default();
    let mut fenced = false;
    let mut message = None;
    for event in between {
        let (from_writer, from_reader) = (event.actor == earlier.actor, event.actor == later.actor);
        match event.op.kind {
            OpKind::Fence(order) if from_writer => fenced |= order.releases(),
            OpKind::Fence(order) if from_reader => {
                if let Some((_, (_, _, acquires))) = &mut message {
                    *acquires |= order.acquires();
                }
            }
            _ if event.quiet => {}
            OpKind::Store(order) | OpKind::Update(order)
                if from_writer && event.effect != Effect::None =>
            {
                writes.entry(event.op.address).or_insert((
                    event,
                    order,
                    fenced || order.releases(),
                ));
            }
            OpKind::Load(order) | OpKind::Update(order) if from_reader => {
                if let Some(&write) = writes.get(&event.op.address) {
                    message = Some((write, (event, order, order.acquires())));
                }
            }
            _ => {}
        }
    }
    let Some((write, read)) = message else { return Vec::new() };
    [(write, Ordering::Release), (read, Ordering::Acquire)]
        .into_iter()
        .filter(|((_, _, strong_enough), _)| !strong_enough)
        .map(|((event, has, _), needs)| Weakness { at: (event.actor, event.op), has, needs })
        .collect()
}
