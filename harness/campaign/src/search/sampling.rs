//! Runs that force nothing.

use racefuzz_core::scheduler::SamplerKind::{self, Pct, Pos, Random, Urw};
use racefuzz_core::wire::Job;

use super::{Search, Shared};

/// The samplers for a user who has chosen none, in the proportions in which they are drawn.
pub const MIX: [SamplerKind; 6] = [Pos, Pos, Pct, Pct, Urw, Random];

/// Draws one of these samplers for each run.
pub struct Sampling(pub Vec<SamplerKind>);

impl Search for Sampling {
    fn next(&mut self, shared: &mut Shared) -> Option<Job> {
        // Only an observed run shows how long actors are, and whether there are async tasks.
        let needs_lengths = !shared.has_lengths() && self.0.iter().any(|it| it.lengths() > 0);
        Some(Job { plan: shared.sample(&self.0), observe: shared.planned == 0 || needs_lengths })
    }
}
