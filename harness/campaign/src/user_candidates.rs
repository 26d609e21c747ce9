//! Candidates that the user has written, by file and line.
//!
//! A line stands for the statements that runs are seen to execute there, at any depth of inlining
//! or as the call that leads to them. So a candidate can be forced once every line of it has been
//! observed, and becomes more exact as more is.

use std::collections::BTreeSet;

use racefuzz_core::candidate::{Candidate, CandidateKind, CandidateStep, Link, Resolution};
use racefuzz_core::engine::{ActorKey, OpKind};
use racefuzz_core::symbols::{Statement, Symbols};
use racefuzz_core::trace::Trace;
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
    /// Every statement seen so far, with what it does.
    observed: FxHashMap<Statement, OpKind>,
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
        for op in trace.events.iter().filter(|event| !event.quiet).map(|event| &event.op) {
            if op.size > 0 && self.observed.insert(op.statement, op.kind).is_none() {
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
        let steps = entry.written.steps.iter().zip(&entry.statements).enumerate();
        let steps = steps
            .map(|(index, (written, statements))| {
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
                let adjacent = index > 0 && kind != CandidateKind::Atomicity;
                CandidateStep {
                    party: party as u8,
                    adjacent,
                    link,
                    ..self.step(written, statements)
                }
            })
            .collect();
        let resolution =
            if kind == CandidateKind::Race { Resolution::Random } else { Resolution::InOrder };
        Some((next, Candidate { steps, resolution, forbidden: entry.written.atomic }))
    }

    fn step(&self, written: &WrittenStep, statements: &BTreeSet<Statement>) -> CandidateStep {
        // A line also loads the pointers that lead to its shared data, and releases its own locks.
        // An actor that is postponed there would never race with another.
        let rank = |statement: &Statement| {
            let kind = self.observed[statement];
            (kind != OpKind::Unlock, self.contended.contains(statement), !kind.is_plain())
        };
        let best = statements.iter().map(rank).max();
        let chosen = statements.iter().filter(|statement| Some(rank(statement)) == best);
        CandidateStep {
            statements: chosen.map(|statement| statement.key()).collect(),
            party: 0,
            actor: written.thread.as_deref().map(ActorKey::of_path),
            occurrence: written.occurrence.map(|nth| nth.saturating_sub(1)),
            adjacent: false,
            link: Link::None,
        }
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
