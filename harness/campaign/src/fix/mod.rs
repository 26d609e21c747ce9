//! Proposing the least change of memory orderings that mends a finding.
//!
//! The program is not rebuilt: a run can take the ordering at any site to be stronger than it is. The
//! search is guided by counterexamples, as in Kuperstein, Vechev and Yahav, "Automatic Inference of
//! Memory Fences", FMCAD 2010, though it samples where they check a model. It finds the weakest
//! orderings under which no known failing run fails, and has a fresh campaign judge them. What that
//! finds is one more known run.
//!
//! | File | Its job |
//! |---|---|
//! | `operations.rs` | Which orderings there are to change |
//! | `weaken.rs` | The weakest that pass the known runs |
//! | `judge.rs` | The fresh campaign |
//! | `strengthened.rs` | Runs with other orderings, and their budget |

mod judge;
mod operations;
mod strengthened;
mod weaken;

use std::time::Instant;

use racefuzz_core::engine::Ordering;
use racefuzz_core::plan::{Plan, Seed, Strengthening};
use racefuzz_core::run::Outcome;
use racefuzz_core::wire::Job;
use racefuzz_report::{Finding, Fix, FixStatus, Kind, Need, TestReport};

use self::judge::{Judge, Judgement};
use self::operations::{Operations, Orderings};
use self::strengthened::Strengthened;
use crate::budget::backstop;
use crate::describe::{Describer, Identity, Unconfirmed};
use crate::{Executor, Target};

/// How many findings of one test get a proposal. Each proposal is for the whole test.
const MAX_FINDINGS: usize = 4;

/// How many proposals for one finding may be refuted.
const MAX_ROUNDS: usize = 24;

/// Proposes orderings for the findings of `report` that need a stale read, or are data races that
/// stronger orderings would prevent. A proposal that is not ready by `deadline` is left out.
pub fn propose_fixes(
    target: &Target<'_>,
    report: &mut TestReport,
    executor: &mut dyn Executor,
    deadline: Option<Instant>,
) {
    let (describer, deadline) = (Describer::new(target), backstop(deadline));
    let eligible = report.findings.iter_mut().filter_map(|finding| {
        let seed: Seed = finding.seed.parse().ok()?;
        let is_unordered = finding.kind == Kind::DataRace && seed.check_ordering;
        (is_unordered || finding.needs.contains(&Need::StaleRead)).then_some((finding, seed))
    });
    for (finding, seed) in eligible.take(MAX_FINDINGS) {
        let mut proposer = Proposer {
            describer: &describer,
            executor: Strengthened::new(executor, deadline),
            operations: Operations::new(&describer.places),
            failing: Vec::new(),
            tried: Vec::new(),
            unrelated: Vec::new(),
        };
        match proposer.propose(finding, seed) {
            // Most data races have nothing to do with orderings, and need not say so.
            Some(Fix { status: FixStatus::Impossible, .. })
                if finding.fix.is_none() && !finding.needs.contains(&Need::StaleRead) => {}
            Some(fix) => finding.fix = Some(fix),
            None => {}
        }
    }
}

/// The search for one finding's fix. Its methods give `None` once no more runs can be made.
struct Proposer<'a> {
    describer: &'a Describer<'a>,
    executor: Strengthened<'a>,
    operations: Operations<'a>,
    /// The runs that are known to go wrong unless some orderings are stronger.
    failing: Vec<Seed>,
    /// The changes that those runs have had, each with how many of the first runs it has mended, or
    /// with `None` if it has failed one.
    tried: Vec<(Vec<Strengthening>, Option<usize>)>,
    /// The test's other bugs, which no ordering mends.
    unrelated: Vec<Unconfirmed>,
}

