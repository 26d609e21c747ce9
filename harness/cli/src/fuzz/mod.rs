//! A search, from the build to the report.

mod case;
mod options;
mod results;

use std::hash::{BuildHasher, RandomState};
use std::num::NonZero;

use anyhow::{Context, Result};
use racefuzz_campaign::regressions::{FOLDER, Saved, Store};
use racefuzz_core::plan::RunConfig;
use racefuzz_report::files::settings::Overrides;
use racefuzz_report::verification::Verdict;
use racefuzz_report::{Scope, Shard, Status, TestReport};

use self::case::{Case, Shared};
pub use self::options::{Options, SearchOptions, StrategyOptions};
use self::results::Results;
use crate::build::{self, Selection};
use crate::exit::Exit;
use crate::files::CorpusFile;
use crate::files::cache::digest;
use crate::inputs::{SavedFailures, SettingsFile, UserCandidates};
use crate::output::{ProgressLine, Reporter, formats};
use crate::subjects::{Image, SubjectSpec};
use crate::{interrupt, suite};

/// What a search is for.
pub enum Purpose {
    FindBugs,
    /// To show that there are no bugs. A failure, if one is given, is tried first on every test.
    Verify(Option<Box<Saved>>),
}

/// Builds `selection`, searches the subjects that `spec` picks from it, and reports on them.
pub fn run(
    spec: &SubjectSpec,
    selection: &Selection,
    options: &Options,
    purpose: &Purpose,
) -> Result<Exit> {
    let Options { search, strategy, reports } = options;
    let candidates = strategy.candidates.as_deref().map(UserCandidates::read).transpose()?;
    strategy.corpus.as_deref().map(CorpusFile::prepare).transpose()?;
    let seed = search.seed.unwrap_or_else(fresh_seed);
    let scope = Scope { selection: selection.to_args(), shard: spec.shard(), ..Scope::default() };
    let mut reporter = Reporter::new(reports, Some(seed), scope)?;
    reporter.add_file(formats::candidates, strategy.save_candidates.as_deref())?;

    let build = build::build(selection, spec.goal(), &|name| spec.admits_doctest(name))?;
    let settings = SettingsFile::read(&build.workspace.root)?;
    let store = Store::new(build.workspace.root.join(FOLDER));
    let failures =
        if search.no_regressions { SavedFailures::default() } else { SavedFailures::read(&store)? };
    let groups = spec.select(&build)?;
    let images = groups.iter().map(|subjects| Image::load(subjects[0].artifact, &build));
    let images = images.collect::<Result<Vec<_>>>()?;
    let names: Vec<_> = groups.iter().flatten().map(|subject| &subject.name[..]).collect();
    if let Some(candidates) = &candidates {
        let orphans = candidates.orphans(&names)?.into_iter().filter(|_| spec.is_unfiltered());
        orphans.for_each(|text| reporter.warn(text));
    }
    let candidates = candidates.map(|candidates| candidates.locate(&images)).transpose()?;

    let all =
        || groups.iter().enumerate().flat_map(|(i, tests)| tests.iter().map(move |it| (i, it)));
    let identities = all().map(|(group, subject)| (images[group].fingerprint, &subject.name));
    reporter.lists_candidates = candidates.is_some();
    reporter.scope.build = Some(digest(Vec::from_iter(identities)));
    reporter.scope.workspace_folder = build.folder_in_repository();
    reporter.scope.proc_macro_crates_not_fuzzed = build.proc_macro_crates;
    let shared = Shared { spec, options, purpose, settings, failures, store, seed };
    let cases = spec.in_shard(all()).map(|(group, subject)| {
        Case::new(&shared, subject, &images[group], candidates.as_ref().map(|all| &all[group][..]))
    });

    interrupt::catch()?;
    fuzz(&Vec::from_iter(cases), search, purpose, &mut reporter)?;
    // A setting that matches nothing in this shard may match in another.
    if spec.shard().is_none_or(|shard| shard == Shard::WHOLE) {
        let unused = shared.settings.unused(&names, spec.is_unfiltered());
        unused.into_iter().for_each(|text| reporter.warn(text));
    }
    if spec.is_unfiltered() {
        shared.failures.orphans(&groups).into_iter().for_each(|text| reporter.warn(text));
    }
    reporter.finish()
}

/// Runs the campaigns of `cases`, and gives `reporter` a report on each.
fn fuzz(
    cases: &[Case<'_>],
    search: &SearchOptions,
    purpose: &Purpose,
    reporter: &mut Reporter,
) -> Result<()> {
    let mut resources = search.resources();
    for case in cases.iter().filter(|_| search.test_threads.is_none()) {
        let allowed = case.subject.test_threads()?.map_or(u32::MAX, NonZero::get);
        resources.tests_at_once = resources.tests_at_once.min(allowed);
    }
    // A test that was to be verified and has had no run is not verified.
    let with_verdict = |mut report: TestReport| {
        if matches!(purpose, Purpose::Verify(_)) && report.verdict.is_none() {
            (report.status, report.verdict) = (Status::Inconclusive, Some(Verdict::Inconclusive));
        }
        report
    };
    let subjects = cases.iter().map(|case| case.subject).collect();
    let mut results = Results::new(reporter, subjects, resources.total_time.is_none());
    let (mut entries, mut indices) = (Vec::new(), Vec::new());
    let searches_any = cases.iter().any(|case| case.reason_to_skip().is_none());
    for (index, case) in cases.iter().enumerate() {
        if let reason @ Some(_) = case.reason_to_skip() {
            let (name, status) = (case.subject.name.clone(), Status::Skipped);
            let report = TestReport { name, status, reason, ..TestReport::default() };
            // A test that the user has skipped fails `verify` only if all tests are skipped.
            let report = if searches_any { report } else { with_verdict(report) };
            results.add(index, case.subject.complete(report, case.image));
        } else {
            entries.push(case.entry());
            indices.push(index);
        }
    }
    let line = ProgressLine::new(entries.len());
    let done = |entry: usize, report| {
        let Case { subject, image, .. } = cases[indices[entry]];
        let report = subject.complete(with_verdict(report), image);
        line.count(|| results.add(indices[entry], report))
    };
    suite::fuzz(&entries, resources, &|test, now| line.show(test, now), done)
        .context("cannot start a thread")?;
    drop(line);
    results.finish();
    entries.iter().filter_map(|entry| entry.pool.deaths()).for_each(|text| reporter.warn(text));
    let corpora = entries.iter().filter_map(|entry| entry.corpus);
    corpora.flat_map(CorpusFile::take_warnings).for_each(|text| reporter.warn(text));
    Ok(())
}

/// A seed that is small, so that it is easy to type and exact in any JSON reader.
pub fn fresh_seed() -> u64 {
    RandomState::new().hash_one(()) >> 32
}

/// The run configuration that `chosen` asks for.
pub fn run_config(chosen: &Overrides) -> RunConfig {
    let usual = RunConfig::default();
    RunConfig {
        cpus: chosen.cpus.unwrap_or(usual.cpus),
        early_timeouts: chosen.early_timeouts.unwrap_or(usual.early_timeouts),
        task_order: chosen.task_order.unwrap_or(usual.task_order),
        max_delay: chosen.max_delay.unwrap_or(usual.max_delay),
        memory_model: chosen.memory_model.unwrap_or(usual.memory_model),
        spurious: chosen.no_spurious.map_or(usual.spurious, |is_off| !is_off),
        max_steps: chosen.max_steps.unwrap_or(usual.max_steps),
        ..usual
    }
}
