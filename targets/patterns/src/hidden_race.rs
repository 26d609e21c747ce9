//! Races that happens-before misses in an ordinary run, because chance orders the accesses.

use std::hint::black_box;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

use crate::support::Plain;

/// The owner sets a limit inside its critical sections. A worker, which usually comes much later,
/// takes the same locks for other work, and reads the limit only after it has released them.
///
/// Holding the owner at its write achieves nothing, since it then keeps the worker from the locks.
/// The race needs the worker to get through both before the owner takes the first.
mod behind_locks {
    use super::*;

    #[test]
    fn data_race() {
        run(|limit, _| {
            // SAFETY: only if the owner has had its turn; otherwise this is the race.
            unsafe { *limit.get() } // the read
        });
    }

    #[test]
    fn clean() {
        run(|limit, table| {
            let _table = table.lock().unwrap();
            // SAFETY: the owner writes under this lock.
            unsafe { *limit.get() }
        });
    }

    fn run(read: fn(&Plain<u32>, &Mutex<()>) -> u32) {
        let (limit, table, log) = (Plain::new(10), Mutex::new(()), Mutex::new(()));
        thread::scope(|scope| {
            scope.spawn(|| {
                warm_up();
                drop(table.lock().unwrap());
                drop(log.lock().unwrap());
                black_box(read(&limit, &table));
            });
            let _log = log.lock().unwrap();
            let _table = table.lock().unwrap();
            // SAFETY: only if readers hold one of the locks.
            unsafe { *limit.get() = 20 }; // the write
        });
    }
}

/// The owner sets a limit and then a ticket. A worker, which usually comes much later, reads both.
/// Only a trace with branches shows whether its second read depends on what the first one saw.
mod behind_a_ticket {
    use super::*;

    #[test]
    fn data_race() {
        run(|limit, ticket| {
            let ticket = ticket.load(SeqCst);
            // SAFETY: only if the ticket is set, and nothing checks that.
            ticket.wrapping_add(unsafe { *limit.get() }) // regardless of the ticket
        });
    }

    #[test]
    fn clean() {
        // SAFETY: the owner sets the ticket after its write.
        run(|limit, ticket| if ticket.load(SeqCst) == 1 { unsafe { *limit.get() } } else { 0 });
    }

    fn run(read: fn(&Plain<usize>, &AtomicUsize) -> usize) {
        let (limit, ticket) = (Plain::new(10), AtomicUsize::new(0));
        thread::scope(|scope| {
            scope.spawn(|| {
                warm_up();
                black_box(read(&limit, &ticket));
            });
            // SAFETY: only if readers wait for the ticket.
            unsafe { *limit.get() = 20 }; // before the ticket
            ticket.store(1, SeqCst);
        });
    }
}

/// Atomic operations that have nothing to do with the race, and that the optimiser must keep.
fn warm_up() {
    let done = AtomicUsize::new(0);
    let done = black_box(&done);
    for _ in 0..200 {
        done.fetch_add(1, SeqCst);
    }
}
