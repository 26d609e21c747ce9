//! Calls that move data through a descriptor, and may wait for data or for room.

use std::ffi::{c_int, c_long, c_short};

use libc::{POLLIN, POLLOUT};
use racefuzz_core::engine::Nanos;

use super::call::Call;
use super::waits::{Restart, until_done};
use super::watch::{ALWAYS, Ready, Watch};
use super::{network, random, signal_calls, time, timerfd};
use crate::os::files::{is_blocking, without_blocking};
use crate::os::sockets;
use crate::os::sys::error;
use crate::state::with;
use crate::step::delivery::catch_up;

const WOULD_BLOCK: isize = error(libc::EAGAIN);

/// Serves `read` and `readv`.
pub fn read(call: &Call) -> isize {
    if let Some(result) = random::read(call) {
        return result;
    }
    let mut transfer = Transfer::new(&[(0, POLLIN)], 0);
    let result = transfer.some(call);
    if result == size_of::<u64>() as isize {
        timerfd::amend_read(&transfer.on_its_files(call));
    }
    result
}

/// Serves `accept` and `accept4`.
pub fn accept(call: &Call) -> isize {
    let result = Transfer::new(&[(0, POLLIN)], 0).some(call);
    if let socket @ 0.. = result as c_int {
        network::note_connection(socket);
    }
    result
}

/// Serves `recvfrom`, `recvmsg` and `recvmmsg`, whose flags are argument `index`.
pub fn receive(call: &Call, index: usize) -> isize {
    let flags = call.int(index);
    let mut transfer = Transfer::new(&[(0, POLLIN)], flags);
    let wants_all = flags & (libc::MSG_WAITALL | libc::MSG_PEEK) == libc::MSG_WAITALL
        && sockets::option(call.int(0), libc::SOL_SOCKET, libc::SO_TYPE, 0) == libc::SOCK_STREAM;
    match call.number {
        libc::SYS_recvfrom if wants_all => transfer.all(call),
        libc::SYS_recvmsg if wants_all => {
            transfer.parts(call, message_parts(call), libc::SYS_recvfrom)
        }
        libc::SYS_recvmmsg if call.args[4] != 0 => {
            call.refuse("gives `recvmmsg` a timeout, which is not controlled")
        }
        libc::SYS_recvmmsg if flags & libc::MSG_WAITFORONE == 0 => transfer.messages(call),
        _ => transfer.some(call),
    }
}

/// Serves a call that writes or sends, with these `flags`.
pub fn send(call: &Call, flags: c_int) -> isize {
    network::check_recipients(call);
    let mut transfer = Transfer::new(&[(0, POLLOUT)], flags);
    match call.number {
        libc::SYS_writev => transfer.parts(call, call.slice(1, call.args[2]), libc::SYS_write),
        libc::SYS_sendmsg => transfer.parts(call, message_parts(call), libc::SYS_sendto),
        libc::SYS_sendmmsg => transfer.messages(call),
        _ => transfer.all(call),
    }
}

/// Serves `sendfile`, `splice` and `tee`, which move data from the descriptor at argument `from` to
/// the one at `to`.
pub fn copy(call: &Call, from: usize, to: usize, splice_flags: c_int) -> isize {
    let never_waits = splice_flags as u32 & libc::SPLICE_F_NONBLOCK != 0;
    let ends = [(to, POLLOUT), (from, POLLIN)];
    Transfer::new(&ends, if never_waits { libc::MSG_DONTWAIT } else { 0 }).some(call)
}

fn message_parts<'a>(call: &Call) -> &'a [libc::iovec] {
    match call.pointee::<libc::msghdr>(1) {
        Some(message) => call.with(1, message.msg_iov as usize).slice(1, message.msg_iovlen),
        None => &[],
    }
}

/// One call of the program's that moves data. It may take several real calls.
struct Transfer<'a> {
    /// The arguments that are its descriptors, each with the event that it needs.
    ends: &'a [(usize, c_short)],
    flags: c_int,
    /// Once the call has had to wait: its files, and the moment at which its socket times out.
    waiting: Option<(Watch, Option<Nanos>)>,
    /// Once data has moved, a signal makes the call return the count instead of restarting it.
    has_moved_data: bool,
}

impl<'a> Transfer<'a> {
    fn new(ends: &'a [(usize, c_short)], flags: c_int) -> Self {
        Self { ends, flags, waiting: None, has_moved_data: false }
    }

    /// `call` with the descriptors by which the transfer goes on.
    fn on_its_files(&self, call: &Call) -> Call {
        let Some((watch, _)) = &self.waiting else { return *call };
        let ends = self.ends.iter().enumerate();
        ends.fold(*call, |call, (position, &(index, _))| {
            call.with(index, watch.descriptor(position) as usize)
        })
    }

