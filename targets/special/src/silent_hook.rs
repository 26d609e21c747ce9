//! Failures under a panic hook that prints nothing, after a panic that was caught on purpose.

use std::hint::black_box;
use std::{panic, process, thread};

fn catch_and_fall_silent() {
    panic::catch_unwind(|| panic!("caught on purpose")).unwrap_err();
    panic::set_hook(Box::new(|_| {}));
}

/// A panic at its own line.
#[test]
fn panics() {
    catch_and_fall_silent();
    assert!(black_box(false), "in the test's thread");
}

/// A panic at the line in the other thread.
#[test]
fn resumes_a_panic() {
    catch_and_fall_silent();
    let worker = thread::spawn(|| assert!(black_box(false), "in another thread"));
    panic::resume_unwind(worker.join().unwrap_err());
}

/// A failure that names no panic.
#[test]
fn returns_an_error() -> Result<(), &'static str> {
    catch_and_fall_silent();
    panic::catch_unwind(|| panic!("also caught")).unwrap_err();
    Err("no luck")
}

/// A failure that names exit status 3.
#[test]
fn exits() {
    catch_and_fall_silent();
    process::exit(3);
}
