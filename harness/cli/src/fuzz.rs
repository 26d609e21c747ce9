//! A search, from the build to the report.

use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::num::NonZero;

use racefuzz_campaign::regressions::Saved;
use racefuzz_campaign::{Budget, Settings};
use racefuzz_core::plan::RunConfig;
use racefuzz_report::files::candidates::Written;
use racefuzz_report::files::settings::Overrides;
use racefuzz_report::verification::Verdict;
use racefuzz_report::{Finding, Report, Shard, Status, TestReport};
use twox_hash::XxHash3_64;

use crate::args::{Common, Fuzzing, Steering};
use crate::build::{self, Goal};
use crate::error::Error;
use crate::inputs::{Failures, Given, Project};
use crate::interrupt;
use crate::printer::Printer;
use crate::progress::ProgressLine;
use crate::results::Results;
use crate::subjects::{Image, Subject};
use crate::suite::{self, Entry};
use crate::wanted::Wanted;
use crate::worker::Pool;

/// What a search is for.
pub struct Mission {
    steering: Steering,
    verifies: bool,
    /// A failure to try first, whichever of the selected tests it is from.
    origin: Option<Saved>,
}

impl Mission {
    /// To find bugs.
    pub fn search(steering: Steering) -> Self {
        Self { steering, verifies: false, origin: None }
    }

    /// To show that there are none.
    pub fn verify(origin: Option<Saved>) -> Self {
        Self { steering: Steering::default(), verifies: true, origin }
    }
}

pub fn run(
    wanted: Wanted,
    mission: Mission,
    fuzzing: &Fuzzing,
    common: &Common,
) -> Result<Report, Error> {
    let steering = &mission.steering;
    let given = steering.candidates.as_deref().map(Given::read).transpose()?;
    // Small, so that it is easy to type and exact in any JSON reader.
    let seed = fuzzing.seed.unwrap_or_else(|| RandomState::new().hash_one(()) >> 32);
    let mut printer = Printer::new(common, Some(seed))?;
    printer.save_candidates(steering.save_candidates.as_deref())?;
    let goal = if matches!(wanted, Wanted::Tests(_)) { Goal::Tests } else { Goal::Program };
    let build = build::build(&common.selection, goal)?;
    let project = Project::read(&build.workspace_root)?;
    let failures = Failures::read(&build.workspace_root, fuzzing)?;
    let groups = wanted.select(&build)?;
    let images = groups.iter().map(|subjects| Image::load(subjects[0].artifact, &build));
    let images = images.collect::<Result<Vec<_>, _>>()?;
    let names: Vec<_> = groups.iter().flatten().map(|subject| &subject.name[..]).collect();
    let strays = given.as_ref().map(|given| given.strays(&names)).transpose()?;
    let strays = strays.into_iter().flatten().filter(|_| wanted.is_unfiltered());
    strays.for_each(|text| printer.warn(text));
    let given = given.map(|given| given.locate(&images)).transpose()?;

    printer.show_fates = given.is_some();
    printer.scope.build = Some(identify(&groups, &images));
    printer.scope.workspace_folder = build.folder_in_repository();
    printer.scope.shard = wanted.shard();
    printer.scope.doctests_not_fuzzed = build.doctests;
    printer.scope.proc_macro_crates_not_fuzzed = build.proc_macro_crates;
    let shard = wanted.shard().unwrap_or(Shard::WHOLE);
    let fuzzer = Fuzzer {
        wanted: &wanted,
        mission: &mission,
        fuzzing,
        project: &project,
        failures: &failures,
        seed,
    };
    let all = groups
        .iter()
        .enumerate()
        .flat_map(|(group, tests)| tests.iter().map(move |test| (group, test)));
    let cases: Vec<_> = all
        .enumerate()
        .filter(|&(place, _)| shard.has(place))
        .map(|(_, (group, test))| {
            fuzzer.case(test, &images[group], given.as_ref().map(|given| &given[group][..]))
        })
        .collect();

    interrupt::catch()?;
    fuzzer.fuzz(&cases, &mut printer)?;
    // What is of no use here may be of use in another shard.
    if shard == Shard::WHOLE {
        project
            .unused(&names, wanted.is_unfiltered())
            .into_iter()
            .for_each(|text| printer.warn(text));
    }
    if wanted.is_unfiltered() {
        failures.strays(&groups).into_iter().for_each(|text| printer.warn(text));
    }
    printer.finish()
}

/// The machine and the limits that `chosen` asks for.
pub fn world(chosen: &Overrides) -> RunConfig {
    let usual = RunConfig::default();
    RunConfig {
        cpus: chosen.cpus.unwrap_or(usual.cpus),
        early_timeouts: chosen.early_timeouts.unwrap_or(usual.early_timeouts),
        max_steps: chosen.max_steps.unwrap_or(usual.max_steps),
        ..usual
    }
}

/// A hash of the executables and of the tests that are selected from them.
fn identify(groups: &[Vec<Subject<'_>>], images: &[Image]) -> String {
    let mut hasher = XxHash3_64::new();
    for (subjects, image) in groups.iter().zip(images) {
        image.fingerprint.hash(&mut hasher);
        subjects.iter().for_each(|subject| subject.name.hash(&mut hasher));
    }
    format!("{:016x}", hasher.finish())
}

struct Fuzzer<'a> {
    wanted: &'a Wanted,
    mission: &'a Mission,
    fuzzing: &'a Fuzzing,
    project: &'a Project,
    failures: &'a Failures,
    seed: u64,
}

