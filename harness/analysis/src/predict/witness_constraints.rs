//! Witness constraints: the few steps that make a run follow a witness.
//!
//! Two schedules do the same if they agree on the order of conflicting events. So only the pairs
//! that pass a variable or a lock from one thread to another become steps, and of those only the
//! ones that earlier pairs, spawns and joins do not imply. A thread that the witness leaves out is
//! postponed where it would first get in the way. What precedes the first postponement needs no
//! steps, since the plan of the observed run repeats it.

use std::collections::{BTreeMap, BTreeSet};

use racefuzz_core::candidate::Candidate;
use racefuzz_core::engine::OpKind;
use racefuzz_core::vector_clock::VectorClock;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Observed;
use crate::dense::Dense;
use crate::import::RecordedRun;
use crate::trace::{Event, EventId, Space, Thread};

/// The most steps for one witness, since each lengthens the seed. The earliest are left to chance.
const MAX_STEPS: usize = 32;

/// How many events before the witness departs from the recording are looked at.
const LOOK_BACK: usize = 4096;

/// The candidate that runs the recording's events in `order`, whose first `prefix` are as recorded
/// and which ends at the run's events `goal`. None if postponing actors at those is enough.
pub(super) fn find(
    observed: &Observed<'_>,
    run: &RecordedRun,
    order: &[EventId],
    prefix: usize,
    goal: &[EventId],
) -> Option<Candidate> {
    let reordered: FxHashSet<_> = order[prefix..].iter().collect();
    let left_out = run.recording.events().skip(prefix).filter(|id| !reordered.contains(id));
    let all: Vec<_> = order.iter().copied().chain(left_out).collect();
    let origin = |place: usize| run.origin(all[place]);

    let mut postponed: FxHashSet<_> = goal.iter().map(|&id| observed.event(id).actor).collect();
    let mut walk = Walk::default();
    let mut pairs = Vec::new();
    for (place, id) in all.iter().enumerate().skip(prefix.saturating_sub(LOOK_BACK)) {
        let event = &run.recording.events[id.index()];
        let is_left_out = place >= order.len();
        for earlier in walk.visit(place, event, is_left_out) {
            if [earlier, place].iter().all(|&place| observed.can_postpone(origin(place)))
                && (!is_left_out || postponed.insert(observed.event(origin(place)).actor))
            {
                pairs.push([earlier, place]);
            }
        }
    }

    // A step postpones its actor on arrival, which may be long before the event happened.
    let arrival = |id: EventId| {
        let actor = observed.event(id).actor;
        let is_step = |event: &racefuzz_core::trace::Event| {
            event.actor == actor && !event.quiet && !event.op.kind.is_plain()
        };
        observed.trace.events[..id.index()].iter().rposition(is_step).unwrap_or(0)
    };
    let mut first_arrival = goal.iter().map(|&id| arrival(id)).min()?;
    let mut places = BTreeSet::new();
    for pair @ [_, later] in pairs.into_iter().rev() {
        if places.len() + 2 > MAX_STEPS || later < prefix && origin(later).index() < first_arrival {
            break;
        }
        places.extend(pair);
        first_arrival =
            pair.iter().map(|&place| arrival(origin(place))).fold(first_arrival, usize::min);
    }

    // One access may have become several events.
    let mut seen = FxHashSet::default();
    let events: Vec<_> = places.into_iter().map(origin).filter(|&id| seen.insert(id)).collect();
    let mut parties = FxHashMap::default();
    let step = |&id: &EventId| {
        let new = parties.len() as u8;
        observed.step(id, *parties.entry(observed.event(id).actor).or_insert(new))
    };
    let is_needed = events.iter().any(|id| !goal.contains(id));
    is_needed.then(|| Candidate::new(events.iter().map(step).collect()))
}

/// Each thread's latest use of a variable or lock, by whether it writes: its place, and its clock.
type Uses = BTreeMap<(Thread, bool), (usize, VectorClock)>;

/// What is known to precede each thread, in places of the witness.
#[derive(Default)]
struct Walk {
    clocks: Dense<VectorClock>,
    /// The uses of each object, by whether it is a lock and by its number.
    objects: FxHashMap<(bool, u32), Uses>,
}

impl Walk {
    /// The places of the witness's events that conflict with `event` and were not yet ordered
    /// before it.
    fn visit(&mut self, place: usize, event: &Event, is_left_out: bool) -> Vec<usize> {
        let (thread, other) = (event.thread, event.object as Thread);
        self.clocks.at(thread).learn(thread, place as u32);
        let is_lock = match event.space() {
            Some(Space::Thread) => {
                let (from, to) =
                    if event.op == OpKind::Join { (other, thread) } else { (thread, other) };
                self.clocks.pass(from, to, place as u32);
                return Vec::new();
            }
            Some(space) => space == Space::Lock,
            None => return Vec::new(),
        };
        let clock = self.clocks.at(thread);
        let uses = self.objects.entry((is_lock, event.object)).or_default();
        let writes = is_lock || event.writes();
        let conflicts = |wrote: bool| (wrote || writes) && event.op != OpKind::Unlock;
        let mut conflicting: Vec<_> = uses.iter().filter(|(key, _)| conflicts(key.1)).collect();
        // The latest first, since it may imply the others.
        conflicting.sort_unstable_by_key(|(_, (place, _))| std::cmp::Reverse(*place));
        let mut unordered = Vec::new();
        for (&(user, _), (earlier, its_clock)) in conflicting {
            if !clock.knows(user, *earlier as u32) {
                clock.join(its_clock);
                unordered.push(*earlier);
            }
        }
        if !is_left_out {
            uses.insert((thread, writes), (place, clock.clone()));
        }
        unordered
    }
}
