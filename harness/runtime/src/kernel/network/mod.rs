//! Sockets. They are real, and by default must not reach beyond this machine.

mod address;
mod bind;
mod connect;
mod options;

use std::ffi::c_int;

use racefuzz::engine::Nanos;

pub use self::address::Name;
use self::address::{Address, Endpoint};
pub use self::bind::bind;
pub use self::connect::{check_recipients, connect, note_connection};
pub use self::options::{hasten, option, set_option, timeout};
use super::watchdog::Stopwatch;

/// How long data may be held back for an acknowledgement, which Linux delays by up to 200 ms.
const TRANSIT: Nanos = 250_000_000;

#[derive(Default)]
pub struct Network {
    /// The ports that the kernel chose in earlier runs, in order. A new port for each run would soon
    /// use up the machine's, wherever a closed connection cannot be made to give up its port.
    ports: Vec<u16>,
    ports_used: usize,
    /// What the run has bound, each with the descriptor that it had then.
    bound: Vec<(Endpoint, c_int)>,
    /// Whether the run has bound an address that others could know, and has connected to itself.
    is_findable: bool,
    has_called_itself: bool,
    has_stranger: bool,
    /// Sockets that could not send all that they were given.
    backlogged: Vec<c_int>,
    /// Sockets that have asked for a connection without waiting, each with the port.
    connecting: Vec<(c_int, u16)>,
}

impl Network {
    pub fn reset(&mut self) {
        *self = Self { ports: std::mem::take(&mut self.ports), ..Self::default() };
    }

    /// Whether the run talks to another process.
    pub fn has_stranger(&self) -> bool {
        self.has_stranger
    }

    /// Whether it seems to be a server whose clients are elsewhere.
    pub fn awaits_stranger(&self) -> bool {
        self.is_findable && !self.has_called_itself
    }

    /// Whether the kernel may yet, by itself, deliver data that is held back, or repeat a request for
    /// a connection for which there now is room.
    pub fn is_in_transit(&mut self, waited: &Stopwatch) -> bool {
        self.backlogged.retain(|&socket| options::has_unsent(socket) && waited.elapsed() < TRANSIT);
        self.connecting.retain(|&(socket, _)| options::is_connecting(socket));
        !self.backlogged.is_empty() || self.connecting.iter().any(|&(_, port)| !self.is_full(port))
    }

    fn has_bound(&self, endpoint: &Endpoint) -> bool {
        self.bound.iter().any(|(at, _)| at == endpoint)
    }

    /// Whether the run's own listener at `port` has no room for another connection.
    fn is_full(&self, port: u16) -> bool {
        let wanted = Endpoint::Port(port);
        self.bound.iter().any(|(at, socket)| {
            *at == wanted
                && options::is_full(*socket)
                && Address::local(*socket).endpoint().as_ref() == Some(at)
        })
    }
}
