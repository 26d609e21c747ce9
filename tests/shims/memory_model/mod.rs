//! The memory model, against an oracle that enumerates executions from the axioms.

#[path = "../../../targets/litmus/src/weak/expected.rs"]
mod expected;
#[path = "../../../targets/litmus/src/weak/language.rs"]
mod language;
#[path = "../../../targets/litmus/src/weak/oracle/mod.rs"]
mod oracle;
mod random;

use std::collections::BTreeSet;

use racefuzz::{Config, MemoryModel, Strategy};

use self::expected::{Expected, named_tests};
use self::language::{Outcome, Program};
use self::oracle::{Model, allowed_outcomes};
use crate::exhaustive::{exhaustive, outcomes};

mod on_shims {
    use racefuzz as rt;

    use super::language;

    include!("../../../targets/litmus/src/weak/perform.rs");
}

/// The random programs. `RACEFUZZ_TEST_PROGRAMS` says how many.
fn random_programs() -> impl Iterator<Item = (String, Program)> {
    let count = std::env::var("RACEFUZZ_TEST_PROGRAMS").map_or(300, |it| it.parse().unwrap());
    (0..count).map(|seed| (format!("seed {seed}"), random::program(seed)))
}

fn named_programs() -> impl Iterator<Item = (String, Program)> {
    named_tests().into_iter().map(|(name, _, test)| (name.into(), test.program))
}

/// The outcomes of the runs of `program`, and whether the search says that it has left none out.
fn reached(config: &Config, program: &Program) -> (BTreeSet<Outcome>, bool) {
    let program = program.clone();
    let (reached, report) = outcomes(config, move || on_shims::perform(&program));
    assert!(report.findings().is_empty(), "{report}");
    (reached, report.is_complete())
}

/// How the exhaustive search differs from the oracle, if it does.
fn disagreement(program: &Program, model: Model) -> Option<String> {
    let memory_model = match model {
        Model::Cpp20 => MemoryModel::Cpp20,
        Model::Sc => MemoryModel::Sc,
    };
    // One function does every operation, which must not pass for a loop that spins.
    let config = exhaustive().loop_bound(8).memory_model(memory_model);
    let ((reached, is_complete), allowed) =
        (reached(&config, program), allowed_outcomes(program, model));
    let (forbidden, missed) = (&reached - &allowed, &allowed - &reached);
    (reached != allowed || !is_complete).then(|| {
        format!(
            "{program}\n  forbidden: {forbidden:?}\n  missed: {missed:?}\n  complete: {is_complete}"
        )
    })
}

/// The disagreement on `program`, without the operations that it does not need.
fn reduced_disagreement(program: &Program, model: Model) -> Option<String> {
    let whole = disagreement(program, model)?;
    let threads = program.threads.iter().enumerate();
    let mut places = threads.flat_map(|(thread, ops)| (0..ops.len()).map(move |op| (thread, op)));
    let reduced = places.find_map(|(thread, op)| {
        let mut smaller = program.clone();
        smaller.threads[thread].remove(op);
        smaller.threads.retain(|ops| !ops.is_empty());
        reduced_disagreement(&smaller, model)
    });
    reduced.or(Some(whole))
}

fn assert_agreement(programs: impl Iterator<Item = (String, Program)>, model: Model) {
    let describe =
        |(name, program)| Some(format!("{name}: {}", reduced_disagreement(&program, model)?));
    let disagreements: Vec<_> = programs.filter_map(describe).take(10).collect();
    assert!(disagreements.is_empty(), "under {model:?}:\n{}", disagreements.join("\n"));
}

#[test]
fn the_oracle_gives_each_named_test_its_known_verdict() {
    for (name, expected, test) in named_tests() {
        let allows = |model| {
            allowed_outcomes(&test.program, model).iter().any(|outcome| test.asks_for(outcome))
        };
        assert_eq!(allows(Model::Cpp20), expected == Expected::Allowed, "{name}");
        assert!(!allows(Model::Sc), "{name}");
    }
}

#[test]
fn the_models_differ_on_many_of_the_random_programs() {
    let differs = |seed: &u64| {
        let program = random::program(*seed);
        let [weak, sc] = [Model::Cpp20, Model::Sc].map(|model| allowed_outcomes(&program, model));
        assert!(weak.is_superset(&sc), "{program}");
        weak != sc
    };
    let count = (0..200).filter(differs).count();
    assert!(count >= 50, "{count} of 200");
}

#[test]
fn the_search_reaches_exactly_the_allowed_outcomes_of_the_named_tests() {
    assert_agreement(named_programs(), Model::Cpp20);
}

#[test]
fn the_search_reaches_exactly_the_allowed_outcomes_of_random_programs() {
    assert_agreement(random_programs(), Model::Cpp20);
}

#[test]
fn under_sequential_consistency_it_reaches_exactly_the_interleavings() {
    assert_agreement(named_programs().chain(random_programs()), Model::Sc);
}

#[test]
fn the_default_search_reaches_no_forbidden_outcome() {
    let config = Config::new().seed(1).runs(100).strategy(Strategy::Auto);
    for (name, program) in named_programs().chain(random_programs()) {
        let forbidden = &reached(&config, &program).0 - &allowed_outcomes(&program, Model::Cpp20);
        assert!(forbidden.is_empty(), "{name}: {program}\n{forbidden:?}");
    }
}
