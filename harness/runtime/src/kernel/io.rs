//! Calls that wait for file descriptors.
//!
//! A real wait would stop every fiber. So such a call is only tried. If it would block, its thread
//! waits in the engine, and tries again after any other thread's next call.

use std::ffi::{c_int, c_short};

use racefuzz::engine::{Nanos, OpKind, Reason};

use super::{Call, time};
use crate::state::with;
use crate::step::wait;
use crate::sys::{self, error};

const MILLISECOND: Nanos = 1_000_000;

/// Really makes `call`, with any wait in it replaced by one in the engine.
pub fn serve(call: &Call) -> isize {
    // What a child process does is not in virtual time, so it is waited for in real time.
    if with(|runtime| runtime.process.has_children) {
        return call.perform();
    }
    match call.number {
        libc::SYS_read | libc::SYS_readv | libc::SYS_accept | libc::SYS_accept4 => {
            transfer(call, libc::POLLIN, 0)
        }
        libc::SYS_recvfrom => transfer(call, libc::POLLIN, call.args[3]),
        libc::SYS_recvmsg => transfer(call, libc::POLLIN, call.args[2]),
        libc::SYS_write | libc::SYS_writev => transfer(call, libc::POLLOUT, 0),
        libc::SYS_sendto => transfer(call, libc::POLLOUT, call.args[3]),
        libc::SYS_sendmsg => transfer(call, libc::POLLOUT, call.args[2]),
        libc::SYS_poll => select_in_milliseconds(call, 2),
        libc::SYS_epoll_wait | libc::SYS_epoll_pwait => select_in_milliseconds(call, 3),
        libc::SYS_ppoll => select_in_timespec(call, 2),
        libc::SYS_epoll_pwait2 => select_in_timespec(call, 3),
        _ => call.perform(),
    }
}

/// Waits for another thread's call. False if the deadline came first.
fn await_change(call: &Call, deadline: Option<Nanos>) -> bool {
    deadline.is_none_or(|deadline| deadline > time::after(0))
        && wait(
            call.place,
            call.op(OpKind::External),
            Reason::Io(with(|runtime| runtime.current)),
            deadline,
        )
}

/// Serves a call that moves data once its descriptor has one of `events`.
fn transfer(call: &Call, events: c_short, flags: usize) -> isize {
    let descriptor = call.args[0];
    if flags as c_int & libc::MSG_DONTWAIT == 0 && would_block(descriptor, events) {
        let deadline = socket_timeout(descriptor, events).map(time::after);
        while would_block(descriptor, events) {
            if !await_change(call, deadline) {
                return error(libc::EAGAIN);
            }
        }
    }
    call.perform()
}

fn would_block(descriptor: usize, events: c_short) -> bool {
    let mut poll = libc::pollfd { fd: descriptor as c_int, events, revents: 0 };
    // SAFETY: both calls only ask, and `poll` outlives the first.
    unsafe {
        sys::syscall(libc::SYS_poll, [&raw mut poll as usize, 1, 0]) == 0
            && sys::syscall(libc::SYS_fcntl, [descriptor, libc::F_GETFL as usize]) as c_int
                & libc::O_NONBLOCK
                == 0
    }
}

fn socket_timeout(descriptor: usize, events: c_short) -> Option<Nanos> {
    let option = if events == libc::POLLIN { libc::SO_RCVTIMEO } else { libc::SO_SNDTIMEO };
    let mut timeout = libc::timeval { tv_sec: 0, tv_usec: 0 };
    let mut size = size_of_val(&timeout) as libc::socklen_t;
    let (level, out) = (libc::SOL_SOCKET as usize, &raw mut timeout as usize);
    // SAFETY: the call writes at most `size` bytes to `timeout`, and nothing if it fails.
    unsafe {
        sys::syscall(
            libc::SYS_getsockopt,
            [descriptor, level, option as usize, out, &raw mut size as usize],
        )
    };
    let timeout = libc::timespec { tv_sec: timeout.tv_sec, tv_nsec: timeout.tv_usec * 1000 };
    Some(time::nanos(&timeout)).filter(|&nanos| nanos > 0)
}

fn select_in_milliseconds(call: &Call, index: usize) -> isize {
    let timeout = Nanos::try_from(call.args[index] as c_int).ok();
    select(call, index, 0, timeout.map(|timeout| timeout * MILLISECOND))
}

fn select_in_timespec(call: &Call, index: usize) -> isize {
    let mut zero = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    select(call, index, &raw mut zero as usize, call.pointee(index).map(|time| time::nanos(time)))
}

/// Serves a call that counts ready descriptors. With `at_once` as argument `index`, it never waits.
fn select(call: &Call, index: usize, at_once: usize, timeout: Option<Nanos>) -> isize {
    let mut attempt = *call;
    attempt.args[index] = at_once;
    let deadline = timeout.map(time::after);
    loop {
        let ready = attempt.perform();
        if ready != 0 || !await_change(call, deadline) {
            return ready;
        }
    }
}
