//! The ways to start a campaign from a test, and what comes back.

mod body;
mod campaign;
mod config;
mod environment;
mod in_process;
mod invocation;
mod report;
#[cfg(feature = "symbolic")]
mod solver;
#[cfg(feature = "backtrace")]
mod stacks;
mod start;
mod watchdog;

pub use racefuzz_analysis::analyses::Predictor;
pub use racefuzz_core::plan::MemoryModel;
pub use racefuzz_core::scheduler::Strategy;

pub use self::config::Config;
pub(super) use self::environment::variable;
pub use self::report::{Finding, Kind, Report, Site, Status, Verdict};
pub use self::start::{check, verify};
