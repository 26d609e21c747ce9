//! Running plans in the instrumented program.

pub mod debugger;
mod pool;
mod process;
mod process_tree;
mod temporary_dir;

use clap::value_parser;
use racefuzz_core::wire;

pub use self::pool::{Deadlines, Pool};

/// What a worker is allowed.
#[derive(clap::Args, Clone, Copy)]
#[command(about = None, long_about = None)]
pub struct Limits {
    /// Cut a run short when its process holds this much memory
    #[arg(long, value_name = "MIB", default_value_t = 4096, value_parser = value_parser!(u64).range(1..))]
    max_memory: u64,
    /// Cut a run short when it has this many processes, with their threads
    #[arg(long, value_name = "N", default_value_t = 4096, value_parser = value_parser!(u32).range(8..))]
    max_processes: u32,
    /// Refuse a test that needs more descriptors than this at once
    #[arg(long, value_name = "N", default_value_t = 8192, value_parser = value_parser!(u32).range(16..))]
    max_descriptors: u32,
    /// Refuse a test that opens more sockets than this in one run
    #[arg(long, value_name = "N", default_value_t = 16_384)]
    max_sockets: u32,
    /// Give up on a thread that runs for this long without touching shared memory
    #[arg(long, value_name = "SECONDS", default_value_t = 20, value_parser = value_parser!(u32).range(1..))]
    watchdog: u32,
    /// Let tests connect to other machines, in every one of their runs
    #[arg(long)]
    allow_network: bool,
}

impl From<Limits> for wire::Limits {
    fn from(limits: Limits) -> Self {
        Self {
            memory: limits.max_memory,
            descriptors: limits.max_descriptors,
            sockets: limits.max_sockets,
            watchdog: limits.watchdog,
            allow_network: limits.allow_network,
        }
    }
}
