//! Socket addresses.

use std::ffi::{c_int, c_long};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use crate::kernel::Call;
use crate::kernel::call::pointer;
use crate::sys;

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
    /// None at all, or the kernel's own.
    Kernel,
    Other(c_int),
}

impl Address {
    fn parse(bytes: &[u8]) -> Self {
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

    /// The one at argument `index`, whose length follows it.
    pub fn of(call: &Call, index: usize) -> Self {
        Self::parse(call.slice(index, call.args[index + 1] as libc::socklen_t as usize))
    }

    pub fn of_message(call: &Call, message: &libc::msghdr) -> Self {
        Self::of(&call.with(1, message.msg_name as usize).with(2, message.msg_namelen as usize), 1)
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
pub struct Name([u8; size_of::<libc::sockaddr_in6>()]);

impl Name {
    pub(super) fn local(socket: c_int) -> Self {
        Self(ask(libc::SYS_getsockname, socket))
    }

    pub(super) fn peer(socket: c_int) -> Self {
        Self(ask(libc::SYS_getpeername, socket))
    }

    /// The one at argument 1 of `connect`.
    pub(super) fn of(call: &Call) -> Self {
        let given = call.slice::<u8>(1, call.args[2] as libc::socklen_t as usize);
        Self(std::array::from_fn(|index| given.get(index).copied().unwrap_or(0)))
    }

    pub fn family(&self) -> libc::sa_family_t {
        libc::sa_family_t::from_ne_bytes([self.0[0], self.0[1]])
    }
}

/// As much of the address that call `number` tells as fits; zeros if there is none.
fn ask<const SIZE: usize>(number: c_long, socket: c_int) -> [u8; SIZE] {
    let (mut bytes, mut length) = ([0; SIZE], SIZE as libc::socklen_t);
    // SAFETY: the pointer and length are those of `bytes`.
    unsafe { sys::syscall(number, [socket as usize, pointer(&mut bytes), pointer(&mut length)]) };
    bytes
}
