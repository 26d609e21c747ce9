//! Hybrid race detection: O'Callahan and Choi, "Hybrid Dynamic Data Race Detection" (PPoPP 2003),
//! which is phase 1 of RaceFuzzer. Only forks, joins and notifications order events, since those
//! are taken to hold in other runs too. A [common lock](crate::locksets) excuses two accesses that
//! they leave unordered.
//!
//! [`crate::predict`] finds its pairs with this order and those locksets.

use racefuzz_core::vector_clock::VectorClock;

use super::stream::{CommonLock, Order};
use crate::dense::Dense;

#[derive(Default)]
pub(crate) struct Hybrid(Dense<VectorClock>);

impl Order for Hybrid {
    const COMMON_LOCK: CommonLock = CommonLock::ExcusesCompletely;

    fn clocks(&mut self) -> &mut Dense<VectorClock> {
        &mut self.0
    }
}
