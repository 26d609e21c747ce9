//! What the `racefuzz` library's annotations call when it is compiled with `--cfg racefuzz`.

use std::slice;

use racefuzz_core::choice::Domain;
use racefuzz_core::engine::{OpKind, Ordering};

use super::object::Object;
use crate::arch::Frame;
use crate::mode::Mode;
use crate::state::with;

/// Copies a string of the program's, which must not be touched while the runtime is lent.
unsafe fn copied(start: *const u8, length: usize) -> String {
    // SAFETY: the caller passes the parts of a `&str`.
    String::from_utf8_lossy(unsafe { slice::from_raw_parts(start, length) }).into_owned()
}

unsafe extern "C" fn enter_region(_: &Frame, name: *const u8, length: usize) -> usize {
    if Mode::now() == Mode::Program {
        // SAFETY: the library passes the parts of a `&str`.
        let name = unsafe { copied(name, length) };
        with(|runtime| {
            // Any operation from now on may end up in a report.
            runtime.sites.needs_context = true;
            // Reference counts are told apart as they are recorded.
            runtime.now.run.enter_region(runtime.actor, &name, |_| false);
            runtime.follow_actor();
        });
    }
    0
}

extern "C" fn leave_region(_: &Frame) -> usize {
    if Mode::now() == Mode::Program {
        with(|runtime| {
            runtime.now.run.leave_region(runtime.actor);
            runtime.follow_actor();
        });
    }
    0
}

unsafe extern "C" fn sometimes(
    frame: &Frame,
    place: *const u8,
    place_length: usize,
    text: *const u8,
    text_length: usize,
    held: bool,
) -> usize {
    if Mode::now() == Mode::Program {
        // SAFETY: the library passes the parts of two `&str`s.
        let (place, text) = unsafe { (copied(place, place_length), copied(text, text_length)) };
        with(|runtime| {
            let at = runtime.sites.statement_in_context(frame);
            runtime.now.run.sometimes((runtime.actor, at), &place, &text, held);
        });
    }
    0
}

/// Sets `bits` and gives 1, or gives 0 outside a run.
extern "C" fn draw(_: &Frame, bits: &mut u64) -> usize {
    let is_in_run = Mode::now() == Mode::Program;
    if is_in_run {
        *bits = with(|runtime| runtime.now.run.draw());
    }
    is_in_run.into()
}

/// Sets `value` and gives 1, or gives 0 outside a run. `size` is a count of values, or else of
/// bits.
unsafe extern "C" fn input(
    _: &Frame,
    name: *const u8,
    length: usize,
    is_finite: bool,
    size: u64,
    value: &mut u64,
) -> usize {
    let is_in_run = Mode::now() == Mode::Program;
    if is_in_run {
        // SAFETY: the library passes the parts of a `&str`.
        let name = unsafe { copied(name, length) };
        let domain = if is_finite { Domain::Finite(size) } else { Domain::Bits(size as u8) };
        *value = with(|runtime| runtime.now.run.input(&name, domain));
    }
    is_in_run.into()
}

unsafe extern "C" fn show_input(
    _: &Frame,
    name: *const u8,
    name_length: usize,
    text: *const u8,
    text_length: usize,
) -> usize {
    if Mode::now() == Mode::Program {
        // SAFETY: the library passes the parts of two `&str`s.
        let (name, text) = unsafe { (copied(name, name_length), copied(text, text_length)) };
        with(|runtime| runtime.now.run.show_input(&name, &text));
    }
    0
}

/// ThreadSanitizer's annotations, with which a program declares an order that no hook can see.
extern "C" fn order<const RELEASES: bool>(_: &Frame, address: *const u8) -> usize {
    if Mode::now() == Mode::Program {
        let order = if RELEASES { Ordering::Release } else { Ordering::Acquire };
        Object::unplaced(address).record_quietly(OpKind::Update(order));
    }
    0
}

export! {
    "__tsan_acquire" => order::<false>;
    "__tsan_release" => order::<true>;
    "__racefuzz_enter_region" => enter_region;
    "__racefuzz_leave_region" => leave_region;
    "__racefuzz_sometimes" => sometimes;
    "__racefuzz_draw" => draw;
    "__racefuzz_input" => input;
    "__racefuzz_show_input" => show_input;
}
