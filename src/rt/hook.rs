//! The panic hook. `std` has one for the whole process, so this one passes each panic to its run.

use std::panic::{self, PanicHookInfo};
use std::sync::Once;

use racefuzz_core::engine::{Op, OpKind, Step};
use racefuzz_core::symbols::{Origin, Symbols};

use super::current::current;
use super::execution::{Execution, Phase};
use super::sites::{self, Locations};
use super::{abort, context};

/// Makes panics in runs go to their run. All others go where they went before.
pub fn install() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let logged = current().and_then(|run| Some((run, run.try_with(|it| log(it, info))?)));
            let Some((run, at)) = logged else { return previous(info) };
            if is_fatal(info) {
                abort::intercept(run, text(info), at);
            } else if context::is_exiting() {
                abort::intercept_unless_caught(run, text(info), at);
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

/// Logs a panic of the running thread, and gives the step to blame for it.
fn log(execution: &mut Execution, info: &PanicHookInfo<'_>) -> Step {
    let site = info.location().map(sites::register).unwrap_or_default();
    let at = (execution.running, Op::bare(OpKind::External, execution.statement_at(site)));
    // Where a panic runs into a frame that cannot unwind, `std` raises another of its own.
    if is_fatal(info)
        && Locations.info(site).origin == Origin::Std
        && let Some(cause) = execution.panics.latest().filter(|cause| cause.0 == at.0)
    {
        return cause;
    }
    if let Some(location) = info.location().filter(|_| execution.phase == Phase::Running) {
        let name = execution.thread_name().unwrap_or("<unnamed>".into());
        execution.panics.push(at, &name, location, text(info));
        execution.run.note_fault(at);
        execution.run.note_panic();
    }
    at
}
