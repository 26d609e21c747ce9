//! A program that waits 20 times, and fails if its fourth wait ends for no reason.

use std::time::Instant;

use racefuzz_core::engine::{ActorId, Op, OpKind};
use racefuzz_core::plan::{Plan, Policy, RunConfig, Subject, SubjectKind};
use racefuzz_core::run::{End, Outcome, Pace, Run};
use racefuzz_core::symbols::{Frame, Site, SiteInfo, Statement, Symbols};
use racefuzz_core::wire::Job;
use racefuzz_report::files::failure::{self, Failure, StoredActor, StoredAnswer, StoredChoice};
use racefuzz_report::{Recurrence, Status};

use super::{Saved, record};
use crate::{Executor, ExecutorError, Target};

struct Program;

impl Executor for Program {
    fn execute(&mut self, jobs: &[Job], _: Option<Instant>) -> Result<Vec<Outcome>, ExecutorError> {
        jobs.iter().map(|job| self.execute_afresh(job)).collect()
    }

    fn execute_afresh(&mut self, job: &Job) -> Result<Outcome, ExecutorError> {
        let op = Op { kind: OpKind::Wait, statement: Statement::default(), address: 8, size: 4 };
        let mut run = Run::new(&job.plan, job.observe, Pace::Steady);
        let events: Vec<_> =
            (0..20).map(|_| run.is_spurious((ActorId::ROOT, op), Some(2))).collect();
        let failed = End::Failed { status: 1, exit: None, panics: Vec::new(), verdict: "".into() };
        Ok(run.conclude(if events[3] { failed } else { End::Passed }, &[]))
    }
}

impl Symbols for Program {
    fn info(&self, _: Site) -> SiteInfo {
        SiteInfo::default()
    }

    fn frames(&self, _: Site) -> Vec<Frame> {
        Vec::new()
    }

    fn lines(&self) -> Vec<(String, Vec<u32>)> {
        Vec::new()
    }
}

fn build(hash: u64) -> Target<'static> {
    let subject = Subject::new(hash, "waits", SubjectKind::Test);
    Target {
        name: "waits",
        root_thread: "main",
        subject,
        symbols: &Program,
        has_unseen_atomics: false,
    }
}

#[test]
fn a_failure_that_needs_a_spurious_wake_up_reproduces_from_its_schedule_in_another_build() {
    let (old, new) = (build(1), build(u64::MAX));
    let plans =
        (0..100).map(|random| Plan::undirected(random, Policy::RANDOM, RunConfig::default()));
    let mut reports = plans.map(|plan| crate::replay(&old, &old.seed(plan, false), &mut Program));
    let report = reports.find(|report| report.status == Status::Findings).unwrap();
    let file = record::failure(&old, "t", &report.findings[0], &mut Program).unwrap().to_string();
    let failure = failure::read(file.as_bytes()).unwrap();
    let (actor, choice) = (StoredActor::default(), StoredChoice::Spurious);
    assert_eq!(failure.answers, [StoredAnswer { actor, occurrence: 4, choice, access: None }]);

    assert_ne!(failure.seed.subject, new.subject, "the seed must be of no use");
    let replay = |failure| {
        let report = super::replay(&new, &Saved { file: "saved".into(), failure }, &mut Program);
        (report.regressions[0].verdict, report.runs)
    };
    assert_eq!(replay(failure.clone()), (Recurrence::Reproduced, 1));
    // A file without the events gets them from the random number of its seed.
    assert_eq!(replay(Failure { answers: Vec::new(), ..failure }), (Recurrence::Reproduced, 2));
}
