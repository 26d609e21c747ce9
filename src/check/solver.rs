//! The settings for [symbolic inputs](crate::symbolic).

use std::path::PathBuf;
use std::time::Duration;

use super::config::Config;

impl Config {
    /// Sets where Z3 is. By default it is where `RACEFUZZ_Z3` says, or else on `PATH`, however the
    /// search is started. Only [symbolic inputs](crate::symbolic) need it.
    pub fn solver(mut self, program: impl Into<PathBuf>) -> Self {
        self.solver.program = Some(program.into());
        self
    }

    /// Sets how long the solver may take over one question. The default is 10 seconds.
    pub fn solver_timeout(mut self, timeout: Duration) -> Self {
        self.solver.timeout = timeout;
        self
    }

    /// Sets how far a loop over a symbolic input is followed, at least 1: how many different
    /// comparisons a thread may make at one place, and how many values one
    /// [`get`](crate::symbolic::Int::get) may give. The default is 16. If that leaves an input out,
    /// the verdict is inconclusive.
    pub fn unroll_bound(mut self, bound: u32) -> Self {
        self.solver.unroll_bound = bound.max(1);
        self
    }
}
