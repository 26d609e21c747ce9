//! Reaching other sockets.

use std::ffi::c_int;

use racefuzz_core::engine::Nanos;
use racefuzz_core::run::End;
use racefuzz_core::wire::stays_on_this_machine;

use super::address::{Address, Name};
use super::options::{is_connecting, is_tcp, set_option, timeout};
use crate::kernel::files::{is_blocking, without_blocking};
use crate::kernel::leftovers::{self, Leftover};
use crate::kernel::waits::{Restart, until_done};
use crate::kernel::watchdog::{CALL_SECONDS, Stopwatch, pause};
use crate::kernel::{Call, time};
use crate::state::with;
use crate::step::end_run;
use crate::sys::error;

/// For how long Linux repeats a request for a connection, with the usual `tcp_syn_retries`.
const CONNECT_TIMEOUT: Nanos = 127 * time::SECOND;

/// Checks where the messages of a call that sends are going.
pub fn check_recipients(call: &Call) {
    let send_to = |address| note_peer(permitted(call, address));
    let send = |message: &libc::msghdr| send_to(Address::of_message(call, message));
    match call.number {
        libc::SYS_sendto => send_to(Address::of(call, 4)),
        libc::SYS_sendmsg => call.pointee(1).into_iter().for_each(|message| send(message)),
        libc::SYS_sendmmsg => {
            let messages = call.slice::<libc::mmsghdr>(1, call.args[2] as u32 as usize);
            messages.iter().for_each(|message| send(&message.msg_hdr));
        }
        _ => {}
    }
}

/// Ends the run, with nothing sent, unless the program may reach `address`.
fn permitted(call: &Call, address: Address) -> Address {
    let remote = match &address {
        _ if with(|runtime| runtime.process.limits.allow_network) => return address,
        Address::Internet(to) if !stays_on_this_machine(to.ip()) => to.to_string(),
        Address::Other(family) => format!("an address of family {family}"),
        _ => return address,
    };
    end_run(End::Remote { address: remote, at: with(|runtime| runtime.act(call.place.statement)) })
}

fn note_peer(address: Address) {
    let Some(peer) = address.endpoint() else { return };
    with(|runtime| {
        let network = &mut runtime.process.network;
        let is_own = network.is_own(peer);
        network.has_called_itself |= is_own;
        network.has_stranger |= !is_own;
        runtime.process.side_effects |= !is_own;
    });
}

/// Notes the connection of a `socket` that has just been accepted.
pub fn note_connection(socket: c_int) {
    if is_tcp(socket) {
        leftovers::note(Leftover::TimeWait { from: Name::local(socket), to: Name::peer(socket) });
    }
}

/// Serves `connect`.
pub fn connect(call: &Call) -> isize {
    let port = match permitted(call, Address::of(call, 1)) {
        Address::Internet(to) => Some(to.port()).filter(|_| is_tcp(call.int(0))),
        _ => None,
    };
    let result = port.map_or_else(|| connect_locally(call), |port| connect_by_tcp(call, port));
    if result == 0 || result == error(libc::EINPROGRESS) {
        note_peer(Address::of(call, 1));
    }
    result
}

/// When a `connect` that has to wait gives up, and whether a signal ends it.
fn patience(call: &Call) -> (Option<Nanos>, Restart) {
    let deadline = timeout(call.int(0), libc::POLLOUT).map(time::after);
    (deadline, if deadline.is_some() { Restart::Never } else { Restart::IfAsked })
}

/// A Unix socket says at once whether its listener has room, and a datagram socket never waits.
fn connect_locally(call: &Call) -> isize {
    let (socket, full) = (call.int(0), error(libc::EAGAIN));
    let attempt = || without_blocking(socket, || call.perform_at_once());
    let result = attempt();
    if result != full || !is_blocking(socket) {
        return result;
    }
    note_peer(Address::of(call, 1));
    let (deadline, restart) = patience(call);
    until_done(call, deadline, restart, &mut |_| Some(attempt()).filter(|&it| it != full))
        .unwrap_or(full)
}

/// A full listener drops the request, and the kernel repeats it in real time. So a thread that would
/// wait for that does not ask until there is room.
fn connect_by_tcp(call: &Call, port: u16) -> isize {
    let socket = call.int(0);
    // Or the port that this connection gets could not be released when the run ends.
    set_option(socket, libc::SOL_SOCKET, libc::SO_REUSEADDR, 1);
    let mut result = None;
    if is_blocking(socket) {
        let (deadline, restart) = patience(call);
        let last = deadline.unwrap_or(Nanos::MAX).min(time::after(CONNECT_TIMEOUT));
        while result.is_none() && with(|runtime| runtime.process.network.is_full(port)) {
            match until_done(call, Some(last), restart, &mut |it| {
                (!it.network.is_full(port)).then_some(0)
            }) {
                Some(0) => {}
                Some(interrupted) => return interrupted,
                // After a timeout of the program's own, the kernel goes on trying.
                None if Some(last) == deadline => {
                    result = Some(without_blocking(socket, || call.perform()))
                }
                None => return error(libc::ETIMEDOUT),
            }
        }
    }
    let result = result.unwrap_or_else(|| request(call));
    if result == 0 || result == error(libc::EINPROGRESS) {
        leftovers::note(Leftover::TimeWait { from: Name::local(socket), to: Name::of(call) });
    }
    if is_connecting(socket) {
        with(|runtime| runtime.process.network.connecting.push((socket, port)));
    }
    result
}

fn request(call: &Call) -> isize {
    let stopwatch = Stopwatch::start();
    loop {
        let result = call.perform();
        // Closed connections hold every port, and may be replaced once they are a second old.
        if result != error(libc::EADDRNOTAVAIL) || stopwatch.seconds() >= CALL_SECONDS {
            return result;
        }
        pause();
    }
}
