//! Finds where a sampled thread would return to code that has no hooks.

use core::ffi::{c_int, c_void};

use super::image::Image;
use crate::table::Kind;

type Visitor = extern "C" fn(frame: *mut c_void, walk: &mut Walk<'_>) -> c_int;

// The command leaves these import slots as they are, so calling them moves no clock.
unsafe extern "C" {
    fn _Unwind_Backtrace(visit: Visitor, walk: *mut c_void) -> c_int;
    fn _Unwind_GetIP(frame: *mut c_void) -> usize;
    fn _Unwind_GetRegionStart(frame: *mut c_void) -> usize;
}

const GO_ON: c_int = 0;
const STOP: c_int = 4;

struct Walk<'a> {
    image: &'a Image,
    /// Where the signal came. The frames before that one are the handler's.
    interrupted: usize,
    outermost: Option<usize>,
    has_left: bool,
}

/// Lets the unwinder set itself up outside a signal handler.
pub fn prepare(image: &Image) {
    extern "C" fn stop(_: *mut c_void, _: &mut Walk<'_>) -> c_int {
        STOP
    }
    walk(image, 0, stop);
}

/// The start of the last function with hooks that the thread will be in, if it only returns from
/// `interrupted`. None if the stack cannot be unwound that far.
pub fn outermost_hooked(image: &Image, interrupted: usize) -> Option<usize> {
    let walk = walk(image, interrupted, visit);
    walk.outermost.filter(|_| walk.has_left)
}

fn walk(image: &Image, interrupted: usize, visit: Visitor) -> Walk<'_> {
    let mut walk = Walk { image, interrupted, outermost: None, has_left: false };
    // SAFETY: the visitor gets the type that it expects. Traps come only in the executable's code,
    // so never while this thread is inside the unwinder's library.
    unsafe { _Unwind_Backtrace(visit, (&raw mut walk).cast()) };
    walk
}

extern "C" fn visit(frame: *mut c_void, walk: &mut Walk<'_>) -> c_int {
    // SAFETY: the unwinder has passed this frame.
    let (address, function) = unsafe { (_Unwind_GetIP(frame), _Unwind_GetRegionStart(frame)) };
    if walk.outermost.is_none() && address != walk.interrupted {
        return GO_ON;
    }
    let image = walk.image;
    let entry = image.starting_at(function).map(|index| image.sites[index].kind);
    if !image.is_code(address) || entry == Some(Kind::FOREIGN) {
        walk.has_left = true;
        return STOP;
    }
    walk.outermost = Some(function);
    GO_ON
}
