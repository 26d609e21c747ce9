//! Waiting for any of several descriptors: `poll`, `select`, `epoll` and their variants.

use std::ffi::{c_int, c_short};

use libc::{POLLERR, POLLIN, POLLNVAL, POLLOUT, POLLPRI, pollfd};
use racefuzz_core::engine::Nanos;

use super::call::Call;
use super::waits::Restart;
use super::watch::{ALWAYS, Ready, Watch};
use super::{signal_calls, time};
use crate::os::sys::{error, pointer};
use crate::os::{clock, procfs};

const MILLISECOND: Nanos = 1_000_000;
const FD_SETSIZE: c_int = libc::FD_SETSIZE as c_int;
const INVALID: isize = error(libc::EINVAL);

/// Gives the result of `look`, which never waits, once that is not 0 or `deadline` has passed.
/// Meanwhile it waits for what `watch` gives.
fn until_ready(
    call: &Call,
    deadline: Option<Nanos>,
    look: impl Fn(bool) -> isize,
    watch: impl Fn() -> Watch,
) -> isize {
    loop {
        // The events are taken when the thread runs again, and not when it is woken.
        let result = look(false);
        if result != 0 {
            return result;
        }
        let is_due = deadline.is_some_and(|deadline| deadline <= time::now());
        let watch = if is_due { Watch::new([]) } else { watch() };
        match watch.until(Ready::Any, call, deadline, Restart::Never) {
            Some(0) => {}
            Some(interrupted) => return interrupted,
            None => return look(true),
        }
    }
}

fn in_milliseconds(call: &Call, index: usize) -> Option<Nanos> {
    Nanos::try_from(call.int(index)).ok().map(|timeout| time::after(timeout * MILLISECOND))
}

/// Has `wait` wait until the deadline that the `timespec` at argument `index` gives, if there is
/// one.
fn within(call: &Call, index: usize, wait: impl FnOnce(Option<Nanos>) -> isize) -> isize {
    let timeout = call.pointee(index).map(|timeout| clock::checked(timeout));
    if timeout == Some(None) {
        return INVALID;
    }
    let deadline = timeout.flatten().map(time::after);
    let result = wait(deadline);
    // The other calls write back the time that is left.
    if call.number != libc::SYS_epoll_pwait2 {
        deadline.map(|deadline| call.answer(index, clock::spec(time::until(deadline))));
    }
    result
}

/// Serves `poll`.
pub fn poll(call: &Call) -> isize {
    poll_until(call, in_milliseconds(call, 2))
}

/// Serves `ppoll`.
pub fn ppoll(call: &Call) -> isize {
    within(call, 2, |deadline| {
        signal_calls::with_mask(call, call.args[3], call.args[4], || poll_until(call, deadline))
    })
}

fn poll_until(call: &Call, deadline: Option<Nanos>) -> isize {
    let look = |_| {
        call.other(libc::SYS_ppoll, [call.args[0], call.args[1], pointer(&mut clock::spec(0))])
            .perform()
    };
    let files = || call.slice::<pollfd>(0, call.args[1] as u32 as usize).iter();
    until_ready(call, deadline, look, || Watch::new(files().map(|it| (it.fd, it.events | ALWAYS))))
}

/// Serves `epoll_wait`.
pub fn epoll_wait(call: &Call) -> isize {
    epoll_until(call, in_milliseconds(call, 3))
}

/// Serves `epoll_pwait`.
pub fn epoll_pwait(call: &Call) -> isize {
    signal_calls::with_mask(call, call.args[4], call.args[5], || epoll_wait(call))
}

/// Serves `epoll_pwait2`.
pub fn epoll_pwait2(call: &Call) -> isize {
    within(call, 3, |deadline| {
        signal_calls::with_mask(call, call.args[4], call.args[5], || epoll_until(call, deadline))
    })
}

fn epoll_until(call: &Call, deadline: Option<Nanos>) -> isize {
    let look = |instance| {
        call.other(libc::SYS_epoll_pwait, [instance, call.args[1], call.args[2]]).perform()
    };
    let ready = look(call.args[0]);
    if ready != 0 || deadline.is_some_and(|deadline| deadline <= time::now()) {
        return ready;
    }
    let watch = Watch::new([(call.int(0), POLLIN | ALWAYS)]);
    loop {
        let ready = match watch.until(Ready::Any, call, deadline, Restart::Never) {
            Some(0) => look(watch.descriptor(0) as usize),
            result => return result.unwrap_or(0),
        };
        if ready != 0 {
            return ready;
        }
    }
}

/// Serves `select`.
pub fn select(call: &Call) -> isize {
    let timeout = call.pointee::<libc::timeval>(4).map(|timeout| clock::spec_of_val(timeout));
    if timeout.is_some_and(|timeout| timeout.tv_sec < 0 || timeout.tv_nsec < 0) {
        return INVALID;
    }
    let deadline = timeout.map(|timeout| time::after(clock::nanos(&timeout)));
    let result = select_until(call, deadline);
    deadline.map(|deadline| call.answer(4, clock::val(time::until(deadline))));
    result
}

/// Serves `pselect6`, whose last argument points to the address and the size of a mask.
pub fn pselect(call: &Call) -> isize {
    let [mask, size] = call.pointee(5).map_or([0; 2], |pair| *pair);
    within(call, 4, |deadline| {
        signal_calls::with_mask(call, mask, size, || select_until(call, deadline))
    })
}

fn select_until(call: &Call, deadline: Option<Nanos>) -> isize {
    /// For each set, its argument and the events that make a descriptor in it ready.
    const SETS: [(usize, c_short); 3] =
        [(1, POLLIN | ALWAYS), (2, POLLOUT | POLLERR | POLLNVAL), (3, POLLPRI | POLLNVAL)];
    // The kernel reads no more of a set than its table of descriptors has room for.
    let room = || procfs::field(format_args!("self/status"), "FDSize");
    let count = match call.int(0) {
        count @ ..=FD_SETSIZE => count.max(0),
        count => count.min(room().unwrap_or(FD_SETSIZE)),
    } as usize;
    let set = |index| call.slice::<u8>(index, count.div_ceil(64) * 8);
    // The kernel overwrites the sets, which must stay as they are for as long as the call goes on.
    let look = |is_last: bool| {
        let [_, read, write, except, ..] = call.args;
        let before = SETS.map(|(index, _)| set(index).to_vec());
        let mut at_once = clock::spec(0);
        let args = [call.args[0], read, write, except, pointer(&mut at_once)];
        let result = call.other(libc::SYS_pselect6, args).perform();
        if result == 0 && !is_last {
            SETS.iter().zip(&before).for_each(|(&(index, _), old)| set(index).copy_from_slice(old));
        }
        result
    };
    let members = |(index, events)| {
        let set = &*set(index);
        let is_member =
            move |fd: &usize| set.get(fd / 8).is_some_and(|byte| byte >> (fd % 8) & 1 != 0);
        (0..count).filter(is_member).map(move |fd| (fd as c_int, events))
    };
    until_ready(call, deadline, look, || Watch::new(SETS.into_iter().flat_map(members)))
}
