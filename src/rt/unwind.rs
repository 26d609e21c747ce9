//! Catching panics, and unwinding the threads of a run that is over.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};

use super::context;

/// What a panic carries.
pub type Payload = Box<dyn Any + Send>;

/// The payload with which teardown unwinds a thread.
struct RunIsOver;

/// [`panic::catch_unwind`], for any closure.
pub fn catch<R>(f: impl FnOnce() -> R) -> Result<R, Payload> {
    panic::catch_unwind(AssertUnwindSafe(f))
}

/// Calls `f` and never unwinds, even if a payload's destructor panics.
pub fn contain(f: impl FnOnce()) {
    if let Err(payload) = catch(f) {
        std::mem::forget(catch(|| drop(payload)));
    }
}

/// The text of a panic, if it has one.
pub fn message(payload: &(dyn Any + Send)) -> Option<&str> {
    payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str))
}

/// Unwinds the running thread without calling the panic hook, unless that would abort the process.
pub fn unless_fatal() {
    if !std::thread::panicking() && !context::is_exiting() {
        panic::resume_unwind(Box::new(RunIsOver));
    }
}
