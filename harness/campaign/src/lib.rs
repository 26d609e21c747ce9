//! The campaign against one test: which run comes next, and what the runs have shown.
//!
//! | Module | Its job |
//! |---|---|
//! | `driver` | The loop. It asks a search for plans, hands them out in batches, and takes the outcomes in |
//! | `search` | Which run comes next: sampling, directed, coverage-guided, exhaustive and symbolic searches |
//! | `describe` | From an outcome to findings in the user's terms |
//! | `findings` | Confirming each finding by a replay |
//! | `explain` | Shrinking a finding's schedule, and making a counterexample of it |
//! | `fix` | Proposing the stronger memory orderings that mend a finding |
//! | [`regressions`] | Saving findings as failure files, and replaying those in later builds |
//! | `summary` | What all the runs add up to |
//!
//! The plans follow from the campaign's seed and from earlier outcomes alone, and outcomes are taken
//! in in order. Results therefore never depend on how many [`Executor`]s there are.

#![forbid(unsafe_code)]

mod budget;
mod describe;
mod driver;
mod executor;
mod explain;
mod findings;
mod fix;
mod record;
pub mod regressions;
mod replay;
mod search;
mod settings;
mod sources;
mod summary;
mod target;
mod user_candidates;
mod yardstick;

pub use self::budget::{Bounds, Budget};
pub use self::driver::{Batch, Campaign, Executed, Progress, fuzz};
pub use self::executor::{Executor, ExecutorError};
pub use self::fix::propose_fixes;
pub use self::record::record;
pub use self::replay::replay;
pub use self::settings::{Settings, SolverSetup};
pub use self::target::Target;
pub use self::user_candidates::check_locations;
