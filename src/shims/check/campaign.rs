//! Handing a test to the campaign.

use std::hash::{BuildHasher, Hasher, RandomState};
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use rustc_hash::FxHasher;

use super::config::Config;
use super::executor::InProcess;
use super::report::Report;
use super::watchdog;
use crate::campaign::{self, Settings, Target};
use crate::plan::{Seed, Subject, SubjectKind};
use crate::report::{Status, TestReport};
use crate::shims::rt::{Body, Locations, Runner};

/// A hash of this executable. Reading it is slow, so that waits until a seed is made or checked.
static BUILD: LazyLock<u64> = LazyLock::new(|| {
    let mut hasher = FxHasher::default();
    hasher.write(&std::env::current_exe().and_then(std::fs::read).unwrap_or_default());
    hasher.finish()
});

fn subject(build: u64, name: &str) -> Subject {
    Subject::new(build, name, SubjectKind::Test)
}

impl Config {
    /// Whether `seed` is from a test of this name, in whatever build.
    pub(super) fn is_named_by(&self, seed: &Seed) -> bool {
        seed.subject.name == subject(0, &self.test_name()).name
    }

    pub(super) fn search(&self, body: Body) -> Report {
        let seed = self.seed.unwrap_or_else(|| RandomState::new().hash_one(()) >> 32);
        let Config { search, world, keep_going, .. } = *self;
        let budget = self.budget();
        let mut test = self.conduct(body, move |target, executor| {
            let is_suppressed = &|_: &_| false;
            let settings =
                Settings { seed, budget, search, world, keep_going, given: None, is_suppressed };
            let mut test = campaign::fuzz(target, &settings, executor, &mut |_| {});
            if matches!(test.status, Status::Clean | Status::Skipped)
                && let Err(error) = executor.check_for_leaks()
            {
                (test.status, test.reason) = (Status::Error, Some(error.to_string()));
            }
            test
        });
        for finding in test.findings.iter_mut().chain(&mut test.warnings) {
            if let Ok(seed) = finding.seed.parse::<Seed>() {
                finding.seed = Seed { subject: subject(*BUILD, &test.name), ..seed }.to_string();
            }
        }
        Report::new(Some(seed), test)
    }

    pub(super) fn repeat(&self, seed: Seed, body: Body) -> Report {
        let name = self.test_name();
        if !self.is_named_by(&seed) {
            return Report::error(name, "the seed is from another test".into());
        }
        if seed.subject != subject(*BUILD, &name) {
            let why = "the seed is from another build; it replays only with the same code, \
                       compiler and profile";
            return Report::error(name, why.into());
        }
        let replay = move |target: &Target<'_>, executor: &mut InProcess| {
            campaign::replay(target, &seed, executor)
        };
        Report::new(None, self.conduct(body, replay))
    }

    /// Does `work` on an OS thread of its own, which the calling one watches.
    fn conduct(
        &self,
        body: Body,
        work: impl FnOnce(&Target<'_>, &mut InProcess) -> TestReport + Send + 'static,
    ) -> TestReport {
        let (name, stack_size) = (self.test_name(), self.stack_size);
        let (epoch, pulse) = (Instant::now(), Arc::default());
        let runner =
            Runner { body, name: name.clone(), stack_size, epoch, pulse: Arc::clone(&pulse) };
        let result = watchdog::watch(&pulse, self.stall_timeout, move || {
            let name = &runner.name.clone();
            let target = Target {
                name,
                root_thread: name,
                subject: subject(0, name),
                symbols: &Locations,
                has_unseen_atomics: false,
            };
            work(&target, &mut InProcess::new(runner))
        });
        result.unwrap_or_else(|reason| TestReport {
            name,
            status: Status::Error,
            reason: Some(reason),
            ..TestReport::default()
        })
    }
}
