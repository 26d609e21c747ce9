//! What all the runs of a campaign add up to, apart from findings.

pub mod interleavings;
pub mod totals;
pub mod unsearched;
pub mod verdict;
