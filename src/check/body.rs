//! When a test's body has passed, by libtest's rules.

use std::process::{ExitCode, Termination};
use std::sync::Arc;

use crate::rt::{self, Body, BodyResult};

/// `Some` for `#[should_panic]`, with the text that the message must contain.
pub type ExpectedPanic = Option<Option<&'static str>>;

/// The test `f`, as the root thread of each run calls it.
pub fn new<T: Termination>(
    expected: ExpectedPanic,
    f: impl Fn() -> T + Send + Sync + 'static,
) -> Body {
    Arc::new(move || judge(expected, &f))
}

/// Calls `f`, and says whether it did as expected.
fn judge<T: Termination>(expected: ExpectedPanic, f: impl FnOnce() -> T) -> BodyResult {
    let result = rt::catch(|| f().report());
    let result = result.as_ref().map_err(|payload| rt::message(&**payload));
    match (result, expected) {
        (Ok(code), None) if *code == ExitCode::SUCCESS => BodyResult::Passed,
        (Ok(_), None) => BodyResult::Failed("the test returned an error".into()),
        (Ok(_), Some(_)) => BodyResult::Failed("the test did not panic as expected".into()),
        (Err(message), None) => BodyResult::Panicked(message.map(String::from)),
        (Err(_), Some(None)) => BodyResult::Passed,
        (Err(Some(message)), Some(Some(text))) if message.contains(text) => BodyResult::Passed,
        (Err(_), Some(Some(text))) => {
            BodyResult::WrongPanic(format!("the panic's message was expected to contain {text:?}"))
        }
    }
}

/// Calls `f` on the calling thread, and panics unless it does as expected.
#[track_caller]
pub fn run_once<T: Termination>(expected: ExpectedPanic, f: impl FnOnce() -> T) {
    if expected.is_none() {
        assert!(f().report() == ExitCode::SUCCESS, "the test returned an error");
    } else if let BodyResult::Failed(why) | BodyResult::WrongPanic(why) = judge(expected, f) {
        panic!("{why}");
    }
}
