//! Candidates that the user has written, by file and line.
//!
//! A line stands for the statements that runs are seen to execute there, at any depth of inlining
//! or as the call that leads to them. So a candidate can be forced once every line of it has been
//! observed, and becomes more exact as more is.
//!
//! An await counts as a statement. It stands for all that its task does up to the next one.

use std::collections::BTreeSet;

use racefuzz_core::candidate::{Candidate, CandidateKind, CandidateStep, Link, Resolution};
use racefuzz_core::engine::{ActorKey, OpKind};
use racefuzz_core::symbols::{Statement, Symbols};
use racefuzz_core::trace::{Event, Trace};
use racefuzz_report::files::candidates::{Line, Unknown, Written, WrittenStep, locate};
use rustc_hash::{FxHashMap, FxHashSet};

/// `written` with each file spelled as the debug info has it, or the first line that is not there.
pub fn check_locations(
    written: &Written,
    known: &[(String, Vec<u32>)],
) -> Result<Written, Unknown> {
    let mut located = written.clone();
    for step in &mut located.steps {
        for line in [&mut step.at].into_iter().chain(&mut step.caller) {
            *line = locate(line, known)?;
        }
    }
    Ok(located)
}

/// One candidate of the user's.
pub struct Entry<'a> {
    written: &'a Written,
    /// For each step, the statements that have been seen at its line.
    statements: Vec<BTreeSet<Statement>>,
}

pub struct UserCandidates<'a> {
    symbols: &'a dyn Symbols,
    pub entries: Vec<Entry<'a>>,
    /// Every statement seen so far, with its first event.
    observed: FxHashMap<Statement, Event>,
    contended: FxHashSet<Statement>,
    /// The index of the entry that is next to be forced.
    cursor: usize,
}

impl<'a> UserCandidates<'a> {
    pub fn new(written: &'a [Written], symbols: &'a dyn Symbols) -> Self {
        let entry = |written: &'a Written| Entry {
            written,
            statements: vec![BTreeSet::new(); written.steps.len()],
        };
        Self {
            symbols,
            entries: written.iter().map(entry).collect(),
            observed: FxHashMap::default(),
            contended: FxHashSet::default(),
            cursor: 0,
        }
    }

    /// Learns from a trace and the statements that are `contended` in it. True if it has a new statement.
    pub fn absorb(&mut self, trace: &Trace, contended: &[Statement]) -> bool {
        self.contended.extend(contended);
        let before = self.observed.len();
        for event @ Event { op, .. } in trace.events.iter().filter(|event| !event.quiet) {
            if (op.size > 0 || event.is_await) && !self.observed.contains_key(&op.statement) {
                self.observed.insert(op.statement, *event);
                self.place(op.statement, op.kind);
            }
        }
        self.observed.len() > before
    }

    /// Adds a statement to the steps whose lines it is at.
    fn place(&mut self, statement: Statement, kind: OpKind) {
        let frames = statement.frames(self.symbols);
        let is_at = |line: &Line| frames.iter().any(|f| f.line == line.line && f.file == line.file);
        for entry in &mut self.entries {
            let fits_kind = entry.written.kind != CandidateKind::Deadlock || kind.is_request();
            for (step, statements) in entry.written.steps.iter().zip(&mut entry.statements) {
                if fits_kind && is_at(&step.at) && step.caller.as_ref().is_none_or(is_at) {
                    statements.insert(statement);
                }
            }
        }
    }

    /// The next candidate in rotation whose lines have all been seen, with its index.
    pub fn next(&mut self) -> Option<(usize, Candidate)> {
        let count = self.entries.len();
        let next = (0..count)
            .map(|n| (self.cursor + n) % count)
            .find(|&n| self.entries[n].is_reached())?;
        self.cursor = next + 1;
        let entry = &self.entries[next];
        let kind = entry.written.kind;
        let last = entry.statements.len() - 1;
        let chosen: Vec<_> = entry.statements.iter().map(|all| self.choose(all)).collect();
        // No object ties such steps together: an await has none unless it asks for a lock, and two
        // tasks may race in what they do after taking two different locks.
        let events = || chosen.iter().flatten();
        let is_unlinked = events().any(|event| event.op.size == 0)
            || kind == CandidateKind::Race && events().all(|event| event.is_await);
        let steps = entry.written.steps.iter().zip(&chosen).enumerate();
        let steps = steps
            .map(|(index, (written, events))| {
                let (party, link) = match kind {
                    _ if index == 0 => (0, Link::None),
                    CandidateKind::Race => (index, Link::Conflicts(0)),
                    CandidateKind::Deadlock if index == last => (index, Link::ClosesRing(0)),
                    CandidateKind::Deadlock => (index, Link::None),
                    CandidateKind::Atomicity if index == last => (0, Link::Encloses(0)),
                    // With several remote steps, which of them touches which variable is not said.
                    CandidateKind::Atomicity if last > 2 => (1, Link::None),
                    CandidateKind::Atomicity => (1, Link::SameObject(0)),
                };
                CandidateStep {
                    statements: events.iter().map(|event| event.op.statement.key()).collect(),
                    party: party as u8,
                    actor: written.thread.as_deref().map(ActorKey::of_path),
                    occurrence: written.occurrence.map(|nth| nth.saturating_sub(1)),
                    adjacent: index > 0 && kind != CandidateKind::Atomicity,
                    link: if is_unlinked { Link::None } else { link },
                }
            })
            .collect();
        let resolution =
            if kind == CandidateKind::Race { Resolution::Random } else { Resolution::InOrder };
        Some((next, Candidate { steps, resolution, forbidden: entry.written.atomic }))
    }

    /// The first events of those of a line's `statements` at which an actor is to be postponed.
    fn choose(&self, statements: &BTreeSet<Statement>) -> Vec<&Event> {
        // A line also loads the pointers that lead to its shared data, and releases its own locks.
        // An actor that is postponed there would never race with another.
        let rank = |Event { op, is_await, .. }: &Event| {
            let is_contended = self.contended.contains(&op.statement);
            // Only threads contend for an access, and tasks of one thread take turns only at awaits.
            let suits_its_actors = if is_contended { !is_await } else { *is_await };
            (op.kind != OpKind::Unlock, is_contended, !op.kind.is_plain(), suits_its_actors)
        };
        let events = || statements.iter().map(|statement| &self.observed[statement]);
        let best = events().map(rank).max();
        events().filter(|event| Some(rank(event)) == best).collect()
    }
}

impl Entry<'_> {
    /// Whether it is a race of these two statements, by any threads and at any occurrences.
    pub fn is_race_of(&self, a: &Statement, b: &Statement) -> bool {
        let is_general = |step: &WrittenStep| step.thread.is_none() && step.occurrence.is_none();
        let has = |a, b| self.statements[0].contains(a) && self.statements[1].contains(b);
        self.written.kind == CandidateKind::Race
            && self.written.steps.iter().all(is_general)
            && (has(a, b) || has(b, a))
    }

    /// Whether all its lines have been seen to run.
    pub fn is_reached(&self) -> bool {
        self.statements.iter().all(|statements| !statements.is_empty())
    }
}
