//! Candidates that the user has written, by file and line.
//!
//! A line stands for the statements that runs are seen to execute there, at any depth of inlining
//! or as the call that leads to them. So a candidate can be forced once every line of it has been
//! observed, and becomes more exact as more is.

use std::collections::BTreeSet;

use racefuzz_analysis::predict::Unordered;
use racefuzz_core::candidate::{Candidate, CandidateKind, CandidateStep, Link, Resolution};
use racefuzz_core::engine::{ActorKey, OpKind};
use racefuzz_core::symbols::{Statement, Symbols};
use racefuzz_core::trace::Trace;
use racefuzz_report::files::candidates::{Line, Unknown, Written, WrittenStep, locate};
use rustc_hash::{FxHashMap, FxHashSet};

use super::fates::{FamilyId, Fates};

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

struct Entry {
    written: Written,
    family: FamilyId,
    /// For each step, the statements that have been seen at its line.
    statements: Vec<BTreeSet<Statement>>,
}

pub(super) struct Given<'a> {
    symbols: &'a dyn Symbols,
    entries: Vec<Entry>,
    /// Every statement seen so far, with what it does.
    observed: FxHashMap<Statement, OpKind>,
    contended: FxHashSet<Statement>,
    turn: usize,
}

impl<'a> Given<'a> {
    pub fn new(written: &[Written], symbols: &'a dyn Symbols, fates: &mut Fates) -> Self {
        let entry = |written: &Written| Entry {
            written: written.clone(),
            family: fates.given(written),
            statements: vec![BTreeSet::new(); written.steps.len()],
        };
        Self {
            symbols,
            entries: written.iter().map(entry).collect(),
            observed: FxHashMap::default(),
            contended: FxHashSet::default(),
            turn: 0,
        }
    }

    /// Learns from a trace and the statements that are `contended` in it. Says how much was news.
    pub fn absorb(&mut self, trace: &Trace, contended: &[Statement], fates: &mut Fates) -> usize {
        self.contended.extend(contended);
        let before = self.observed.len();
        for op in trace.events.iter().filter(|event| !event.quiet).map(|event| &event.op) {
            if op.size > 0 && self.observed.insert(op.statement, op.kind).is_none() {
                self.place(op.statement, op.kind);
            }
        }
        self.entries.iter().filter(|e| e.is_reached()).for_each(|entry| fates.reach(entry.family));
        self.observed.len() - before
    }

    /// Adds a statement to the steps whose lines it is at.
    fn place(&mut self, statement: Statement, kind: OpKind) {
        let frames = statement.frames(self.symbols);
        let is_at = |line: &Line| frames.iter().any(|f| f.line == line.line && f.file == line.file);
        for entry in &mut self.entries {
            let fits_shape = entry.written.shape != CandidateKind::Deadlock || kind.is_request();
            for (step, statements) in entry.written.steps.iter().zip(&mut entry.statements) {
                if fits_shape && is_at(&step.at) && step.caller.as_ref().is_none_or(is_at) {
                    statements.insert(statement);
                }
            }
        }
    }

    /// Those of a trace's data `races` that the user has asked about. They need no forcing, and
    /// behind a flag whose ordering is too weak they could never be forced.
    pub fn confirm(&self, mut races: Vec<Unordered>, fates: &mut Fates) -> Vec<Unordered> {
        races.retain(|race| {
            let (a, b) = (&race.earlier.1.statement, &race.later.1.statement);
            let asked = self.entries.iter().filter(|entry| entry.is_race_of(a, b));
            asked.inspect(|entry| fates.confirm(entry.family)).count() > 0
        });
        races
    }

    /// The candidate whose turn it is, among those whose lines have all been seen.
    pub fn next(&mut self) -> Option<(FamilyId, Candidate)> {
        let count = self.entries.len();
        let turn =
            (0..count).map(|n| (self.turn + n) % count).find(|&n| self.entries[n].is_reached())?;
        self.turn = turn + 1;
        let entry = &self.entries[turn];
        let shape = entry.written.shape;
        let last = entry.statements.len() - 1;
        let steps = entry.written.steps.iter().zip(&entry.statements).enumerate();
        let steps = steps
            .map(|(index, (written, statements))| {
                let (party, link) = match shape {
                    _ if index == 0 => (0, Link::None),
                    CandidateKind::Race => (index, Link::Conflicts(0)),
                    CandidateKind::Deadlock if index == last => (index, Link::ClosesRing(0)),
                    CandidateKind::Deadlock => (index, Link::None),
                    CandidateKind::Atomicity if index == last => (0, Link::Encloses(0)),
                    // With several remote steps, which of them touches which variable is not said.
                    CandidateKind::Atomicity if last > 2 => (1, Link::None),
                    CandidateKind::Atomicity => (1, Link::SameObject(0)),
                };
                let adjacent = index > 0 && shape != CandidateKind::Atomicity;
                CandidateStep {
                    party: party as u8,
                    adjacent,
                    link,
                    ..self.step(written, statements)
                }
            })
            .collect();
        let resolution =
            if shape == CandidateKind::Race { Resolution::Random } else { Resolution::InOrder };
        Some((entry.family, Candidate { steps, resolution, forbidden: entry.written.atomic }))
    }

    fn step(&self, written: &WrittenStep, statements: &BTreeSet<Statement>) -> CandidateStep {
        // A line also loads the pointers that lead to its shared data, and releases its own locks.
        // A thread held there would never meet anyone.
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

impl Entry {
    /// Whether it is a race of these two, by any threads and at any occurrences.
    fn is_race_of(&self, a: &Statement, b: &Statement) -> bool {
        let is_general = |step: &WrittenStep| step.thread.is_none() && step.occurrence.is_none();
        let has = |a, b| self.statements[0].contains(a) && self.statements[1].contains(b);
        self.written.shape == CandidateKind::Race
            && self.written.steps.iter().all(is_general)
            && (has(a, b) || has(b, a))
    }

    fn is_reached(&self) -> bool {
        self.statements.iter().all(|statements| !statements.is_empty())
    }
}
