//! The files in `tests/stored`, which an earlier release wrote: they open whole, and still work.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use racefuzz_analysis::analyses::Predictor;
use racefuzz_analysis::recording::Recording;
use racefuzz_core::candidate::CandidateKind;
use racefuzz_core::scheduler::Strategy;
use racefuzz_report::files::candidates;
use racefuzz_report::files::failure::{self, Until};
use racefuzz_report::files::settings::{Overrides, Settings};
use racefuzz_report::{Kind, Recurrence, Status};
use serde_json::Value;

use crate::support::{Exit, Project, finding};

fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/stored/0.1.0").join(name)
}

fn bytes(name: &str) -> Vec<u8> {
    fs::read(stored(name)).unwrap()
}

const LOST_UPDATE: &str = "failures/counter.loses_an_update-panic-352591.yaml";

#[test]
fn a_failure_file_opens_whole() {
    let failure = failure::read(&bytes(LOST_UPDATE)).unwrap();
    assert_eq!([&failure.test, &failure.target], ["counter::loses_an_update", "specimens (lib)"]);
    assert_eq!(failure.kind, Kind::Panic);
    assert_eq!(failure.message, "assertion `left == right` failed: an update was lost");
    assert_eq!((failure.config.cpus, failure.config.max_steps), (4, 100_000_000));
    assert!(failure.stops_time);
    let [site] = &failure.sites[..] else { panic!("{:?}", failure.sites) };
    assert_eq!(site.line.to_string(), "src/counter.rs:11");

    let threads: Vec<_> = failure.schedule.iter().map(|slice| &slice.actor.path[..]).collect();
    assert_eq!(threads, [&[][..], &[1], &[2], &[1], &[], &[]]);
    let Until::Preempted(preemption) = &failure.schedule[1].until else {
        panic!("{:?}", failure.schedule)
    };
    let accesses = [&preemption.before, preemption.overtaken_by.as_ref().unwrap()];
    assert_eq!(
        accesses.map(|it| format!("{} {}", it.does.as_ref().unwrap(), it.at.line)),
        ["atomic-store src/counter.rs:18", "atomic-update src/counter.rs:9"]
    );
}

#[test]
fn every_failure_file_reproduces_its_bug() {
    let mut kinds = Vec::new();
    for entry in fs::read_dir(stored("failures")).unwrap() {
        let path = entry.unwrap().path();
        let failure = failure::read(&fs::read(&path).unwrap()).unwrap();
        let outcome = Project::specimens().racefuzz("replay").arg(&path).run();
        let test = outcome.only_test(Exit::Found);
        assert_eq!(test.name, failure.test);
        assert_eq!(test.regressions[0].verdict, Recurrence::Reproduced, "{outcome}");
        kinds.push(finding(&test, failure.kind).kind.to_string());
    }
    kinds.sort();
    let expected = "crash data-race data-race deadlock deadlock double-free livelock panic panic \
                    use-after-free";
    assert_eq!(kinds.join(" "), expected);
}

/// The program has not changed, but the scheduler has, so the seed would mean another run.
#[test]
fn a_seed_is_refused() {
    let seed = failure::read(&bytes(LOST_UPDATE)).unwrap().seed;
    let outcome = Project::specimens().racefuzz(&format!("replay {seed}")).run();
    outcome.assert_refused(&["another build", "counter::loses_an_update", "racefuzz"]);
}

#[test]
fn candidates_open_whole_and_force_their_bugs() {
    let written = candidates::read(&bytes("candidates.yaml")).unwrap();
    let count = |shape| written.iter().filter(|candidate| candidate.kind == shape).count();
    assert_eq!(
        [CandidateKind::Race, CandidateKind::Deadlock, CandidateKind::Atomicity].map(count),
        [7, 1, 3]
    );
    let steps: Vec<_> = written[2].steps.iter().map(|step| step.at.to_string()).collect();
    assert_eq!(steps, ["src/counter.rs:17", "src/counter.rs:9", "src/counter.rs:18"]);
    assert_eq!(written[2].test.as_deref(), Some("counter::loses_an_update"));

    let search = "test --seed 1 --runs 50 loses_an_update unguarded lock_cycle --candidates";
    let outcome = Project::specimens().racefuzz(search).arg(stored("candidates.yaml")).run();
    let tests = outcome.report(Exit::Found).tests;
    assert_eq!(tests.len(), 3);
    for (test, kind) in tests.iter().zip([Kind::Panic, Kind::DataRace, Kind::Deadlock]) {
        finding(test, kind);
    }
}