    /// Has `perform` make `call` without waiting. That a descriptor is ready would not mean that it
    /// has room for all of a write.
    fn at_once(&self, call: &Call, perform: fn(&Call) -> isize) -> isize {
        match *self.ends {
            [(first, _), (second, _)] => without_blocking(call.int(first), || {
                without_blocking(call.int(second), || perform(call))
            }),
            _ => without_blocking(call.int(0), || perform(call)),
        }
    }

    /// Whether the program would have `call` wait.
    fn may_wait(&self, call: &Call) -> bool {
        self.flags & (libc::MSG_DONTWAIT | libc::MSG_ERRQUEUE) == 0
            && self.ends.iter().all(|&(index, _)| is_blocking(call.int(index)))
    }

    /// Makes `call` once it can move anything.
    fn some(&mut self, call: &Call) -> isize {
        let mut result = self.at_once(&self.on_its_files(call), Call::perform);
        if result == WOULD_BLOCK && (self.waiting.is_some() || self.may_wait(call)) {
            result = self.after_waiting(call).unwrap_or(WOULD_BLOCK);
        }
        self.ends
            .iter()
            .for_each(|&(index, _)| network::flush_delayed(self.on_its_files(call).int(index)));
        if result == error(libc::EPIPE) {
            signal_calls::collect_broken_pipe();
        }
        self.has_moved_data |= result > 0;
        result
    }

    /// The result of a `call` that has just been unable to go on. None if its socket times out.
    fn after_waiting(&mut self, call: &Call) -> Option<isize> {
        let (index, event) = self.ends[0];
        let ends = self.ends.iter().map(|&(index, event)| (call.int(index), event | ALWAYS));
        let deadline = || sockets::timeout(call.int(index), event).map(time::after);
        self.waiting.get_or_insert_with(|| (Watch::new(ends), deadline()));
        let &(ref watch, deadline) = self.waiting.as_ref()?;
        let is_final = self.has_moved_data || deadline.is_some();
        let restart = if is_final { Restart::Never } else { Restart::IfAsked };
        loop {
            let steps = with(|runtime| runtime.now.run.engine.steps());
            if let interrupted @ ..0 = watch.until(Ready::All, call, deadline, restart)? {
                return Some(interrupted);
            }
            let call = self.on_its_files(call);
            let attempt =
                |perform| Some(self.at_once(&call, perform)).filter(|&it| it != WOULD_BLOCK);
            if let Some(result) = attempt(Call::perform) {
                return Some(result);
            } else if with(|runtime| runtime.now.run.engine.steps()) != steps {
                continue;
            }
            // The descriptor is ready and the call cannot go on, although no other thread has run.
            // A socket that is shut down for reading gives its answer only to a call that would
            // wait. A socket that sends datagrams is ready even while the recipient has no room.
            return match event {
                POLLIN => Some(call.perform()),
                _ => until_done(&call, deadline, restart, &mut |_| attempt(Call::perform_at_once)),
            };
        }
    }

    /// Moves all `count` items that argument 1 points to, of `size` bytes each. A call that may not
    /// wait moves as many as it can.
    fn items(&mut self, call: &Call, count: usize, size: usize) -> isize {
        let mut moved = 0;
        loop {
            match self.some(&call.with(1, call.args[1] + moved * size).with(2, count - moved)) {
                more @ 1.. => moved += more as usize,
                failure if moved == 0 => return failure,
                _ => return moved as isize,
            }
            if moved >= count {
                return moved as isize;
            }
            catch_up();
        }
    }

    /// Moves all the bytes of a call with one buffer.
    fn all(&mut self, call: &Call) -> isize {
        self.items(call, call.args[2], 1)
    }

    /// Moves all the messages of `sendmmsg` or `recvmmsg`.
    fn messages(&mut self, call: &Call) -> isize {
        let count = (call.args[2] as u32 as usize).min(libc::UIO_MAXIOV as usize);
        self.items(call, count, size_of::<libc::mmsghdr>())
    }

    /// Moves all the bytes of a call with several buffers. What the call itself leaves is moved by
    /// calls of number `single`.
    fn parts(&mut self, call: &Call, parts: &[libc::iovec], single: c_long) -> isize {
        let mut moved = self.some(call);
        let mut ahead = if moved > 0 { moved as usize } else { return moved };
        for part in parts {
            let done = ahead.min(part.iov_len);
            let (start, left) = (part.iov_base as usize + done, part.iov_len - done);
            ahead -= done;
            if left > 0 {
                catch_up();
                let more =
                    self.all(&call.other(single, [call.args[0], start, left, self.flags as usize]));
                moved += more.max(0);
                if more != left as isize {
                    break;
                }
            }
        }
        moved
    }
}
