//! Words for the chance that a search has left out.

use std::collections::BTreeMap;

use racefuzz_core::plan::TaskOrder;
use racefuzz_core::run::Unsearched;
use racefuzz_core::symbols::Statement;

use super::executor;
use crate::describe::Describer;

/// The executor whose tasks runs have `met` and not steered, if there is one.
pub fn executor(
    met: &BTreeMap<Unsearched, Statement>,
    describer: &Describer<'_>,
) -> Option<String> {
    met.get(&Unsearched::Tasks).map(|&at| executor::name(at, describer.target.symbols))
}

/// Each kind of chance that runs have `met`, in words that follow "the search". Tasks come first.
pub fn terms(
    met: &BTreeMap<Unsearched, Statement>,
    task_order: TaskOrder,
    Describer { target, places, .. }: &Describer<'_>,
) -> Vec<String> {
    let term = |(kind, &statement): (&Unsearched, &Statement)| {
        let (location, caller) = places.of(statement);
        // An atomic's own line says more than that of the test which led there.
        let is_atomic = *kind == Unsearched::Spurious;
        let place = caller.filter(|_| !is_atomic).unwrap_or(location);
        let at = match place.line {
            0 => String::new(),
            line => format!(" at {}:{line}", place.file),
        };
        match kind {
            Unsearched::Tasks => {
                let why = match task_order {
                    TaskOrder::Any => "since it cannot steer",
                    TaskOrder::Runtime => "which `--task-order runtime` leaves to",
                };
                let executor = executor::name(statement, target.symbols);
                format!("does not vary the order of the test's async tasks, {why} {executor}")
            }
            Unsearched::SkippedTime => {
                "skips ahead in time while threads are busy, and so does not see the work that they would have done meanwhile".into()
            }
            Unsearched::LateAccesses => {
                "has looked for data races only in the first part of the test's long runs; more time \
                 lets it look further"
                    .into()
            }
            Unsearched::ForgottenAccesses => {
                "misses data races between accesses that are thousands of threads or megabytes of \
                 other memory apart"
                    .into()
            }
            Unsearched::LateStaleReads => {
                "tries stale reads only in the first part of a run that is very long, or has hundreds of \
                 threads or tasks"
                    .into()
            }
            Unsearched::ReusedMemory => {
                "misses some uses after free, since the test frees more memory than can be kept aside".into()
            }
            Unsearched::Scenarios => "plays only some of the scenarios".into(),
            Unsearched::AfterScenario => {
                format!("misses races and stale reads after the scenario, as in what is started{at}")
            }
            Unsearched::Random => format!("tries only one value of the random choice{at}"),
            Unsearched::HashKeys => {
                format!(
                    "tries only one value of the random keys behind the hashes or map order{at}"
                )
            }
            Unsearched::Spurious => format!(
                "cannot make the weak exchange{at} fail spuriously, since the compiler has not given \
                 it the hook for that"
            ),
        }
    };
    met.iter().map(term).collect()
}
