//! Passes annotations on to the shims' executor.

use std::panic::Location;

use racefuzz_core::choice::Domain;
use racefuzz_core::symbolic::SymbolicEvent;
use racefuzz_core::symbols::{Role, Symbols};

use crate::rt;

#[inline]
pub fn enter_region(name: &str) {
    if let Some(current) = rt::current() {
        let thread = current.thread();
        let is_count = |site| rt::Locations.info(site).role == Role::RefCount;
        current.with_run(|run| run.enter_region(thread, name, is_count));
        current.with_run(|run| run.note_border(thread, SymbolicEvent::Enter));
    }
}

#[inline]
pub fn leave_region() {
    if let Some(current) = rt::current() {
        let thread = current.thread();
        current.with_run(|run| run.leave_region(thread));
        current.with_run(|run| run.note_border(thread, SymbolicEvent::Leave));
    }
}

#[inline]
#[track_caller]
pub fn sometimes(place: &str, text: &str, held: bool) {
    if let Some(current) = rt::current() {
        let at = (current.thread(), current.statement(Location::caller()));
        current.with_run(|run| run.sometimes(at, place, text, held));
    }
}

/// None outside a run.
#[inline]
pub fn draw() -> Option<u64> {
    Some(rt::current()?.with_run(|run| run.draw()))
}

/// None outside a run.
pub fn input(name: &str, domain: Domain) -> Option<u64> {
    Some(rt::current()?.with_run(|run| run.input(name, domain)))
}

pub fn show_input(name: &str, text: &str) {
    if let Some(current) = rt::current() {
        current.with_run(|run| run.show_input(name, text));
    }
}
