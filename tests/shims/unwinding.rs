//! Panics on virtual threads, and the teardown of those that a run leaves unfinished.

use std::panic::{catch_unwind, resume_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use racefuzz::sync::atomic::AtomicU32;
use racefuzz::sync::{Arc, Condvar, Mutex, RwLock, mpsc};
use racefuzz::{Kind, hint, thread};

use crate::runs::{OnDrop, config, counted, finds, only_finding, passes};

fn park_for_ever() {
    loop {
        thread::park();
    }
}

#[test]
fn a_deadlock_drops_everything_and_frees_static_locks() {
    static ALIVE: AtomicUsize = AtomicUsize::new(0);
    static LOCKS: [Mutex<()>; 2] = [Mutex::new(()), Mutex::new(())];
    let report = config().keep_going(true).run(|| {
        let shared = Arc::new(counted(&ALIVE));
        let workers = [0, 1].map(|first| {
            let shared = shared.clone();
            thread::spawn(move || {
                let _held =
                    (shared, LOCKS[first].lock().unwrap(), LOCKS[1 - first].lock().unwrap());
            })
        });
        workers.into_iter().for_each(|worker| worker.join().unwrap());
    });
    only_finding(Kind::Deadlock, &report);
    assert_eq!((report.runs(), ALIVE.load(SeqCst)), (200, 0));
    assert!(LOCKS.iter().all(|lock| lock.try_lock().is_ok()));
}

#[test]
fn detached_threads_are_unwound_wherever_they_stand() {
    static ALIVE: AtomicUsize = AtomicUsize::new(0);
    let waits: [fn(); 7] = [
        park_for_ever,
        || thread::sleep(Duration::MAX),
        || loop {
            hint::spin_loop()
        },
        || _ = mpsc::channel::<()>().1.recv(),
        || drop(Condvar::new().wait_while(Mutex::new(()).lock().unwrap(), |()| true)),
        || {
            let lock = RwLock::new(());
            thread::scope(|scope| _ = scope.spawn(|| std::mem::forget(lock.read())));
            drop(lock.write());
        },
        || racefuzz::future::block_on(std::future::pending()),
    ];
    passes(move || {
        for wait in waits {
            let owned = counted(&ALIVE);
            thread::spawn(move || (owned, wait()));
        }
    });
    assert_eq!(ALIVE.load(SeqCst), 0);
}

#[test]
fn a_scope_outlives_its_children_even_in_teardown() {
    static BORROWERS: AtomicUsize = AtomicUsize::new(0);
    static LEFT_EARLY: AtomicUsize = AtomicUsize::new(0);
    finds(Kind::Deadlock, || {
        let _lender = OnDrop(|| _ = LEFT_EARLY.fetch_add(BORROWERS.load(SeqCst), SeqCst));
        thread::scope(|scope| {
            let borrower = counted(&BORROWERS);
            scope.spawn(|| {
                let _slow = (OnDrop(|| (0..5).for_each(|_| thread::yield_now())), borrower);
                park_for_ever();
            });
            park_for_ever();
        });
    });
    assert_eq!((LEFT_EARLY.load(SeqCst), BORROWERS.load(SeqCst)), (0, 0));
}

#[test]
fn a_destructor_that_joins_does_not_abort_teardown() {
    let report = config().runs(20).keep_going(true).run(|| {
        assert!(!std::thread::panicking());
        let mut worker = Some(thread::spawn(park_for_ever));
        let _pool = OnDrop(|| worker.take().unwrap().join().unwrap());
        park_for_ever();
    });
    only_finding(Kind::Deadlock, &report);
}

#[test]
fn a_thread_that_catches_its_teardown_is_given_up() {
    let report = config().runs(2).run(|| {
        thread::spawn(|| {
            loop {
                _ = catch_unwind(park_for_ever)
            }
        });
    });
    assert!(report.passed(), "{report}");
}

/// `resume_unwind` stands for a panic under a silent hook, which would silence all other tests too.
#[test]
fn a_caught_panic_is_not_blamed_for_one_that_the_hook_does_not_hear() {
    let report = config().run(|| {
        catch_unwind(|| panic!("caught on purpose")).unwrap_err();
        resume_unwind(Box::new("unheard"));
    });
    let finding = only_finding(Kind::Panic, &report);
    assert_eq!(finding.message, "the test panicked", "{report}");
    assert!(report.to_string().contains("unheard"), "{report}");
}

#[test]
fn only_the_thread_that_unwinds_is_panicking() {
    let starts: [fn(); 2] = [|| panic!("mine"), || resume_unwind(Box::new(()))];
    for start in starts {
        passes(move || {
            let (ours, theirs, misled) = (Mutex::new(0), Mutex::new(0), AtomicU32::new(0));
            thread::scope(|scope| {
                let failing = scope.spawn(|| {
                    let _held = theirs.lock();
                    let _slow = OnDrop(|| {
                        thread::sleep(Duration::from_nanos(300));
                        misled.fetch_add((!thread::panicking()).into(), SeqCst);
                    });
                    start();
                });
                for _ in 0..4 {
                    let _held = ours.lock().unwrap();
                    thread::yield_now();
                    assert!(!thread::panicking());
                }
                assert!(failing.join().is_err());
            });
            assert!(theirs.is_poisoned() && !ours.is_poisoned() && misled.load(SeqCst) == 0);
        });
    }
}

#[test]
fn threads_do_switch_while_one_unwinds() {
    let finding = finds(Kind::Panic, || {
        let stage = Arc::new(AtomicU32::new(0));
        let theirs = stage.clone();
        thread::spawn(move || {
            let _cleanup = OnDrop(|| [1, 2].into_iter().for_each(|n| theirs.store(n, SeqCst)));
            panic!("expected");
        });
        assert!(stage.load(SeqCst) != 1, "seen half way");
    });
    assert_eq!(finding.message, "seen half way");
}

#[test]
fn a_message_may_take_steps_while_another_thread_panics() {
    struct Nosy;
    impl std::fmt::Display for Nosy {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            write!(f, "{}", Mutex::new(7).lock().unwrap())
        }
    }
    passes(|| {
        let workers = [(); 3].map(|()| thread::spawn(|| panic!("{Nosy}")));
        assert!(workers.into_iter().all(|worker| worker.join().is_err()));
    });
}

