//! One observed run, for its trace.

use racefuzz_analysis::recording::{RecordedRun, Recording};
use racefuzz_core::run::End;

use super::findings::Findings;
use super::planner::Planner;
use super::settings::{Settings, Target};
use super::tally::Tally;
use super::{Executor, ExecutorError, describe};

/// Records the run with which a campaign of these `settings` begins. The recording's warnings also
/// say if the run went wrong.
pub fn record(
    target: &Target<'_>,
    settings: &Settings<'_>,
    executor: &mut dyn Executor,
) -> Result<Recording, ExecutorError> {
    let first = Planner::new(settings, target.symbols).next();
    let (mut job, _) = first.expect("every search has a first run");
    job.observe = true;
    let outcome = executor.execute_afresh(&job)?;
    let findings = Findings::new(target, settings.is_suppressed);
    Tally::default().count(&outcome, &findings)?;
    let is_cut_short = matches!(outcome.end, End::CutShort(_));
    let Some(trace) = outcome.trace.as_ref().filter(|_| outcome.concurrent) else {
        let ending = if is_cut_short { "was cut short" } else { "ended" };
        let why = format!("a trace begins when a thread is started, and the run {ending} before");
        return Err(ExecutorError::Failed(why));
    };
    let run = RecordedRun::new(trace, &outcome.actors, target.symbols);
    let mut recording = run.map_err(|cause| ExecutorError::Failed(cause.to_string()))?.recording;

    let warnings = &mut recording.summary.warnings;
    if is_cut_short {
        warnings.push("the run was cut short; `--max-steps` allows a longer one".into());
    }
    let sightings = describe::sightings(&outcome, &findings.cast(&outcome));
    let failures = sightings.iter().filter(|sighting| !sighting.is_warning);
    warnings.extend(failures.map(|it| format!("the run went wrong: {}", it.finding.message)));
    Ok(recording)
}
