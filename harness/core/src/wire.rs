//! What the command and the runtime inside a fuzzed program say to each other.
//!
//! Both come from the same source, so this protocol has no version. Each message is its length, as
//! four little-endian bytes, and then its postcard encoding.

use std::ffi::CStr;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use crate::plan::Plan;
use crate::run::Outcome;
use crate::symbols::{Marker, Site, SiteInfo, UnhookedFence};

/// The variable that tells the runtime to take control, with the control socket as its standard
/// input. Without it the runtime stays passive.
pub const CONTROL_VARIABLE: &CStr = c"RACEFUZZ_CONTROL";

/// The variable that tells it that a debugger has taken the command's place. It lists the serial
/// numbers of the logged operations to stop at, with commas.
pub const DEBUG_VARIABLE: &CStr = c"RACEFUZZ_DEBUG";

/// A message as it is sent.
pub fn frame(message: &impl Serialize) -> Vec<u8> {
    let mut frame = postcard::to_extend(message, vec![0; 4]).expect("a vector takes any message");
    let length = frame.len() as u32 - 4;
    frame[..4].copy_from_slice(&length.to_le_bytes());
    frame
}

/// Whether a connection to `host` is one that a test may make without being allowed the network.
pub fn stays_on_this_machine(host: IpAddr) -> bool {
    // Linux takes the unspecified address for loopback, and tests connect to what they have bound.
    host.to_canonical().is_loopback() || host.to_canonical().is_unspecified()
}

/// The command's first message.
#[derive(Debug, Serialize, Deserialize)]
pub struct Setup {
    /// Whether the program is a libtest harness, whose first thread is the test.
    pub libtest: bool,
    /// Every site of which more is known than the default.
    pub sites: Vec<(Site, SiteInfo)>,
    /// Every site that has a marker, in ascending order.
    pub markers: Vec<(Site, Marker)>,
    /// The fences outside `std` that call no hook, in ascending order.
    pub fences: Vec<UnhookedFence>,
    /// The path of a folder that is this worker's alone, and is emptied between runs.
    pub temporary_dir: Vec<u8>,
    /// What its runs are allowed.
    pub limits: Limits,
}

/// What a run is allowed, as far as the runtime sees to that.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Limits {
    /// How many MiB it may write to files that are kept in memory.
    pub memory: u64,
    /// How many descriptors each of its processes may have open.
    pub descriptors: u32,
    /// How many sockets it may open in all. A closed one may keep its port until the run ends.
    pub sockets: u32,
    /// For how many seconds a thread may run without calling a hook.
    pub watchdog: u32,
    /// Whether it may connect to hosts that do not [stay on this machine](stays_on_this_machine).
    pub allow_network: bool,
}

/// One run that is asked for. After [`Setup`], the command sends lists of these.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    /// What decides the run.
    pub plan: Plan,
    /// Whether to trace it.
    pub observe: bool,
}

/// The runtime's messages.
#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    /// The program is at the point from which each run starts.
    Ready,
    /// It cannot get there, for this reason.
    Refused(String),
    /// What came of the next jobs, in order. A list of jobs may be answered in several parts.
    Outcomes(Vec<Outcome>),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_stays_on_this_machine() {
        let stays = |host: &str| stays_on_this_machine(host.parse().unwrap());
        for host in ["127.0.0.1", "127.255.0.53", "0.0.0.0", "::1", "::", "::ffff:127.0.0.1"] {
            assert!(stays(host), "{host}");
        }
        let remote = ["192.0.2.1", "10.0.0.1", "128.0.0.1", "224.0.0.1", "255.255.255.255"];
        for host in remote.into_iter().chain(["2001:db8::1", "fe80::1", "::ffff:192.0.2.1", "::2"])
        {
            assert!(!stays(host), "{host}");
        }
    }
}
