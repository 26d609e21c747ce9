//! A system call that the running thread has made.

use std::ffi::{CStr, c_int, c_long};

use racefuzz_core::engine::{Op, OpKind};

use super::watchdog;
use crate::state::with;
use crate::statics;
use crate::step::{Place, refuse};
use crate::sys::{self, error};

/// What a user can do about a test that cannot be controlled.
pub const LEAVE_OUT: &str = "leave the test out, with a filter or with `skip` in racefuzz.yaml";

/// Its pointers are the program's responsibility: a bad one ends the run as a crash, where the
/// kernel would answer `EFAULT`.
#[derive(Clone, Copy)]
pub struct Call {
    pub number: c_long,
    pub args: [usize; 6],
    pub place: Place,
}

impl Call {
    /// Argument `index` as a C `int`, whose register has anything in its upper half.
    pub(super) fn int(&self, index: usize) -> c_int {
        self.args[index] as c_int
    }

    /// What argument `index` points to, unless it is null.
    pub(super) fn pointee<'a, T>(&self, index: usize) -> Option<&'a mut T> {
        // SAFETY: the program passed it for this purpose, and no other thread runs.
        unsafe { (self.args[index] as *mut T).as_mut() }
    }

    /// The `count` items that argument `index` points to.
    pub(super) fn slice<'a, T>(&self, index: usize, count: usize) -> &'a mut [T] {
        match self.pointee::<T>(index) {
            // SAFETY: as in `pointee`.
            Some(_) => unsafe { std::slice::from_raw_parts_mut(self.args[index] as *mut T, count) },
            None => &mut [],
        }
    }

    /// The buffers of `read`, `write`, `readv` or `writev`, each with the length that was given for it.
    /// One at a null pointer is empty all the same.
    pub(super) fn buffers<'a>(self) -> impl Iterator<Item = (&'a mut [u8], usize)> {
        let is_list = matches!(self.number, libc::SYS_readv | libc::SYS_writev);
        let listed = if is_list { &*self.slice::<libc::iovec>(1, self.args[2]) } else { &[] };
        let single = (!is_list).then_some((self.args[1], self.args[2]));
        let all = listed.iter().map(|part| (part.iov_base as usize, part.iov_len)).chain(single);
        all.map(move |(address, length)| (self.with(1, address).slice(1, length), length))
    }

    /// The C string that argument `index` points to; empty if it is null.
    pub(super) fn c_string<'a>(&self, index: usize) -> &'a CStr {
        // SAFETY: as in `pointee`.
        self.pointee(index).map_or(c"", |start| unsafe { CStr::from_ptr(start) })
    }

    /// The same without its terminator.
    pub(super) fn string<'a>(&self, index: usize) -> &'a [u8] {
        self.c_string(index).to_bytes()
    }

    /// Writes `value` where argument `index` points. Gives 0, or `EFAULT` if that is null.
    pub(super) fn answer<T>(&self, index: usize, value: T) -> isize {
        self.pointee(index).map(|out| *out = value).map_or(error(libc::EFAULT), |()| 0)
    }

    /// The same call with `value` as argument `index`.
    pub(super) fn with(mut self, index: usize, value: usize) -> Self {
        self.args[index] = value;
        self
    }

    /// Another call from the same place.
    pub(super) fn other<const N: usize>(&self, number: c_long, given: [usize; N]) -> Self {
        let mut args = [0; 6];
        args[..N].copy_from_slice(&given);
        Self { number, args, place: self.place }
    }

    /// The call as an operation that touches no memory.
    pub(super) fn op(&self, kind: OpKind) -> Op {
        Op::bare(kind, self.place.statement)
    }

    /// Ends the run, because the running thread does `what`, which no flag would allow.
    #[cold]
    pub(super) fn refuse(&self, what: &str) -> ! {
        self.stop(format!("{what}; {LEAVE_OUT}"))
    }

    /// The same for words that say all there is to say.
    pub(super) fn stop(&self, what: String) -> ! {
        refuse(self.place.statement, what)
    }

    /// Notes that the kernel is about to be involved in the run.
    pub(super) fn touch(&self) {
        statics::unprotect();
        with(|runtime| {
            runtime.now.run.outside_input();
            runtime.process.touched = true;
        });
    }

    /// Passes the call on to the kernel, under watch in case it blocks.
    pub(super) fn perform(&self) -> isize {
        self.touch();
        watchdog::during(self, || self.perform_at_once())
    }

    /// The same for a call that cannot block. The runtime may be borrowed.
    pub(super) fn perform_at_once(&self) -> isize {
        // SAFETY: the program asked for this call, or this library made it of memory that it owns.
        unsafe { sys::syscall(self.number, self.args) }
    }
}

/// The address of `value`, as an argument.
pub fn pointer<T>(value: &mut T) -> usize {
    std::ptr::from_mut(value) as usize
}
