//! What `cargo test` does, `cargo racefuzz test` does too.

use std::collections::BTreeSet;

use racefuzz_report::{Kind, Location, Status};

use crate::support::{Exit, Project, finding, kinds};

fn list(arguments: &str) -> String {
    let outcome = Project::workspace().racefuzz(&format!("test --list {arguments}")).run();
    assert!(outcome.status.success(), "{outcome}");
    outcome.stdout.replace("tests::", "").replace(": test\n", " ")
}

#[test]
fn tests_are_listed_as_libtests_flags_choose_them() {
    assert_eq!(list("lost"), "ignored_lost_update lost_update ");
    assert_eq!(list("--ignored"), "ignored_lost_update ");
    assert_eq!(list("interleavings own -- --skip few"), "many_interleavings own_main ");
    assert_eq!(list("interleavings own --shard 1/2"), "few_interleavings own_main ");
}

#[test]
fn ignored_tests_run_on_request_and_replay() {
    let project = Project::workspace();
    let both = project.fuzz("lost_update --include-ignored --runs 100").report(Exit::Found).tests;
    assert_eq!(both.iter().map(|test| test.status).collect::<Vec<_>>(), [Status::Findings; 2]);

    let ignored = project.fuzz("--runs 100 -- --ignored").only_test(Exit::Found);
    let seed = &finding(&ignored, Kind::Panic).seed;
    let replayed = project.racefuzz("replay").arg(seed).run().only_test(Exit::Found);
    assert_eq!(replayed.name, "tests::ignored_lost_update");
}

#[test]
fn a_workspace_may_have_an_own_harness_and_members_without_tests() {
    let test = Project::workspace().fuzz("--workspace own_main --runs 100").only_test(Exit::Found);
    assert!(finding(&test, Kind::Panic).output.contains("an update was lost"), "{test:#?}");
}

#[test]
fn doctests_are_searched_like_any_test() {
    let project = Project::workspace();
    let tests = project.fuzz("--doc --runs 50").report(Exit::Found).tests;
    let statuses: Vec<_> = tests.iter().map(|test| test.status).collect();
    let count = |status| statuses.iter().filter(|it| **it == status).count();
    assert_eq!([Status::Clean, Status::Findings].map(count), [3, 1], "{tests:#?}");

    let found = tests.iter().flat_map(|test| &test.findings).next().unwrap();
    let Location { file, line, .. } = &found.sites[0].location;
    assert_eq!(format!("{file}:{line}"), project.locate("app/src/lib.rs", "is overtaken"));
    let replayed = project.racefuzz("replay").arg(&found.seed).run().only_test(Exit::Found);
    assert_eq!(replayed.findings[0].schedule, found.schedule);
}

#[test]
fn proc_macro_crates_are_counted_as_not_fuzzed() {
    let outcome = Project::workspace().fuzz("few_interleavings --runs 1");
    assert!(outcome.stdout.contains("not fuzzed: 1 proc-macro crate\n"), "{outcome}");
    assert_eq!(outcome.scoped(Exit::Clean).scope.proc_macro_crates_not_fuzzed, 1);
}

#[test]
fn a_profile_decides_assertions_and_how_a_program_panics() {
    let project = Project::workspace();
    project.fuzz("without_debug_assertions --runs 9").report(Exit::Found);
    project.fuzz("without_debug_assertions --runs 9 --lib --profile lean").report(Exit::Clean);

    // Cargo has tests unwind whatever the profile says.
    let test = project.fuzz("lost_update --skip ignored --runs 100 --lib --profile lean");
    assert_eq!(kinds(&test.only_test(Exit::Found)), [Kind::Panic].into());

    let program = project.racefuzz("run --seed 1 --runs 100 --profile lean").run();
    let program = program.only_test(Exit::Found);
    assert!(program.findings[0].output.contains("an update was lost"), "{program:#?}");
}

#[test]
fn a_test_has_the_folder_and_the_variables_that_cargo_gives_it() {
    let seen = |output: &str| -> BTreeSet<String> {
        output.lines().filter_map(|line| line.strip_prefix("seen: ")).map(String::from).collect()
    };
    let project = Project::workspace();
    let cargo = project.command(env!("CARGO")).args(["test", "--test=surroundings"]).output();
    let expected = seen(&String::from_utf8(cargo.unwrap().stdout).unwrap());
    assert!(
        expected.contains("SEEN_FROM_SCRIPT=yes") && expected.contains("SEEN_CONFIGURED=plain")
    );

    let test = project.fuzz("prints_its_surroundings --runs 1").only_test(Exit::Found);
    assert_eq!(seen(&test.findings[0].output), expected);
}
