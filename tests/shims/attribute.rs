//! The forms of `#[racefuzz::test]`. Those that must fail are in `targets/shims`.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use racefuzz::time::Instant;
use racefuzz::{future, sometimes, thread};

const RUNS: u64 = 20;

fn on_a_thread(value: u32) -> u32 {
    thread::spawn(move || value).join().unwrap()
}

#[racefuzz::test]
fn the_body_is_in_a_run() {
    let started = Instant::now();
    thread::sleep(Duration::from_secs(3600));
    assert!(started.elapsed() >= Duration::from_secs(3600));
}

#[racefuzz::test(runs = RUNS, seed = 7, strategy = "random", time = "1h", early_timeouts)]
fn runs_are_as_many_as_asked_for() {
    static CALLS: AtomicU64 = AtomicU64::new(0);
    let calls = CALLS.fetch_add(1, Relaxed) + 1;
    on_a_thread(0);
    // A few more calls check that runs repeat.
    assert!(calls < 2 * RUNS);
    sometimes!(calls >= RUNS);
}

#[racefuzz::test(runs = RUNS)]
fn may_return_a_result() -> Result<(), std::num::ParseIntError> {
    assert_eq!(on_a_thread("7".parse()?), 7);
    Ok(())
}

#[racefuzz::test(runs = RUNS)]
async fn may_be_async() -> Result<(), future::JoinError> {
    assert_eq!(future::spawn(async { 7 }).await?, 7);
    Ok(())
}

#[racefuzz::test(runs = RUNS)]
#[should_panic]
fn should_panic_may_come_second() {
    assert_eq!(on_a_thread(1), 2);
}

#[should_panic(expected = "not two")]
#[racefuzz::test(runs = RUNS)]
fn should_panic_may_come_first() {
    assert_eq!(on_a_thread(1), 2, "not two");
}

#[racefuzz::test(runs = RUNS)]
#[should_panic = "not two"]
async fn an_async_test_may_panic() {
    assert_eq!(on_a_thread(1), 2, "not two");
}

#[racefuzz::test]
#[ignore = "it shows that `#[ignore]` is kept, and fails if run"]
fn may_be_ignored() {
    panic!("this test is ignored");
}
