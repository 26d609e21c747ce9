//! Hash keys that follow from the seed.

use std::hash::{BuildHasher, DefaultHasher, Hasher};

use racefuzz_core::run::{Run, Unsearched};
use racefuzz_core::symbols::Statement;

use crate::debug::opaque_debug;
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
            Some(run) => Keys::Seeded(run.with_run(|run, _| draw_key(run))),
            None => Keys::Real(std::hash::RandomState::new()),
        })
    }
}

fn draw_key(run: &mut Run) -> u64 {
    let mut bytes = [0; 8];
    run.note_unsearched(Unsearched::HashKeys, Statement::default());
    run.read_hash_keys(&mut bytes);
    u64::from_le_bytes(bytes)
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

opaque_debug!(RandomState);
