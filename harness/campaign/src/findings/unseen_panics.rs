//! Panics of threads and tasks that nobody joins.
//!
//! A test may well mean one to panic, so such a panic is a finding only once some other run has
//! passed without it.

use std::collections::{BTreeMap, BTreeSet};

use racefuzz_core::plan::Plan;
use racefuzz_core::run::{End, Outcome};

use crate::describe::{Identity, Unconfirmed};

/// Whether a run has passed, and has avoided every unseen panic that it does not list.
pub fn shows_all_panics(outcome: &Outcome) -> bool {
    outcome.end == End::Passed && !outcome.may_hide_panics
}

/// The unseen panics that every passing run has had so far.
#[derive(Default)]
pub struct UnseenPanics {
    /// `None` until a run has passed.
    unavoided: Option<BTreeSet<Identity>>,
    /// Those that wait to be avoided, each with the plan and number of the first run that had it.
    waiting: BTreeMap<Identity, (Plan, u64)>,
}

impl UnseenPanics {
    /// Takes in all that a run has `shown` on its way to passing.
    pub fn learn(&mut self, shown: &[Unconfirmed]) {
        let panics = || shown.iter().filter(|it| it.is_unseen_panic).map(|it| &it.identity);
        let unavoided = self.unavoided.get_or_insert_with(|| panics().cloned().collect());
        unavoided.retain(|known| panics().any(|panic| panic == known));
    }

    /// Whether `found` is no finding so far, because no run has passed without it.
    pub fn is_unavoided(&self, found: &Unconfirmed) -> bool {
        found.is_unseen_panic
            && self.unavoided.as_ref().is_none_or(|all| all.contains(&found.identity))
    }

    /// Keeps a panic of run number `run` until it is avoided. False if it is kept already.
    pub fn keep(&mut self, panic: &Identity, plan: &Plan, run: u64) -> bool {
        let is_new = !self.waiting.contains_key(panic);
        if is_new {
            self.waiting.insert(panic.clone(), (plan.clone(), run));
        }
        is_new
    }

    /// Gives up the panics that were kept, and that a run has avoided since.
    pub fn take_avoided(&mut self) -> Vec<(Identity, (Plan, u64))> {
        let Some(unavoided) = &self.unavoided else { return Vec::new() };
        self.waiting.extract_if(.., |panic, _| !unavoided.contains(panic)).collect()
    }
}
