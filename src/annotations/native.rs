//! Passes annotations on to the runtime that `cargo racefuzz` links into the program.

#![allow(unsafe_code)]

use racefuzz_core::choice::Domain;

// SAFETY: these are the signatures in `racefuzz-runtime`'s `hooks::annotations`.
unsafe extern "C" {
    fn __racefuzz_enter_region(name: *const u8, length: usize);
    safe fn __racefuzz_leave_region();
    fn __racefuzz_sometimes(
        place: *const u8,
        place_length: usize,
        text: *const u8,
        text_length: usize,
        held: bool,
    );
    safe fn __racefuzz_draw(bits: &mut u64) -> bool;
    fn __racefuzz_input(
        name: *const u8,
        length: usize,
        is_finite: bool,
        size: u64,
        value: &mut u64,
    ) -> bool;
    fn __racefuzz_show_input(name: *const u8, length: usize, text: *const u8, text_length: usize);
}

#[inline]
pub fn enter_region(name: &str) {
    // SAFETY: these are the parts of a `&str`, which the runtime copies.
    unsafe { __racefuzz_enter_region(name.as_ptr(), name.len()) }
}

#[inline]
pub fn leave_region() {
    __racefuzz_leave_region();
}

#[inline]
pub fn sometimes(place: &str, text: &str, held: bool) {
    // SAFETY: these are the parts of two `&str`s, which the runtime copies.
    unsafe { __racefuzz_sometimes(place.as_ptr(), place.len(), text.as_ptr(), text.len(), held) }
}

/// None outside a run.
#[inline]
pub fn draw() -> Option<u64> {
    let mut bits = 0;
    __racefuzz_draw(&mut bits).then_some(bits)
}

/// None outside a run.
pub fn input(name: &str, domain: Domain) -> Option<u64> {
    let (is_finite, size) = match domain {
        Domain::Finite(count) => (true, count),
        Domain::Bits(width) => (false, width.into()),
    };
    let mut value = 0;
    // SAFETY: these are the parts of a `&str`, which the runtime copies.
    unsafe { __racefuzz_input(name.as_ptr(), name.len(), is_finite, size, &mut value) }
        .then_some(value)
}

pub fn show_input(name: &str, text: &str) {
    // SAFETY: these are the parts of two `&str`s, which the runtime copies.
    unsafe { __racefuzz_show_input(name.as_ptr(), name.len(), text.as_ptr(), text.len()) }
}
