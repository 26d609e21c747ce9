//! A search, from the build to the report.

use std::hash::{BuildHasher, RandomState};

use racefuzz::campaign::{self, Budget, Settings};
use racefuzz::files::candidates::Written;
use racefuzz::plan::World;
use racefuzz::report::{Report, Status, TestReport};

use crate::args::{Common, Fuzzing};
use crate::build::{self, Goal};
use crate::error::Error;
use crate::inputs::{Given, Project};
use crate::interrupt;
use crate::printer::Printer;
use crate::subjects::{Image, Subject};
use crate::wanted::Wanted;
use crate::worker::Native;

pub fn run(wanted: Wanted, fuzzing: &Fuzzing, common: &Common) -> Result<Report, Error> {
    let given = fuzzing.candidates.as_deref().map(Given::read).transpose()?;
    // Small, so that it is easy to type and exact in any JSON reader.
    let seed = fuzzing.seed.unwrap_or_else(|| RandomState::new().hash_one(()) >> 32);
    let mut printer = Printer::new(common, Some(seed))?;
    printer.save_candidates(fuzzing.save_candidates.as_deref())?;
    let goal = if matches!(wanted, Wanted::Tests { .. }) { Goal::Tests } else { Goal::Program };
    let build = build::build(&common.selection, goal)?;
    let project = Project::read(&build.workspace_root)?;
    let groups = wanted.select(&build)?;
    let images = groups.iter().map(|subjects| Image::load(subjects[0].artifact, &build));
    let images = images.collect::<Result<Vec<_>, _>>()?;
    let names: Vec<_> = groups.iter().flatten().map(|subject| &subject.name[..]).collect();
    let is_whole_suite = matches!(&wanted, Wanted::Tests { filters, .. } if filters.is_empty());
    let strays = given.as_ref().map(|given| given.strays(&names)).transpose()?;
    strays.into_iter().flatten().filter(|_| is_whole_suite).for_each(|text| printer.warn(text));
    let given = given.map(|given| given.locate(&images)).transpose()?;

    interrupt::catch()?;
    let fuzzer = Fuzzer { fuzzing, project: &project, seed };
    printer.show_fates = given.is_some();
    for (index, (subjects, image)) in groups.iter().zip(&images).enumerate() {
        let given = given.as_ref().map(|given| &given[index][..]);
        for (number, subject) in subjects.iter().enumerate().take_while(|_| !interrupt::requested())
        {
            if number == 0 {
                printer.begin(&subject.artifact.target, subjects.len());
            }
            let report = fuzzer.fuzz(subject, image, given, &printer);
            printer.test(TestReport { target: subject.artifact.target.clone(), ..report });
        }
    }
    project.unused(&names, is_whole_suite).into_iter().for_each(|text| printer.warn(text));
    printer.finish()
}

struct Fuzzer<'a> {
    fuzzing: &'a Fuzzing,
    project: &'a Project,
    seed: u64,
}

impl Fuzzer<'_> {
    fn fuzz(
        &self,
        subject: &Subject<'_>,
        image: &Image,
        given: Option<&[Written]>,
        printer: &Printer,
    ) -> TestReport {
        let name = &subject.name;
        let chosen = self.fuzzing.overrides().over(self.project.overrides(name));
        let is_for_it = |written: &&Written| written.test.as_ref().is_none_or(|test| test == name);
        let given: Option<Vec<_>> =
            given.map(|given| given.iter().filter(is_for_it).cloned().collect());
        let reason = match &given {
            _ if subject.ignored => Some("it is marked `#[ignore]`".into()),
            Some(given) if given.is_empty() => {
                Some("none of the given candidates is for it".into())
            }
            _ => chosen.skip,
        };
        if reason.is_some() {
            return TestReport {
                name: name.clone(),
                status: Status::Skipped,
                reason,
                ..TestReport::default()
            };
        }
        let usual = World::default();
        let settings = Settings {
            seed: self.seed,
            budget: Budget::new(chosen.runs, chosen.time),
            search: chosen.strategy.unwrap_or_default(),
            world: World {
                cpus: chosen.cpus.unwrap_or(usual.cpus),
                early_timeouts: chosen.early_timeouts.unwrap_or(usual.early_timeouts),
                recognise_locks: !self.fuzzing.no_lock_recognition,
                max_steps: chosen.max_steps.unwrap_or(usual.max_steps),
            },
            keep_going: chosen.keep_going.unwrap_or(false),
            given: given.as_deref(),
            is_suppressed: &|finding| self.project.suppresses(name, finding),
        };
        let mut executor = Native::new(subject, image, self.fuzzing.jobs);
        campaign::fuzz(
            &subject.target(image),
            &settings,
            &mut executor,
            &mut printer.progress(name),
        )
    }
}
