//! The text of every kind of report, as the command prints it.

mod causes;
mod failure_files;
mod formats;
mod page;
mod pools;
mod sarif;
mod summary;

use racefuzz_report::Finding;

use crate::support::{Exit, Project};

/// What depends on which run found the bug, or on the machine.
const REDACTIONS: [(&str, &str); 8] = [
    (r"seed: \d+", "seed: [N]"),
    (r"racefuzz replay \w+", "racefuzz replay [SEED]"),
    (r"found in run [\d,]+", "found in run [N]"),
    (r", and in [\d,]+ later runs?", ""),
    (r"none of the [\d,]+ that", "none of the [N] that"),
    (r"[\d,]+ runs?, [\d,]+ candidates?(, [\w ,]+)?", "[RUNS AND CANDIDATES]"),
    (r"search: .*", "search: [RUNS AND TIME]"),
    (r"[\d,]+ predicted, [\d,]+ confirmed", "[N] predicted, [N] confirmed"),
];

/// A bug that any run can meet has a likely cause only if a directed run met it first.
pub const LIKELY_CAUSE: (&str, &str) =
    (r"(?m)^note: the likely cause.*\n(?:(?: *-->| *:::| *\d* \||\.\.\.).*\n)*", "");

/// The output of the first search whose finding `is_wanted`.
fn output_where(specimen: &str, is_wanted: impl Fn(&Finding) -> bool) -> String {
    let specimens = Project::specimens();
    let search = |seed| specimens.racefuzz(&format!("test {specimen} --seed {seed} --runs 200"));
    let mut outcomes = (1..=20).map(|seed| search(seed).run());
    let wanted = outcomes.find(|outcome| is_wanted(&outcome.only_test(Exit::Found).findings[0]));
    wanted.expect("no seed gives the wanted finding").stdout
}

pub fn assert_snapshot(specimen: &str, output: &str, more_redactions: &[(&str, &str)]) {
    insta::with_settings!({
        filters => [&REDACTIONS, more_redactions].concat(),
        omit_expression => true,
        prepend_module_to_snapshot => false,
    }, {
        insta::assert_snapshot!(specimen.replace("::", "-"), output);
    });
}

fn assert_report(specimen: &str) {
    assert_snapshot(specimen, &output_where(specimen, |_| true), &[LIKELY_CAUSE]);
}

#[test]
fn forced_data_race() {
    // A coin decides which access goes first.
    let output = output_where("races::unguarded", |race| race.sites[0].access == "write");
    assert_snapshot("races::unguarded", &output, &[]);
}

#[test]
fn data_race_by_weak_ordering() {
    assert_report("races::relaxed_flag");
}

#[test]
fn panic_with_its_likely_cause() {
    let output = output_where("races::late_store", |panic| !panic.likely_cause.is_empty());
    assert_snapshot("races::late_store", &output, &[]);
}

#[test]
fn deadlock() {
    assert_report("stuck::lock_cycle");
}

#[test]
fn lost_wakeup() {
    assert_report("stuck::lost_wakeup");
}

#[test]
fn livelock() {
    assert_report("stuck::missed_flag");
}

#[test]
fn hang() {
    let test = "hangs::lost_notification::hang";
    let outcome = Project::target("patterns").fuzz(&format!("{test} --runs 200"));
    assert_snapshot(test, &outcome.stdout, &[LIKELY_CAUSE]);
}

#[test]
fn use_after_free() {
    assert_report("memory::use_after_free");
}

#[test]
fn double_free() {
    assert_report("memory::double_free");
}

#[test]
fn crash() {
    assert_report("memory::null_pointer");
}

#[test]
fn failure_on_every_schedule() {
    assert_report("counter::forgets_to_count");
}
