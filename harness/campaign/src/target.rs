//! What a campaign knows of the test before it runs.

use racefuzz_core::plan::{Plan, Seed, Subject};
use racefuzz_core::symbols::Symbols;

/// The test or program under a campaign.
pub struct Target<'a> {
    /// Its name.
    pub name: &'a str,
    /// The name of the thread that runs it.
    pub root_thread: &'a str,
    /// How seeds refer to it.
    pub subject: Subject,
    /// Its debug info.
    pub symbols: &'a dyn Symbols,
    /// Whether it has atomics without hooks, so that accesses may be ordered in ways not seen.
    pub has_unseen_atomics: bool,
}

impl Target<'_> {
    /// The seed of its run under `plan`.
    pub(crate) fn seed(&self, plan: Plan, check_ordering: bool) -> Seed {
        Seed { subject: self.subject.clone(), plan, check_ordering }
    }
}
