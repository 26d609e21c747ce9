//! The exhaustive search, against plain enumeration.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use racefuzz::{Config, Kind, MemoryModel, Report, Strategy, sync, thread};

use self::enumerate::{Logs, enumerate, enumerate_with_wake_ups};
use self::program::{Op, Program, Shape};

#[path = "../../targets/litmus/src/enumerate.rs"]
mod enumerate;
#[path = "../../targets/litmus/src/program.rs"]
mod program;

mod on_shims {
    use racefuzz as rt;

    use super::program;

    fn input(count: u32) -> u32 {
        racefuzz::input("input", 0..count)
    }

    include!("../../targets/litmus/src/perform.rs");
}

pub fn exhaustive() -> Config {
    Config::new().seed(1).runs(u64::MAX).strategy(Strategy::Exhaustive)
}

/// What the runs of `f` give.
pub fn outcomes<T: Ord + Send + 'static>(
    config: &Config,
    f: impl Fn() -> T + Send + Sync + 'static,
) -> (BTreeSet<T>, Report) {
    let all = Arc::new(Mutex::new(BTreeSet::new()));
    let kept = Arc::clone(&all);
    let report = config.run(move || {
        let outcome = f();
        kept.lock().unwrap().insert(outcome);
    });
    (std::mem::take(&mut all.lock().unwrap()), report)
}

/// Those of the programs that are tried under `bound`. `RACEFUZZ_TEST_PROGRAMS` says how many.
fn seeds(bound: Option<u32>) -> std::ops::Range<u64> {
    let count = std::env::var("RACEFUZZ_TEST_PROGRAMS").map_or(30, |it| it.parse().unwrap());
    let first = u64::from(bound.map_or(0, |bound| bound + 1)) << 32;
    first..first + count
}

/// What the runs of `program` come to, under the enumeration's memory model.
fn perform(config: Config, program: &Program) -> (BTreeSet<Logs>, Report) {
    let runs = Arc::new(Mutex::new(Vec::<Arc<Mutex<Logs>>>::new()));
    let (kept, performed) = (Arc::clone(&runs), program.clone());
    // One function does every operation, but none more often than this unless it spins.
    let report = config.loop_bound(6).memory_model(MemoryModel::Sc).run(move || {
        let logs = Arc::new(Mutex::new(vec![Vec::new(); performed.threads.len()]));
        kept.lock().unwrap().push(Arc::clone(&logs));
        on_shims::perform(&performed, move |id, value| logs.lock().unwrap()[id].push(value));
    });
    let reached = runs.lock().unwrap().iter().map(|it| it.lock().unwrap().clone()).collect();
    (reached, report)
}

fn agree_with_enumeration(shape: Shape, bound: Option<u32>) {
    for seed in seeds(bound) {
        let program = Program::random(seed, shape);
        let expected = enumerate(&program, bound);
        let config = exhaustive().no_spurious(true);
        let (reached, report) = perform(config.preemptions(bound), &program);
        let case = format!("seed {seed}: {program:?}\n{report}");
        let kinds: Vec<_> = report.findings().iter().map(|finding| finding.kind).collect();
        assert_eq!(kinds, [Kind::Deadlock][..expected.deadlocks.into()], "{case}");
        if !expected.deadlocks {
            let odd: Vec<_> = reached.symmetric_difference(&expected.logs).collect();
            assert!(odd.is_empty(), "{odd:?} of {}; {case}", expected.logs.len());
            assert!(report.is_complete(), "{case}");
        }
    }
}

#[test]
fn it_reaches_exactly_the_outcomes_of_enumeration() {
    agree_with_enumeration(Shape::Joined, None);
    agree_with_enumeration(Shape::Detached, None);
}

#[test]
fn auto_is_exhausted_only_when_it_has_reached_every_outcome_of_enumeration() {
    let mut exhausted = 0;
    for (seed, shape) in seeds(None).zip([Shape::Joined, Shape::Detached].into_iter().cycle()) {
        let program = Program::random(seed, shape);
        let expected = enumerate(&program, None);
        let config = Config::new().seed(seed).runs(1500).no_spurious(true);
        let (reached, report) = perform(config, &program);
        if report.is_exhausted() {
            let case = format!("seed {seed}: {program:?}\n{report}");
            assert!(!expected.deadlocks && reached == expected.logs, "{case}");
            exhausted += 1;
        }
    }
    assert!(exhausted >= 5, "only {exhausted} programs are exhausted");
}

/// A probe may have more wake-ups than the search proper.
#[test]
fn it_reaches_every_outcome_of_two_spurious_wake_ups_and_none_that_cannot_be() {
    let mut gained = 0;
    for seed in seeds(None).flat_map(|seed| 4 * seed..4 * seed + 4) {
        let program = Program::random(seed, Shape::Detached);
        if !program.threads.iter().flatten().any(|op| matches!(op, Op::Wait(_))) {
            continue;
        }
        let [without, with_two, with_any] =
            [0, 2, 16].map(|wake_ups| enumerate_with_wake_ups(&program, None, wake_ups));
        if !with_any.deadlocks {
            let (reached, report) = perform(exhaustive(), &program);
            let case = format!("seed {seed}: {program:?}\n{report}");
            assert!(report.is_complete() && report.findings().is_empty(), "{case}");
            assert!(with_two.logs.is_subset(&reached), "{case}");
            let odd: Vec<_> = reached.difference(&with_any.logs).collect();
            assert!(odd.is_empty(), "{odd:?}; {case}");
            gained += u32::from(with_two.logs != without.logs);
        }
    }
    assert!(gained >= 5, "wake-ups matter to only {gained} programs");
}

