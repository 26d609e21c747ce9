//! A system call that the running thread has made.

use std::ffi::{CStr, c_int, c_long};

use racefuzz::engine::{Op, OpKind};

use super::watchdog;
use crate::state::with;
use crate::step::Place;
use crate::{statics, sys};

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

    /// The C string that argument `index` points to; empty if it is null.
    pub(super) fn string<'a>(&self, index: usize) -> &'a [u8] {
        // SAFETY: as in `pointee`.
        self.pointee(index).map_or(&[], |start| unsafe { CStr::from_ptr(start) }.to_bytes())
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

    /// Passes the call on to the kernel, under watch in case it blocks.
    pub(super) fn perform(&self) -> isize {
        statics::unprotect();
        with(|runtime| {
            runtime.now.run.outside_input();
            runtime.process.touched = true;
        });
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
