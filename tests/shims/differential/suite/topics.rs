pub mod atomics;
pub mod channels;
pub mod locks;
pub mod once;
pub mod parking;
pub mod threads;
pub mod values;

use super::{LENGTH, Script, fail, fail_with};

/// A timeout that is meant to pass.
const BRIEF: std::time::Duration = std::time::Duration::from_micros(1);

/// What `f` gives on another thread. Its panic is passed on.
fn elsewhere<R: Send>(f: impl FnOnce() -> R + Send) -> R {
    let result = lib::thread::scope(|scope| scope.spawn(f).join());
    result.unwrap_or_else(|payload| std::panic::resume_unwind(payload))
}
