//! Workers that take their jobs from a channel.

use std::sync::{Condvar, Mutex, mpsc};
use std::thread;

use crate::together;

/// The job is done before the test waits for it. The workers are merely idle.
#[test]
fn idle_workers() {
    let (jobs, queue) = mpsc::channel();
    let (queue, is_done, done) = (Mutex::new(queue), Mutex::new(false), Condvar::new());
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                while queue.lock().unwrap().recv().is_ok() {
                    *is_done.lock().unwrap() = true;
                    done.notify_one();
                }
            });
        }
        jobs.send(()).unwrap();
        if !*is_done.lock().unwrap() {
            drop(done.wait(is_done.lock().unwrap()));
        }
        drop(jobs);
    });
}

/// A job arrives after the worker has found the queue empty.
#[test]
fn late_job() {
    let (jobs, queue) = mpsc::channel();
    let work = move || {
        if queue.try_recv().is_err() {
            assert!(queue.try_recv().is_err(), "a job has come late");
        }
    };
    together(("worker", work), ("client", || _ = jobs.send(7)));
}

/// Correct, and with more schedules than any search can go through.
#[test]
fn many_jobs() {
    let (jobs, queue) = mpsc::channel();
    let send = || (0..40).for_each(|job| jobs.send(job).unwrap());
    together(("client", send), ("other client", send));
    assert_eq!(queue.try_iter().count(), 80);
}
