//! What became of each candidate: the last columns of Table 1 in the RaceFuzzer paper.

use std::collections::BTreeMap;

use racefuzz_core::candidate::CandidateKind;
use racefuzz_core::scheduler::Progress;
use racefuzz_core::symbols::Statement;
use racefuzz_report::files::candidates::Written;
use racefuzz_report::{CandidateStatistics, CandidateStatus, Candidates, Location};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::parties::Places;

/// How many fates of predicted candidates a report lists.
const MAX_LISTED: usize = 500;

/// The candidates that differ only in order, thread or occurrence, and are reported as one.
#[derive(Clone, Copy, Debug)]
pub(super) struct FamilyId(usize);

type Statements = SmallVec<[Statement; 4]>;

enum Source {
    Predicted(CandidateKind, Statements),
    Given(Written),
}

#[derive(Clone, Copy, Default)]
struct Tally {
    runs: u64,
    hits: u64,
    failures: u64,
    reached: bool,
    promise: f32,
}

#[derive(Default)]
pub(super) struct Fates {
    families: Vec<(Source, Tally)>,
    predicted: FxHashMap<(CandidateKind, Statements), FamilyId>,
}

impl Fates {
    /// The family of a predicted candidate.
    pub fn predicted(
        &mut self,
        shape: CandidateKind,
        statements: Statements,
        promise: f32,
    ) -> FamilyId {
        let new = FamilyId(self.families.len());
        let id = *self.predicted.entry((shape, statements.clone())).or_insert(new);
        if id.0 == new.0 {
            self.families.push((Source::Predicted(shape, statements), Tally::default()));
        }
        let tally = &mut self.families[id.0].1;
        (tally.reached, tally.promise) = (true, tally.promise.max(promise));
        id
    }

    /// A family of its own for a candidate that the user gave.
    pub fn given(&mut self, written: &Written) -> FamilyId {
        self.families.push((Source::Given(written.clone()), Tally::default()));
        FamilyId(self.families.len() - 1)
    }

    /// Notes that all statements of a family have been seen to run.
    pub fn reach(&mut self, id: FamilyId) {
        self.families[id.0].1.reached = true;
    }

    /// Notes that a family has happened in a run that may not have been directed at it.
    pub fn confirm(&mut self, id: FamilyId) {
        let tally = &mut self.families[id.0].1;
        (tally.runs, tally.hits) = (tally.runs.max(1), tally.hits.max(1));
    }

    /// Counts a run that was directed at a family.
    pub fn count(&mut self, id: FamilyId, progress: Progress, failed: bool) {
        let tally = &mut self.families[id.0].1;
        tally.runs += 1;
        tally.hits += u64::from(progress == Progress::Hit);
        tally.failures += u64::from(progress == Progress::Hit && failed);
    }

    /// How many runs have been directed at a family.
    pub fn runs(&self, id: FamilyId) -> u64 {
        self.families[id.0].1.runs
    }

    /// How many families there are. Several may share their lines.
    pub fn len(&self) -> u64 {
        self.families.len() as u64
    }

    pub fn report(&self, places: &Places<'_>) -> Candidates {
        let mut fates = Vec::new();
        // A line is compiled to many statements, and the user cannot tell them apart.
        let mut by_lines = BTreeMap::new();
        for (source, tally) in &self.families {
            match source {
                Source::Given(written) => {
                    let sites = written.steps.iter().map(|step| Location {
                        file: step.at.file.clone(),
                        line: step.at.line,
                        ..Location::default()
                    });
                    fates.push(tally.fate(written.shape, written.name.clone(), sites.collect()));
                }
                Source::Predicted(shape, statements) => {
                    let mut sites: Vec<_> = statements.iter().map(|&s| places.of(s).0).collect();
                    if *shape != CandidateKind::Atomicity {
                        sites.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
                    }
                    let lines: Vec<_> = sites.iter().map(|at| (at.file.clone(), at.line)).collect();
                    by_lines
                        .entry((*shape, lines))
                        .or_insert((sites, Tally::default()))
                        .1
                        .add(tally);
                }
            }
        }
        let mut predicted: Vec<_> = by_lines
            .into_iter()
            .map(|((shape, _), (sites, tally))| (tally.promise, tally.fate(shape, None, sites)))
            .collect();
        predicted.sort_by(|a, b| a.1.verdict.cmp(&b.1.verdict).then(b.0.total_cmp(&a.0)));
        let listed = fates.len() + MAX_LISTED;
        fates.extend(predicted.into_iter().map(|(_, fate)| fate));
        let confirmed = fates.iter().filter(|fate| fate.hits > 0).count() as u64;
        let predicted = fates.len() as u64;
        fates.truncate(listed);
        Candidates { predicted, confirmed, fates }
    }
}

impl Tally {
    fn add(&mut self, other: &Tally) {
        self.runs += other.runs;
        self.hits += other.hits;
        self.failures += other.failures;
        self.reached |= other.reached;
        self.promise = self.promise.max(other.promise);
    }

    fn fate(
        &self,
        shape: CandidateKind,
        name: Option<String>,
        sites: Vec<Location>,
    ) -> CandidateStatistics {
        let verdict = match self {
            Tally { failures: 1.., .. } => CandidateStatus::Harmful,
            Tally { hits: 1.., .. } => CandidateStatus::Harmless,
            Tally { runs: 1.., .. } => CandidateStatus::Unconfirmed,
            Tally { reached: true, .. } => CandidateStatus::Untried,
            _ => CandidateStatus::Unreached,
        };
        CandidateStatistics {
            shape,
            name,
            sites,
            verdict,
            runs: self.runs,
            hits: self.hits,
            failures: self.failures,
        }
    }
}
