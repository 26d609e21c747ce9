//! Panics on fibers. `std` keeps its hook for the whole process and its count of panics for the OS
//! thread, so here both are divided among virtual threads.

use std::any::Any;
use std::io::Write;
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::sync::Once;

use smallvec::SmallVec;

use super::execution::{Execution, Phase, try_with, with};
use super::{current, sites};
use crate::engine::{Op, OpKind, ThreadId};
use crate::run::Panic;

/// What a panic carries.
pub type Payload = Box<dyn Any + Send>;

/// What `std` tells the hook just before it aborts the process.
const FATAL: [&str; 2] =
    ["panic in a destructor during cleanup", "panic in a function that cannot unwind"];

/// The panics of one run.
#[derive(Default)]
pub struct Panics {
    pub all: Vec<Panic>,
    /// What the standard hook would have printed.
    pub output: Vec<u8>,
    /// The threads known to be unwinding. One that catches its own panic stays here until no
    /// other is unwinding, since only then can the catch be seen.
    unwinding: SmallVec<[ThreadId; 2]>,
}

impl Panics {
    /// Whether `running` is unwinding.
    pub fn is_unwinding(&self, running: ThreadId) -> bool {
        std::thread::panicking() && (self.unwinding.is_empty() || self.unwinding.contains(&running))
    }

    /// Whether a panic has begun that the hook has not heard of. Its message may be being
    /// formatted, which can use shims, and `std` aborts if another fiber panics meanwhile.
    #[inline]
    pub fn may_be_formatting(&self) -> bool {
        std::thread::panicking() && self.unwinding.is_empty()
    }

    /// Takes from `std`'s count what it says of `running`, before other fibers blur it.
    #[inline]
    pub fn before_switch(&mut self, running: ThreadId) {
        if self.may_be_formatting() {
            self.unwinding.push(running);
        } else if !self.unwinding.is_empty() && !std::thread::panicking() {
            self.unwinding.clear();
        }
    }

    pub fn begin_unwinding(&mut self, running: ThreadId) {
        if !self.unwinding.contains(&running) {
            self.unwinding.push(running);
        }
    }
}

/// Whether the calling thread, real or virtual, is unwinding.
#[inline]
pub fn is_unwinding() -> bool {
    std::thread::panicking()
        && (current().is_none()
            || with(|execution| execution.panics.is_unwinding(execution.running)))
}

/// Whether a guard that is dropped now poisons its lock. Teardown poisons nothing.
#[inline]
pub fn panicking() -> bool {
    is_unwinding() && !current().is_some_and(|current| current.is_over())
}

/// [`panic::catch_unwind`], which also keeps [`is_unwinding`] exact.
pub fn catch<R>(f: impl FnOnce() -> R) -> Result<R, Payload> {
    let was_unwinding = is_unwinding();
    panic::catch_unwind(AssertUnwindSafe(f)).inspect_err(|_| {
        if !was_unwinding && current().is_some() {
            with(|execution| execution.panics.unwinding.retain(|id| *id != execution.running));
        }
    })
}

/// [`panic::resume_unwind`], likewise.
pub fn rethrow(payload: Payload) -> ! {
    if current().is_some() {
        with(|execution| execution.panics.begin_unwinding(execution.running));
    }
    panic::resume_unwind(payload)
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

/// Makes panics in runs go to their run. All others go where they went before.
pub fn install_hook() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if current().and_then(|_| try_with(|execution| execution.hear(info))).is_none() {
                previous(info);
            }
        }));
    });
}

impl Execution {
    fn hear(&mut self, info: &PanicHookInfo<'_>) {
        let message = info.payload_as_str().unwrap_or("Box<dyn Any>");
        self.panics.begin_unwinding(self.running);
        if FATAL.contains(&message) {
            // Leaving the fiber here would prevent the abort, but it would keep the hook's lock,
            // for which libtest waits before it exits.
            let output = String::from_utf8_lossy(&self.panics.output);
            let when = if self.phase == Phase::Running { "" } else { " after its run had ended" };
            let _ = writeln!(
                std::io::stderr(),
                "{output}racefuzz: a destructor panicked while its thread was being unwound{when}, \
                 which aborts the process; `cargo racefuzz test` can fuzz such a test"
            );
            return;
        }
        if let Some(location) = info.location().filter(|_| self.phase == Phase::Running) {
            let name = self.threads[self.running.index()].name.as_deref().unwrap_or("<unnamed>");
            let Panics { all, output, .. } = &mut self.panics;
            let _ = writeln!(output, "thread '{name}' panicked at {location}:\n{message}");
            let op = Op::bare(OpKind::External, sites::register(location));
            all.push(Panic { at: (self.running, op), output_end: output.len() });
        }
    }
}
