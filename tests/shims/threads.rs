//! Threads, thread-locals and time, in runs and outside.

use std::cell::{Cell, RefCell};
use std::hint::black_box;
use std::panic::catch_unwind;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use racefuzz::sync::atomic::{AtomicBool, AtomicU32};
use racefuzz::sync::{Arc, Barrier};
use racefuzz::thread::{self, Builder};
use racefuzz::time::Instant;
use racefuzz::{Kind, hint};

use crate::runs::{OnDrop, STRATEGIES, config, finds, only_finding, passes, passes_both_ways};

const HOUR: Duration = Duration::from_secs(3600);

#[test]
fn a_join_gives_the_value_or_the_payload() {
    passes_both_ways(|| {
        assert_eq!(thread::spawn(|| 7).join().unwrap(), 7);
        let payload = thread::spawn(|| std::panic::panic_any(7u8)).join().unwrap_err();
        assert_eq!(payload.downcast_ref(), Some(&7u8));
    });
}

#[test]
fn a_thread_and_its_handle_agree_on_who_it_is() {
    passes_both_ways(|| {
        let worker = Builder::new().name("worker".into()).spawn(thread::current).unwrap();
        let outside = worker.thread().clone();
        let inside = worker.join().unwrap();
        assert_eq!((inside.id(), inside.name()), (outside.id(), Some("worker")));
        assert_ne!(inside.id(), thread::current().id());
        assert_eq!(thread::spawn(thread::current).join().unwrap().name(), None);
    });
}

#[test]
fn a_thread_gets_the_stack_that_it_asks_for() {
    let report = config().runs(2).run(|| {
        let deep = || black_box(&mut [1u8; 4 << 20])[0];
        assert_eq!(Builder::new().stack_size(32 << 20).spawn(deep).unwrap().join().unwrap(), 1);
        assert!(Builder::new().stack_size(usize::MAX).spawn(|| ()).is_err());
    });
    assert!(report.passed(), "{report}");
}

#[test]
fn a_scope_waits_for_children_and_grandchildren() {
    passes_both_ways(|| {
        let (mut child, mut grandchild) = (0, 0);
        thread::scope(|scope| {
            scope.spawn(|| {
                scope.spawn(|| grandchild = 2);
                thread::yield_now();
                child = 1;
            });
        });
        assert_eq!((child, grandchild), (1, 2));
    });
}

#[test]
fn a_scope_passes_on_only_the_panics_that_no_join_took() {
    passes_both_ways(|| {
        thread::scope(|scope| assert!(scope.spawn(|| panic!("taken")).join().is_err()));
        assert!(
            catch_unwind(|| thread::scope(|scope| _ = scope.spawn(|| panic!("left")))).is_err()
        );
    });
}

#[test]
fn a_report_names_the_panic_that_began_it() {
    let through_scope = || thread::scope(|scope| _ = scope.spawn(|| panic!("the cause")));
    let through_resume = || {
        std::panic::resume_unwind(thread::spawn(|| panic!("the cause")).join().unwrap_err());
    };
    for finding in [finds(Kind::Panic, through_scope), finds(Kind::Panic, through_resume)] {
        assert_eq!((&*finding.message, &*finding.sites[0].thread), ("the cause", "thread 1"));
        assert_eq!(finding.sites[0].file, file!().replace('\\', "/"));
    }
}

#[test]
fn an_unpark_is_never_lost() {
    passes_both_ways(|| {
        let (ready, waiter) = (AtomicBool::new(false), thread::current());
        thread::scope(|scope| {
            scope.spawn(|| {
                ready.store(true, SeqCst);
                waiter.unpark();
            });
            while !ready.load(SeqCst) {
                thread::park();
            }
        });
    });
}

#[test]
fn a_park_without_a_loop_is_found() {
    finds(Kind::Panic, || {
        let ready = Arc::new(AtomicBool::new(false));
        let seen = ready.clone();
        let waiter = thread::spawn(move || {
            thread::park();
            assert!(seen.load(SeqCst));
        });
        ready.store(true, SeqCst);
        waiter.thread().unpark();
        waiter.join().unwrap();
    });
}

#[test]
fn time_is_virtual_and_orders_sleepers() {
    passes(|| {
        let start = Instant::now();
        let late = thread::spawn(|| (thread::sleep(2 * HOUR), Instant::now()).1);
        thread::park_timeout(HOUR);
        assert!((HOUR..2 * HOUR).contains(&start.elapsed()) && !late.is_finished());
        assert!(late.join().unwrap() - start >= 2 * HOUR);
    });
}

#[test]
fn polling_the_clock_ends() {
    let report = config().runs(1).run(|| {
        let start = Instant::now();
        while start.elapsed() < Duration::from_secs(1) {}
    });
    assert!(report.passed() && report.warnings().is_empty(), "{report}");
}

#[test]
fn a_run_sees_the_cores_that_it_is_given() {
    let cores = || assert_eq!(thread::available_parallelism().unwrap().get(), 37);
    assert!(config().cpus(37).run(cores).passed());
}

