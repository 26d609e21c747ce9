//! libc's functions on strings and memory, as plain accesses.
//!
//! They are wrapped at link time, so only the calls of a C or C++ executable come here, and Rust
//! programs pay nothing.

use racefuzz_core::engine::OpKind::{self, Read, Write};

use super::plain::access;
use crate::arch::Frame;

/// Announces each access, which is a kind, an address and a size.
fn touch<const N: usize>(frame: &Frame, accesses: [(OpKind, usize, usize); N]) {
    for (kind, address, size) in accesses {
        access(frame, kind, address, size);
    }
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
    |frame|
    mempcpy(to, from, n) touch(frame, [(Read, from, n), (Write, to, n)]);
    memchr(s, c, n) touch(frame, [(Read, s, searched(s, c, n))]);
    bzero(to, n) touch(frame, [(Write, to, n)]);
    strnlen(s, n) touch(frame, [(Read, s, size(s, n))]);
    strchr(s, c) touch(frame, [(Read, s, searched(s, c, size(s, WHOLE)))]);
    strrchr(s, c) touch(frame, [(Read, s, size(s, WHOLE))]);
    strstr(s, part) touch(frame, [(Read, s, size(s, WHOLE)), (Read, part, size(part, WHOLE))]);
    strcmp(a, b) touch(frame, [a, b].map(|s| (Read, s, compared(a, b, WHOLE))));
    strncmp(a, b, n) touch(frame, [a, b].map(|s| (Read, s, compared(a, b, n))));
    strcpy(to, from) touch(frame, [(Read, from, size(from, WHOLE)), (Write, to, size(from, WHOLE))]);
    stpcpy(to, from) touch(frame, [(Read, from, size(from, WHOLE)), (Write, to, size(from, WHOLE))]);
    strncpy(to, from, n) touch(frame, [(Read, from, size(from, n)), (Write, to, n)]);
    strcat(to, from) touch(frame, [
        (Read, from, size(from, WHOLE)),
        (Read, to, size(to, WHOLE)),
        (Write, to + size(to, WHOLE) - 1, size(from, WHOLE)),
    ]);
    strdup(s) touch(frame, [(Read, s, size(s, WHOLE))]);
    strndup(s, n) touch(frame, [(Read, s, size(s, n))]);
}
