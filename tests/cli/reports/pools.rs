//! Reports on channels and idle workers, of which users should see little.

use racefuzz_report::Finding;

use crate::support::{Exit, Project};

fn found(specimen: &str) -> Finding {
    let outcome = Project::specimens().fuzz(&format!("pool::{specimen} --runs 200"));
    outcome.only_test(Exit::Found).findings.swap_remove(0)
}

#[test]
fn a_deadlock_leads_with_the_lost_wake_up_and_not_with_an_idle_worker() {
    let expected = "\"pool::idle_workers\" waits on `done` for a wake-up that never comes";
    assert_eq!(found("idle_workers").message, expected);
}

#[test]
fn a_counterexample_has_the_calls_of_a_channel_and_not_its_words() {
    let segments = found("late_job").counterexample.unwrap().segments;
    let labels = Vec::from_iter(segments.iter().flat_map(|it| &it.steps).map(|it| &it.label[..]));
    for call in ["calls `send` on `jobs`", "calls `try_recv` on `queue`"] {
        assert!(labels.contains(&call), "{labels:#?}");
    }
    let is_internal = |label: &&str| label.contains("part ") || label.contains("LOCK");
    assert!(!labels.iter().any(is_internal), "{labels:#?}");
}
