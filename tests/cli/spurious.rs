//! Spurious wake-ups and failed weak exchanges, in unmodified programs.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use racefuzz_report::verification::Verdict;
use racefuzz_report::{Kind, Need, Recurrence, Status};

use crate::support::{Bench, Exit, Project, finding};

#[test]
fn the_exhaustive_search_alone_finds_each_and_it_replays() {
    let chance = Project::target("chance");
    let outcome = chance.fuzz("spurious::insufficient --strategy exhaustive --runs 500");
    for test in outcome.report(Exit::Found).tests {
        let found = finding(&test, Kind::Panic);
        assert_eq!(found.needs, [Need::Spurious], "{}", test.name);
        let again = chance.racefuzz(&format!("replay {}", found.seed)).run();
        assert_eq!(finding(&again.only_test(Exit::Found), Kind::Panic).schedule, found.schedule);
    }
}

#[test]
fn the_verdict_says_which_were_searched() {
    let terms = |arguments: &str| {
        let verify = format!("verify --seed 1 --runs 1500 --exact spurious::{arguments}");
        let test = Project::target("chance").racefuzz(&verify).run().only_test(Exit::Clean);
        test.exploration.unwrap().terms.join("\n")
    };
    let (searched, retried) =
        (terms("verified_weak_exchanges_that_may_fail"), terms("verified_condvar"));
    assert!(searched.contains("up to 2 spurious") && !searched.contains("retried"), "{searched}");
    assert!(retried.contains("simply retried"), "{retried}");
    // Neither `wait_while` nor the end of a scope needs a probe.
    assert!(!terms("verified_condvar_that_loops_by_itself").contains("retried"));
    assert!(terms("insufficient_park --no-spurious").contains("assumes no spurious"));
}

#[test]
fn a_failure_file_keeps_the_event() {
    let project = Project::specimens().copy();
    let source = "#[test] fn parks() {
        let waiter = std::thread::spawn(std::thread::park);
        std::thread::sleep(std::time::Duration::from_secs(1));
        assert!(!waiter.is_finished());
        waiter.thread().unpark();
    }";
    project.write("src/lib.rs", source);
    let search = |runs| {
        let search = project.racefuzz_with_failure_files(&format!("test --seed 1 --runs {runs}"));
        search.run().only_test(Exit::Found)
    };
    let file = finding(&search(50), Kind::Panic).file.clone().unwrap();
    assert!(project.read(file).contains("forced-spurious:"));
    // After an edit the seed is of no use.
    project.write("src/lib.rs", source.replace("from_secs(1)", "from_secs(2)"));
    assert_eq!(search(1).regressions[0].verdict, Recurrence::Reproduced);
}

#[test]
fn a_compiler_that_gives_a_weak_exchange_no_hook_keeps_it_from_being_verified() {
    let project = Project::specimens().copy();
    let source = "use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
        static WORD: AtomicU8 = AtomicU8::new(0);
        #[test] fn sets() {
            assert_eq!(option_env!(\"LD_PRELOAD\"), None);
            let set = || WORD.compare_exchange_weak(0, 1, SeqCst, SeqCst);
            _ = std::thread::spawn(set).join();
        }";
    project.write("src/lib.rs", source);
    let verify = || project.racefuzz("verify --seed 1 --runs 100");
    assert_eq!(verify().run().only_test(Exit::Clean).verdict, Some(Verdict::Verified));

    project.write("src/lib.rs", format!("{source}\n"));
    let wrapper = project.write("wrapper", "#!/bin/sh\nunset LD_PRELOAD\nexec \"$@\"\n");
    fs::set_permissions(&wrapper, Permissions::from_mode(0o755)).unwrap();
    let test = verify().env("RUSTC_WRAPPER", wrapper).run().only_test(Exit::NotDone);
    assert!(test.reason.unwrap().contains("weak exchange at src/lib.rs:5"));
}

#[test]
fn a_weak_exchange_fails_in_c() {
    let bench = Bench::new();
    let program = bench.build("failures/weak_exchange.c", &[]);
    let once = bench.on("exec --seed 1 --runs 50", &[&program]).only_test(Exit::Found);
    assert_eq!(finding(&once, Kind::Crash).needs, [Need::Spurious]);
    let off = bench.on("exec --seed 1 --runs 50 --no-spurious", &[&program]);
    assert_eq!(off.only_test(Exit::Clean).status, Status::Clean);
    let looped = bench.on("verify --seed 1 --runs 200", &[&program, "again"]);
    assert_eq!(looped.only_test(Exit::Clean).verdict, Some(Verdict::Verified));
}
