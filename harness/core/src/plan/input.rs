//! The values that a plan gives to a test's named inputs.

use serde::{Deserialize, Serialize};

use super::hash::hash;

/// The value of one input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Pinned {
    /// A hash of its name.
    pub name: u32,
    /// An index into its set, or the bits of an integer.
    pub value: u64,
}

impl Pinned {
    /// Gives each symbolic input that is not pinned by name its value nearest to zero.
    pub const PLAINEST: Self = Self { name: 0, value: 0 };

    /// `value` for the input called `name`.
    pub fn new(name: &str, value: u64) -> Self {
        Self { name: hash(name.as_bytes()), value }
    }
}
