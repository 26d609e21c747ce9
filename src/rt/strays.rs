//! The runs whose symbolic values have been used on a thread that they know nothing of.

use std::collections::BTreeSet;

use parking_lot::Mutex;
use racefuzz_core::symbolic::{Loss, Record};

static RUNS: Mutex<BTreeSet<u64>> = Mutex::new(BTreeSet::new());

/// Notes such a use for the run with this serial number.
pub fn note_stray(run: u64) {
    RUNS.lock().insert(run);
}

/// Marks the `record` of a run that has ended, if there was such a use.
pub(super) fn settle(run: u64, record: &mut Record) {
    if RUNS.lock().remove(&run) {
        record.lose(Loss::Stray);
    }
}
