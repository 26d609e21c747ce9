// Benchmark programs. The includer supplies `use std as rt;` (or shuttle, loom, racefuzz).

use rt::sync::atomic::{AtomicI32, Ordering::SeqCst};
use rt::sync::{Arc, Condvar, Mutex};
use rt::thread;
use std::collections::VecDeque;

fn join_all(hs: Vec<thread::JoinHandle<()>>) {
    for h in hs {
        h.join().unwrap();
    }
}

/// Two threads, one load/store increment each. Bug: lost update.
pub fn lost_update(check: bool) {
    let x = Arc::new(AtomicI32::new(0));
    join_all(
        (0..2)
            .map(|_| {
                let x = x.clone();
                thread::spawn(move || {
                    let v = x.load(SeqCst);
                    x.store(v + 1, SeqCst);
                })
            })
            .collect(),
    );
    assert!(x.load(SeqCst) == 2 || !check, "lost update");
}

/// `threads` x `each` increments under a mutex. No bug.
pub fn counter(threads: usize, each: usize) {
    let m = Arc::new(Mutex::new(0));
    join_all(
        (0..threads)
            .map(|_| {
                let m = m.clone();
                thread::spawn(move || {
                    for _ in 0..each {
                        *m.lock().unwrap() += 1;
                    }
                })
            })
            .collect(),
    );
    assert_eq!(*m.lock().unwrap(), threads * each);
}

/// Queue of capacity 4; 2 producers and 2 consumers, `items` each. No bug.
pub fn queue(items: usize) {
    let s = Arc::new((Mutex::new((VecDeque::new(), 0)), Condvar::new(), Condvar::new()));
    join_all(
        (0..4)
            .map(|t| {
                let s = s.clone();
                thread::spawn(move || {
                    let (m, not_full, not_empty) = &*s;
                    for i in 0..items {
                        let mut g = m.lock().unwrap();
                        if t < 2 {
                            while g.0.len() == 4 {
                                g = not_full.wait(g).unwrap();
                            }
                            g.0.push_back(i);
                            not_empty.notify_one();
                        } else {
                            while g.0.is_empty() {
                                g = not_empty.wait(g).unwrap();
                            }
                            g.1 += g.0.pop_front().unwrap();
                            not_full.notify_one();
                        }
                    }
                })
            })
            .collect(),
    );
    assert_eq!(s.0.lock().unwrap().1, items * (items - 1));
}

/// RaceFuzzer figure 2: thread 1 does `n` unrelated lock/unlock pairs and then reads x;
/// thread 2 does `m` on a lock of its own (0 in the paper) and then stores x = 1.
pub fn late_race(n: usize, m: usize) {
    let x = Arc::new(AtomicI32::new(0));
    let x2 = x.clone();
    join_all(vec![
        thread::spawn(move || {
            noise(n);
            assert!(x.load(SeqCst) != 0, "late race");
        }),
        thread::spawn(move || {
            noise(m);
            x2.store(1, SeqCst);
        }),
    ]);
}

/// As `late_race`, but the failure needs thread 2's store *between* two late reads.
pub fn late_window(n: usize) {
    let x = Arc::new(AtomicI32::new(0));
    let x2 = x.clone();
    join_all(vec![
        thread::spawn(move || {
            noise(n);
            assert!(x.load(SeqCst) == x.load(SeqCst), "late window");
        }),
        thread::spawn(move || x2.store(1, SeqCst)),
    ]);
}

/// As `late_race`, with the storing thread spawned first, so oldest-thread-first does not fail.
pub fn late_swapped(n: usize) {
    let x = Arc::new(AtomicI32::new(0));
    let x2 = x.clone();
    join_all(vec![
        thread::spawn(move || x2.store(1, SeqCst)),
        thread::spawn(move || {
            noise(n);
            assert!(x.load(SeqCst) != 0, "late race");
        }),
    ]);
}

/// As `philosophers`, but philosopher `i` does `ops * (i + 1)` unrelated operations.
pub fn philosophers_skewed(n: usize, ops: usize) {
    let forks = Arc::new((0..n).map(|_| Mutex::new(())).collect::<Vec<_>>());
    join_all(
        (0..n)
            .map(|i| {
                let forks = forks.clone();
                thread::spawn(move || {
                    noise(ops * (i + 1) / 2);
                    let _left = forks[i].lock().unwrap();
                    let _right = forks[(i + 1) % n].lock().unwrap();
                })
            })
            .collect(),
    );
}

fn noise(n: usize) {
    let own = Mutex::new(0usize);
    for _ in 0..n {
        *own.lock().unwrap() += 1;
    }
}

/// `n` philosophers, each after `ops` unrelated sync operations (`ops / 2` lock/unlock pairs).
pub fn philosophers(n: usize, ops: usize) {
    let forks = Arc::new((0..n).map(|_| Mutex::new(())).collect::<Vec<_>>());
    join_all(
        (0..n)
            .map(|i| {
                let forks = forks.clone();
                thread::spawn(move || {
                    noise(ops / 2);
                    let _left = forks[i].lock().unwrap();
                    let _right = forks[(i + 1) % n].lock().unwrap();
                })
            })
            .collect(),
    );
}

/// `n - 1` setters, then one checker that must not see half an update.
pub fn reorder(n: usize) {
    let s = Arc::new((AtomicI32::new(0), AtomicI32::new(0)));
    join_all(
        (0..n)
            .map(|i| {
                let s = s.clone();
                thread::spawn(move || {
                    let (a, b) = &*s;
                    if i + 1 < n {
                        a.store(1, SeqCst);
                        b.store(-1, SeqCst);
                    } else {
                        assert!(
                            (a.load(SeqCst) == 0 && b.load(SeqCst) == 0)
                                || (a.load(SeqCst) == 1 && b.load(SeqCst) == -1),
                            "reorder"
                        );
                    }
                })
            })
            .collect(),
    );
}
