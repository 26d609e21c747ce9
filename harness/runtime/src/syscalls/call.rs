//! A system call that the running thread has made.

use std::ffi::{CStr, c_int, c_long};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::SeqCst;

use racefuzz_core::engine::{Op, OpKind};

use crate::arch;
use crate::fiber::Place;
use crate::memory::statics;
use crate::os::sys::error;
use crate::state::{LEAVE_OUT, with};
use crate::step::refuse;

/// The call that the running thread is really in, for the watchdog to see.
pub static IN_KERNEL: AtomicPtr<Call> = AtomicPtr::new(std::ptr::null_mut());

/// A system call. Its pointers are the program's responsibility: a bad one ends the run as a crash,
/// where the kernel would answer `EFAULT`.
#[derive(Clone, Copy)]
pub struct Call {
    pub number: c_long,
    pub args: [usize; 6],
    pub place: Place,
}

impl Call {
    /// Argument `index` as a C `int`, whose register has anything in its upper half.
    pub fn int(&self, index: usize) -> c_int {
        self.args[index] as c_int
    }

    /// What argument `index` points to, unless it is null.
    pub fn pointee<'a, T>(&self, index: usize) -> Option<&'a mut T> {
        // SAFETY: the program passed it for this purpose, and no other thread runs.
        unsafe { (self.args[index] as *mut T).as_mut() }
    }

    /// The `count` items that argument `index` points to.
    pub fn slice<'a, T>(&self, index: usize, count: usize) -> &'a mut [T] {
        match self.pointee::<T>(index) {
            // SAFETY: as in `pointee`.
            Some(_) => unsafe { std::slice::from_raw_parts_mut(self.args[index] as *mut T, count) },
            None => &mut [],
        }
    }

    /// The buffers of `read`, `write` or their like, each with the length that was given for
    /// it. A buffer at a null pointer is empty all the same.
    pub fn buffers<'a>(self) -> impl Iterator<Item = (&'a mut [u8], usize)> {
        let list = match self.number {
            libc::SYS_readv | libc::SYS_writev | libc::SYS_preadv | libc::SYS_pwritev => Some(self),
            libc::SYS_recvmsg | libc::SYS_sendmsg => {
                let header = self.pointee::<libc::msghdr>(1);
                let (parts, count) =
                    header.map_or((0, 0), |it| (it.msg_iov as usize, it.msg_iovlen));
                Some(self.with(1, parts).with(2, count))
            }
            _ => None,
        };
        let listed = list.map_or(&[][..], |list| list.slice::<libc::iovec>(1, list.args[2]));
        let single = list.is_none().then_some((self.args[1], self.args[2]));
        let all = listed.iter().map(|part| (part.iov_base as usize, part.iov_len)).chain(single);
        all.map(move |(address, length)| (self.with(1, address).slice(1, length), length))
    }

    /// The C string that argument `index` points to; empty if it is null.
    pub fn c_string<'a>(&self, index: usize) -> &'a CStr {
        // SAFETY: as in `pointee`.
        self.pointee(index).map_or(c"", |start| unsafe { CStr::from_ptr(start) })
    }

    /// The C string that argument `index` points to, without its terminator.
    pub fn string<'a>(&self, index: usize) -> &'a [u8] {
        self.c_string(index).to_bytes()
    }

    /// Writes `value` where argument `index` points. Gives 0, or `EFAULT` if that is null.
    pub fn answer<T>(&self, index: usize, value: T) -> isize {
        self.pointee(index).map(|out| *out = value).map_or(error(libc::EFAULT), |()| 0)
    }

    /// The same call with `value` as argument `index`.
    pub fn with(mut self, index: usize, value: usize) -> Self {
        self.args[index] = value;
        self
    }

    /// Another call from the same place.
    pub fn other<const N: usize>(&self, number: c_long, given: [usize; N]) -> Self {
        let mut args = [0; 6];
        args[..N].copy_from_slice(&given);
        Self { number, args, place: self.place }
    }

    /// The call as an operation that touches no memory.
    pub fn op(&self, kind: OpKind) -> Op {
        Op::bare(kind, self.place.statement)
    }

    /// Ends the run, because the running thread does `what`, which no flag would allow.
    #[cold]
    pub fn refuse(&self, what: &str) -> ! {
        self.stop(format!("{what}; {LEAVE_OUT}"))
    }

    /// Ends the run, because the running thread does `what`, which includes any advice for the
    /// user.
    pub fn stop(&self, what: String) -> ! {
        refuse(self.place.statement, what)
    }

    /// Notes that the kernel is about to be involved in the run.
    pub fn touch(&self) {
        statics::unprotect();
        with(|runtime| {
            runtime.now.run.outside_input();
            runtime.process.touched = true;
        });
    }

    /// Passes the call on to the kernel, where the watchdog sees if it blocks. A tick of the
    /// watchdog must not show as an interruption.
    pub fn perform(&self) -> isize {
        self.touch();
        IN_KERNEL.store(std::ptr::from_ref(self).cast_mut(), SeqCst);
        let result =
            std::iter::repeat_with(|| self.perform_at_once()).find(|&it| it != error(libc::EINTR));
        IN_KERNEL.store(std::ptr::null_mut(), SeqCst);
        result.unwrap_or_default()
    }

    /// Passes on a call that cannot block. The runtime may be borrowed.
    pub fn perform_at_once(&self) -> isize {
        // SAFETY: the program asked for this call, or this library made it of memory that it owns.
        unsafe { arch::syscall(self.number, self.args) }
    }
}