#[test]
fn under_each_bound_it_reaches_exactly_those_of_bounded_enumeration() {
    for bound in 0..=3 {
        agree_with_enumeration(Shape::Joined, Some(bound));
        agree_with_enumeration(Shape::Detached, Some(bound));
    }
}

#[test]
fn the_bounds_make_a_difference_to_those_programs() {
    for bound in 0..=3 {
        let matters = |seed| {
            let program = Program::random(seed, Shape::Joined);
            enumerate(&program, Some(bound)).logs != enumerate(&program, Some(bound + 1)).logs
        };
        assert!(seeds(Some(bound)).any(matters), "{bound}");
    }
}

#[test]
fn all_lock_orders_of_a_counter_take_at_most_600_runs() {
    let (orders, report) = outcomes(&exhaustive(), on_shims::lock_order);
    println!("{report}");
    assert_eq!(orders.len(), 252);
    assert!(report.is_complete() && report.runs() <= 600, "{report}");
}

#[test]
fn threads_that_share_nothing_take_one_run() {
    let report = exhaustive().run(|| {
        let work = || (0..3).fold(sync::Mutex::new(0), |own, _| (drop(own.lock()), own).1);
        let workers: Vec<_> = (0..8).map(|_| thread::spawn(work)).collect();
        workers.into_iter().for_each(|worker| drop(worker.join()));
    });
    assert!(report.is_complete() && report.runs() == 1, "{report}");
}

/// The model has no such primitives, so sampling stands in for it.
#[track_caller]
fn agrees_with_sampling<T: Ord + Send + std::fmt::Debug + 'static>(config: Config, f: fn() -> T) {
    let (sampled, _) = outcomes(&config.clone().strategy(Strategy::Pos).runs(4000), f);
    assert!(sampled.len() > 1, "{sampled:?}");
    for bound in [None, Some(20)] {
        let (reached, report) = outcomes(&config.clone().preemptions(bound), f);
        assert_eq!(reached, sampled, "{report}");
        assert!(report.is_complete(), "{report}");
    }
}

/// Runs `f` with 0 on a thread, with 1 on another, and with 2 on this one.
fn three<T: Send>(f: impl Fn(u32) -> T + Sync) -> [T; 3] {
    thread::scope(|scope| {
        let (first, second, last) = (scope.spawn(|| f(0)), scope.spawn(|| f(1)), f(2));
        [first.join().unwrap(), second.join().unwrap(), last]
    })
}

#[test]
fn other_primitives_give_the_outcomes_that_sampling_finds() {
    agrees_with_sampling(exhaustive(), || {
        let lock = sync::RwLock::new(0);
        three(|id| match id {
            0 => Some(std::mem::replace(&mut *lock.write().unwrap(), 7)),
            1 => lock.try_read().ok().map(|value| *value),
            _ => Some(*lock.read().unwrap()),
        })
    });
    agrees_with_sampling(exhaustive(), || {
        let (sender, receiver) = sync::mpsc::sync_channel(1);
        let receiver = sync::Mutex::new(receiver);
        three(|id| match id {
            2 => receiver.lock().unwrap().try_recv().ok(),
            _ => sender.try_send(id).ok().map(|()| id),
        })
    });
    agrees_with_sampling(exhaustive(), || {
        let (once, barrier) = (sync::OnceLock::new(), sync::Barrier::new(2));
        three(|id| (*once.get_or_init(|| id), id < 2 && barrier.wait().is_leader()))
    });
    agrees_with_sampling(exhaustive(), || {
        let strong = sync::Arc::new(());
        let weak = sync::Arc::downgrade(&strong);
        let upgrader = thread::spawn(move || weak.upgrade().is_some());
        (sync::Arc::into_inner(strong).is_some(), upgrader.join().unwrap())
    });
}

#[test]
fn deadlines_that_fall_together_give_the_outcomes_that_sampling_finds() {
    agrees_with_sampling(exhaustive(), || {
        let (count, changed, delay) =
            (sync::Mutex::new(0), sync::Condvar::new(), Duration::new(1, 0));
        three(|id| {
            if id == 0 {
                thread::sleep(delay);
                *count.lock().unwrap() += 1;
                changed.notify_one();
                return 0;
            }
            let waited = changed.wait_timeout_while(count.lock().unwrap(), delay, |it| *it == 0);
            std::mem::take(&mut *waited.unwrap().0)
        })
    });
}

#[test]
fn early_timeouts_give_the_outcomes_that_sampling_finds() {
    agrees_with_sampling(exhaustive().early_timeouts(true), || {
        let (sender, receiver) = sync::mpsc::channel();
        let worker = thread::spawn(move || {
            _ = sender.send(1);
            thread::sleep(Duration::from_millis(5));
            _ = sender.send(2);
        });
        let got = [2, 10].map(|time| receiver.recv_timeout(Duration::from_millis(time)).ok());
        worker.join().unwrap();
        got
    });
}
