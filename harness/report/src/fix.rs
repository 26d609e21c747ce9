//! The memory orderings that would mend a finding.

use racefuzz_core::engine::Ordering;
use serde::Serialize;

use crate::location::Location;

/// What stronger orderings do for a finding.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "deserialize", derive(serde::Deserialize))]
pub struct Fix {
    /// How far the changes have been tested.
    pub status: FixStatus,
    /// The changes, which are needed together, in the order of the source.
    pub changes: Vec<OrderingChange>,
    /// How many runs the search with these changes had.
    pub runs: u64,
}

/// How far a [`Fix`] has been tested.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "deserialize", derive(serde::Deserialize))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FixStatus {
    /// The changes order the accesses of a data race in one run, and no search has had them.
    Untried,
    /// A bounded search with the changes has found nothing.
    Searched,
    /// An exhaustive search with the changes has come to its end, and has found nothing.
    Verified,
    /// There are no changes: the bug happens even if every ordering outside `std` is `SeqCst`.
    Impossible,
}

/// A stronger ordering for one atomic operation in the source.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "deserialize", derive(serde::Deserialize))]
pub struct OrderingChange {
    /// Where the operation is. This may be in a dependency.
    #[serde(flatten)]
    pub location: Location,
    /// What the ordering is for.
    pub operation: AtomicOperation,
    /// The ordering that it has.
    pub from: Ordering,
    /// The ordering that it needs.
    pub to: Ordering,
}

/// The things that have a memory ordering.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[cfg_attr(feature = "deserialize", derive(serde::Deserialize))]
#[serde(rename_all = "kebab-case")]
pub enum AtomicOperation {
    /// A load.
    Load,
    /// A store.
    Store,
    /// A read-modify-write, or a compare-and-swap that succeeds.
    Update,
    /// A compare-and-swap that fails.
    FailedExchange,
    /// A fence.
    Fence,
    /// A look at the count of an `Arc`. The standard library chooses that ordering, so only a fence after
    /// the call can strengthen it.
    ReferenceCount,
}
