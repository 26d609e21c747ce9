//! Searches that add to a sampled plan: candidates for the race-directed scheduler to force, or
//! answers that make a read stale or a wait end spuriously.

mod answers;
mod lock_internals;
mod long_postponements;
mod prioritised;
mod queue;
mod requested;
mod two_phase;
mod witnesses;

use racefuzz_core::plan::Plan;
use racefuzz_core::scheduler::SamplerKind;

pub use self::answers::Answers;
pub use self::lock_internals::LockInternals;
pub use self::long_postponements::LongPostponements;
pub use self::prioritised::Prioritised;
pub use self::requested::Requested;
pub use self::two_phase::TwoPhase;
pub use self::witnesses::Witnesses;
use super::Shared;

/// A plan that has this many candidates is not extended.
const MAX_DEPTH: usize = 4;

/// `directed` leaves one run in this many undirected. Some statements run only under some schedules,
/// so the paper's first phase, which looks for candidates, never quite ends.
const FIRST_PHASE_PERIOD: u64 = 16;

/// A new plan to add candidates to.
fn fresh_plan(shared: &mut Shared) -> Plan {
    shared.sample(&[SamplerKind::Pos])
}