/// A test, and what the user has said about it.
struct Case<'a> {
    subject: &'a Subject<'a>,
    image: &'a Image,
    chosen: Overrides,
    given: Option<Vec<Written>>,
    saved: Vec<Saved>,
    is_suppressed: Box<dyn Fn(&Finding) -> bool + Sync + 'a>,
}

impl<'a> Fuzzer<'a> {
    fn case(
        &self,
        subject: &'a Subject<'a>,
        image: &'a Image,
        given: Option<&[Written]>,
    ) -> Case<'a> {
        let (name, project) = (&subject.name, self.project);
        let is_for_it = |written: &&Written| written.test.as_ref().is_none_or(|test| test == name);
        let mut written = project.overrides(name);
        if self.mission.verifies {
            // What suits a sample of schedules is no budget for all of them.
            (written.runs, written.time) = (None, None);
        }
        let (origin, mut saved) = (self.mission.origin.as_ref(), self.failures.of(subject));
        saved.retain(|saved| origin.is_none_or(|origin| origin.failure != saved.failure));
        Case {
            subject,
            image,
            chosen: self.fuzzing.overrides(&self.mission.steering).over(written),
            given: given.map(|given| given.iter().filter(is_for_it).cloned().collect()),
            saved: origin.cloned().into_iter().chain(saved).collect(),
            is_suppressed: Box::new(move |finding| project.suppresses(name, finding)),
        }
    }

    fn fuzz(&self, cases: &[Case<'_>], printer: &mut Printer) -> Result<(), Error> {
        let mut means = self.fuzzing.means();
        for case in cases.iter().filter(|_| self.fuzzing.test_threads.is_none()) {
            let allowed = case.subject.test_threads()?.map_or(u32::MAX, NonZero::get);
            means.tests_at_once = means.tests_at_once.min(allowed);
        }
        let subjects = cases.iter().map(|case| case.subject).collect();
        let mut results = Results::new(printer, subjects, means.total_time.is_none());
        let (mut entries, mut places) = (Vec::new(), Vec::new());
        let takes_any = cases.iter().any(|case| self.reason_to_skip(case).is_none());
        for (place, case) in cases.iter().enumerate() {
            if let reason @ Some(_) = self.reason_to_skip(case) {
                let (name, status) = (case.subject.name.clone(), Status::Skipped);
                let report = TestReport { name, status, reason, ..TestReport::default() };
                // The user has left it out, which stands in the way only if nothing else is left.
                let report = if takes_any { report } else { self.with_verdict(report) };
                results.add(place, case.subject.complete(report, case.image));
            } else {
                entries.push(self.entry(case));
                places.push(place);
            }
        }
        let line = ProgressLine::new(entries.len());
        let done = |entry: usize, report| {
            let Case { subject, image, .. } = cases[places[entry]];
            let report = subject.complete(self.with_verdict(report), image);
            line.count(|| results.add(places[entry], report))
        };
        suite::fuzz(&entries, means, &|test, now| line.show(test, now), done)
            .map_err(Error::Threads)?;
        drop(line);
        results.finish();
        entries.iter().filter_map(|entry| entry.pool.deaths()).for_each(|text| printer.warn(text));
        Ok(())
    }

    /// A test that was to be verified and has had no run is not verified.
    fn with_verdict(&self, report: TestReport) -> TestReport {
        match self.mission.verifies && report.verdict.is_none() {
            true => {
                let (status, verdict) = (Status::Inconclusive, Some(Verdict::Inconclusive));
                TestReport { status, verdict, ..report }
            }
            false => report,
        }
    }

    fn reason_to_skip(&self, case: &Case<'_>) -> Option<String> {
        if case.subject.ignored && !self.wanted.runs_ignored() {
            Some("it is marked `#[ignore]`".into())
        } else if case.given.as_ref().is_some_and(Vec::is_empty) {
            Some("none of the given candidates is for it".into())
        } else {
            case.chosen.skip.clone()
        }
    }

    fn entry<'b>(&'b self, case: &'b Case<'b>) -> Entry<'b> {
        let Case { subject, image, chosen, given, saved, is_suppressed } = case;
        let verifies = self.mission.verifies;
        let settings = Settings {
            seed: self.seed,
            budget: match self.fuzzing.means().total_time {
                Some(_) => Budget { runs: chosen.runs, time: chosen.time },
                None => Budget::new(chosen.runs, chosen.time, verifies),
            },
            strategy: chosen.strategy.unwrap_or_default(),
            verifies,
            bounds: self.fuzzing.bounds(verifies),
            solver: Default::default(),
            predictor: chosen.predictor.unwrap_or_default(),
            config: RunConfig {
                recognise_locks: !self.fuzzing.no_lock_recognition,
                ..world(chosen)
            },
            keep_going: chosen.keep_going.unwrap_or(false),
            given: given.as_deref(),
            saved,
            is_suppressed,
        };
        let pool = Pool::new(subject, image, self.fuzzing.limits);
        let (cargo_target, store) = (&subject.artifact.target, self.failures.store.as_ref());
        Entry { target: subject.target(image), settings, pool, cargo_target, store }
    }
}
