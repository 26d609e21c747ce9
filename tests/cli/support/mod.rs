//! What the tests share: crates to fuzz, the command, and what came of it.

mod bench;
mod browser;
mod invocation;
mod names;
mod outcome;
mod processes;
mod programs;
mod project;

pub use bench::Bench;
pub use browser::Browser;
pub use invocation::Invocation;
pub use names::{names, promised_kind};
pub use outcome::{Exit, Outcome, finding, kinds, without_process_id};
pub use processes::{Endless, children_of, parent_if_running, wait_until};
pub use programs::installed;
pub use project::Project;
