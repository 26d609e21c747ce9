//! The processes that a run has started.
//!
//! They run in real time, out of control. To make them repeatable all the same, the program's
//! threads look at the outside only while every one of them is at rest. A child then seems to do
//! at once all that it can.

use libc::pid_t;

use super::clock::{Stopwatch, pause};
use super::files::File;
use super::isolated::is_isolated;
use super::{procfs, sys};

/// How long a child may be busy before the run goes on beside it.
const BUSY_SECONDS: u32 = 5;

/// Whether a run has children, and whether they are waited for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Children {
    #[default]
    None,
    /// There are children, and they come to rest in time.
    Calm,
    /// A child has been busy for too long, so the run no longer waits for them.
    Restless,
}

impl Children {
    /// Waits until every descendant is at rest.
    pub fn settle(&mut self) {
        if *self != Self::Calm {
            return;
        }
        let (stopwatch, mut calm_looks) = (Stopwatch::start(), 0);
        // One look is not atomic: a child may wake another that has already been looked at.
        while *self == Self::Calm && calm_looks < 2 {
            if !descendants().iter().any(|process| process.is_busy) && !is_worker_busy() {
                calm_looks += 1;
            } else if stopwatch.seconds() < BUSY_SECONDS {
                calm_looks = 0;
                pause();
            } else {
                *self = Self::Restless;
            }
        }
    }

    /// Whether some descendant has not ended.
    #[inline]
    pub fn are_alive(self) -> bool {
        self != Self::None && descendants().iter().any(|process| process.is_alive)
    }
}

pub struct Descendant {
    pub id: pid_t,
    is_alive: bool,
    is_busy: bool,
}

pub fn descendants() -> Vec<Descendant> {
    let adopted = worker().and_then(|worker| worker.open_within(c"children"));
    let (mut unvisited, mut all) =
        ([procfs::own_children(), procfs::ids_in(adopted)].concat(), Vec::new());
    unvisited.retain(|&id| id != sys::process_id());
    while let Some(id) = unvisited.pop() {
        let Some(threads) = procfs::open(format_args!("{id}/task")) else { continue };
        let mut process = Descendant { id, is_alive: false, is_busy: false };
        for thread in threads.entries().iter().filter_map(|name| threads.open_within(name)) {
            let state = procfs::state_of(&thread);
            process.is_alive |= !matches!(state, None | Some('Z' | 'X'));
            process.is_busy |= matches!(state, Some('R' | 'D'));
            unvisited.extend(procfs::ids_in(thread.open_within(c"children")));
        }
        all.push(process);
    }
    all
}

/// The folder in `/proc` of the worker that this run has moved from, if it has.
fn worker() -> Option<File> {
    // SAFETY: this call has no arguments.
    let id = is_isolated().then(|| unsafe { syscall!(SYS_getppid) })?;
    procfs::open(format_args!("{id}/task/{id}"))
}

/// Whether the worker is reaping an orphan, or passing on a signal which a child has sent.
fn is_worker_busy() -> bool {
    worker().is_some_and(|worker| procfs::state_of(&worker) == Some('R'))
}
