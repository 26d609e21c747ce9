//! Races. As in section 4 of the paper, one pass first rules out the pairs that hold a common lock
//! or of which one depends on the other.

use super::SeqCheck;
use super::confirm::Trials;
use crate::analyses::shb::LastWrites;
use crate::analyses::stream::{Access, Clock, CommonLock, Dense, Detector, Order, Races};
use crate::analyses::{Findings, Worth};
use crate::recording::Thread;

/// How many pairs of accesses are kept for a race.
const INSTANCES: usize = 1024;

/// What comes before an event in every predictable trace.
#[derive(Default)]
struct Dependence {
    has_branches: bool,
    /// What would, if all of a thread's reads were causal.
    read: Dense<Clock>,
    /// What does, if branches were recorded.
    needed: Dense<Clock>,
    writes: LastWrites,
}

impl Order for Dependence {
    const COMMON_LOCK: CommonLock = CommonLock::ExcusesCompletely;

    fn clock(&mut self, thread: Thread) -> &Clock {
        if self.has_branches { self.needed.at(thread) } else { self.read.at(thread) }
    }

    fn pass(&mut self, from: Thread, to: Thread, event: u32) {
        self.read.pass(from, to, event);
        self.needed.at(to).join(self.read.at(from));
        self.writes.outdate(to);
    }

    fn after(&mut self, access: Access) {
        let clock = self.read.at(access.thread);
        self.writes.access(access, clock);
    }

    fn warm(&self, variable: u32) -> u32 {
        self.writes.warm(variable)
    }

    fn branch(&mut self, thread: Thread) {
        self.needed.at(thread).join(self.read.at(thread));
    }
}

pub(super) fn find(seqcheck: &mut SeqCheck<'_>, findings: &mut Findings) {
    let census = &seqcheck.index.census;
    let order = Dependence { has_branches: census.has_branches, ..Dependence::default() };
    let mut detector = Detector::new(order, Some(census), Races::new(INSTANCES));
    detector.feed(seqcheck.index.events);
    let races = detector.finish();

    let mut trials = Trials::run(seqcheck, &races);
    let is_exact = trials.count_events(seqcheck, &races) || races.racy_events == 0;
    findings.racy_events = trials.racy.len() as u64;
    let open = trials.findings.iter().filter(|race| race.worth == Worth::Candidate).count();
    findings.races = trials.findings;
    findings.races.retain(|race| race.worth == Worth::Witnessed);
    if open > 0 {
        findings.limits.push(format!("possible races that were left undecided: {open}"));
    }
    if !is_exact {
        findings.limits.push("not every pair was decided, so more accesses may be racy".to_owned());
    }
}
