//! Panics on virtual threads. `std` has one hook for the whole process, so here it is divided among runs.

use std::any::Any;
use std::io::Write;
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::sync::Once;

use racefuzz_core::engine::{Op, OpKind, Step};
use racefuzz_core::run::Panic;
use racefuzz_core::symbols::{Origin, Symbols};

use super::execution::{Execution, Phase, try_with};
use super::{Locations, abort, current, host, sites};

/// What a panic carries.
pub type Payload = Box<dyn Any + Send>;

/// The panics of one run.
#[derive(Default)]
pub struct Panics {
    pub all: Vec<Panic>,
    /// What the standard hook would have printed.
    pub output: Vec<u8>,
}

/// Whether a guard that is dropped now poisons its lock. Teardown poisons nothing.
#[inline]
pub fn panicking() -> bool {
    std::thread::panicking() && !current().is_some_and(|current| current.is_over())
}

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

/// Makes panics in runs go to their run. All others go where they went before.
pub fn install_hook() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            match current().and_then(|_| try_with(|execution| execution.hear(info))) {
                Some(at) if is_fatal(info) => abort::intercept(text(info), at),
                Some(at) if host::is_exiting() => abort::intercept_unless_caught(text(info), at),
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
    fn hear(&mut self, info: &PanicHookInfo<'_>) -> Step {
        let thread = self.running;
        let statement = info.location().map(sites::register).unwrap_or_default();
        let at = (thread, Op::bare(OpKind::External, statement));
        let Panics { all, output } = &mut self.panics;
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
            all.push(Panic::new(at, output.len()));
            self.run.note_fault(at);
        }
        at
    }
}
