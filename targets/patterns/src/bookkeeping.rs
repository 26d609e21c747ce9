//! Threads count their visits in a plain static, around each thing that `std` does for them.
//!
//! In a `data_race`, only `std`'s bookkeeping lies between two visits, and it orders them by chance
//! if at all. In a `clean`, the same part of `std` promises an order.

use std::hint::black_box;

use std::sync::{Arc, Barrier, Condvar, Mutex, Once, mpsc};
use std::{io, thread};

use crate::support::concurrently;

static mut VISITS: u32 = 0;

#[inline(never)]
fn visit() {
    // SAFETY: only if the scenario orders its visits.
    unsafe { VISITS += 1 }; // the visit
}

/// It visits as it is dropped.
struct Visitor;

impl Drop for Visitor {
    fn drop(&mut self) {
        visit();
    }
}

mod scope {
    use super::*;

    #[test]
    fn data_race() {
        concurrently(visit, visit);
    }

    #[test]
    fn data_race_with_the_parent() {
        thread::scope(|scope| {
            scope.spawn(visit);
            thread::yield_now();
            visit();
        });
    }

    #[test]
    fn clean() {
        concurrently(visit, || {});
        concurrently(|| {}, || concurrently(|| {}, visit));
        visit();
    }
}

mod spawn {
    use super::*;

    #[test]
    fn data_race() {
        drop(thread::spawn(visit));
        thread::spawn(visit).join().unwrap();
    }

    /// The result is dropped by the thread or by the owner of its handle, whichever comes last.
    #[test]
    fn clean() {
        thread::spawn(visit).join().unwrap();
        let handle = thread::spawn(|| {
            visit();
            Visitor
        });
        thread::yield_now();
        drop(handle);
    }
}

mod arc {
    use super::*;

    #[test]
    fn data_race() {
        let shared = Arc::new(0);
        let share = || drop(black_box(Arc::clone(&shared)));
        let work = || {
            share();
            visit();
            share();
        };
        concurrently(work, work);
    }

    #[test]
    fn clean() {
        let (first, done) = (Arc::new(Visitor), Mutex::new(()));
        let second = Arc::clone(&first);
        let finish = |share: Arc<Visitor>| {
            drop(share);
            drop(done.lock().unwrap());
        };
        let visit_and_finish = || {
            visit();
            finish(first);
        };
        concurrently(visit_and_finish, || finish(second));
    }
}

mod mutex {
    use super::*;

    #[test]
    fn data_race() {
        let lock = Mutex::new(());
        let work = || {
            drop(lock.lock().unwrap());
            visit();
            drop(lock.lock().unwrap());
        };
        concurrently(work, work);
    }

    #[test]
    fn clean() {
        let lock = Arc::new(Mutex::new(()));
        let work = |lock: Arc<Mutex<()>>| {
            move || {
                let _guard = lock.lock().unwrap();
                visit();
            }
        };
        concurrently(work(Arc::clone(&lock)), work(lock));
    }
}

mod channel {
    use super::*;

    #[test]
    fn data_race() {
        run(|| {}, visit);
    }

    #[test]
    fn clean() {
        run(visit, || {});
    }

    fn run(before_sending: fn(), after_sending: fn()) {
        let (sender, receiver) = mpsc::channel();

        thread::scope(|scope| {
            scope.spawn(|| sender.send(1).unwrap());
            scope.spawn(|| {
                before_sending();
                sender.send(2).unwrap();
                after_sending();
            });
            assert_eq!(receiver.iter().take(2).sum::<u32>(), 3);
            visit();
        });
    }
}

mod condvar {
    use super::*;

    #[test]
    fn data_race() {
        run(|| {}, visit);
    }

    #[test]
    fn clean() {
        run(visit, || {});
    }

    fn run(before_notifying: fn(), after_notifying: fn()) {
        let (is_ready, changed) = (Mutex::new(false), Condvar::new());
        let wait = || {
            drop(changed.wait_while(is_ready.lock().unwrap(), |is_ready| !*is_ready));
            visit();
        };
        let notify = || {
            before_notifying();
            *is_ready.lock().unwrap() = true;
            changed.notify_one();
            after_notifying();
        };
        concurrently(wait, notify);
    }
}

mod output {
    use super::*;

    #[test]
    fn data_race() {
        let work = || {
            print!("coming, ");
            visit();
            println!("going");
        };
        concurrently(work, work);
    }

    #[test]
    fn clean() {
        let work = || {
            let _guard = io::stdout().lock();
            visit();
        };
        concurrently(work, work);
    }
}

mod park {
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;

    #[test]
    fn clean() {
        let (main, is_done) = (thread::current(), AtomicBool::new(false));
        thread::scope(|scope| {
            scope.spawn(|| {
                visit();
                is_done.store(true, Ordering::Release);
                main.unpark();
            });
            while !is_done.load(Ordering::Acquire) {
                thread::park();
            }
            visit();
        });
    }
}

mod once_and_barrier {
    use super::*;

    #[test]
    fn clean() {
        let (once, barrier) = (Once::new(), Barrier::new(2));
        let work = || {
            once.call_once(visit);
            if barrier.wait().is_leader() {
                visit();
            }
        };
        concurrently(work, work);
    }
}