#[test]
#[cfg(unix)]
fn a_race_to_a_second_panic_is_a_crash_that_replays() {
    let body = || {
        let count = Mutex::new(0);
        thread::scope(|scope| {
            let worker = scope.spawn(|| {
                let _held = count.lock();
                panic!("poisons");
            });
            _ = catch_unwind(|| {
                let _cleanup = OnDrop(|| *count.lock().unwrap() += 1);
                panic!("unwinds");
            });
            assert!(worker.join().is_err());
        });
    };
    let finding = finds(Kind::Crash, body);
    assert!(finding.message.contains("destructor"), "{finding:?}");
    assert!(finding.sites[0].file.ends_with("unwinding.rs"), "{finding:?}");
    let replay = config().replay(&finding.seed, body);
    assert_eq!(only_finding(Kind::Crash, &replay).schedule, finding.schedule);
    assert!(replay.to_string().contains(&format!("Config::replay({:?}", finding.seed)), "{replay}");
}

#[test]
#[cfg(unix)]
fn a_panic_in_a_function_that_cannot_unwind_is_a_crash() {
    extern "C" fn callback() {
        panic!("in a callback");
    }
    let finding = finds(Kind::Crash, || callback());
    assert!(finding.message.contains("cannot unwind"), "{finding:?}");
}

#[test]
#[cfg(unix)]
fn a_destructor_that_only_teardown_upsets_fails_nothing() {
    let report = config().runs(2).run(|| {
        thread::spawn(|| {
            let _bomb = OnDrop(|| panic!("not finished"));
            park_for_ever();
        });
    });
    assert!(report.passed() && report.warnings().is_empty(), "{report}");
}

#[test]
fn a_deadlock_that_strands_a_static_lock_is_still_shown() {
    static LOCK: Mutex<()> = Mutex::new(());
    let report = config().stall_timeout(Duration::from_millis(300)).run(|| {
        let _held = LOCK.lock().unwrap();
        let _stuck = OnDrop(park_for_ever);
        park_for_ever();
    });
    assert!(!report.passed(), "{report}");
    let mut shown = report.findings().iter().chain(report.warnings());
    assert!(shown.any(|finding| finding.kind == Kind::Deadlock), "{report}");
}

#[test]
fn a_supervisor_that_catches_its_teardown_is_given_up() {
    let report = config().runs(2).run(|| {
        thread::spawn(|| {
            loop {
                _ = catch_unwind(|| thread::spawn(park_for_ever).join())
            }
        });
    });
    assert!(report.passed(), "{report}");
}
