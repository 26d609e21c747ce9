//! `--candidates` forces what the user or another tool suspects, and says what came of it.

use racefuzz_core::candidate::CandidateKind;
use racefuzz_report::{CandidateStatus, Kind, TestReport};

use crate::support::{Exit, Outcome, Project, finding, kinds};

/// Fuzzes the specimens with `candidates` as the file's contents.
fn force(candidates: &str, arguments: &str) -> Outcome {
    let folder = Project::empty();
    let file = folder.write("candidates", candidates);
    let command = format!("test --seed 1 --runs 100 {arguments} --candidates");
    Project::specimens().racefuzz(&command).arg(file).run()
}

/// The place of the line in a specimen's module that contains `text`.
fn at(module: &str, text: &str) -> String {
    Project::specimens().locate(&format!("src/{module}.rs"), text)
}

fn verdicts(test: &TestReport) -> Vec<CandidateStatus> {
    test.candidates.statistics.iter().map(|statistics| statistics.verdict).collect()
}

/// A race that makes `late_store` fail, and that an undirected search would hardly meet.
fn late_store() -> [String; 2] {
    [at("races", "closed.store"), at("races", "closed.load")]
}

#[test]
fn a_race_that_breaks_the_test_is_harmful() {
    let [store, load] = late_store();
    let yaml = format!("candidates:\n  - race: [{store}, {load}]\n    name: door");
    let outcome = force(&yaml, "late_store");
    assert_eq!(verdicts(&outcome.only_test(Exit::Found)), [CandidateStatus::Harmful]);
    let line = format!("race `door` at {store}, {load}: confirmed and harmful");
    assert!(outcome.stdout.contains(&line), "{outcome}");
}

#[test]
fn other_races_are_harmless_unconfirmed_or_unreached() {
    let (add, load) = (at("counter", "fetch_add"), at("counter", "let mut seen"));
    let (exchange, elsewhere) = (at("counter", "compare_exchange"), at("counter", "stale + 1"));
    let yaml = format!(
        "candidates:
           - race: [{add}, {load}]
           - race: [{load}, {exchange}] # Only one thread runs these.
           - race: [{add}, {elsewhere}]"
    );
    let outcome = force(&yaml, "retries");
    let test = outcome.only_test(Exit::Clean);
    assert_eq!(
        verdicts(&test),
        [CandidateStatus::Harmless, CandidateStatus::Unconfirmed, CandidateStatus::Unreached]
    );
    assert_eq!((test.candidates.predicted, test.candidates.confirmed), (3, 1));
    for words in ["confirmed and harmless so far", "not confirmed in", "never reached"] {
        assert!(outcome.stdout.contains(words), "{outcome}");
    }
}

#[test]
fn a_lock_cycle_is_closed() {
    let patterns = Project::target("patterns");
    let closing = patterns.locate("src/lock_cycle.rs", "let _second");
    let folder = Project::empty();
    let steps = [closing.as_str(); 5].join(", ");
    let file = folder.write("cycle.yaml", format!("candidates:\n  - deadlock: [{steps}]"));
    let search = "test five::deadlock --seed 1 --runs 30 --keep-going --candidates";
    let test = patterns.racefuzz(search).arg(file).run().only_test(Exit::Found);
    assert_eq!(kinds(&test), [Kind::Deadlock].into());
    assert_eq!(verdicts(&test), [CandidateStatus::Harmful]);
}

#[test]
fn an_interruption_is_a_finding_only_in_a_region_declared_atomic() {
    let steps = ["let mut seen", "fetch_add", "compare_exchange"].map(|text| at("counter", text));
    let yaml = format!("candidates:\n  - atomicity: [{}]\n", steps.join(", "));
    assert_eq!(
        verdicts(&force(&yaml, "retries").only_test(Exit::Clean)),
        [CandidateStatus::Harmless]
    );

    let test = force(&format!("{yaml}    atomic: true"), "retries").only_test(Exit::Found);
    assert_eq!(kinds(&test), [Kind::AtomicityViolation].into());

    let violation = finding(&test, Kind::AtomicityViolation);
    let replay = Project::specimens().racefuzz("replay").arg(&violation.seed).run();
    let again = replay.only_test(Exit::Found);
    assert_eq!(finding(&again, Kind::AtomicityViolation).schedule, violation.schedule);
}

#[test]
fn a_line_without_a_statement_names_the_nearest() {
    let (comment, next) =
        (at("memory", "this is the first free"), at("memory", "from_raw(buffer.load"));
    let outcome = force(&format!("candidates:\n  - race: [{comment}, {comment}]"), "memory");
    let (_, nearest) = next.split_once(':').unwrap();
    outcome.assert_refused(&[&format!("`{comment}` has no statement"), "did you mean", nearest]);
}

#[test]
fn a_file_from_windows_reads_the_same() {
    let [store, load] = late_store();
    let unix = format!("version: 1\ncandidates:\n  - race: [{store}, {load}]\n");
    let windows = format!("\u{feff}{}", unix.replace('\n', "\r\n").replace("src/", r".\src\"));
    let [unix, windows] = [unix, windows].map(|yaml| TestReport {
        seconds: 0.0,
        ..force(&yaml, "late_store").only_test(Exit::Found)
    });
    assert_eq!(unix, windows);
}

#[test]
fn a_thread_sanitizer_log_is_confirmed() {
    let (write, read) = (at("races", "let write"), at("races", "let read"));
    let log = format!(
        "\
running 1 test
==================
WARNING: ThreadSanitizer: data race (pid=4242)
  Read of size 4 at 0x7ffc2d5a1b3c by thread T3:
    #0 specimens::races::unguarded::{{{{closure}}}} /home/ci/specimens/{read}:42 (specimens+0x1a2b3)
    #1 std::sys::backtrace::__rust_begin_short_backtrace /rustc/0/library/std/src/sys/backtrace.rs:158:18 (specimens+0x1c000)

  Previous write of size 4 at 0x7ffc2d5a1b3c by thread T2:
    #0 specimens::races::unguarded::{{{{closure}}}} /home/ci/specimens/{write}:29 (specimens+0x1a1f0)

SUMMARY: ThreadSanitizer: data race /home/ci/specimens/{read}:42
==================
"
    );
    let test = force(&log, "races::unguarded --keep-going").only_test(Exit::Found);
    assert_eq!(kinds(&test), [Kind::DataRace].into());
    let [statistics] = &test.candidates.statistics[..] else { panic!("{:#?}", test.candidates) };
    let sites: Vec<_> =
        statistics.sites.iter().map(|at| format!("{}:{}", at.file, at.line)).collect();
    assert_eq!((statistics.kind, sites), (CandidateKind::Race, vec![write, read]));
    assert!(statistics.hits > 0, "{statistics:#?}");
}

#[test]
fn saved_candidates_can_be_forced_again() {
    let folder = Project::empty();
    let file = folder.write("saved.yaml", "");
    let search = Project::specimens().racefuzz("test late_store --seed 1 --runs 100");
    let found = search.arg("--save-candidates").arg(file).run().only_test(Exit::Found);

    let forced = force(&folder.read("saved.yaml"), "late_store").only_test(Exit::Found);
    assert_eq!(finding(&forced, Kind::Panic).sites, finding(&found, Kind::Panic).sites);
    assert!(verdicts(&forced).contains(&CandidateStatus::Harmful), "{:#?}", forced.candidates);
}
