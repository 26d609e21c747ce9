//! Calls on sockets. The sockets are real, and by default must not reach beyond this machine.

use std::ffi::c_int;

use racefuzz_core::engine::Nanos;
use racefuzz_core::run::End;
use racefuzz_core::wire::stays_on_this_machine;

use super::call::Call;
use super::waits::{Restart, until_done};
use super::{leftovers, time};
use crate::os::clock::{self, CALL_SECONDS, Stopwatch, pause};
use crate::os::files::{is_blocking, without_blocking};
use crate::os::leftover::Leftover;
use crate::os::sockets::{
    self, Address, Endpoint, RawAddress, has_unsent, is_connecting, is_tcp, option, set_option,
};
use crate::os::sys::error;
use crate::state::with;
use crate::step::end_run;

/// For how long Linux repeats a request for a connection, with the usual `tcp_syn_retries`.
const CONNECT_TIMEOUT: Nanos = 127 * clock::SECOND;

/// The bytes of the socket address at argument `index`, whose length follows it.
fn address_at<'a>(call: &Call, index: usize) -> &'a [u8] {
    call.slice(index, call.args[index + 1] as libc::socklen_t as usize)
}

/// Serves `socket`. TCP would size the receive buffer and pace its segments by real time, so that
/// how much a call moves would differ between runs. Accepted sockets inherit both settings.
pub fn open(call: &Call) -> isize {
    const SO_BUF_LOCK: c_int = 72;
    const SOCK_RCVBUF_LOCK: c_int = 2;
    let result = call.perform();
    if let socket @ 0.. = result as c_int
        && is_tcp(socket)
    {
        set_option(socket, libc::SOL_SOCKET, SO_BUF_LOCK, SOCK_RCVBUF_LOCK);
        set_option(socket, libc::IPPROTO_TCP, libc::TCP_CONGESTION, *b"reno");
    }
    result
}

/// Has TCP do now, for `socket`, what it would do after a delay in real time: send a small segment,
/// and acknowledge what has been read.
pub fn flush_delayed(socket: c_int) {
    let delays = match option(socket, libc::IPPROTO_TCP, libc::TCP_NODELAY, -1) {
        -1 => return,
        no_delay => no_delay == 0,
    };
    set_option(socket, libc::IPPROTO_TCP, libc::TCP_QUICKACK, 1);
    if delays && has_unsent(socket) {
        set_option(socket, libc::IPPROTO_TCP, libc::TCP_NODELAY, 1);
        set_option(socket, libc::IPPROTO_TCP, libc::TCP_NODELAY, 0);
    }
    with(|runtime| {
        let backlogged = &mut runtime.process.network.backlogged;
        if !backlogged.contains(&socket) && has_unsent(socket) {
            backlogged.push(socket);
        }
    });
}

/// Serves `bind`.
pub fn bind(call: &Call) -> isize {
    let is_tcp = is_tcp(call.int(0));
    if is_tcp {
        // Otherwise the last run's closed connections would be in the way.
        set_option(call.int(0), libc::SOL_SOCKET, libc::SO_REUSEADDR, 1);
    }
    let (any_port, is_findable) = match Address::parse(address_at(call, 1)) {
        Address::Internet(address) => (address.port() == 0, address.port() != 0),
        Address::Unix(path) => (false, !with(|runtime| runtime.process.is_temporary(&path))),
        Address::Kernel | Address::Other(_) => return call.perform(),
    };
    let result = if any_port && is_tcp { bind_as_before(call) } else { call.perform() };
    let bound = Address::local(call.int(0)).endpoint();
    with(|runtime| {
        let process = &mut runtime.process;
        // A test that asks for a free port and then binds it by number has named no fixed one.
        let is_fixed =
            is_findable && bound.as_ref().is_none_or(|at| !process.network.has_bound(at));
        process.side_effects |= is_fixed;
        process.network.is_findable |= is_fixed;
        process.network.bound.extend(bound.map(|at| (at, call.int(0))));
    });
    result
}

/// Binds to the port that the same request got in earlier runs, if it is still free.
fn bind_as_before(call: &Call) -> isize {
    let (index, earlier) = with(|runtime| {
        let network = &mut runtime.process.network;
        network.ports_used += 1;
        (network.ports_used - 1, network.ports.get(network.ports_used - 1).copied())
    });
    if let Some(port) = earlier {
        let mut address = address_at(call, 1).to_vec();
        address[2..4].copy_from_slice(&port.to_be_bytes());
        if call.with(1, address.as_ptr() as usize).perform() == 0 {
            return 0;
        }
    }
    let result = call.perform();
    if let (0, Some(Endpoint::Port(port))) = (result, Address::local(call.int(0)).endpoint()) {
        with(|runtime| {
            let ports = &mut runtime.process.network.ports;
            ports.resize(ports.len().max(index + 1), 0);
            ports[index] = port;
        });
    }
    result
}

/// Checks where the messages of a call that sends are going.
pub fn check_recipients(call: &Call) {
    let send_to = |address| note_peer(permitted(call, Address::parse(address)));
    let send = |message: &libc::msghdr| {
        send_to(call.with(1, message.msg_name as usize).slice(1, message.msg_namelen as usize))
    };
    match call.number {
        libc::SYS_sendto => send_to(address_at(call, 4)),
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
    end_run(End::Remote {
        address: remote,
        at: with(|runtime| runtime.fault(call.place.statement)),
    })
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
        leftovers::note(Leftover::TimeWait {
            from: RawAddress::local(socket),
            to: RawAddress::peer(socket),
        });
    }
}

/// Serves `connect`.
pub fn connect(call: &Call) -> isize {
    let port = match permitted(call, Address::parse(address_at(call, 1))) {
        Address::Internet(to) => Some(to.port()).filter(|_| is_tcp(call.int(0))),
        _ => None,
    };
    let result = port.map_or_else(|| connect_locally(call), |port| connect_by_tcp(call, port));
    if result == 0 || result == error(libc::EINPROGRESS) {
        note_peer(Address::parse(address_at(call, 1)));
    }
    result
}

/// When a `connect` that has to wait gives up, and whether a signal ends it.
fn wait_limits(call: &Call) -> (Option<Nanos>, Restart) {
    let deadline = sockets::timeout(call.int(0), libc::POLLOUT).map(time::after);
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
    note_peer(Address::parse(address_at(call, 1)));
    let (deadline, restart) = wait_limits(call);
    until_done(call, deadline, restart, &mut |_| Some(attempt()).filter(|&it| it != full))
        .unwrap_or(full)
}

/// A full listener drops the request, and the kernel repeats it in real time. A thread that would
/// wait for that therefore asks only once there is room.
fn connect_by_tcp(call: &Call, port: u16) -> isize {
    let socket = call.int(0);
    // Otherwise the port that this connection gets could not be released when the run ends.
    set_option(socket, libc::SOL_SOCKET, libc::SO_REUSEADDR, 1);
    let mut result = None;
    if is_blocking(socket) {
        let (deadline, restart) = wait_limits(call);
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
        leftovers::note(Leftover::TimeWait {
            from: RawAddress::local(socket),
            to: RawAddress::of(address_at(call, 1)),
        });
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
