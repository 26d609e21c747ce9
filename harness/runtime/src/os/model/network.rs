//! What a run has bound, and whom it talks to.

use std::ffi::c_int;

use racefuzz_core::engine::Nanos;

use crate::os::clock::Stopwatch;
use crate::os::procfs;
use crate::os::sockets::{self, Address, Endpoint};

/// How long data may be held back for an acknowledgement, which Linux delays by up to 200 ms.
const TRANSIT: Nanos = 250_000_000;

#[derive(Default)]
pub struct Network {
    /// The ports that the kernel chose in earlier runs, in order. A new port for each run would
    /// soon use up the machine's, wherever a closed connection cannot be made to give up its port.
    pub ports: Vec<u16>,
    pub ports_used: usize,
    /// What the run has bound, each with the descriptor that it had then.
    pub bound: Vec<(Endpoint, c_int)>,
    /// Whether the run has bound an address that others could know, and has connected to itself.
    pub is_findable: bool,
    pub has_called_itself: bool,
    /// Whether the run talks to another process.
    pub has_stranger: bool,
    /// Sockets that could not send all that they were given.
    pub backlogged: Vec<c_int>,
    /// Sockets that have asked for a connection without waiting, each with the port.
    pub connecting: Vec<(c_int, u16)>,
}

impl Network {
    pub fn reset(&mut self) {
        *self = Self { ports: std::mem::take(&mut self.ports), ..Self::default() };
    }

    /// Whether the run seems to be a server whose clients are elsewhere.
    pub fn awaits_stranger(&self) -> bool {
        self.is_findable && !self.has_called_itself
    }

    /// Whether the kernel may yet, by itself, deliver data that is held back, or repeat a request
    /// for a connection for which there now is room.
    pub fn is_in_transit(&mut self, waited: &Stopwatch) -> bool {
        self.backlogged.retain(|&socket| sockets::has_unsent(socket) && waited.elapsed() < TRANSIT);
        self.connecting.retain(|&(socket, _)| sockets::is_connecting(socket));
        !self.backlogged.is_empty() || self.connecting.iter().any(|&(_, port)| !self.is_full(port))
    }

    pub fn has_bound(&self, endpoint: &Endpoint) -> bool {
        self.bound.iter().any(|(at, _)| at == endpoint)
    }

    /// A descriptor that is `wanted`, and whose socket is at `endpoint`. The program may have moved
    /// the socket to another number, or have left its address to the kernel.
    fn socket_at(&self, endpoint: &Endpoint, wanted: fn(c_int) -> bool) -> Option<c_int> {
        let is_it = |&socket: &c_int| {
            wanted(socket) && Address::local(socket).endpoint().as_ref() == Some(endpoint)
        };
        let mut noted =
            self.bound.iter().filter(|(at, _)| at == endpoint).map(|&(_, socket)| socket);
        noted.find(is_it).or_else(|| procfs::descriptors().into_iter().find(is_it))
    }

    /// Whether a socket of the run is at `endpoint`, or has been.
    pub fn is_own(&mut self, endpoint: Endpoint) -> bool {
        let is_noted = self.has_bound(&endpoint);
        let found = if is_noted { None } else { self.socket_at(&endpoint, |_| true) };
        self.bound.extend(found.map(|socket| (endpoint, socket)));
        is_noted || found.is_some()
    }

    /// Whether the run's own listener at `port` has no room for another connection.
    pub fn is_full(&self, port: u16) -> bool {
        self.socket_at(&Endpoint::Port(port), sockets::is_listening).is_some_and(sockets::is_full)
    }
}
