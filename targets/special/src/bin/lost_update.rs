//! A program for `cargo racefuzz run`: two threads count to two, in the way its argument says.
//!
//! `atomic` is clean. `racy` panics when both threads load before either stores.

use std::process::ExitCode;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::{env, thread};

fn main() -> ExitCode {
    let increment = match env::args().nth(1).as_deref() {
        Some("atomic") => atomic_increment,
        Some("racy") => racy_increment,
        _ => {
            eprintln!("usage: lost_update atomic|racy");
            return ExitCode::from(2);
        }
    };
    let counter = AtomicU32::new(0);
    thread::scope(|scope| {
        scope.spawn(|| increment(&counter));
        scope.spawn(|| increment(&counter));
    });
    let count = counter.into_inner();
    println!("counted to {count}");
    assert_eq!(count, 2, "an update was lost");
    ExitCode::SUCCESS
}

fn atomic_increment(counter: &AtomicU32) {
    counter.fetch_add(1, SeqCst);
}

fn racy_increment(counter: &AtomicU32) {
    let seen = counter.load(SeqCst);
    counter.store(seen + 1, SeqCst);
}
