//! Giving a socket its address.

use super::address::{Address, Endpoint};
use super::options::{is_tcp, set_option};
use crate::kernel::Call;
use crate::state::with;

/// Serves `bind`.
pub fn bind(call: &Call) -> isize {
    let is_tcp = is_tcp(call.int(0));
    if is_tcp {
        // Or the last run's closed connections would be in the way.
        set_option(call.int(0), libc::SOL_SOCKET, libc::SO_REUSEADDR, 1);
    }
    let (any_port, is_findable) = match Address::of(call, 1) {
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
        let mut address = call.slice::<u8>(1, call.args[2] as libc::socklen_t as usize).to_vec();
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
