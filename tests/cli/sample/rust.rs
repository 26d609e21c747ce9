//! Rust programs, from the build to a seed.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::LazyLock;

use racefuzz_report::{CandidateStatus, Kind};

use super::{Log, Race, Watch, outcome_of, planted, races};
use crate::support::{Exit, Outcome, Project, finding};

/// Every build has these settings, since all tests share the executables.
const SETTINGS: &str = "--rate 100% --window 60s";

static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| build("sampling"));

fn build(name: &str) -> PathBuf {
    let outcome = sample("--build-only --bin", &[name]);
    assert!(outcome.status.success(), "{outcome}");
    outcome.stdout.trim_end().into()
}

fn project() -> Project {
    Project::target("sampling")
}

fn sample(words: &str, more: &[&str]) -> Outcome {
    let mut command = project().command(env!("CARGO_BIN_EXE_cargo-racefuzz"));
    command.args(format!("racefuzz sample --locked {SETTINGS} {words}").split(' '));
    outcome_of(command.args(more))
}

fn marked(file: &str, names: &[&str]) -> BTreeSet<Race> {
    planted(file, &project().read(file), names)
}

#[test]
fn a_sampled_race_is_confirmed_under_control_and_replayed() {
    let folder = Project::empty();
    let file = folder.write("races.yaml", "").display().to_string();
    let race = marked("src/bin/late_read.rs", &["late-read"]);
    let outcome = sample("--bin late_read --runs 2 -o", &[&file]);
    assert_eq!((outcome.status.code(), races(&outcome)), (Some(1), race.clone()), "{outcome}");
    assert!(outcome.stdout.starts_with("42\n42\nrace: "), "{outcome}");
    assert!(folder.read("races.yaml").contains("in 2 of 2 runs"));

    let force =
        project().racefuzz("run --bin late_read --seed 1 --runs 20 --candidates").arg(&file);
    let test = force.run().only_test(Exit::Found);
    let verdicts =
        Vec::from_iter(test.candidates.statistics.iter().map(|statistics| statistics.verdict));
    assert_eq!(verdicts, [CandidateStatus::Harmless]);
    let found = finding(&test, Kind::DataRace);
    // The accesses come first, and then the atomics that are too weak.
    let places = found.sites[..2].iter().map(|site| &site.location);
    let lines = places.map(|place| format!("{}:{}", place.file, place.line));
    assert_eq!(race, [lines.collect()].into());

    let replay = project().racefuzz(&format!("replay {} --bin late_read", found.seed));
    let again = replay.run().only_test(Exit::Found);
    assert_eq!(finding(&again, Kind::DataRace).schedule, found.schedule);
}

#[test]
fn a_deployed_program_needs_nothing_but_a_variable() {
    let program = build("late_read");
    Watch::each(|watch| {
        let log = Log::new(watch);
        let mut command = log.command(&program);
        // The build's settings are its defaults.
        command.env_remove("RACEFUZZ_SAMPLE_RATE").env_remove("RACEFUZZ_SAMPLE_WINDOW");
        assert_eq!(outcome_of(&mut command).stdout, "42\n");
        assert!(log.text().contains(" start clock 1000000ppm 60000000us "), "{}", log.text());
        assert_eq!(log.races(), marked("src/bin/late_read.rs", &["late-read"]), "{watch:?}");
    });
}

#[test]
fn the_race_free_twins_give_no_report() {
    let twins = "mutex rwlock condvar channel once barrier spawn-join release-acquire fences \
                 fetch-max free-reuse last-arc neighbours fields";
    Watch::each(|watch| {
        for twin in twins.split_whitespace() {
            let log = Log::new(watch);
            let outcome = outcome_of(log.command(&PROGRAM).args(["handover", twin, "100"]));
            assert_eq!((outcome.status.code(), &*outcome.stdout), (Some(0), "200\n"), "{twin}");
            assert_eq!(log.races(), [].into(), "{twin} in {watch:?}");
            assert!(log.samples() > 0, "{twin} in {watch:?}");
        }
    });
}

#[test]
fn the_workloads_give_their_results_and_only_their_planted_races() {
    let symbols = outcome_of(std::process::Command::new("nm").arg(&*PROGRAM)).stdout;
    let symbols = String::from_iter(symbols.lines().filter(|line| line.contains("workloads")));
    for (workload, names) in [
        ("compute", &["progress", "best", "setting"][..]),
        ("locks", &["hits", "length", "generation"]),
        ("channels", &["stamp", "last-seen"]),
        ("allocation", &["large-bytes", "report"]),
    ] {
        let planted = marked(&format!("src/workloads/{workload}.rs"), names);
        for variable in names.iter().map(|name| name.to_uppercase().replace('-', "_")) {
            assert!(symbols.contains(&variable), "the optimiser has removed `{variable}`");
        }
        Watch::each(|watch| {
            let log = Log::new(watch);
            let mut command = log.command(&PROGRAM);
            let sampled = outcome_of(command.args([workload, "100000", "50"]));
            let unsampled = outcome_of(command.env_clear());
            assert_eq!(sampled.to_string(), unsampled.to_string());
            for race in log.races() {
                assert!(planted.iter().any(|lines| race.is_subset(lines)), "{race:?} in {watch:?}");
            }
        });
    }
}

#[test]
fn a_program_that_fails_or_starts_no_thread_is_not_passed_in_silence() {
    let outcome = sample("-- unknown", &[]);
    for phrase in ["unknown arguments", "ended with exit status: 2", "started no thread"] {
        assert!(outcome.stderr.contains(phrase), "{outcome}");
    }
    assert_eq!(outcome.status.code(), Some(2), "{outcome}");
}
