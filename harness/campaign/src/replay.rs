//! Repeating the run of one seed.

use std::time::Instant;

use racefuzz_core::plan::Seed;
use racefuzz_core::wire::Job;
use racefuzz_report::{Status, TestReport};

use crate::explain::explain;
use crate::findings::Findings;
use crate::summary::totals::Totals;
use crate::{Executor, ExecutorError, Target};

/// Repeats the run of `seed`, which must be for `target`.
pub fn replay(target: &Target<'_>, seed: &Seed, executor: &mut dyn Executor) -> TestReport {
    let started = Instant::now();
    let (mut findings, mut totals) = (Findings::new(target, &|_| false), Totals::default());
    let job = Job { plan: seed.plan.clone(), observe: seed.check_ordering };
    let result = executor.execute_afresh(&job).and_then(|outcome| {
        totals.count(&outcome);
        findings.describer.check_control(&outcome)?;
        findings.accept(seed, &outcome);
        Ok(())
    });
    // Whoever asks for one run must hear that it was not made, so a barred test is not just skipped.
    let result = result.map_err(|error| ExecutorError::Failed(error.to_string()));
    let mut report = totals.report(findings.into_report(), result);
    report.seconds = started.elapsed().as_secs_f64();
    explain(target, &mut report, executor, None);
    // Only findings and warnings have seeds, so a replay that shows neither has failed.
    if report.findings.is_empty() && report.warnings.is_empty() && report.status != Status::Error {
        report.status = Status::Error;
        report.reason = Some(
            "the run did not repeat; the test depends on something that has changed since, such \
             as a file or an environment variable"
                .into(),
        );
    }
    report
}
