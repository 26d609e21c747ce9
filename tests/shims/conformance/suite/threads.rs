use std::cell::{Cell, RefCell};

use super::lib::sync::atomic::AtomicBool;
use super::lib::sync::atomic::Ordering::SeqCst;
use super::lib::sync::{Arc, mpsc};
use super::lib::thread;
use super::lib::time::Instant;
use super::{AGES, BRIEF, case, elsewhere, lib, panics, together};

#[test]
fn a_join_gives_the_result_or_the_panic() {
    case(|| {
        assert_eq!(thread::spawn(|| 7).join().unwrap(), 7);
        let payload = thread::spawn(|| std::panic::panic_any(7u8)).join().unwrap_err();
        assert_eq!(payload.downcast_ref(), Some(&7u8));
    });
}

#[test]
fn a_thread_knows_its_name_and_id() {
    case(|| {
        let child = thread::Builder::new().name("child".into()).spawn(thread::current).unwrap();
        let id = child.thread().id();
        while !child.is_finished() {
            thread::yield_now();
        }
        let seen = child.join().unwrap();
        assert_eq!((seen.name(), seen.id()), (Some("child"), id));
        assert_ne!(thread::current().id(), id);
        assert_eq!(elsewhere(thread::current).unwrap().name(), None);
        assert!(thread::available_parallelism().is_ok());
    });
}

#[test]
fn a_scope_joins_its_threads_and_passes_on_their_panics() {
    case(|| {
        let mut written = false;
        thread::scope(|scope| _ = scope.spawn(|| _ = scope.spawn(|| written = true)));
        assert!(written);
        assert!(panics(|| thread::scope(|scope| _ = scope.spawn(|| panic!("on purpose")))));
    });
}

#[test]
fn an_unpark_is_not_lost() {
    case(|| {
        thread::current().unpark();
        thread::park_timeout(AGES);
        thread::park_timeout(BRIEF);
        let go = AtomicBool::new(false);
        thread::scope(|scope| {
            let parked = scope.spawn(|| {
                while !go.load(SeqCst) {
                    thread::park();
                }
            });
            go.store(true, SeqCst);
            parked.thread().unpark();
        });
    });
}

#[test]
fn only_the_unwinding_thread_is_panicking() {
    struct Observer(mpsc::Sender<[bool; 2]>);
    impl Drop for Observer {
        fn drop(&mut self) {
            let other = elsewhere(thread::panicking).unwrap();
            self.0.send([thread::panicking(), other]).unwrap();
        }
    }
    case(|| {
        let (sender, receiver) = mpsc::channel();
        let failing = thread::spawn(|| {
            let _observer = Observer(sender);
            panic!("on purpose");
        });
        assert_eq!((receiver.recv(), thread::panicking()), (Ok([true, false]), false));
        assert!(failing.join().is_err());
    });
}

#[test]
fn time_passes_in_a_sleep() {
    case(|| {
        let start = Instant::now();
        thread::sleep(BRIEF);
        let end = Instant::now();
        assert!(end - start >= BRIEF && start.elapsed() >= end.duration_since(start));
        assert_eq!(start.checked_duration_since(end), None);
        assert!(start.saturating_duration_since(end).is_zero());
        assert_eq!((start + AGES).checked_sub(AGES), Some(start));
    });
}

#[test]
fn each_thread_has_its_own_locals() {
    lib::thread_local! {
        static COUNT: Cell<u8> = const { Cell::new(0) };
        static WORDS: RefCell<Vec<&'static str>> = RefCell::new(vec!["first"]);
    }
    case(|| {
        let seen = together(2, || {
            COUNT.set(COUNT.get() + 1);
            WORDS.with_borrow_mut(|words| words.push("second"));
            thread::yield_now();
            (COUNT.replace(0), WORDS.take().len())
        });
        assert_eq!(seen, [(1, 2), (1, 2)]);
    });
}

#[test]
fn locals_are_dropped_before_a_join_returns() {
    struct Local(Arc<AtomicBool>);
    impl Drop for Local {
        fn drop(&mut self) {
            self.0.store(LOCAL.try_with(|_| ()).is_err(), SeqCst);
        }
    }
    lib::thread_local!(static LOCAL: Cell<Option<Local>> = const { Cell::new(None) });
    case(|| {
        let was_gone = Arc::new(AtomicBool::new(false));
        let local = Local(was_gone.clone());
        thread::spawn(|| LOCAL.set(Some(local))).join().unwrap();
        assert!(was_gone.load(SeqCst));
    });
}
