//! libc's functions on strings and memory, as plain accesses.
//!
//! `cargo racefuzz cc` links each `__wrap_` function of this library in place of the one that it
//! wraps, so only the executable's calls come here, and Rust programs pay nothing.

use racefuzz_core::engine::OpKind::{Read, Write};

use super::plain::access;
use crate::stub::Frame;

/// Exports a wrapper that announces the given accesses, and then calls the original.
macro_rules! wrap {
    ($($name:ident($($argument:ident),*) $accesses:expr;)*) => {$(
        const _: () = {
            unsafe extern "C" fn wrapper(frame: &Frame, $($argument: usize),*) -> usize {
                static ORIGINAL: crate::sys::Original = crate::sys::Original::named(c_name!($name));
                // SAFETY: the sizes are found by reading only what the original reads, and these
                // are the caller's own arguments.
                unsafe {
                    for (kind, address, size) in $accesses {
                        access(frame, kind, address, size);
                    }
                    ORIGINAL.call([$($argument),*])
                }
            }
            export!(concat!("__wrap_", stringify!($name)) => wrapper;);
        };
    )*};
}

/// No limit on the length of a string.
const WHOLE: usize = isize::MAX as usize;

/// How many bytes there are up to and including the first at which `stops`, but at most `limit`.
fn extent(limit: usize, stops: impl Fn(usize) -> bool) -> usize {
    (0..limit).find(|&index| stops(index)).map_or(limit, |index| index + 1)
}

unsafe fn byte(address: usize) -> u8 {
    // SAFETY: the caller's promise.
    unsafe { (address as *const u8).read() }
}

/// The size of a string with its terminator, but at most `limit`.
unsafe fn size(string: usize, limit: usize) -> usize {
    // SAFETY: the caller passes a string, or that many bytes.
    (unsafe { libc::strnlen(string as _, limit) } + 1).min(limit)
}

/// How much of two strings their comparison depends on.
unsafe fn compared(a: usize, b: usize, limit: usize) -> usize {
    // SAFETY: no byte past a terminator or the limit is read.
    extent(limit, |index| unsafe { byte(a + index) != byte(b + index) || byte(a + index) == 0 })
}

/// How much memory a search for `wanted` depends on.
unsafe fn searched(start: usize, wanted: usize, limit: usize) -> usize {
    // SAFETY: no byte past the first match or the limit is read.
    extent(limit, |index| unsafe { byte(start + index) } == wanted as u8)
}

wrap! {
    mempcpy(to, from, n) [(Read, from, n), (Write, to, n)];
    memchr(s, c, n) [(Read, s, searched(s, c, n))];
    bzero(to, n) [(Write, to, n)];
    strnlen(s, n) [(Read, s, size(s, n))];
    strchr(s, c) [(Read, s, searched(s, c, size(s, WHOLE)))];
    strrchr(s, c) [(Read, s, size(s, WHOLE))];
    strstr(s, part) [(Read, s, size(s, WHOLE)), (Read, part, size(part, WHOLE))];
    strcmp(a, b) [a, b].map(|s| (Read, s, compared(a, b, WHOLE)));
    strncmp(a, b, n) [a, b].map(|s| (Read, s, compared(a, b, n)));
    strcpy(to, from) [(Read, from, size(from, WHOLE)), (Write, to, size(from, WHOLE))];
    stpcpy(to, from) [(Read, from, size(from, WHOLE)), (Write, to, size(from, WHOLE))];
    strncpy(to, from, n) [(Read, from, size(from, n)), (Write, to, n)];
    strcat(to, from) [
        (Read, from, size(from, WHOLE)),
        (Read, to, size(to, WHOLE)),
        (Write, to + size(to, WHOLE) - 1, size(from, WHOLE)),
    ];
    strdup(s) [(Read, s, size(s, WHOLE))];
    strndup(s, n) [(Read, s, size(s, n))];
}
