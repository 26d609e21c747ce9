//! When a test's body has passed, by libtest's rules.

use std::process::{ExitCode, Termination};

use crate::rt::{self, Verdict};

/// `Some` for `#[should_panic]`, with the text that the message must contain.
pub type ExpectedPanic = Option<Option<&'static str>>;

/// Calls `f`, and says whether it did as expected.
pub fn judge<T: Termination>(expected: ExpectedPanic, f: impl FnOnce() -> T) -> Verdict {
    let result = rt::catch(|| f().report());
    let result = result.as_ref().map_err(|payload| rt::message(&**payload));
    match (result, expected) {
        (Ok(code), None) if *code == ExitCode::SUCCESS => Verdict::Passed,
        (Ok(_), None) => Verdict::Failed("the test returned an error".into()),
        (Ok(_), Some(_)) => Verdict::Failed("the test did not panic as expected".into()),
        (Err(message), None) => Verdict::Panicked(message.map(String::from)),
        (Err(_), Some(None)) => Verdict::Passed,
        (Err(Some(message)), Some(Some(text))) if message.contains(text) => Verdict::Passed,
        (Err(_), Some(Some(text))) => {
            Verdict::WrongPanic(format!("the panic's message was expected to contain {text:?}"))
        }
    }
}

/// Calls `f` on the calling thread, and panics unless it does as expected.
#[track_caller]
pub fn run_once<T: Termination>(expected: ExpectedPanic, f: impl FnOnce() -> T) {
    if expected.is_none() {
        assert!(f().report() == ExitCode::SUCCESS, "the test returned an error");
    } else if let Verdict::Failed(why) | Verdict::WrongPanic(why) = judge(expected, f) {
        panic!("{why}");
    }
}