impl Proposer<'_> {
    fn propose(&mut self, finding: &Finding, seed: Seed) -> Option<Fix> {
        // The shortest run has no needless stale read, which might call for a needless change.
        let shortest = &finding.timeline.as_ref()?.rerun.as_ref()?.plan;
        let config = seed.plan.config;
        let mut counterexample = Seed { plan: Plan { logged: false, ..shortest.clone() }, ..seed };
        let (outcome, shown) = self.run(&counterexample, Vec::new(), true)?;
        let bug = shown.into_iter().find(|found| found.is(finding))?.identity;
        self.operations.learn(outcome.trace.as_ref()?);
        let judge = Judge::new(self.describer.target, config, &outcome);

        for _ in 0..MAX_ROUNDS {
            if !self.adopt(counterexample, &bug)? {
                return Some(Fix { status: FixStatus::Impossible, changes: Vec::new(), runs: 0 });
            }
            let orderings = self.weakest()?;
            let strengthenings = self.operations.strengthenings(&orderings);
            self.executor.strengthenings.clone_from(&strengthenings);
            let unrelated: Vec<_> = self.unrelated.iter().map(|it| &it.finding).collect();
            let is_unrelated = |found: &Finding| unrelated.iter().any(|it| is_alike(it, found));
            match judge.judge(&mut self.executor, &is_unrelated)? {
                Judgement::Refuted(seed) => counterexample = *seed,
                Judgement::Clean(status, runs) => {
                    // A run that ends in another bug may hide what comes after that.
                    let status = if unrelated.is_empty() { status } else { FixStatus::Searched };
                    let changes = self.operations.changes(&orderings);
                    return (!changes.is_empty()).then_some(Fix { status, changes, runs });
                }
            }
            let (outcome, _) = self.run(&counterexample, strengthenings, true)?;
            self.operations.learn(outcome.trace.as_ref()?);
        }
        None
    }

    /// Takes in a run that goes wrong. False if it shows `bug` whatever the orderings.
    fn adopt(&mut self, seed: Seed, bug: &Identity) -> Option<bool> {
        let shown = loop {
            let strongest = self.operations.strengthenings(&self.operations.strongest());
            let (outcome, shown) = self.run(&seed, strongest, true)?;
            // Without its stale reads, the run may get to operations that are not strengthened yet.
            if !self.operations.learn(outcome.trace.as_ref()?) || shown.is_empty() {
                break shown;
            }
        };
        let is_mendable = shown.iter().all(|found| found.identity != *bug);
        if !shown.is_empty() {
            self.unrelated.extend(shown);
            self.tried.clear();
        }
        self.failing.push(seed);
        Some(is_mendable)
    }

    /// The weakest orderings that mend the known runs. A greedy search depends on the order of the
    /// operations, so two orders are tried.
    fn weakest(&mut self) -> Option<Orderings> {
        let forward = self.operations.by_preference();
        let backward = forward.iter().copied().rev().collect();
        let mut results = Vec::new();
        for order in [forward, backward] {
            results.push(weaken::weakest(&order, &mut |it| self.mends_all(it).ok_or(())).ok()?);
        }
        results.into_iter().min_by_key(|orderings| {
            let changes = self.operations.changes(orderings);
            (changes.iter().filter(|it| it.to == Ordering::SeqCst).count(), changes.len())
        })
    }

    /// Whether none of the known runs goes wrong with these `orderings`.
    fn mends_all(&mut self, orderings: &[Ordering]) -> Option<bool> {
        let change = self.operations.strengthenings(orderings);
        let index = self.tried.iter().position(|it| it.0 == change).unwrap_or_else(|| {
            self.tried.push((change.clone(), Some(0)));
            self.tried.len() - 1
        });
        while let Some(mended) = self.tried[index].1
            && let Some(seed) = self.failing.get(mended).cloned()
        {
            let (_, shown) = self.run(&seed, change.clone(), seed.check_ordering)?;
            self.tried[index].1 = shown.is_empty().then_some(mended + 1);
        }
        Some(self.tried[index].1.is_some())
    }

    /// Makes the run of `seed` with a `change`. Gives its findings too, but for the unrelated ones.
    fn run(
        &mut self,
        seed: &Seed,
        change: Vec<Strengthening>,
        observe: bool,
    ) -> Option<(Outcome, Vec<Unconfirmed>)> {
        self.executor.strengthenings = change;
        let outcome = self.executor.try_once(&Job { plan: seed.plan.clone(), observe }).ok()??;
        let mut shown = self.describer.of_seed(seed, &outcome);
        shown.retain(|found| {
            !found.is_warning && self.unrelated.iter().all(|it| it.identity != found.identity)
        });
        Some((outcome, shown))
    }
}

/// Whether both findings are of one kind, and at the same places.
fn is_alike(a: &Finding, b: &Finding) -> bool {
    let is_within = |a: &Finding, b: &Finding| {
        a.sites.iter().all(|site| b.sites.iter().any(|other| other.location == site.location))
    };
    a.kind == b.kind && is_within(a, b) && is_within(b, a)
}
