//! Hash keys that follow from the seed.

use std::fmt;
use std::hash::{BuildHasher, DefaultHasher, Hasher};

use crate::rt;

/// Stands in for [`std::hash::RandomState`]. One that is made in a run is keyed by the run's seed.
#[derive(Clone)]
pub struct RandomState(Keys);

#[derive(Clone)]
enum Keys {
    Real(std::hash::RandomState),
    Seeded(u64),
}

impl RandomState {
    /// Fresh keys.
    #[must_use]
    pub fn new() -> Self {
        Self(match rt::current() {
            Some(run) => Keys::Seeded(run.random()),
            None => Keys::Real(std::hash::RandomState::new()),
        })
    }
}

impl BuildHasher for RandomState {
    type Hasher = DefaultHasher;

    fn build_hasher(&self) -> DefaultHasher {
        match self.0 {
            Keys::Real(ref keys) => keys.build_hasher(),
            Keys::Seeded(key) => {
                let mut hasher = DefaultHasher::new();
                hasher.write_u64(key);
                hasher
            }
        }
    }
}

impl Default for RandomState {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for RandomState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RandomState").finish_non_exhaustive()
    }
}
