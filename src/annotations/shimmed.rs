//! Passes annotations on to the shims' executor.

use std::panic::Location;

use racefuzz_core::choice::Domain;
use racefuzz_core::symbolic::SymbolicEvent;
use racefuzz_core::symbols::{Role, Symbols};

use crate::rt;

#[inline]
pub fn enter_region(name: &str) {
    if let Some(run) = rt::current() {
        let is_count = |site| rt::Locations.info(site).role == Role::RefCount;
        run.with_run(|run, actor| {
            run.enter_region(actor, name, is_count);
            run.note_border(actor, SymbolicEvent::Enter);
        });
    }
}

#[inline]
pub fn leave_region() {
    if let Some(run) = rt::current() {
        run.with_run(|run, actor| {
            run.leave_region(actor);
            run.note_border(actor, SymbolicEvent::Leave);
        });
    }
}

#[inline]
#[track_caller]
pub fn sometimes(place: &str, text: &str, held: bool) {
    if let Some(run) = rt::current() {
        let at = run.statement(Location::caller());
        run.with_run(|run, actor| run.sometimes((actor, at), place, text, held));
    }
}

/// None outside a run.
#[inline]
pub fn draw() -> Option<u64> {
    Some(rt::current()?.with_run(|run, _| run.draw()))
}

/// None outside a run.
pub fn input(name: &str, domain: Domain) -> Option<u64> {
    Some(rt::current()?.with_run(|run, _| run.input(name, domain)))
}

pub fn show_input(name: &str, text: &str) {
    if let Some(run) = rt::current() {
        run.with_run(|run, _| run.show_input(name, text));
    }
}
