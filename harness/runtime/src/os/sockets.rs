//! Real sockets: their addresses, and what this library asks of them and sets on them.

use std::ffi::{c_int, c_long, c_short};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use racefuzz_core::engine::Nanos;

use super::clock;
use super::sys::pointer;
use crate::arch;

/// Where a socket is bound or connected.
#[derive(Clone, PartialEq, Eq)]
pub enum Endpoint {
    Port(u16),
    Path(Vec<u8>),
}

/// The kinds of socket address.
pub enum Address {
    Internet(SocketAddr),
    Unix(Vec<u8>),
    /// No address at all, or one of the kernel's own.
    Kernel,
    Other(c_int),
}

impl Address {
    pub fn parse(bytes: &[u8]) -> Self {
        let Some(&[a, b]) = bytes.first_chunk() else { return Self::Kernel };
        let at = |host: Option<std::net::IpAddr>| {
            // The kernel refuses an address that is too short.
            host.map_or(Self::Kernel, |host| {
                Self::Internet(SocketAddr::new(host, u16::from_be_bytes([bytes[2], bytes[3]])))
            })
        };
        let from = |offset: usize| bytes.get(offset..).unwrap_or_default();
        match c_int::from(u16::from_ne_bytes([a, b])) {
            libc::AF_INET => {
                at(from(4).first_chunk().map(|&host| Ipv4Addr::from_octets(host).into()))
            }
            libc::AF_INET6 => {
                at(from(8).first_chunk().map(|&host| Ipv6Addr::from_octets(host).into()))
            }
            libc::AF_UNIX => {
                Self::Unix(from(2).iter().copied().filter(|&byte| byte != 0).collect())
            }
            libc::AF_UNSPEC | libc::AF_NETLINK => Self::Kernel,
            family => Self::Other(family),
        }
    }

    /// Where `socket` is bound.
    pub fn local(socket: c_int) -> Self {
        Self::parse(&ask::<{ size_of::<libc::sockaddr_storage>() }>(libc::SYS_getsockname, socket))
    }

    pub fn endpoint(self) -> Option<Endpoint> {
        match self {
            Self::Internet(address) => Some(Endpoint::Port(address.port())),
            Self::Unix(path) => Some(Endpoint::Path(path)),
            Self::Kernel | Self::Other(_) => None,
        }
    }
}

/// An internet address as the kernel takes it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RawAddress([u8; size_of::<libc::sockaddr_in6>()]);

impl RawAddress {
    pub fn local(socket: c_int) -> Self {
        Self(ask(libc::SYS_getsockname, socket))
    }

    pub fn peer(socket: c_int) -> Self {
        Self(ask(libc::SYS_getpeername, socket))
    }

    /// The address that a call gives as `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        Self(std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0)))
    }

    pub fn family(&self) -> libc::sa_family_t {
        libc::sa_family_t::from_ne_bytes([self.0[0], self.0[1]])
    }
}

/// As much of the address that call `number` tells as fits; zeros if there is none.
fn ask<const SIZE: usize>(number: c_long, socket: c_int) -> [u8; SIZE] {
    let (mut bytes, mut length) = ([0; SIZE], SIZE as libc::socklen_t);
    // SAFETY: the pointer and length are those of `bytes`.
    unsafe { arch::syscall(number, [socket as usize, pointer(&mut bytes), pointer(&mut length)]) };
    bytes
}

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
    unsafe { syscall!(SYS_ioctl, socket, SIOCOUTQNSD, &raw mut unsent) };
    unsent > 0
}

/// An option of `socket`, or `otherwise` if it has none such.
pub fn option<T>(socket: c_int, level: c_int, name: c_int, mut otherwise: T) -> T {
    let mut size = size_of::<T>() as libc::socklen_t;
    // SAFETY: the value is plain data of that size.
    unsafe { syscall!(SYS_getsockopt, socket, level, name, &raw mut otherwise, &raw mut size) };
    otherwise
}

/// False if `socket` has no such option.
pub fn set_option<T>(socket: c_int, level: c_int, name: c_int, mut value: T) -> bool {
    // SAFETY: the pointer and length are those of `value`.
    unsafe { syscall!(SYS_setsockopt, socket, level, name, &raw mut value, size_of::<T>()) == 0 }
}

/// How long a call on `socket` waits for `event`, if there is a limit.
pub fn timeout(socket: c_int, event: c_short) -> Option<Nanos> {
    let name = if event == libc::POLLIN { libc::SO_RCVTIMEO } else { libc::SO_SNDTIMEO };
    let timeout = option(socket, libc::SOL_SOCKET, name, clock::val(0));
    Some(clock::nanos(&clock::spec_of_val(&timeout))).filter(|&nanos| nanos > 0)
}
