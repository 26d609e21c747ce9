//! Data races, and what orders accesses.

use std::collections::BTreeSet;
use std::task::{Wake, Waker};

use racefuzz::cell::{Shared, UnsafeCell};
use racefuzz::collections::HashSet;
use racefuzz::sync::atomic::Ordering::{self, Acquire, Relaxed, Release, SeqCst};
use racefuzz::sync::atomic::{AtomicBool, AtomicUsize, fence};
use racefuzz::sync::{Arc, Barrier, Mutex, OnceLock, RwLock, mpsc};
use racefuzz::thread;
use racefuzz::{Kind, Verdict};

use super::{both, config, finds, passes};

#[test]
fn a_race_on_an_unsafe_cell_names_both_accesses() {
    struct Unguarded(UnsafeCell<u8>);
    // SAFETY: the pointers that the cell gives are never used.
    unsafe impl Sync for Unguarded {}
    let finding = finds(Kind::DataRace, || {
        let cell = &Unguarded(UnsafeCell::new(0));
        both(move || { cell }.0.with_mut(|_| ()), || cell.0.with(|_| ()));
    });
    let accesses: BTreeSet<_> = finding.sites.iter().map(|site| &*site.access).collect();
    assert_eq!(accesses, ["read", "write"].into());
    assert!(finding.sites.iter().all(|site| site.file.ends_with("memory.rs")));
}

#[test]
fn a_write_to_shared_races_and_reads_do_not() {
    finds(Kind::DataRace, || {
        let count = Shared::new(0);
        both(|| count.set(1), || count.set(2));
    });
    passes(|| {
        let count = Shared::new(0);
        both(|| _ = count.get(), || _ = count.get());
    });
}

#[test]
fn racing_accesses_to_shared_never_overlap() {
    let body = || {
        let inside = Shared::new(false);
        let visit = || {
            inside.with_mut(|inside| {
                assert!(!std::mem::replace(inside, true));
                thread::yield_now();
                *inside = false;
            });
        };
        both(visit, visit);
    };
    let report = config().keep_going(true).run(body);
    let kinds: Vec<_> = report.findings().iter().map(|finding| finding.kind).collect();
    assert_eq!(kinds, [Kind::DataRace], "{report}");
    (0..100).for_each(|_| body());
}

fn publish(store: Ordering, load: Ordering, fenced: bool) {
    let (data, ready) = (Shared::new(0), AtomicBool::new(false));
    let write = || {
        data.set(1);
        fenced.then(|| fence(Release));
        ready.store(true, store);
    };
    both(write, || {
        if ready.load(load) {
            fenced.then(|| fence(Acquire));
            assert_eq!(data.get(), 1);
        }
    });
}

#[test]
fn a_flag_publishes_only_with_release_and_acquire() {
    finds(Kind::DataRace, || publish(Relaxed, Acquire, false));
    finds(Kind::DataRace, || publish(Release, Relaxed, false));
    passes(|| publish(Release, Acquire, false));
    passes(|| publish(Relaxed, Relaxed, true));
}

#[test]
fn making_a_shared_variable_writes_it() {
    fn publish(make: fn(u8) -> Shared<u8>, order: Ordering) {
        let (slot, ready) = (std::sync::OnceLock::new(), AtomicBool::new(false));
        let read = || _ = ready.load(order).then(|| slot.get().map(Shared::get));
        both(|| _ = (slot.set(make(1)), ready.store(true, order)), read);
    }
    finds(Kind::DataRace, || publish(Shared::new, Relaxed));
    passes(|| publish(Shared::new, SeqCst));
    passes(|| publish(Shared::const_new, Relaxed));
}

#[test]
fn a_release_in_the_middle_of_an_access_does_not_cover_the_rest() {
    finds(Kind::DataRace, || {
        let (data, ready) = (Shared::new(0u8), AtomicBool::new(false));
        let write = || {
            data.with_mut(|value| {
                _ = (ready.store(true, Release), *value = ready.load(Relaxed).into())
            })
        };
        both(write, || _ = ready.load(Acquire).then(|| data.get()));
    });
}

#[test]
fn with_mut_in_a_destructor_behind_a_std_arc_is_no_race() {
    struct Counter(AtomicUsize);
    impl Drop for Counter {
        fn drop(&mut self) {
            self.0.with_mut(|count| *count = 0);
        }
    }
    passes(|| {
        let own = std::sync::Arc::new(Counter(AtomicUsize::new(0)));
        let other = own.clone();
        both(move || _ = other.0.load(Relaxed), move || _ = own.0.load(Relaxed));
    });
}

#[test]
fn a_read_lock_does_not_order_writes() {
    finds(Kind::DataRace, || {
        let (data, lock) = (Shared::new(0), RwLock::new(()));
        let write = || drop((lock.read(), data.replace(1)));
        both(write, write);
    });
}

