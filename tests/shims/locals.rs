//! `std`'s own thread-locals, and the crates that build safe interfaces on them.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use racefuzz::sync::atomic::AtomicU32;
use racefuzz::sync::mpsc;
use racefuzz::{Kind, thread};
use thread_local::ThreadLocal;

use crate::runs::{OnDrop, config, counted, finds, passes, passes_both_ways};

/// Calls `f` on three threads at once, the caller among them.
fn on_three_threads(f: impl Fn(u8) + Sync) {
    thread::scope(|scope| {
        scope.spawn(|| f(1));
        scope.spawn(|| f(2));
        f(3);
    });
}

#[test]
fn each_thread_of_each_run_starts_with_fresh_values() {
    std::thread_local! {
        static CONSTANT: Cell<u8> = const { Cell::new(0) };
        static LAZY: RefCell<Vec<u8>> = RefCell::new(vec![0]);
    }
    passes_both_ways(|| {
        on_three_threads(|own| {
            assert_eq!(CONSTANT.replace(own), 0);
            LAZY.with_borrow_mut(|list| (thread::yield_now(), list.push(own)));
            assert_eq!((CONSTANT.get(), LAZY.take()), (own, vec![0, own]));
        });
    });
}

#[test]
fn a_scoped_loan_is_seen_only_by_its_lender() {
    scoped_tls::scoped_thread_local!(static LENT: u8);
    passes_both_ways(|| {
        on_three_threads(|own| {
            assert!(!LENT.is_set());
            LENT.set(&own, || {
                thread::yield_now();
                LENT.with(|lent| assert!(std::ptr::eq(lent, &own)));
            });
        });
    });
}

#[test]
fn threads_that_are_alive_share_no_slot_of_a_thread_local_object() {
    passes_both_ways(|| {
        let slots = ThreadLocal::<RefCell<u8>>::new();
        on_three_threads(|_| {
            let _exclusive = slots.get_or_default().borrow_mut();
            thread::yield_now();
        });
    });
}

#[test]
fn std_tells_the_threads_apart() {
    passes_both_ways(|| {
        let id = || std::thread::current().id();
        let children = [(); 3].map(|()| thread::spawn(id).join().unwrap());
        assert_eq!(children.into_iter().chain([id()]).collect::<HashSet<_>>().len(), 4);
    });
}

#[test]
fn a_caught_panic_is_over_even_while_another_thread_unwinds() {
    passes_both_ways(|| {
        on_three_threads(|_| {
            _ = std::panic::catch_unwind(|| {
                let _slow = OnDrop(thread::yield_now);
                std::panic::resume_unwind(Box::new(()));
            });
            assert!(!thread::panicking() && !std::thread::panicking());
        });
    });
}

std::thread_local!(static KEPT: Cell<Option<Box<dyn Send>>> = const { Cell::new(None) });

/// Has `std` drop `value` when the calling thread ends.
fn keep(value: impl Send + 'static) {
    KEPT.set(Some(Box::new(value)));
}

#[test]
fn destructors_run_within_their_thread_and_its_run() {
    static ALIVE: AtomicUsize = AtomicUsize::new(0);
    passes_both_ways(|| {
        let (sender, receiver) = mpsc::channel::<()>();
        let worker = thread::spawn(|| keep((sender, counted(&ALIVE))));
        assert!(receiver.recv().is_err());
        worker.join().unwrap();
        assert_eq!(ALIVE.load(SeqCst), 0);
    });
}

#[test]
fn a_shimmed_local_that_a_destructor_makes_is_destroyed_by_its_thread() {
    racefuzz::thread_local!(static LATE: Cell<Option<mpsc::Sender<()>>> = Cell::new(None));
    passes_both_ways(|| {
        let (sender, receiver) = mpsc::channel();
        let mut sender = Some(sender);
        thread::spawn(|| keep(OnDrop(move || LATE.set(sender.take()))));
        assert!(receiver.recv().is_err());
    });
}

#[test]
fn a_race_between_destructors_is_found() {
    finds(Kind::Panic, || {
        let count = std::sync::Arc::new(AtomicU32::new(0));
        let workers = [count.clone(), count.clone()].map(|count| {
            thread::spawn(|| keep(OnDrop(move || count.store(count.load(SeqCst) + 1, SeqCst))))
        });
        workers.into_iter().for_each(|worker| worker.join().unwrap());
        assert_eq!(count.load(SeqCst), 2);
    });
}

#[test]
#[cfg(unix)]
fn a_destructor_that_panics_is_a_crash() {
    let finding = finds(Kind::Crash, || {
        thread::spawn(|| keep(OnDrop(|| panic!("too late")))).join().unwrap();
    });
    assert!(finding.message.contains("too late"), "{finding:?}");
}

#[test]
fn a_destructor_that_waits_for_ever_is_a_deadlock() {
    finds(Kind::Deadlock, || {
        let (sender, receiver) = mpsc::channel::<()>();
        thread::spawn(|| keep(OnDrop(move || _ = receiver.recv()))).join().unwrap();
        drop(sender);
    });
}

#[test]
fn a_leaked_thread_keeps_what_it_has_lent() {
    std::thread_local!(static NOTE: String = "still here".into());
    static LENT: std::sync::Mutex<Vec<usize>> = std::sync::Mutex::new(Vec::new());
    let report = config().runs(2).run(|| {
        thread::spawn(|| {
            NOTE.with(|note| {
                LENT.lock().unwrap().push(std::ptr::from_ref(note).expose_provenance());
                loop {
                    _ = std::panic::catch_unwind(thread::park);
                }
            })
        });
    });
    assert!(report.passed(), "{report}");
    let lent = LENT.lock().unwrap();
    assert!(lent.len() > 1 && lent.iter().collect::<HashSet<_>>().len() == lent.len());
    for &address in lent.iter() {
        // SAFETY: the call that lends it never returns.
        assert_eq!(unsafe { &*std::ptr::with_exposed_provenance::<String>(address) }, "still here");
    }
}

/// Takes a step, and displays as nothing.
struct Nosy<'a>(&'a AtomicU32);

impl std::fmt::Display for Nosy<'_> {
    fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.store(self.0.load(SeqCst) + 1, SeqCst);
        Ok(())
    }
}

#[test]
#[cfg(any(all(target_os = "linux", target_env = "gnu"), target_vendor = "apple"))]
fn a_print_may_take_steps_under_the_lock_of_its_stream() {
    passes(|| {
        let count = AtomicU32::new(0);
        on_three_threads(|_| print!("{}", Nosy(&count)));
        on_three_threads(|_| eprint!("{}", Nosy(&count)));
        assert_eq!(count.load(SeqCst), 6);
    });
}

#[test]
fn other_formatting_is_interleaved() {
    finds(Kind::Panic, || {
        let count = AtomicU32::new(0);
        on_three_threads(|_| drop(format!("({})", Nosy(&count))));
        assert_eq!(count.load(SeqCst), 3);
    });
}
