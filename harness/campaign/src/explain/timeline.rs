//! From a run's log to its timeline.

use std::collections::BTreeMap;
use std::ops::Range;

use racefuzz_core::engine::{ActorId, Op, OpKind, Step};
use racefuzz_core::log::{Entry, EntryKind, LoggedSlice, SliceEnd};
use racefuzz_core::run::{End, WaitsFor};
use racefuzz_core::symbols::{Origin, Role, Site, Symbols};
use racefuzz_core::trace::Effect;
use racefuzz_report::Kind;
use racefuzz_report::timeline::{
    Action, LocationIndex, LockSpan, Object, ObjectIndex, PlaceIndex, Rerun, Slice, SliceEnding,
    StepIndex, Timeline, Wait,
};
use rustc_hash::FxHashMap;

use super::minimise::leading_turns;
use super::steps::Tables;
use super::{Showing, parts};
use crate::parties::Cast;

/// A timeline whose objects have no names yet, with what else its story needs to know.
pub struct Draft {
    pub timeline: Timeline,
    /// The address of each object.
    pub addresses: Vec<u64>,
    /// Whose code each place's location is.
    pub origins: Vec<Origin>,
    /// See [`Tables::called`].
    pub called: FxHashMap<PlaceIndex, LocationIndex>,
    /// For each step, the memory that it touches, and what it is for.
    pub touches: Vec<(Range<u64>, Role)>,
    /// The locks that the finding has named, in that order.
    pub named_locks: Vec<ObjectIndex>,
}

/// The timeline of `showing`, whose parties do `acts`.
pub fn draft(
    showing: &Showing,
    acts: &[Option<Step>],
    cast: &Cast<'_>,
    symbols: &dyn Symbols,
) -> Option<Draft> {
    let Showing { plan, outcome, sighting } = showing;
    let (log, finding) = (outcome.log.as_deref()?, &sighting.finding);
    let leading = leading_turns(log, &outcome.end);
    let is_proof = matches!(outcome.end, End::Livelock(_) | End::CutShort(_));
    let end = log.last_livelock_check.filter(|_| is_proof).map_or(u64::MAX, |(_, serial)| serial);
    let entries = &log.entries[..log.entries.partition_point(|entry| entry.serial < end)];
    let found = parts::find(finding.kind, acts, entries, log);
    let mut builder = Builder {
        tables: Tables::new(symbols, cast.places),
        touches: Vec::new(),
        serials: Vec::new(),
    };
    let mut decisive = vec![None; acts.len()];
    let roles: BTreeMap<_, _> =
        found.iter().zip(0..).filter_map(|(at, i)| Some(((*at)?, i))).collect();
    let action_of = |party: usize| match finding.sites[party].access.as_str() {
        "panic" => Some(Action::Panic),
        "crash" => Some(Action::Crash),
        "exit" => Some(Action::Exit),
        _ => None,
    };

    let sharing = Sharing::of(entries);
    let is_program =
        |id: ActorId| id == ActorId::ROOT || outcome.actors[id.index()].lineage.parent.is_some();
    let mut index = 0;
    for (number, taken) in leading.iter().enumerate() {
        let next_start = leading.get(number + 1).map_or(u64::MAX, |next| next.start);
        let first = builder.len();
        while let Some(entry) = entries.get(index).filter(|entry| entry.serial < next_start) {
            if let Some(&party) = roles.get(&index) {
                decisive[party] = builder.push(entry, action_of(party));
            } else if is_program(entry.actor) && sharing.shows(entry) {
                builder.push(entry, None);
            }
            index += 1;
        }
        let is_lost =
            entries.first().is_some_and(|entry| log.omitted > 0 && next_start <= entry.serial);
        if is_program(taken.actor) && !is_lost {
            let end =
                if number + 1 == leading.len() { SliceEnding::Over } else { builder.end_of(taken) };
            builder.close_turn(taken.actor, first, end);
        }
    }
    // What the run never got to log: a wait for a lock that was taken meanwhile, or a loser's access.
    for (party, act) in acts.iter().enumerate() {
        if let (Some((thread, op)), None) = (*act, found[party])
            && !matches!(op.kind, OpKind::Acquired(_))
            && match finding.kind {
                Kind::Deadlock | Kind::Livelock => true,
                Kind::DataRace => party == 1,
                _ => party == 0,
            }
        {
            let waits = matches!(finding.kind, Kind::Deadlock | Kind::Livelock)
                && (finding.sites[party].access != "spin" || op.kind == OpKind::Preempt);
            let happening =
                if waits { EntryKind::Blocks } else { EntryKind::Done(Effect::Changed) };
            let entry = Entry {
                serial: u64::MAX,
                actor: thread,
                op,
                kind: happening,
                read: None,
                written: None,
            };
            let first = builder.len();
            decisive[party] = builder.push(&entry, action_of(party));
            builder.close_turn(
                thread,
                first,
                if waits { SliceEnding::Blocked } else { SliceEnding::Over },
            );
        }
    }

    let Builder { mut tables, touches, serials } = builder;
    if let (Kind::Panic, Some(&Some(step)), Some(party)) =
        (finding.kind, decisive.first(), finding.sites.first())
    {
        // The report has the line that the panic printed, which is surer than the stack's.
        let origin = tables.origins[tables.timeline.steps[step as usize].place as usize];
        let place = tables.add_place(party.location.clone(), party.caller.clone(), None, origin);
        tables.timeline.steps[step as usize].place = place;
    }
    let locks = acts.iter().flatten().filter(|(_, op)| op.kind.is_request());
    let named_locks = locks.map(|(_, op)| tables.memory(op.address)).collect();
    let waits = waits(showing, acts, &mut tables);
    let timeline = Timeline {
        threads: (0..outcome.actors.len() as u32).map(|id| cast.name(ActorId(id))).collect(),
        holds: holds(&tables.timeline),
        decisive: decisive.into_iter().flatten().collect(),
        waits,
        omitted: log.omitted,
        rerun: Some(Rerun { plan: plan.clone(), serials }),
        ..tables.timeline
    };
    Some(Draft {
        timeline,
        addresses: tables.addresses,
        origins: tables.origins,
        called: tables.called,
        touches,
        named_locks,
    })
}

