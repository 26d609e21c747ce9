//! Writing a run's log.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Delay, Entry, EntryKind, Inspector, Log, LoggedSlice, Moment, SliceEnd};
use crate::choice::{Answer, Choice, ChoiceId, ChoiceKind};
use crate::engine::{ActorId, Engine, Op, OpKind, Reason, Step};
use crate::schedule::{Arrivals, TimeSlice, Until};
use crate::symbols::{Site, Statement};
use crate::trace::{Effect, Event};

/// The most entries. At this many, most old plain accesses are dropped, and old steps if need be.
const MAX_ENTRIES: usize = 3 << 20;

/// How many of the latest entries are always kept.
const LATEST: usize = 1 << 18;

/// So many of an actor's first entries at a statement are kept too, and of its last. A race may be
/// followed by any amount of other work, and its accesses are most often among these.
const KEPT_PER_STATEMENT: u32 = 3;

/// How many of the first allocations are logged.
const MAX_ALLOCATIONS: usize = 1 << 18;

/// How many delays are described.
const MAX_DELAYS: usize = 64;

pub struct Logger {
    log: Log,
    keeps_entries: bool,
    pub inspector: Inspector,
    arrivals: Arrivals,
    /// The only sites at which a front end is sure to find the calling context, if there is a limit.
    sites_with_context: Option<FxHashSet<Site>>,
    /// The steps of the time slice that is under way, if one is, and the times that it has given way.
    open: Option<(u32, u32)>,
    is_fair: bool,
    /// The actors that a wake-up has reached rather than another, and that have not run since.
    chosen_waiters: FxHashSet<ActorId>,
    /// The address that the current step's atomic access is about to touch, and what is there.
    before_step: Option<(u64, u64)>,
    /// Whether the latest entry is a plain write. Its hook comes first, so its value is yet to come.
    awaits_value: bool,
}

impl Logger {
    pub fn new(keeps_entries: bool, sites_with_context: Option<FxHashSet<Site>>) -> Self {
        Self {
            log: Log::default(),
            keeps_entries,
            inspector: Inspector::default(),
            arrivals: Arrivals::default(),
            sites_with_context,
            open: None,
            is_fair: false,
            chosen_waiters: FxHashSet::default(),
            before_step: None,
            awaits_value: false,
        }
    }

    pub fn keeps_entries(&self) -> bool {
        self.keeps_entries
    }

    /// Logs no more operations, but still time slices and answers.
    pub fn stop_keeping_entries(&mut self) {
        self.settle_write();
        self.keeps_entries = false;
    }

    fn serial(&self) -> u64 {
        self.log.omitted + self.log.entries.len() as u64
    }

    fn peek(&self, op: &Op) -> Option<u64> {
        let is_number = self.keeps_entries && matches!(op.size, 1 | 2 | 4 | 8);
        is_number.then(|| (self.inspector.peek)(op.address, op.size))?
    }

    /// Passes `moment` on. The program has run since the last one, so a write has its value now.
    fn attend(&mut self, moment: Moment) {
        self.settle_write();
        (self.inspector.attend)(moment);
    }

    /// Hears that the running actor is about to do an operation that could be a step.
    #[cold]
    pub fn arrive(&mut self, step: Step) {
        self.attend(Moment::Arrives(step.0));
        self.arrivals.count(step);
    }

    /// Logs the `answer` to a `choice` of the running actor, whose next operation is `pending`.
    #[cold]
    pub fn answer(&mut self, (actor, pending): Step, choice: Choice, answer: Answer) {
        let is_plain = answer.option == 0;
        // That a wait may end early matters only if it then does; see `Self::delay`.
        if !is_plain && choice.kind() != ChoiceKind::Timeout {
            self.log.answers.push(answer);
        }
        let statement = match choice {
            Choice::Spurious { step: (actor, op), .. } if !is_plain => {
                return self.push(actor, op, EntryKind::Chooses(ChoiceKind::Spurious, 1));
            }
            Choice::Branch { site, .. } => {
                Statement { site: site.unwrap_or(Site::NONE), ..Statement::default() }
            }
            Choice::Pending { .. } | Choice::Delay if !is_plain => pending.statement,
            _ => return,
        };
        let kind = EntryKind::Chooses(choice.kind(), answer.option as u32);
        self.push(actor, Op::bare(OpKind::Await, statement), kind);
    }

    /// Hears that a wake-up has reached these `actors`, and left others waiting.
    pub fn choose_waiters(&mut self, actors: &[ActorId]) {
        self.chosen_waiters.extend(actors);
    }

    /// Logs a `delay`, and the `choice` that a replay needs for it.
    pub fn delay(&mut self, delay: Delay, choice: Option<ChoiceId>) {
        self.log.answers.extend(choice.map(|choice| Answer { choice, option: 1 }));
        if self.log.delays.len() < MAX_DELAYS && !delay.delayed.is_empty() {
            self.log.delays.push(delay);
        }
    }

