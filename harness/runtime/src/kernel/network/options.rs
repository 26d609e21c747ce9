//! What the runtime asks of a socket, and sets on it.

use std::ffi::{c_int, c_short};

use racefuzz_core::engine::Nanos;

use crate::kernel::call::pointer;
use crate::kernel::{Call, time};
use crate::state::with;
use crate::sys;

/// Asks how many bytes a TCP socket has yet to send.
const SIOCOUTQNSD: usize = 0x894b;

/// The start of the kernel's `struct tcp_info`.
#[derive(Default)]
#[repr(C)]
struct TcpInfo {
    state: u8,
    _others: [u8; 23],
    /// For a listener, the connections that wait to be accepted, and its backlog.
    unacked: u32,
    sacked: u32,
}

const SYN_SENT: u8 = 2;
const LISTEN: u8 = 10;

fn tcp_info(socket: c_int) -> TcpInfo {
    option(socket, libc::IPPROTO_TCP, libc::TCP_INFO, TcpInfo::default())
}

pub fn is_tcp(socket: c_int) -> bool {
    option(socket, libc::SOL_SOCKET, libc::SO_PROTOCOL, 0) == libc::IPPROTO_TCP
}

pub fn is_connecting(socket: c_int) -> bool {
    tcp_info(socket).state == SYN_SENT
}

pub fn is_listening(socket: c_int) -> bool {
    tcp_info(socket).state == LISTEN
}

/// Whether a listening `socket` drops requests until it has accepted one.
pub fn is_full(socket: c_int) -> bool {
    let info = tcp_info(socket);
    info.unacked > info.sacked
}

pub fn has_unsent(socket: c_int) -> bool {
    let mut unsent: c_int = 0;
    // SAFETY: this request writes an `int`, or fails.
    unsafe { sys::syscall(libc::SYS_ioctl, [socket as usize, SIOCOUTQNSD, pointer(&mut unsent)]) };
    unsent > 0
}

/// An option of `socket`, or `otherwise` if it has none such.
pub fn option<T>(socket: c_int, level: c_int, name: c_int, mut otherwise: T) -> T {
    let mut size = size_of::<T>() as libc::socklen_t;
    let args = [
        socket as usize,
        level as usize,
        name as usize,
        pointer(&mut otherwise),
        pointer(&mut size),
    ];
    // SAFETY: the value is plain data of that size.
    unsafe { sys::syscall(libc::SYS_getsockopt, args) };
    otherwise
}

/// False if `socket` has no such option.
pub fn set_option<T>(socket: c_int, level: c_int, name: c_int, mut value: T) -> bool {
    let args =
        [socket as usize, level as usize, name as usize, pointer(&mut value), size_of::<T>()];
    // SAFETY: the pointer and length are those of `value`.
    unsafe { sys::syscall(libc::SYS_setsockopt, args) == 0 }
}

/// Serves `socket`. TCP would size the receive buffer and pace its segments by real time, so that how
/// much a call moves would differ between runs. Accepted sockets inherit both settings.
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

/// How long a call on `socket` waits for `event`, if there is a limit.
pub fn timeout(socket: c_int, event: c_short) -> Option<Nanos> {
    let name = if event == libc::POLLIN { libc::SO_RCVTIMEO } else { libc::SO_SNDTIMEO };
    let timeout = option(socket, libc::SOL_SOCKET, name, time::val(0));
    Some(time::nanos(&time::spec_of_val(&timeout))).filter(|&nanos| nanos > 0)
}

/// Has TCP do now, for `socket`, what it would do after a delay in real time: send a small segment,
/// and acknowledge what has been read.
pub fn hasten(socket: c_int) {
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