struct Builder<'a> {
    tables: Tables<'a>,
    touches: Vec<(Range<u64>, Role)>,
    serials: Vec<u64>,
}

impl Builder<'_> {
    fn len(&self) -> StepIndex {
        self.serials.len() as u32
    }

    /// Adds the step for `entry`, if there is one. It is `action`, if that is given.
    fn push(&mut self, entry: &Entry, action: Option<Action>) -> Option<StepIndex> {
        let action = action.or_else(|| self.tables.action(&entry.op, entry.kind))?;
        let step = self.tables.step(entry, action);
        self.tables.timeline.steps.push(step);
        self.touches.push((bytes(&entry.op), self.tables.role(&entry.op)));
        self.serials.push(entry.serial);
        Some(self.len() - 1)
    }

    fn end_of(&mut self, LoggedSlice { end: cause, pending, .. }: &LoggedSlice) -> SliceEnding {
        match cause {
            SliceEnd::Preempted => {
                let before = self.tables.action(pending, EntryKind::Done(Effect::Changed));
                let is_wait = before.is_none() && self.tables.role(pending) == Role::Signal;
                let before = if is_wait { Some(Action::Wait) } else { before };
                let object = before.and_then(|_| self.tables.object(pending));
                SliceEnding::Preempted {
                    place: self.tables.place(pending.statement),
                    before,
                    object,
                }
            }
            SliceEnd::Blocked => SliceEnding::Blocked,
            SliceEnd::GaveWay => SliceEnding::GaveWay,
            SliceEnd::Finished => SliceEnding::Finished,
            SliceEnd::Over => SliceEnding::Over,
        }
    }

    /// Ends a turn that began at step `first`. With no switch before it, it extends the last.
    fn close_turn(&mut self, ActorId(thread): ActorId, first: StepIndex, end: SliceEnding) {
        let (last, turns) = (self.len(), &mut self.tables.timeline.turns);
        let first =
            turns.pop_if(|turn| turn.thread == thread).map_or(first, |turn| turn.steps.start);
        turns.push(Slice { thread, steps: first..last, end });
    }
}

