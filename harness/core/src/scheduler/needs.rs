//! What a scheduler asks of its run.

use crate::symbols::Site;

/// What a run must do for its scheduler, beyond putting choices to it. The default is nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Needs {
    /// The sites at which it must call [`arrive`](super::Scheduler::arrive).
    pub sites: SiteFilter,
    /// Whether the scheduler must be able to make any schedule. Every contender for a free mutex is
    /// then enabled, and invisible operations such as the join of an ended thread arrive too.
    pub is_systematic: bool,
    /// Whether the run is part of a claim to have tried everything. Every optional scheduling point
    /// is then taken, and the scheduler [observes](super::Scheduler::observe) all that happens.
    pub is_exhaustive: bool,
}

/// A Bloom filter of sites, small enough to test at every operation. The default is empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct SiteFilter(u64);

impl SiteFilter {
    /// The filter that has every site.
    pub const ALL: Self = Self(u64::MAX);

    /// False only if `site` is not among those that the filter was made of.
    #[inline(always)]
    pub fn may_contain(self, site: Site) -> bool {
        self.0 & bit(site) != 0
    }
}

impl FromIterator<Site> for SiteFilter {
    fn from_iter<I: IntoIterator<Item = Site>>(sites: I) -> Self {
        Self(sites.into_iter().fold(0, |bits, site| bits | bit(site)))
    }
}

#[inline(always)]
fn bit(site: Site) -> u64 {
    1 << (site.0.wrapping_mul(0x9e37_79b9) >> 26)
}