#[test]
fn settings_open_whole_and_apply() {
    let settings = Settings::read(&bytes("racefuzz.yaml")).unwrap();
    let defaults = Overrides {
        runs: Some(200),
        time: Some(Duration::from_secs(90)),
        strategy: Some(Strategy::Auto),
        predictor: Some(Predictor::Hybrid),
        cpus: Some(2),
        early_timeouts: Some(false),
        max_steps: Some(1_000_000),
        keep_going: Some(false),
        ..Overrides::default()
    };
    assert_eq!(settings.for_test("stuck::lock_cycle"), defaults);
    let retries = settings.for_test("counter::retries");
    assert_eq!((retries.runs, retries.time, retries.keep_going), (Some(7), None, Some(true)));
    assert_eq!(retries.strategy, Some(Strategy::Pct));

    let project = Project::specimens().copy();
    project.write("racefuzz.yaml", bytes("racefuzz.yaml"));
    let tests = project.fuzz("counter unguarded").report(Exit::Found).tests;
    let [skipped, buggy, retries, suppressed] = &tests[..] else { panic!("{tests:?}") };
    assert_eq!(skipped.reason.as_deref(), Some("it fails on every schedule"));
    finding(buggy, Kind::Panic);
    assert_eq!((retries.status, retries.runs), (Status::Clean, 7));
    assert_eq!((suppressed.status, suppressed.runs), (Status::Clean, 200));
}

#[test]
fn traces_open_whole_and_predict_their_race() {
    let (source, numbers) = (["src/races.rs:26", "src/races.rs:28"], ["5", "18"]);
    for (name, events, lines, threads) in [
        ("unguarded.rft", 123, source, ["writer (thread 1)", "reader (thread 2)"]),
        ("unguarded.std", 245, source, ["writer (thread 1)", "reader (thread 2)"]),
        ("unguarded.data", 245, numbers, ["T2", "T3"]),
    ] {
        let recording = Recording::read(&bytes(name)[..]).unwrap();
        assert_eq!((recording.events().len(), recording.warnings().len()), (events, 0), "{name}");
        let thread_at = |line| recording.thread(recording.events_at(line).next().unwrap());
        assert_eq!(lines.map(thread_at), threads, "{name}");

        let folder = Project::empty();
        let found = folder.write("found.yaml", "");
        let paths = [&stored(name), Path::new("-o"), &found];
        let outcome = folder.verbatim("predict --analysis wdp --json results.json", &paths);
        assert_eq!(outcome.status.code(), Some(Exit::Found as i32), "{outcome}");
        let results: Value = serde_json::from_str(&folder.read("results.json")).unwrap();
        assert_eq!(results["analyses"]["wdp"]["races"][0]["locations"], Value::from(lines));
        if lines == source {
            let search = "test --seed 1 --runs 20 unguarded --candidates";
            let outcome = Project::specimens().racefuzz(search).arg(found).run();
            finding(&outcome.only_test(Exit::Found), Kind::DataRace);
        }
    }
}

#[test]
fn a_sampler_log_opens_whole_and_its_race_is_confirmed() {
    let found = Project::empty();
    let races = found.write("races.yaml", "");
    let outcome = found.verbatim("sample -o races.yaml --from", &[&stored("sampler.log")]);
    let summary = "race: write at src/bin/late_read.rs:19 and read at src/bin/late_read.rs:26; \
                   seen 2 times, in 2 of 2 runs\n1 race in 45 samples of 2 runs\n";
    assert_eq!(outcome.stdout, summary);

    let search = "run --bin late_read --seed 1 --runs 20 --candidates";
    let outcome = Project::target("sampling").racefuzz(search).arg(races).run();
    finding(&outcome.only_test(Exit::Found), Kind::DataRace);
}

/// Asserts that `new` has every value of `old`. It may have more keys.
fn assert_keeps(old: &Value, new: &Value, path: &str) {
    match (old, new) {
        (Value::Object(old), Value::Object(_)) => {
            old.iter().for_each(|(key, old)| assert_keeps(old, &new[key], &format!("{path}.{key}")))
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new).for_each(|(old, new)| assert_keeps(old, new, path));
        }
        _ => assert_eq!(old, new, "{path}"),
    }
}

#[test]
fn json_reports_merge_with_every_value() {
    let shards = ["shard-1.json", "shard-2.json"];
    let outcome =
        Project::empty().racefuzz("merge").arg(stored(shards[0])).arg(stored(shards[1])).run();
    let tests = outcome.report(Exit::Found).tests;
    let kinds: Vec<_> = tests.iter().map(|test| test.findings.first().map(|it| it.kind)).collect();
    assert_eq!(kinds, [Some(Kind::Panic), None, Some(Kind::DataRace), Some(Kind::Deadlock)]);

    let merged: Value = serde_json::from_str(outcome.json.as_ref().unwrap()).unwrap();
    let shards = shards.map(|name| serde_json::from_slice::<Value>(&bytes(name)).unwrap());
    for (index, test) in merged["tests"].as_array().unwrap().iter().enumerate() {
        assert_keeps(&shards[index % 2]["tests"][index / 2], test, "tests");
    }
}