#[test]
fn every_primitive_orders_what_it_should() {
    passes(|| {
        let data = Shared::new(0);
        let write = || data.replace(1);
        let (mutex, lock) = (Mutex::new(()), RwLock::new(()));
        both(|| drop((mutex.lock(), write())), || drop((mutex.lock(), write())));
        both(|| drop((lock.write(), write())), || drop((lock.read(), data.get())));
        let barrier = Barrier::new(2);
        both(|| _ = (write(), barrier.wait()), || _ = (barrier.wait(), write()));
        let (sender, receiver) = mpsc::channel();
        both(|| _ = sender.send(write()), || _ = (receiver.recv(), write()));
        let cell = OnceLock::new();
        both(|| _ = cell.get_or_init(write), || _ = cell.get().map(|_| write()));
    });
}

/// Writes when it is dropped, and reads when it is woken.
struct Cleared(Shared<u8>);

impl Drop for Cleared {
    fn drop(&mut self) {
        self.0.set(0);
    }
}

impl Wake for Cleared {
    fn wake(self: std::sync::Arc<Self>) {
        self.0.get();
    }
}

#[test]
fn a_waker_and_a_coercion_keep_the_order_of_an_arc() {
    passes(|| {
        let own = Arc::new(Cleared(Shared::new(1)));
        let waker = Waker::from(own.clone());
        assert!(waker.will_wake(&waker.clone()));
        both(
            || waker.wake(),
            || {
                thread::yield_now();
                drop(Arc::<dyn Send + Sync>::from_std(Arc::into_std(own) as _));
            },
        );
    });
}

#[test]
fn the_last_drop_of_an_arc_comes_after_every_use() {
    passes(|| {
        let own = Arc::new(Cleared(Shared::new(1)));
        let other = own.clone();
        both(move || _ = other.0.get(), move || _ = own.0.get());
    });
}

#[test]
fn a_look_at_the_count_orders_nothing() {
    finds(Kind::DataRace, || {
        let own = Arc::new(Shared::new(0));
        let other = own.clone();
        both(move || other.set(1), || _ = (Arc::strong_count(&own) == 1).then(|| own.get()));
    });
}

#[test]
fn an_upgrade_can_lose_to_the_last_drop() {
    finds(Kind::Panic, || {
        let strong = Arc::new(());
        let weak = Arc::downgrade(&strong);
        both(|| drop(strong), || assert!(weak.strong_count() == 0 || weak.upgrade().is_some()));
    });
}

#[test]
fn a_compare_exchange_races_with_a_plain_read_only_if_it_writes() {
    fn beside_a_read(expected: usize) {
        let number = AtomicUsize::new(0);
        // SAFETY: a run's threads never access it at the same moment.
        let read = || _ = unsafe { number.unsync_load() };
        both(|| _ = number.compare_exchange(expected, 2, SeqCst, Relaxed), read);
    }
    passes(|| beside_a_read(1));
    assert_eq!(config().try_verify(|| beside_a_read(1)).verdict(), Some(Verdict::Verified));
    finds(Kind::DataRace, || beside_a_read(0));
}

#[test]
fn only_a_weak_compare_exchange_fails_for_no_reason() {
    finds(Kind::Panic, || {
        let number = AtomicUsize::new(0);
        both(|| (), || _ = number.compare_exchange_weak(0, 1, SeqCst, SeqCst).unwrap());
    });
    passes(|| {
        let number = AtomicUsize::new(0);
        both(|| (), || _ = number.compare_exchange(0, 1, SeqCst, SeqCst).unwrap());
    });
}

#[test]
fn the_order_of_a_hash_table_varies_with_the_seed_alone() {
    finds(Kind::Panic, || {
        let numbers: HashSet<u8> = (0..8).collect();
        both(|| (), || assert_ne!(numbers.iter().next(), Some(&5)));
    });
}

#[test]
fn a_destructor_behind_a_std_arc_is_no_race() {
    passes(|| {
        let own = std::sync::Arc::new(Cleared(Shared::new(1)));
        let other = own.clone();
        both(move || _ = other.0.get(), move || _ = own.0.get());
    });
    passes(|| {
        let own = Arc::new(Cleared(Shared::new(1)));
        let other = Arc::into_std(own.clone());
        both(move || _ = other.0.get(), move || _ = own.0.get());
    });
}

#[test]
fn races_just_before_a_drop_are_still_found() {
    finds(Kind::DataRace, || {
        let own = std::sync::Arc::new(Shared::new(1));
        let other = own.clone();
        both(move || other.set(2), move || own.set(3));
    });
    // The other two can never be made adjacent.
    finds(Kind::DataRace, || {
        let own = Arc::new(Shared::new(1));
        let other = own.clone();
        thread::spawn(move || other.set(2));
        thread::sleep(std::time::Duration::from_secs(1));
        own.set(3);
    });
    finds(Kind::DataRace, || {
        let own = std::sync::Arc::new((Cleared(Shared::new(1)), AtomicBool::new(false)));
        let other = own.clone();
        thread::spawn(move || (other.0.0.get(), other.1.store(true, Release)));
        while !own.1.load(Relaxed) {}
        own.0.0.set(2);
    });
}