    fn settle_write(&mut self) {
        if std::mem::take(&mut self.awaits_value)
            && let Some(last) = self.log.entries.len().checked_sub(1)
        {
            self.log.entries[last].written = self.peek(&self.log.entries[last].op);
        }
    }

    #[cold]
    pub fn record(&mut self, Event { actor, op, effect, quiet, missed, .. }: Event) {
        use OpKind::*;
        let matters = match op.kind {
            Acquired(_) | Unlock | Spawn | Join | Notify | Wake => true,
            // A request shows when it blocks or succeeds, and a wait when it blocks.
            TryLock(_) | Yield | External | Await => !quiet,
            kind => !quiet && (kind.is_plain() || kind.is_atomic()),
        };
        if !matters || !self.keeps_entries {
            return self.settle_write();
        }
        self.push(actor, op, EntryKind::Done(effect));
        let before = self.before_step.take().filter(|&(address, _)| address == op.address);
        let (read, written) = match op.kind {
            Read | VolatileRead => (self.peek(&op), None),
            Load(_) | Update(_) if effect == Effect::None => (self.peek(&op), None),
            Update(_) => (before.map(|(_, value)| value), self.peek(&op)),
            Store(_) => (None, self.peek(&op)),
            _ => (None, None),
        };
        self.awaits_value = matches!(op.kind, Write | VolatileWrite);
        if let Some(entry) = self.log.entries.last_mut() {
            (entry.read, entry.written, entry.missed) = (read, written, missed);
        }
    }

    #[cold]
    pub fn set_values(&mut self, read: u64, written: Option<u64>) {
        // An access before the first spawn has no entry, and must not lend its values to another.
        if let Some(entry) = self.log.entries.last_mut().filter(|it| it.op.kind.is_atomic()) {
            let is_store = matches!(entry.op.kind, OpKind::Store(_));
            (entry.read, entry.written) = ((!is_store).then_some(read), written);
        }
    }

    /// Logs an operation of the running actor.
    #[cold]
    pub fn push(&mut self, actor: ActorId, op: Op, kind: EntryKind) {
        if let Some(serial) = self.append(actor, op, kind) {
            self.attend(Moment::Logs(actor, serial));
        }
    }

    /// Logs an operation of an actor that may have stopped.
    fn push_aside(&mut self, actor: ActorId, op: Op, kind: EntryKind) {
        if let Some(serial) = self.append(actor, op, kind) {
            self.attend(Moment::LogsAside(serial));
        }
    }

    fn append(&mut self, actor: ActorId, op: Op, kind: EntryKind) -> Option<u64> {
        self.settle_write();
        if self.log.entries.len() == MAX_ENTRIES {
            self.make_room();
        }
        let entry =
            Entry { serial: self.serial(), actor, op, kind, read: None, written: None, missed: 0 };
        self.keeps_entries.then(|| self.log.entries.push(entry))?;
        Some(entry.serial)
    }

    fn make_room(&mut self) {
        let entries = &mut self.log.entries;
        let recent = entries[MAX_ENTRIES - LATEST].serial;
        let mut steps = entries.iter().filter(|entry| !entry.op.kind.is_plain());
        let oldest_step = steps.nth_back(MAX_ENTRIES / 2).map_or(0, |entry| entry.serial);
        // For each actor and statement, how many entries come before the current one, and how many after.
        let mut visits = FxHashMap::<_, (u32, u32)>::default();
        for entry in entries.iter() {
            visits.entry((entry.actor, entry.op.statement)).or_default().1 += 1;
        }
        entries.retain(|entry| {
            let (before, after) = visits.entry((entry.actor, entry.op.statement)).or_default();
            *after -= 1;
            let is_outermost = *before < KEPT_PER_STATEMENT || *after < KEPT_PER_STATEMENT;
            *before += 1;
            is_outermost
                || entry.serial >= if entry.op.kind.is_plain() { recent } else { oldest_step }
        });
        entries.drain(..entries.len().saturating_sub(MAX_ENTRIES * 3 / 4));
        self.log.whole_since = self.log.whole_since.max(oldest_step).max(entries[0].serial);
        self.log.omitted += (MAX_ENTRIES - entries.len()) as u64;
    }

    /// Logs that a heap `block` has been allocated.
    #[cold]
    pub fn allocate(&mut self, block: Op) {
        if self.keeps_entries && self.log.allocations.len() < MAX_ALLOCATIONS {
            self.log.allocations.push(block);
        }
    }

