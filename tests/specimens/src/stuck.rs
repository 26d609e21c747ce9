//! Threads that never finish.

use std::hint;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Condvar, Mutex};

use crate::together;

#[test]
fn lock_cycle() {
    let (pen, paper) = (Mutex::new(()), Mutex::new(()));
    let write = || {
        let _pen = pen.lock().unwrap();
        let _paper = paper.lock().unwrap();
    };
    let draw = || {
        let _paper = paper.lock().unwrap();
        let _pen = pen.lock().unwrap();
    };
    together(("poet", write), ("painter", draw));
}

#[test]
fn lost_wakeup() {
    let (ready, changed) = (Mutex::new(false), Condvar::new());
    let wait = || {
        if !*ready.lock().unwrap() {
            let guard = ready.lock().unwrap();
            drop(changed.wait(guard));
        }
    };
    let notify = || {
        *ready.lock().unwrap() = true;
        changed.notify_one();
    };
    together(("waiter", wait), ("notifier", notify));
}

/// The flag is raised before the spinner lowers it.
#[test]
fn missed_flag() {
    let done = AtomicBool::new(false);
    let wait = || {
        done.store(false, SeqCst);
        while !done.load(SeqCst) {
            hint::spin_loop();
        }
    };
    together(("spinner", wait), ("worker", || done.store(true, SeqCst)));
}
