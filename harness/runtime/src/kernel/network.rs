//! Sockets. They are real, and by default must not reach beyond this machine.

use std::ffi::c_int;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use racefuzz::run::End;
use racefuzz::wire::stays_on_this_machine;

use super::Call;
use super::call::pointer;
use super::watchdog::{CALL_SECONDS, Stopwatch, pause};
use crate::state::with;
use crate::step::end_run;
use crate::sys::{self, error};

/// Asks how many bytes a TCP socket has yet to send.
const SIOCOUTQNSD: usize = 0x894b;

/// How long data may be held back for an acknowledgement, which Linux delays by up to 200 ms.
const TRANSIT: racefuzz::engine::Nanos = 250_000_000;

/// Where a socket is bound or connected.
#[derive(PartialEq, Eq)]
enum Endpoint {
    Port(u16),
    Path(Vec<u8>),
}

pub struct Network {
    is_allowed: bool,
    /// The ports that the kernel chose in earlier runs, in order. A new port for each run would soon
    /// use up the machine's, since a closed connection keeps its port for a minute.
    ports: Vec<u16>,
    ports_used: usize,
    bound: Vec<Endpoint>,
    /// Whether the run has bound an address that others could know, and has connected to itself.
    is_findable: bool,
    has_called_itself: bool,
    has_stranger: bool,
    /// Sockets that could not send all that they were given.
    backlogged: Vec<c_int>,
}

impl Network {
    pub fn new(is_allowed: bool) -> Self {
        Self {
            is_allowed,
            ports: Vec::new(),
            ports_used: 0,
            bound: Vec::new(),
            is_findable: false,
            has_called_itself: false,
            has_stranger: false,
            backlogged: Vec::new(),
        }
    }

    pub fn reset(&mut self) {
        *self = Self { ports: std::mem::take(&mut self.ports), ..Self::new(self.is_allowed) };
    }

    /// Whether the run talks to another process.
    pub fn has_stranger(&self) -> bool {
        self.has_stranger
    }

    /// Whether it seems to be a server whose clients are elsewhere.
    pub fn awaits_stranger(&self) -> bool {
        self.is_findable && !self.has_called_itself
    }

    /// Whether data is held back that the kernel may yet deliver by itself.
    pub fn is_in_transit(&mut self, waited: &Stopwatch) -> bool {
        self.backlogged.retain(|&socket| has_unsent(socket) && waited.elapsed() < TRANSIT);
        !self.backlogged.is_empty()
    }
}

fn has_unsent(socket: c_int) -> bool {
    let mut unsent: c_int = 0;
    // SAFETY: this request writes an `int`, or fails.
    unsafe { sys::syscall(libc::SYS_ioctl, [socket as usize, SIOCOUTQNSD, pointer(&mut unsent)]) };
    unsent > 0
}

/// An option of the socket of `call`, or `otherwise` if it has none such.
pub fn option<T>(call: &Call, level: c_int, name: c_int, mut otherwise: T) -> T {
    let mut size = size_of::<T>() as libc::socklen_t;
    let (out, size) = (pointer(&mut otherwise), pointer(&mut size));
    call.other(libc::SYS_getsockopt, [call.args[0], level as usize, name as usize, out, size])
        .perform_at_once();
    otherwise
}

fn set_option(call: &Call, level: c_int, name: c_int, mut value: c_int) {
    let args =
        [call.args[0], level as usize, name as usize, pointer(&mut value), size_of::<c_int>()];
    call.other(libc::SYS_setsockopt, args).perform_at_once();
}

/// Has TCP do now, for the descriptor of `call`, what it would do after a delay in real time: send
/// a small segment, and acknowledge what has been read.
pub fn hasten(call: &Call) {
    let delays = match option(call, libc::IPPROTO_TCP, libc::TCP_NODELAY, -1) {
        -1 => return,
        no_delay => no_delay == 0,
    };
    set_option(call, libc::IPPROTO_TCP, libc::TCP_QUICKACK, 1);
    if delays && has_unsent(call.int(0)) {
        set_option(call, libc::IPPROTO_TCP, libc::TCP_NODELAY, 1);
        set_option(call, libc::IPPROTO_TCP, libc::TCP_NODELAY, 0);
    }
    with(|runtime| {
        let backlogged = &mut runtime.process.network.backlogged;
        if !backlogged.contains(&call.int(0)) && has_unsent(call.int(0)) {
            backlogged.push(call.int(0));
        }
    });
}

/// The kinds of socket address.
enum Address {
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
    fn of(call: &Call, index: usize) -> Self {
        Self::parse(call.slice(index, call.args[index + 1] as libc::socklen_t as usize))
    }

