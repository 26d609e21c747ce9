//! Writing a run's log.

use super::log::{Cause, Entry, Happening, Inspector, Log, Moment, Taken};
use super::{Passes, is_waiting};
use crate::engine::{Engine, Op, OpKind, Reason, ThreadId};
use crate::plan::{Turn, Until};
use crate::trace::{Effect, Event};

/// The most entries. At this many, old plain accesses are dropped, and old steps if need be.
const MAX_ENTRIES: usize = 3 << 20;

/// How many of the latest entries are always kept.
const LATEST: usize = 1 << 18;

pub(super) struct Logger {
    log: Log,
    keeps_entries: bool,
    pub inspector: Inspector,
    /// The steps of the turn that is under way, if one is, and the times that it has given way.
    open: Option<(u32, u32)>,
    is_probing: bool,
    /// The address that the current step's atomic access is about to touch, and what is there.
    before_step: Option<(u64, u64)>,
    /// Whether the latest entry is a plain write. Its hook comes first, so its value is yet to come.
    awaits_value: bool,
}

impl Logger {
    pub fn new(keeps_entries: bool) -> Self {
        Self {
            log: Log::default(),
            keeps_entries,
            inspector: Inspector::default(),
            open: None,
            is_probing: false,
            before_step: None,
            awaits_value: false,
        }
    }

    pub fn keeps_entries(&self) -> bool {
        self.keeps_entries
    }

    fn serial(&self) -> u64 {
        self.log.omitted + self.log.entries.len() as u64
    }

    fn peek(&self, op: &Op) -> Option<u64> {
        let is_number = self.keeps_entries && matches!(op.size, 1 | 2 | 4 | 8);
        is_number.then(|| (self.inspector.peek)(op.address, op.size))?
    }

    /// Passes `moment` on. The program has run since the last one, so a write has its value now.
    pub fn attend(&mut self, moment: Moment) {
        self.settle_write();
        (self.inspector.attend)(moment);
    }

    fn settle_write(&mut self) {
        if std::mem::take(&mut self.awaits_value)
            && let Some(last) = self.log.entries.len().checked_sub(1)
        {
            self.log.entries[last].written = self.peek(&self.log.entries[last].op);
        }
    }

