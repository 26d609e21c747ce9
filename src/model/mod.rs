//! loom's ways to start and steer a test, so that one moves over by renaming the crate.

mod builder;

pub use self::builder::Builder;
use super::rt::{self, Exploration};

/// Runs `f` under every schedule, and panics with a report if one goes wrong.
///
/// This is [`Builder::check`] with the defaults, which the `LOOM_` variables set.
#[track_caller]
pub fn model<F>(f: F)
where
    F: Fn() + Send + Sync + 'static,
{
    Builder::new().check(f);
}

/// Keeps the run from pre-empting any thread, until [`explore`].
///
/// # Panics
///
/// If exploration is stopped already.
#[track_caller]
pub fn stop_exploring() {
    set_exploration(Exploration::Off, "exploration is stopped already");
}

/// Ends [`stop_exploring`], or the wait of [`Builder::expect_explicit_explore`].
///
/// # Panics
///
/// If exploration is not stopped.
#[track_caller]
pub fn explore() {
    set_exploration(Exploration::On, "exploration is not stopped");
}

/// Like [`stop_exploring`], for the rest of the run, whatever is called later.
pub fn skip_branch() {
    if let Some(run) = rt::current() {
        run.set_exploration(Exploration::Skipped);
    }
}

#[track_caller]
fn set_exploration(new: Exploration, complaint: &str) {
    if let Some(run) = rt::current() {
        assert!(run.set_exploration(new) != new, "{complaint}");
    }
}
