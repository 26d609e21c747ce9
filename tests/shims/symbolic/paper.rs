//! The programs of `targets/verifix`.

use racefuzz::Verdict::{Deadlock, Insufficient, Verified};
use racefuzz::symbolic::Int;
use racefuzz::{Config, Kind, Status, Strategy};

use super::programs::{account, aget, bounded_buffer, motivating, needle, prog1, prog2, prog3};
use super::{assert_verdict, config, failing_input, scratch};

/// The input at which a thread of Prog2 or Prog3 acts. The paper's is zero, where a search begins.
/// It takes the solver to find the other.
const TRIGGERS: [i32; 2] = [0, 77_777];

/// Finds the bug of `buggy`, and gives the settings that begin with its failure file.
#[track_caller]
fn after(name: &str, buggy: impl Fn() + Send + Sync + 'static) -> Option<Config> {
    let saving = config()?.save(true).regressions_dir(scratch(name));
    let report = assert_verdict(&saving, Insufficient, buggy);
    Some(config()?.from_failure(report.findings()[0].file.as_ref().expect("it has been saved")))
}

#[test]
fn prog1() {
    use prog1::{Version::*, run};
    let Some(config) = after("prog1", || run(Buggy)) else { return };
    let report = assert_verdict(&config, Insufficient, || run(Fix1));
    assert_eq!(report.findings()[0].kind, Kind::AtomicityViolation);
    let _ = assert_verdict(&config, Verified, || run(Correct));
}

#[test]
fn prog2() {
    use prog2::{Version::*, run};
    for go in TRIGGERS {
        let Some(config) = after("prog2", move || run(Reported, 10, go)) else { return };
        let report = assert_verdict(&config, Insufficient, move || run(Fix2, 10, go));
        assert!(
            (3..=10).any(|it| failing_input(&report, &format!("inp_{it}")) == go.into()),
            "{report}"
        );
    }
    let _ = assert_verdict(&config().unwrap(), Verified, || run(Correct, 4, 0));
}

#[test]
fn prog3() {
    use prog3::{Version::*, run};
    for go in TRIGGERS {
        let Some(config) = after("prog3", move || run(Reported, 10, go)) else { return };
        let report = assert_verdict(&config, Deadlock, move || run(Fix3, 10, go));
        assert!(
            (1..=10).all(|it| failing_input(&report, &format!("inp_{it}")) == go.into()),
            "{report}"
        );
        let waiters = report.findings()[0].sites.iter().filter(|site| site.access == "lock");
        assert_eq!(waiters.count(), 10, "{report}");
        let _ = assert_verdict(&config, Verified, move || run(Correct, 3, go));
    }
}

#[test]
fn motivating_example() {
    use motivating::{Version::*, run};
    let Some(config) = after("motivating", || run(Buggy)) else { return };
    let report = config.clone().keep_going(true).try_verify(|| run(Fix1));
    let firsts: Vec<_> = report.findings().iter().map(|it| (it.kind, it.first_run)).collect();
    println!("the first fix fails in these runs: {firsts:?}");
    let of = |kind| report.findings().iter().find(|finding| finding.kind == kind);
    assert!(of(Kind::Panic).is_some(), "{report}");
    let deadlock = of(Kind::Deadlock).unwrap_or_else(|| panic!("{report}"));
    assert_eq!(deadlock.inputs["i"], "2");
    for found in report.findings() {
        let replay = Config::new().replay(&found.seed, || run(Fix1));
        assert_eq!(replay.findings()[0].schedule, found.schedule);
    }
    assert_eq!(failing_input(&assert_verdict(&config, Insufficient, || run(Fix2)), "i"), 2);
    let _ = assert_verdict(&config, Verified, || run(Fix3));
}

#[test]
fn aget() {
    use aget::{Version::*, run};
    let Some(config) = after("aget", || run(Buggy)) else { return };
    assert_eq!(failing_input(&assert_verdict(&config, Insufficient, || run(Http)), "port"), 21);
    let _ = assert_verdict(&config, Verified, || run(Correct));
}

#[test]
fn account() {
    use account::{Version::*, run};
    let Some(config) = after("account", || run(Buggy)) else { return };
    let _ = assert_verdict(&config, Insufficient, || run(Deposits));
    let _ = assert_verdict(&config, Deadlock, || run(TwoLocks));
    let _ = assert_verdict(&config, Verified, || run(Correct));
}

#[test]
fn bounded_buffer() {
    use bounded_buffer::{Version::*, run};
    let Some(config) = after("bounded_buffer", || run(Buggy)) else { return };
    let _ = assert_verdict(&config, Insufficient, || run(Move));
    let report = assert_verdict(&config, Insufficient, || run(ReadAndMove));
    assert!(report.findings()[0].message.contains("the buffer is empty"), "{report}");
    let _ = assert_verdict(&config, Verified, || run(Correct));
}

#[test]
fn the_solver_finds_the_one_input_that_100_000_random_runs_miss() {
    use needle::{FREE, Version::*, hash, run};
    let Some(config) = config() else { return };
    let random = config.clone().strategy(Strategy::Random).runs(100_000).run(|| run(Table));
    assert_eq!((random.status(), random.runs()), (Status::Clean, 100_000), "{random}");
    let key = failing_input(&assert_verdict(&config, Insufficient, || run(Table)), "key");
    assert_eq!(hash(Int::new(key as u64)), FREE);
    let _ = assert_verdict(&config, Verified, || run(Correct));
}