    #[cold]
    pub fn record(&mut self, Event { thread, op, effect, quiet, .. }: Event) {
        use OpKind::*;
        let matters = match op.kind {
            Acquired(_) | Unlock | Spawn | Join | Notify | Wake => true,
            // A request shows when it blocks or succeeds, and a wait when it blocks.
            TryLock(_) | Yield | External => !quiet,
            kind => !quiet && (kind.is_plain() || kind.is_atomic()),
        };
        if !matters || !self.keeps_entries {
            return self.settle_write();
        }
        self.push(thread, op, Happening::Done(effect));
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
            (entry.read, entry.written) = (read, written);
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

    /// Logs an operation of the running thread.
    #[cold]
    pub fn push(&mut self, thread: ThreadId, op: Op, happening: Happening) {
        if let Some(serial) = self.append(thread, op, happening) {
            self.attend(Moment::Logs(thread, serial));
        }
    }

    /// Logs an operation of a thread that may have stopped.
    fn push_aside(&mut self, thread: ThreadId, op: Op, happening: Happening) {
        if let Some(serial) = self.append(thread, op, happening) {
            self.attend(Moment::LogsAside(serial));
        }
    }

    fn append(&mut self, thread: ThreadId, op: Op, happening: Happening) -> Option<u64> {
        self.settle_write();
        if self.log.entries.len() == MAX_ENTRIES {
            self.make_room();
        }
        let entry =
            Entry { serial: self.serial(), thread, op, happening, read: None, written: None };
        self.keeps_entries.then(|| self.log.entries.push(entry))?;
        Some(entry.serial)
    }

    fn make_room(&mut self) {
        let entries = &mut self.log.entries;
        let recent = entries[MAX_ENTRIES - LATEST].serial;
        entries.retain(|entry| entry.serial >= recent || !entry.op.kind.is_plain());
        entries.drain(..entries.len().saturating_sub(MAX_ENTRIES * 3 / 4));
        self.log.omitted += (MAX_ENTRIES - entries.len()) as u64;
    }

    pub fn note_probe(&mut self, is_on: bool) {
        if is_on && !self.is_probing {
            self.log.last_probe = Some((self.log.turns.len(), self.serial()));
        }
        self.is_probing = is_on;
    }

    /// Hears who takes the next step. With `passes`, a turn that ends can name its place.
    pub fn choose(
        &mut self,
        engine: &Engine,
        next: Option<ThreadId>,
        gives_way: bool,
        passes: Option<&Passes>,
    ) {
        self.settle_write();
        if let (Some((steps, ways_given)), Some(last)) = (&mut self.open, self.log.turns.last()) {
            if next == Some(last.thread) && engine.thread(last.thread).is_free() {
                (*steps, *ways_given) = (steps.saturating_add(1), *ways_given + gives_way as u32);
            } else if next.is_some() || !engine.thread(last.thread).is_free() {
                self.close(engine, gives_way, passes);
            }
        }
        let Some(next) = next else { return };
        let thread = engine.thread(next);
        if self.open.is_none() {
            self.open = Some((1, 0));
            let turn = Turn { thread: thread.lineage.key, until: Until::Stuck };
            let (pending, start) = (thread.pending, self.serial());
            self.log.turns.push(Taken { thread: next, turn, cause: Cause::Over, pending, start });
            let has_waited = matches!(pending.kind, OpKind::Wait | OpKind::TryLock(_));
            if has_waited && self.was_blocked(next) && (thread.timed_out || thread.block.is_some())
            {
                self.push_aside(next, pending, Happening::TimesOut);
            }
        }
        let is_update = matches!(thread.pending.kind, OpKind::Update(_));
        let value = is_update.then(|| self.peek(&thread.pending)).flatten();
        self.before_step = value.map(|value| (thread.pending.address, value));
    }

    /// Whether the turn of `thread` before the current one ended in a wait.
    fn was_blocked(&self, thread: ThreadId) -> bool {
        let earlier = self.log.turns.iter().rev().skip(1).find(|taken| taken.thread == thread);
        earlier.is_some_and(|taken| taken.cause == Cause::Blocked)
    }

    fn close(&mut self, engine: &Engine, gives_way: bool, passes: Option<&Passes>) {
        let (Some((steps, ways_given)), Some(taken)) =
            (self.open.take(), self.log.turns.last_mut())
        else {
            return;
        };
        let (id, thread) = (taken.thread, engine.thread(taken.thread));
        let statement = thread.pending.statement.key();
        let place = passes.filter(|_| thread.pending.kind != OpKind::Preempt).and_then(|passes| {
            Some(Until::Reaches { statement, occurrence: passes.of(id, statement).checked_sub(1)? })
        });
        taken.pending = thread.pending;
        taken.cause = match thread.block {
            _ if thread.finished => Cause::Finished,
            Some(_) => Cause::Blocked,
            None if is_waiting(engine, id) => Cause::GaveWay,
            None => Cause::Preempted,
        };
        taken.turn.until = match taken.cause {
            Cause::Finished | Cause::Blocked if ways_given > 0 => Until::Stuck,
            Cause::Finished | Cause::Blocked => Until::GivesWay,
            Cause::GaveWay if gives_way && ways_given == 0 => Until::GivesWay,
            _ => place.unwrap_or(Until::Steps(steps)),
        };
        if thread.finished {
            self.attend(Moment::Finished(id));
        } else if thread.block.is_some_and(|block| block.reason == Reason::Gate) {
            self.push_aside(id, thread.pending, Happening::Blocks);
        }
    }

    pub fn finish(mut self) -> Log {
        self.attend(Moment::Over);
        if let (Some((_, 0)), Some(last)) = (self.open, self.log.turns.last_mut()) {
            last.turn.until = Until::GivesWay;
        }
        self.log
    }
}