    /// Hears who takes the `next` step, whether the running actor `gives_way`, and whether the
    /// schedule has turned fair.
    #[cold]
    pub fn next_actor(
        &mut self,
        engine: &Engine,
        next: Option<ActorId>,
        gives_way: bool,
        is_fair: bool,
    ) {
        if is_fair && !self.is_fair {
            self.log.fair_since = Some((self.log.slices.len(), self.serial()));
        }
        self.is_fair = is_fair;
        self.settle_write();
        if let (Some((steps, yields)), Some(last)) = (&mut self.open, self.log.slices.last()) {
            if next == Some(last.actor) && engine.actor(last.actor).is_free() {
                (*steps, *yields) = (steps.saturating_add(1), *yields + gives_way as u32);
            } else if next.is_some() || !engine.actor(last.actor).is_free() {
                self.close(engine, gives_way);
            }
        }
        let Some(next) = next else { return };
        let actor = engine.actor(next);
        if self.open.is_none() {
            self.open = Some((1, 0));
            let slice = TimeSlice { actor: actor.lineage.key, until: Until::Stuck };
            let (pending, start) = (actor.pending, self.serial());
            let had_rivals = self.chosen_waiters.remove(&next)
                || engine.enabled().len() > 1
                || engine.any_postponed();
            self.log.slices.push(LoggedSlice {
                actor: next,
                slice,
                end: SliceEnd::Over,
                pending,
                start,
                is_forced: !had_rivals,
            });
            let has_waited = matches!(pending.kind, OpKind::Wait | OpKind::TryLock(_));
            if has_waited && self.was_blocked(next) && (actor.timed_out || actor.block.is_some()) {
                self.push_aside(next, pending, EntryKind::TimesOut);
            }
        }
        let is_update = matches!(actor.pending.kind, OpKind::Update(_));
        let value = is_update.then(|| self.peek(&actor.pending)).flatten();
        self.before_step = value.map(|value| (actor.pending.address, value));
    }

    /// Whether the time slice of `actor` before the current one ended in a wait.
    fn was_blocked(&self, actor: ActorId) -> bool {
        let earlier = self.log.slices.iter().rev().skip(1).find(|logged| logged.actor == actor);
        earlier.is_some_and(|logged| logged.end == SliceEnd::Blocked)
    }

    fn close(&mut self, engine: &Engine, gives_way: bool) {
        let (Some((steps, yields)), Some(logged)) = (self.open.take(), self.log.slices.last_mut())
        else {
            return;
        };
        let (id, actor) = (logged.actor, engine.actor(logged.actor));
        let site = actor.pending.statement.site;
        let has_context = self.sites_with_context.as_ref().is_none_or(|it| it.contains(&site));
        let place = self.arrivals.latest((id, actor.pending)).filter(|_| has_context);
        logged.pending = actor.pending;
        logged.end = match actor.block {
            _ if actor.finished => SliceEnd::Finished,
            // Whether an executor can get to a ready task is no property of that task's own.
            Some(block) if block.reason != Reason::Executor => SliceEnd::Blocked,
            _ if actor.is_waiting_actively() => SliceEnd::GaveWay,
            _ => SliceEnd::Preempted,
        };
        logged.is_forced &=
            matches!(logged.end, SliceEnd::Finished | SliceEnd::Blocked) && yields == 0;
        logged.slice.until = match logged.end {
            SliceEnd::Finished | SliceEnd::Blocked if yields > 0 => Until::Stuck,
            SliceEnd::Finished | SliceEnd::Blocked => Until::GivesWay,
            SliceEnd::GaveWay if gives_way && yields == 0 => Until::GivesWay,
            _ => place.unwrap_or(Until::Steps(steps)),
        };
        if actor.finished {
            self.attend(Moment::Finished(id));
        } else if actor.block.is_some_and(|block| block.reason == Reason::Mutex) {
            self.push_aside(id, actor.pending, EntryKind::Blocks);
        }
    }

    pub fn finish(mut self) -> Log {
        self.attend(Moment::Over);
        if let (Some((_, 0)), Some(last)) = (self.open, self.log.slices.last_mut()) {
            last.slice.until = Until::GivesWay;
        }
        self.log
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rare_access_is_kept_however_much_follows_it() {
        let mut logger = Logger::new(true, None);
        let mut write_at = |site| {
            let statement = Statement { site: Site(site), ..Statement::default() };
            logger.record(Event::new(ActorId::ROOT, Op::bare(OpKind::Write, statement)));
        };
        (0..100).for_each(|_| write_at(1));
        write_at(2);
        (0..MAX_ENTRIES).for_each(|_| write_at(1));
        let Log { entries, omitted, .. } = logger.finish();
        let serials = Vec::from_iter(entries.iter().take(4).map(|entry| entry.serial));
        assert_eq!(serials, [0, 1, 2, 100]);
        assert_eq!(entries.len() + omitted as usize, MAX_ENTRIES + 101);
        assert!(entries.len() < 2 * LATEST);
    }
}
