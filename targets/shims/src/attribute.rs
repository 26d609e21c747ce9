//! The forms of a test, and `check`.

use racefuzz::sync::atomic::{AtomicU32, Ordering::SeqCst};

use crate::concurrently;

/// Gives 2, or 1 if an update is lost.
fn count_twice() -> u32 {
    let hits = AtomicU32::new(0);
    let count = || hits.store(hits.load(SeqCst) + 1, SeqCst);
    concurrently(count, count);
    hits.load(SeqCst)
}

#[test]
fn panic_in_check() {
    racefuzz::check(|| assert_eq!(count_twice(), 2));
}

#[racefuzz::test]
fn panic_as_an_error() -> Result<(), &'static str> {
    if count_twice() == 2 { Ok(()) } else { Err("lost update") }
}

#[racefuzz::test]
async fn panic_in_a_task() {
    assert_eq!(racefuzz::future::spawn(async { count_twice() }).await.unwrap(), 2);
}

#[racefuzz::test]
#[should_panic(expected = "too few")]
fn panic_is_missing_on_some_schedules() {
    assert!(count_twice() >= 2, "too few");
}

#[racefuzz::test]
#[should_panic(expected = "too few")]
fn clean_as_every_run_panics() {
    assert!(count_twice() >= 3, "too few");
}