#[test]
fn spin_loops_end_under_every_strategy() {
    let pauses: [fn(); 3] = [|| {}, hint::spin_loop, thread::yield_now];
    for (strategy, pause) in STRATEGIES.into_iter().flat_map(|s| pauses.map(|pause| (s, pause))) {
        let report = config().runs(50).strategy(strategy).max_steps(100_000).run(move || {
            let turn = Arc::new(AtomicU32::new(0));
            let players = [2, 1, 0].map(|own| {
                let turn = turn.clone();
                thread::spawn(move || {
                    while turn.load(SeqCst) != own {
                        pause();
                    }
                    turn.store(own + 1, SeqCst);
                })
            });
            while !players[0].is_finished() {}
        });
        assert!(report.passed() && report.warnings().is_empty(), "{strategy:?}: {report}");
        assert!(report.to_json().contains("\"cut_short\": 0"), "{strategy:?}: {report}");
    }
}

#[test]
fn a_spin_that_never_ends_does_not_pass() {
    let report = config().max_steps(10_000).run(|| {
        thread::spawn(|| {
            loop {
                hint::spin_loop()
            }
        })
        .join()
        .unwrap();
    });
    assert_eq!(report.status(), racefuzz::Status::Inconclusive, "{report}");
    assert_eq!(report.warnings()[0].kind, Kind::Livelock);
    assert!(report.reason().unwrap().contains("`Config::max_steps`"), "{report}");
}

#[test]
fn a_spin_that_ends_under_other_schedules_is_a_hang() {
    finds(Kind::Hang, || {
        let arrived = AtomicU32::new(0);
        let arrive = || arrived.store(arrived.load(SeqCst) + 1, SeqCst);
        thread::scope(|scope| {
            scope.spawn(arrive);
            arrive();
            while arrived.load(SeqCst) < 2 {
                thread::yield_now();
            }
        });
    });
}

#[test]
fn a_short_sleep_orders_nothing_unless_delays_are_off() {
    let sleep_for_join = || {
        let worker = thread::spawn(|| {});
        thread::sleep(Duration::from_millis(1));
        assert!(worker.is_finished());
    };
    finds(Kind::Panic, sleep_for_join);
    assert!(config().max_delay(Duration::ZERO).run(sleep_for_join).passed());
}

#[test]
fn a_panic_that_nobody_joins_is_a_finding_if_another_schedule_avoids_it() {
    let detach = |expected: &'static [u32]| {
        move || {
            let value = Arc::new(AtomicU32::new(0));
            let theirs = value.clone();
            thread::spawn(move || assert!(expected.contains(&theirs.load(SeqCst))));
            value.store(1, SeqCst);
            thread::sleep(HOUR);
        }
    };
    finds(Kind::Panic, detach(&[1]));
    passes(detach(&[]));
}

#[test]
fn a_thousand_threads_are_alive_at_once() {
    let meet = |expected| {
        config().runs(3).run(move || {
            let barrier = Barrier::new(expected);
            thread::scope(|scope| (0..1000).for_each(|_| _ = scope.spawn(|| barrier.wait())));
        })
    };
    let report = meet(1000);
    assert!(report.passed(), "{report}");
    only_finding(Kind::Deadlock, &meet(1001));
}

#[test]
fn each_thread_of_each_run_has_its_own_locals() {
    racefuzz::thread_local! {
        /// Attributes and visibility are taken.
        pub static COUNT: Cell<u32> = const { Cell::new(1) };
        static NAMES: RefCell<Vec<&'static str>> = RefCell::new(vec!["first"]);
    }
    passes_both_ways(|| {
        let use_locals = || {
            assert_eq!(COUNT.replace(2), 1);
            NAMES.with_borrow_mut(|names| names.push("second"));
            thread::yield_now();
            assert_eq!((COUNT.get(), NAMES.take()), (2, vec!["first", "second"]));
        };
        let other = thread::spawn(use_locals);
        use_locals();
        other.join().unwrap();
    });
}

#[test]
fn set_does_without_the_initialiser() {
    racefuzz::thread_local!(static ID: Cell<u32> = panic!("it is set first"));
    passes_both_ways(|| {
        for id in [1, 2] {
            ID.set(id);
            assert_eq!(ID.get(), id);
        }
    });
}

#[test]
fn locals_are_destroyed_before_a_join_returns() {
    racefuzz::thread_local!(static LAST_WORDS: RefCell<Option<Box<dyn Send>>> = RefCell::new(None));
    passes_both_ways(|| {
        let was_gone = Arc::new(AtomicBool::new(false));
        let theirs = was_gone.clone();
        let words = OnDrop(move || theirs.store(LAST_WORDS.try_with(|_| ()).is_err(), SeqCst));
        thread::spawn(|| LAST_WORDS.set(Some(Box::new(words)))).join().unwrap();
        assert!(was_gone.load(SeqCst));
    });
}
