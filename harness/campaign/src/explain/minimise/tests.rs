//! Threads that each add to a counter a few times, by a load and a store.

use std::time::Duration;

use racefuzz_core::engine::{ActorId, Op, OpKind, Ordering};
use racefuzz_core::plan::RunConfig;
use racefuzz_core::run::{Machine, Next, Run, Scope};
use racefuzz_core::symbols::{Site, Statement};

use super::*;

struct NeverRepeats(u64);

impl Machine for NeverRepeats {
    fn fingerprint(&mut self, _: Scope) -> u64 {
        self.0 += 1;
        self.0
    }
}

/// A deadline that no test comes near.
fn never() -> Instant {
    Instant::now() + Duration::from_secs(1 << 20)
}

/// How many updates a run of `plan` loses.
fn count(plan: &Plan, threads: usize, rounds: usize) -> (usize, Outcome) {
    let op = |line, kind| {
        let statement = Statement { site: Site(line), ..Statement::default() };
        Op { kind, statement, address: 8, size: 8 }
    };
    let ops = [op(1, OpKind::Load(Ordering::SeqCst)), op(2, OpKind::Store(Ordering::SeqCst))];
    let mut run = Run::new(plan, false, racefuzz_core::run::Pace::Steady);
    (0..threads).for_each(|_| _ = run.spawn(Some(ActorId::ROOT), Statement::default()));
    run.finish(ActorId::ROOT);
    let (mut counter, mut states) = (0, vec![(0, 0); threads + 1]);
    let mut machine = NeverRepeats(0);
    while let Next::Run(thread) = run.next(&mut machine) {
        let (steps, seen) = &mut states[thread.index()];
        match run.engine.actor(thread).pending.kind {
            OpKind::Load(_) => *seen = counter,
            OpKind::Store(_) => counter = *seen + 1,
            _ => {}
        }
        run.engine.changed(thread, 8, 1);
        if *steps == 2 * rounds {
            run.finish(thread)
        } else {
            run.announce(thread, ops[*steps % 2]);
        }
        *steps += 1;
    }
    (threads * rounds - counter, run.conclude(End::Passed, &[]))
}

/// The pre-emptions of a random run that loses an update, and of the minimised one.
fn minimised(random: u32, threads: usize, rounds: usize) -> (usize, usize, Shortened) {
    let plan =
        Plan { logged: true, ..Plan::undirected(random, Policy::RANDOM, RunConfig::default()) };
    let (lost, outcome) = count(&plan, threads, rounds);
    assert!(lost > 0);
    let mut attempt = |plan: Plan| {
        let (lost, outcome) = count(&plan, threads, rounds);
        Some((lost > 0, outcome))
    };
    let (best, shortened) =
        Minimiser::new(&plan, &outcome, Vec::new(), Effort::FINDING, never(), &mut attempt)
            .run()
            .unwrap();
    let (lost, shortest) = count(&best, threads, rounds);
    assert!(lost > 0);
    (preemptions(&outcome), preemptions(&shortest), shortened)
}

#[test]
fn a_lost_update_takes_one_pre_emption_among_few_threads_or_fifty() {
    for (random, threads) in (0..10).map(|random| (random, 3)).chain([(1, 50)]) {
        let (before, after, shortened) = minimised(random, threads, 10);
        assert!(before > 5 * threads);
        assert_eq!((after, shortened), (1, Shortened::Fully), "{random} with {threads} threads");
    }
}

#[test]
fn it_says_when_the_budget_runs_out() {
    let plan = Plan { logged: true, ..Plan::undirected(1, Policy::RANDOM, RunConfig::default()) };
    let (_, outcome) = count(&plan, 3, 10);
    // Only the first replay that keeps the schedule fails, so there is always another edit to try.
    let mut attempts = 0;
    let mut attempt = |plan: Plan| {
        attempts += 1;
        Some((attempts == 2, Outcome { work: Effort::FINDING.work, ..count(&plan, 3, 10).1 }))
    };
    let best =
        Minimiser::new(&plan, &outcome, Vec::new(), Effort::FINDING, never(), &mut attempt).run();
    assert_eq!(best.map(|(_, shortened)| shortened), Some(Shortened::OutOfBudget));
    assert_eq!(attempts, LEAST_RUNS);
}

#[test]
fn it_settles_for_its_first_replay_once_the_time_is_up() {
    let plan = Plan { logged: true, ..Plan::undirected(1, Policy::RANDOM, RunConfig::default()) };
    let ((_, outcome), mut attempts) = (count(&plan, 3, 10), 0);
    let mut attempt = |plan: Plan| {
        attempts += 1;
        Some((true, count(&plan, 3, 10).1))
    };
    let minimiser =
        Minimiser::new(&plan, &outcome, Vec::new(), Effort::FINDING, Instant::now(), &mut attempt);
    let shortened = minimiser.run().map(|(_, shortened)| shortened);
    assert_eq!((shortened, attempts), (Some(Shortened::OutOfTime), 1));
}

/// Whether the fourth and the eighth of 20 waits end spuriously in a run of `plan`.
fn wait(plan: &Plan) -> (bool, Outcome) {
    let op = Op { kind: OpKind::Wait, statement: Statement::default(), address: 8, size: 4 };
    let mut run = Run::new(plan, false, racefuzz_core::run::Pace::Steady);
    let events: Vec<_> = (0..20).map(|_| run.is_spurious((ActorId::ROOT, op), Some(2))).collect();
    (events[3] && events[7], run.conclude(End::Passed, &[]))
}

#[test]
fn only_the_spurious_events_that_a_failure_needs_are_kept() {
    let plan = |random| Plan::undirected(random, Policy::RANDOM, RunConfig::default());
    let mut plans = (0..100).map(|random| Plan { logged: true, ..plan(random) });
    let plan = plans.find(|plan| wait(plan).0).unwrap();
    let (outcome, mut attempt) = (wait(&plan).1, |plan: Plan| Some(wait(&plan)));
    assert!(Choices::of(&outcome).answers.len() > 4);
    let minimiser =
        Minimiser::new(&plan, &outcome, Vec::new(), Effort::FINDING, never(), &mut attempt);
    let kept: Vec<_> = minimiser
        .run()
        .unwrap()
        .0
        .answers
        .iter()
        .flatten()
        .map(|it| it.choice.occurrence)
        .collect();
    assert_eq!(kept, [3, 7]);
}
