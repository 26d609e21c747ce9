//! What became of each candidate: the last columns of Table 1 in the RaceFuzzer paper.

use std::collections::BTreeMap;

use racefuzz_analysis::predict::Prediction;
use racefuzz_core::candidate::CandidateKind;
use racefuzz_core::run::{End, Outcome};
use racefuzz_core::scheduler::Progress;
use racefuzz_core::symbols::Statement;
use racefuzz_report::files::candidates::Written;
use racefuzz_report::{CandidateStatistics, CandidateStatus, Candidates, Location};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::describe::Places;

/// How many predicted candidates a report lists.
const MAX_LISTED: usize = 500;

/// Names the candidates that differ only in order, actor or occurrence, and are reported as one.
#[derive(Clone, Copy, Debug)]
pub struct FamilyId(usize);

type Statements = SmallVec<[Statement; 4]>;

enum Source {
    Predicted(CandidateKind, Statements),
    User(Written),
}

/// What is known of one family.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    /// The runs that were directed at it, those of them that hit it, and those that then failed.
    pub runs: u64,
    hits: u64,
    failures: u64,
    /// Whether all its statements have been seen to run.
    pub is_reached: bool,
    /// The highest that any of its predictions had.
    priority: f32,
}

#[derive(Default)]
pub struct Statistics {
    families: Vec<(Source, Counts)>,
    predicted: FxHashMap<(CandidateKind, Statements), FamilyId>,
}

impl Statistics {
    /// Enters a predicted candidate, and gives its family.
    pub fn add_predicted(&mut self, prediction: &Prediction) -> FamilyId {
        let key = (prediction.kind, prediction.statements.clone());
        let id = *self.predicted.entry(key).or_insert_with_key(|(kind, statements)| {
            self.families.push((Source::Predicted(*kind, statements.clone()), Counts::default()));
            FamilyId(self.families.len() - 1)
        });
        let counts = self.of_mut(id);
        (counts.is_reached, counts.priority) = (true, counts.priority.max(prediction.priority));
        id
    }

    /// Enters a candidate of the user's as a family of its own.
    pub fn add_written(&mut self, written: &Written) -> FamilyId {
        self.families.push((Source::User(written.clone()), Counts::default()));
        FamilyId(self.families.len() - 1)
    }

    pub fn of(&self, id: FamilyId) -> &Counts {
        &self.families[id.0].1
    }

    pub fn of_mut(&mut self, id: FamilyId) -> &mut Counts {
        &mut self.families[id.0].1
    }

    /// Counts a run whose last candidate is of this family.
    pub fn count(&mut self, id: FamilyId, outcome: &Outcome) {
        let Some(&progress) = outcome.progress.last() else { return };
        let has_failed = !matches!(outcome.end, End::Passed | End::CutShort(_) | End::Excused);
        let counts = self.of_mut(id);
        counts.runs += 1;
        counts.hits += u64::from(progress == Progress::Hit);
        counts.failures += u64::from(progress == Progress::Hit && has_failed);
    }

    /// How many families there are. Several may share their lines.
    pub fn families(&self) -> usize {
        self.families.len()
    }

    /// The user's candidates in their own order, and then the predicted ones, the worst first.
    pub fn report(&self, places: &Places<'_>) -> Candidates {
        let mut rows = Vec::new();
        // A line is compiled to many statements, and the user cannot tell them apart.
        let mut by_lines = BTreeMap::new();
        // Every await is reported from the same few lines of its executor, so the user's own stands for it.
        let site = |at| {
            places.hook(at).and_then(|_| places.users_line(at)).unwrap_or_else(|| places.of(at).0)
        };
        for (source, counts) in &self.families {
            match source {
                Source::User(written) => {
                    let sites = written.steps.iter().map(|step| Location {
                        file: step.at.file.clone(),
                        line: step.at.line,
                        ..Location::default()
                    });
                    rows.push(counts.row(written.kind, written.name.clone(), sites.collect()));
                }
                Source::Predicted(kind, statements) => {
                    let mut sites: Vec<_> = statements.iter().map(|&s| site(s)).collect();
                    if *kind != CandidateKind::Atomicity {
                        sites.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
                    }
                    let lines: Vec<_> = sites.iter().map(|at| (at.file.clone(), at.line)).collect();
                    let entry = by_lines.entry((*kind, lines));
                    entry.or_insert((sites, Counts::default())).1.add(counts);
                }
            }
        }
        let mut predicted: Vec<_> = by_lines
            .into_iter()
            .map(|((kind, _), (sites, counts))| (counts.priority, counts.row(kind, None, sites)))
            .collect();
        predicted.sort_by(|a, b| a.1.verdict.cmp(&b.1.verdict).then(b.0.total_cmp(&a.0)));
        let listed = rows.len() + MAX_LISTED;
        rows.extend(predicted.into_iter().map(|(_, row)| row));
        let confirmed = rows.iter().filter(|row| row.hits > 0).count() as u64;
        let predicted = rows.len() as u64;
        rows.truncate(listed);
        Candidates { predicted, confirmed, statistics: rows }
    }
}

impl Counts {
    /// Notes that the family has happened in a run that may not have been directed at it.
    pub fn confirm(&mut self) {
        (self.runs, self.hits) = (self.runs.max(1), self.hits.max(1));
    }

    fn add(&mut self, other: &Self) {
        self.runs += other.runs;
        self.hits += other.hits;
        self.failures += other.failures;
        self.is_reached |= other.is_reached;
        self.priority = self.priority.max(other.priority);
    }

    fn row(
        &self,
        kind: CandidateKind,
        name: Option<String>,
        sites: Vec<Location>,
    ) -> CandidateStatistics {
        let verdict = match self {
            Self { failures: 1.., .. } => CandidateStatus::Harmful,
            Self { hits: 1.., .. } => CandidateStatus::Harmless,
            Self { runs: 1.., .. } => CandidateStatus::Unconfirmed,
            Self { is_reached: true, .. } => CandidateStatus::Untried,
            _ => CandidateStatus::Unreached,
        };
        let Self { runs, hits, failures, .. } = *self;
        CandidateStatistics { kind, name, sites, verdict, runs, hits, failures }
    }
}
