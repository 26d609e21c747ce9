//! The kernel, as the program sees it.
//!
//! While a fiber runs, Syscall User Dispatch turns every system call from outside this library
//! into a signal, whether it comes from libc or from inline assembly. So nothing reaches the
//! kernel unseen. Waits, time and randomness are answered by the engine; the rest is really done.

mod futex;
mod io;
mod output;
mod process;
mod signals;
mod time;
mod watchdog;

use std::ffi::c_long;

use racefuzz::engine::{Op, OpKind};
use racefuzz::trace::Event;

pub use self::process::Process;
pub use self::signals::{intercept, take_over, unintercepted};
pub use self::watchdog::ticks;
use crate::hooks::exit_program;
use crate::state::with;
use crate::step::{Place, step};
use crate::{statics, sys};

/// The `gettid` of the root thread. Others follow it.
const FIRST_THREAD_ID: isize = 1000;

/// A system call that the running thread has made. Its pointers are the program's responsibility:
/// a bad one ends the run as a crash, where the kernel would answer `EFAULT`.
#[derive(Clone, Copy)]
pub struct Call {
    pub number: c_long,
    pub args: [usize; 6],
    pub place: Place,
}

impl Call {
    /// What argument `index` points to, unless it is null.
    fn pointee<'a, T>(&self, index: usize) -> Option<&'a mut T> {
        // SAFETY: the program passed it for this purpose, and no other thread runs.
        unsafe { (self.args[index] as *mut T).as_mut() }
    }

    /// The `count` items that argument `index` points to.
    fn slice<'a, T>(&self, index: usize, count: usize) -> &'a mut [T] {
        match self.pointee::<T>(index) {
            // SAFETY: as in `pointee`.
            Some(_) => unsafe { std::slice::from_raw_parts_mut(self.args[index] as *mut T, count) },
            None => &mut [],
        }
    }

    /// The call as an operation that touches no memory.
    fn op(&self, kind: OpKind) -> Op {
        Op::bare(kind, self.place.statement)
    }

    /// Passes the call on to the kernel.
    fn perform(&self) -> isize {
        statics::unprotect();
        with(|runtime| {
            runtime.now.run.outside_input();
            runtime.process.touched = true;
        });
        // SAFETY: the program asked for this call.
        watchdog::during(self, || unsafe { sys::syscall(self.number, self.args) })
    }

    /// Does `attempt` as one step, through which threads may communicate.
    fn external(&self, attempt: impl FnOnce() -> isize) -> isize {
        let op = self.op(OpKind::External);
        step(self.place, op);
        let result = attempt();
        with(|runtime| {
            runtime.now.run.record(Event::quiet(runtime.current, op));
            // Any call may have made any descriptor ready.
            let all = (0..runtime.now.fibers.len() as u32).map(racefuzz::engine::ThreadId);
            runtime.now.run.end_io_waits(all.collect());
        });
        result
    }
}

/// Answers a system call. An error is a negated `errno`.
#[inline(always)]
pub fn serve(call: Call) -> isize {
    if call.number == libc::SYS_futex { futex::serve(&call) } else { serve_rarer(call) }
}

fn serve_rarer(call: Call) -> isize {
    match call.number {
        libc::SYS_sched_yield => futex::yield_now(&call),
        libc::SYS_clock_gettime | libc::SYS_gettimeofday | libc::SYS_time => time::read(&call),
        libc::SYS_nanosleep | libc::SYS_clock_nanosleep => time::sleep(&call),
        libc::SYS_write | libc::SYS_writev if matches!(call.args[0] as i32, 1 | 2) => {
            output::write(&call)
        }
        libc::SYS_getrandom => {
            let mut bytes = vec![0; call.args[1].min(1 << 20)];
            with(|runtime| runtime.now.run.read_random(&mut bytes));
            call.slice(0, bytes.len()).copy_from_slice(&bytes);
            bytes.len() as isize
        }
        libc::SYS_gettid => FIRST_THREAD_ID + with(|runtime| runtime.current.0 as isize),
        libc::SYS_exit_group => exit_program(call.place.statement, call.args[0] as i32),
        _ => process::serve(&call).unwrap_or_else(|| call.external(|| io::serve(&call))),
    }
}