fn bytes(op: &Op) -> Range<u64> {
    op.address..op.address.saturating_add(op.size.into())
}

/// Who uses each word of memory.
struct Sharing(BTreeMap<u64, Users>);

#[derive(Clone, Copy)]
struct Users {
    first: ActorId,
    several: bool,
    written: bool,
}

impl Sharing {
    /// Of a larger access, only so many words count.
    const WORDS: usize = 8;

    fn words(op: &Op) -> Range<u64> {
        op.address / 8..bytes(op).end.div_ceil(8)
    }

    fn of(entries: &[Entry]) -> Self {
        let mut words = FxHashMap::default();
        for Entry { actor: thread, op, .. } in
            entries.iter().filter(|it| it.op.size > 0 && it.op.kind != OpKind::Free)
        {
            for word in Self::words(op).take(Self::WORDS) {
                let users = words.entry(word).or_insert(Users {
                    first: *thread,
                    several: false,
                    written: false,
                });
                users.several |= users.first != *thread;
                users.written |= !op.kind.only_reads();
            }
        }
        Self(words.into_iter().collect())
    }

    /// Whether `entry` belongs in a timeline. What only `std` does is a thread's start or end.
    fn shows(&self, Entry { actor: thread, op, .. }: &Entry) -> bool {
        let mut users = self.0.range(Self::words(op)).map(|(_, users)| users);
        op.statement.via != Site::NONE
            && match op.kind {
                OpKind::Free => users.any(|users| users.several || users.first != *thread),
                kind if kind.is_plain() => {
                    users.take(Self::WORDS).any(|it| it.several && it.written)
                }
                _ => true,
            }
    }
}

fn holds(timeline: &Timeline) -> Vec<LockSpan> {
    let mut holds = Vec::new();
    let mut open = FxHashMap::<ObjectIndex, Vec<usize>>::default();
    for (step, index) in timeline.steps.iter().zip(0..) {
        let Some(Object::Memory(lock)) = step.object else { continue };
        if matches!(step.action, Action::Lock | Action::LockShared) {
            open.entry(lock).or_default().push(holds.len());
            holds.push(LockSpan { lock, from: index, until: None });
        } else if let (Action::Unlock, Some(open)) = (step.action, open.get_mut(&lock)) {
            // Guards can be sent, so it may be another thread's hold that ends.
            let is_own =
                |&hold: &usize| timeline.steps[holds[hold].from as usize].thread == step.thread;
            if let Some(at) = open.iter().rposition(is_own).or(open.len().checked_sub(1)) {
                holds[open.remove(at)].until = Some(index);
            }
        }
    }
    holds
}

fn waits(showing: &Showing, acts: &[Option<Step>], tables: &mut Tables<'_>) -> Vec<Wait> {
    let (End::Deadlock(waiters) | End::Livelock(waiters) | End::CutShort(waiters)) =
        &showing.outcome.end
    else {
        return Vec::new();
    };
    let wait = |(party, act): (&racefuzz_report::Participant, &Option<Step>)| {
        let waiter = waiters.iter().find(|waiter| Some(waiter.at) == *act)?;
        let (thread, op) = waiter.at;
        let (lock, on) = match &waiter.waits_for {
            WaitsFor::Lock(holds) => {
                (Some(tables.memory(op.address)), holds.iter().map(|hold| hold.0.0).collect())
            }
            WaitsFor::Actor(other) => (None, vec![other.0]),
            _ => (None, Vec::new()),
        };
        Some(Wait {
            thread: thread.0,
            place: tables.place(op.statement),
            label: party.label.clone(),
            lock,
            on,
        })
    };
    showing.sighting.finding.sites.iter().zip(acts).filter_map(wait).collect()
}
