//! Bugs from published crates are found, and the releases that fixed them pass every schedule.

mod counterexamples;
mod tasks;
mod weak_memory;

use racefuzz_report::Kind::{self, DataRace, Deadlock, DoubleFree, Livelock, Panic, UseAfterFree};
use racefuzz_report::verification::Verdict;
use racefuzz_report::{Finding, Status};

use crate::support::{Exit, Project};

const RUNS: u64 = 2000;

/// Each of `symptoms` is a way in which the bug can show: a kind, and a file that has a part in it.
/// The fix is verified, unless it leaves room for the chance that `unsearched` names.
fn check(name: &str, symptoms: &[(Kind, &str)], unsearched: Option<&str>) {
    let is_symptom = |finding: &Finding| {
        let is_in = |file| finding.sites.iter().any(|party| party.location.file == file);
        symptoms.iter().any(|&(kind, file)| finding.kind == kind && is_in(file))
    };
    let buggy = Project::target(&format!("real/{name}/buggy"));
    for seed in 1..=3 {
        let outcome = buggy.racefuzz(&format!("test --seed {seed} --runs {RUNS}")).run();
        assert!(outcome.only_test(Exit::Found).findings.iter().any(is_symptom), "{outcome}");
    }

    let fixed = Project::target(&format!("real/{name}/fixed"));
    let test = fixed.fuzz(&format!("--runs {RUNS}")).only_test(Exit::Clean);
    assert_eq!((test.status, test.cut_short), (Status::Clean, 0));
    assert!(test.runs == RUNS || test.exhausted, "{} runs", test.runs);

    let verify = format!("verify --seed 1 --runs {}", 10 * RUNS);
    let verdict = buggy.racefuzz(&verify).run().only_test(Exit::Found).verdict;
    assert!(matches!(verdict, Some(Verdict::Insufficient | Verdict::Deadlock)), "{verdict:?}");
    let test =
        fixed.racefuzz(&verify).run().only_test(unsearched.map_or(Exit::Clean, |_| Exit::NotDone));
    assert!(test.exploration.as_ref().is_some_and(|it| it.complete), "{test:#?}");
    match unsearched {
        Some(chance) => assert!(test.reason.as_ref().unwrap().contains(chance), "{test:#?}"),
        None => assert_eq!(test.verdict, Some(Verdict::Verified)),
    }
    // What verifies the fix must be able to find the bug, without the sampling that comes first.
    let outcome = buggy.fuzz(&format!("--strategy exhaustive --preemptions 3 --runs {RUNS}"));
    assert!(outcome.only_test(Exit::Found).findings.iter().any(is_symptom), "{outcome}");
}

#[test]
fn async_channel_weak() {
    check("async_channel_weak", &[(Panic, "src/lib.rs")], None);
}

#[test]
fn crossbeam_channel_double_free() {
    let file = "crossbeam-channel-0.5.14/src/flavors/list.rs";
    check("crossbeam_channel_double_free", &[(DoubleFree, file), (UseAfterFree, file)], None);
}

#[test]
fn evmap_clone_refresh() {
    check("evmap_clone_refresh", &[(Livelock, "evmap-2.0.1/src/write.rs")], Some("map order"));
}

#[test]
fn flume_lost_wakeup() {
    check("flume_lost_wakeup", &[(Deadlock, "src/lib.rs")], None);
}

#[test]
fn internment_arc_drop() {
    let file = "internment-0.3.12/src/lib.rs";
    check("internment_arc_drop", &[(UseAfterFree, file), (DataRace, file)], None);
}

#[test]
fn left_right_drop() {
    let file = "left-right-0.11.7/src/write.rs";
    // The second copy is freed by a trait's default method.
    let second = "left-right-0.11.7/src/lib.rs";
    let symptoms = [UseAfterFree, DataRace].map(|kind| [(kind, file), (kind, second)]);
    check("left_right_drop", symptoms.as_flattened(), None);
}

#[test]
fn r2d2_get_wakeup() {
    check("r2d2_get_wakeup", &[(Panic, "src/lib.rs")], None);
}

#[test]
fn tokio_oneshot_close() {
    let file = "tokio-1.13.0/src/sync/oneshot.rs";
    check("tokio_oneshot_close", &[(DataRace, file), (Panic, file)], None);
}