    fn of_message(call: &Call, message: &libc::msghdr) -> Self {
        Self::of(&call.with(1, message.msg_name as usize).with(2, message.msg_namelen as usize), 1)
    }

    /// Where the socket of `call` is bound.
    fn local(call: &Call) -> Self {
        let mut bytes = [0; size_of::<libc::sockaddr_storage>()];
        let mut length = bytes.len() as libc::socklen_t;
        let args = [call.args[0], pointer(&mut bytes), pointer(&mut length)];
        call.other(libc::SYS_getsockname, args).perform_at_once();
        Self::parse(&bytes)
    }

    fn endpoint(self) -> Option<Endpoint> {
        match self {
            Self::Internet(address) => Some(Endpoint::Port(address.port())),
            Self::Unix(path) => Some(Endpoint::Path(path)),
            Self::Kernel | Self::Other(_) => None,
        }
    }
}

/// Serves `bind` and `connect`, and checks where a message goes. None if the call is still to be made.
pub fn serve(call: &Call) -> Option<isize> {
    let send_to = |address| note_peer(permitted(call, address));
    match call.number {
        libc::SYS_bind => return Some(bind(call)),
        libc::SYS_connect => return Some(connect(call)),
        libc::SYS_sendto => send_to(Address::of(call, 4)),
        libc::SYS_sendmsg => send_to(Address::of_message(call, call.pointee(1)?)),
        libc::SYS_sendmmsg => {
            let messages = call.slice::<libc::mmsghdr>(1, call.args[2] as u32 as usize);
            messages
                .iter()
                .for_each(|message| send_to(Address::of_message(call, &message.msg_hdr)));
        }
        _ => {}
    }
    None
}

/// Ends the run, with nothing sent, unless the program may reach `address`.
fn permitted(call: &Call, address: Address) -> Address {
    let remote = match &address {
        _ if with(|runtime| runtime.process.network.is_allowed) => return address,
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
        let is_own = network.bound.contains(&peer);
        network.has_called_itself |= is_own;
        network.has_stranger |= !is_own;
        runtime.process.side_effects |= !is_own;
    });
}

fn connect(call: &Call) -> isize {
    let address = permitted(call, Address::of(call, 1));
    let stopwatch = Stopwatch::start();
    let mut result = call.perform();
    // Earlier runs' connections hold every port, and may be replaced once they are a second old.
    while result == error(libc::EADDRNOTAVAIL) && is_tcp(call) && stopwatch.seconds() < CALL_SECONDS
    {
        pause();
        result = call.perform();
    }
    if result == 0 || result == error(libc::EINPROGRESS) {
        note_peer(address);
    }
    result
}

fn is_tcp(call: &Call) -> bool {
    option(call, libc::SOL_SOCKET, libc::SO_PROTOCOL, 0) == libc::IPPROTO_TCP
}

fn bind(call: &Call) -> isize {
    let is_tcp = is_tcp(call);
    if is_tcp {
        // Or the last run's closed connections would be in the way.
        set_option(call, libc::SOL_SOCKET, libc::SO_REUSEADDR, 1);
    }
    let (any_port, is_findable) = match Address::of(call, 1) {
        Address::Internet(address) => (address.port() == 0, address.port() != 0),
        Address::Unix(path) => (false, !with(|runtime| runtime.process.is_temporary(&path))),
        Address::Kernel | Address::Other(_) => return call.perform(),
    };
    let result = if any_port && is_tcp { bind_as_before(call) } else { call.perform() };
    let bound = Address::local(call).endpoint();
    with(|runtime| {
        let process = &mut runtime.process;
        // A test that asks for a free port and then binds it by number has named no fixed one.
        let is_fixed =
            is_findable && bound.as_ref().is_none_or(|at| !process.network.bound.contains(at));
        process.side_effects |= is_fixed;
        process.network.is_findable |= is_fixed;
        process.network.bound.extend(bound);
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
        let mut address = call.slice::<u8>(1, call.args[2] as libc::socklen_t as usize).to_vec();
        address[2..4].copy_from_slice(&port.to_be_bytes());
        if call.with(1, address.as_ptr() as usize).perform() == 0 {
            return 0;
        }
    }
    let result = call.perform();
    if let (0, Some(Endpoint::Port(port))) = (result, Address::local(call).endpoint()) {
        with(|runtime| {
            let ports = &mut runtime.process.network.ports;
            ports.resize(ports.len().max(index + 1), 0);
            ports[index] = port;
        });
    }
    result
}
