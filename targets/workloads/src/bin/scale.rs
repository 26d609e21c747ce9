//! `scale atomic|mutex THREADS INCREMENTS`: that many threads, all alive at once, share that many
//! increments of one counter.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Barrier, Mutex};
use std::{env, thread};

fn main() {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let [kind, threads, increments] = &arguments[..] else { panic!("expected three arguments") };
    let [threads, increments] = [threads, increments].map(|text| text.parse::<usize>().unwrap());
    let (atomic, mutex, start) = (AtomicUsize::new(0), Mutex::new(0), Barrier::new(threads));
    let (locks, share) = (kind == "mutex", increments / threads);
    thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                start.wait();
                for _ in 0..share {
                    match locks {
                        true => *mutex.lock().unwrap() += 1,
                        false => _ = atomic.fetch_add(1, SeqCst),
                    }
                }
            });
        }
    });
    assert_eq!(atomic.into_inner() + mutex.into_inner().unwrap(), share * threads);
}
