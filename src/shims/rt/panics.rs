//! Panics on fibers. `std` keeps its hook for the whole process and its count of panics for the OS
//! thread, so here both are divided among virtual threads.

use std::any::Any;
use std::io::Write;
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::sync::Once;

use smallvec::SmallVec;

use super::execution::{Execution, Phase, try_with, with};
use super::{Locations, abort, current, sites};
use crate::engine::{Op, OpKind, ThreadId};
use crate::run::{Act, Panic};
use crate::symbols::{Origin, Symbols};

/// What a panic carries.
pub type Payload = Box<dyn Any + Send>;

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
            match current().and_then(|_| try_with(|execution| execution.hear(info))) {
                Some(at) if is_fatal(info) => abort::intercept(text(info), at),
                Some(_) => {}
                None => previous(info),
            }
        }));
    });
}

/// Whether `std` aborts after the hook. Stable Rust tells that only through `Debug`.
fn is_fatal(info: &PanicHookInfo<'_>) -> bool {
    format!("{info:?}").contains("can_unwind: false")
}

fn text<'a>(info: &'a PanicHookInfo<'_>) -> &'a str {
    info.payload_as_str().unwrap_or("Box<dyn Any>")
}

impl Execution {
    /// Notes a panic, and gives the place to blame for it.
    fn hear(&mut self, info: &PanicHookInfo<'_>) -> Act {
        let thread = self.running;
        self.panics.begin_unwinding(thread);
        let statement = info.location().map(sites::register).unwrap_or_default();
        let at = (thread, Op::bare(OpKind::External, statement));
        let Panics { all, output, .. } = &mut self.panics;
        // Where a panic runs into a frame that cannot unwind, `std` raises another of its own.
        if is_fatal(info)
            && Locations.info(statement.site).origin == Origin::Std
            && let Some(cause) = all.last().filter(|panic| panic.at.0 == thread)
        {
            return cause.at;
        }
        if let Some(location) = info.location().filter(|_| self.phase == Phase::Running) {
            let name = self.threads[thread.index()].name.as_deref().unwrap_or("<unnamed>");
            let _ = writeln!(output, "thread '{name}' panicked at {location}:\n{}", text(info));
            all.push(Panic { at, output_end: output.len() });
            self.run.note_mishap(at);
        }
        at
    }
}
