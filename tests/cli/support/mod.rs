//! What the tests share: crates to fuzz, the command, and what came of it.

mod invocation;
mod outcome;
mod project;

pub use invocation::Invocation;
pub use outcome::{Exit, Outcome, finding, kinds};
pub use project::Project;
