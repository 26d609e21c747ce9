//! Stale reads and spurious events in unmodified programs.

#[path = "../../targets/litmus/src/weak/expected.rs"]
mod expected;
#[path = "../../targets/litmus/src/weak/language.rs"]
mod language;
#[path = "../../targets/litmus/src/weak/oracle/mod.rs"]
mod oracle;

use racefuzz_report::Status;
use racefuzz_report::verification::Verdict;

use self::expected::{Expected, named_tests};
use self::oracle::{Model, allowed_outcomes};
use crate::support::{Exit, Project, finding, promised_kind};
use crate::verify::outcomes;

#[test]
fn the_search_reaches_exactly_the_allowed_outcomes_of_the_named_litmus_tests() {
    // One function does every operation, which must not pass for a loop that spins.
    let searched = outcomes("weak:: --loop-bound 8");
    for (name, expected, litmus) in named_tests() {
        let test = searched.iter().find(|(test, _)| test.name == format!("weak::{name}"));
        let allowed = allowed_outcomes(&litmus.program, Model::Cpp20);
        assert_eq!(allowed.iter().any(|it| litmus.asks_for(it)), expected == Expected::Allowed);
        let allowed = allowed.iter().map(|outcome| format!("{outcome:?}")).collect();
        assert_eq!(test.unwrap().1, allowed, "{name}");
    }
}

#[test]
fn each_finding_replays() {
    let weak = Project::target("weak");
    for test in weak.fuzz("--runs 2000 --skip clean").report(Exit::Found).tests {
        let found = &test.findings[0];
        let again = weak.racefuzz(&format!("replay {}", found.seed)).run();
        assert_eq!(finding(&again.only_test(Exit::Found), found.kind).schedule, found.schedule);
    }
}

/// `verify` begins by sampling, which would hide a fault of the search proper.
#[test]
fn the_exhaustive_search_finds_each_bug_and_verifies_each_twin() {
    let weak = Project::target("weak");
    let bugs = weak.fuzz("--skip clean --strategy exhaustive --preemptions 3 --runs 20000");
    for test in bugs.report(Exit::Found).tests {
        finding(&test, promised_kind(&test.name).unwrap());
    }
    let twins = weak.racefuzz("verify clean --seed 1 --runs 20000").run();
    for test in twins.report(Exit::Clean).tests {
        assert_eq!(test.verdict, Some(Verdict::Verified), "{}", test.name);
    }
}

#[test]
fn the_bugs_need_weak_memory_or_a_spurious_event() {
    // A race on plain data is one under any model.
    let arguments = "--runs 100 --memory-model sc --no-spurious --skip plain_payload --skip clean";
    for test in Project::target("weak").fuzz(arguments).report(Exit::Clean).tests {
        assert_eq!(test.status, Status::Clean, "{}", test.name);
    }
}
