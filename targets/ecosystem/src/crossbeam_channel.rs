//! Two workers share a bounded queue of jobs, and report to a collector that selects.

use std::sync::atomic::AtomicU64;
use std::thread;
use std::time::Duration;

use crossbeam_channel::{after, bounded, select, unbounded};

use crate::{Add, atomic_add, racy_add};

fn sum_of_squares(add: Add) {
    let total = AtomicU64::new(0);
    let (submit, jobs) = bounded::<u64>(2);
    let (report, finished) = unbounded();
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                for job in &jobs {
                    add(&total, job * job);
                    report.send(job).unwrap();
                }
            });
        }
        for job in 1..=4 {
            submit.send(job).unwrap();
        }
        drop(submit);

        let deadline = after(Duration::from_secs(60));
        for _ in 1..=4 {
            select! {
                recv(finished) -> job => assert!((1..=4).contains(&job.unwrap())),
                recv(deadline) -> _ => panic!("the workers stalled"),
            }
        }
    });
    assert_eq!(total.into_inner(), 30, "an update was lost");
}

#[test]
fn clean() {
    sum_of_squares(atomic_add);
}

#[test]
fn panic_lost_update() {
    sum_of_squares(racy_add);
}
