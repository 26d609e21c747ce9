//! Whole runs of actors that do a given list of operations.

use super::*;
use crate::candidate::{Candidate, CandidateStep, Resolution};
use crate::engine::{ActorKey, Nanos, Op, Ordering, Reason, Step};
use crate::memory::{MAX_ACTORS, Request};
use crate::schedule::{Schedule, TimeSlice, Until};
use crate::scheduler::Progress;
use crate::symbols::Site;

const X: u64 = 8;
const HOUR: Nanos = 3_600_000_000_000;

/// A machine whose state repeats, or never does.
struct State {
    repeats: bool,
    asked: u64,
}

impl Machine for State {
    fn fingerprint(&mut self, _: Scope) -> u64 {
        self.asked += u64::from(!self.repeats);
        self.asked
    }
}

fn at(line: u32, kind: OpKind, address: u64) -> Op {
    Op { kind, statement: Statement { site: Site(line), ..Statement::default() }, address, size: 4 }
}

type Program = Box<dyn Iterator<Item = Op>>;

/// Runs an actor for each program, in which `Sleep` takes an hour. Gives the lines as they ran.
fn run(plan: &Plan, mut programs: Vec<Program>, repeats: bool) -> (Vec<u32>, Outcome, Nanos) {
    let mut run = Run::new(plan, false, Pace::Steady);
    for _ in &programs {
        run.spawn(Some(ActorId::ROOT), Statement::default());
    }
    run.finish(ActorId::ROOT);
    let (mut machine, mut lines) = (State { repeats, asked: 0 }, Vec::new());
    let end = loop {
        match run.next(&mut machine) {
            Next::Run(actor) => {
                lines.push(run.engine.actor(actor).pending.statement.site.0);
                match programs[actor.index() - 1].next() {
                    Some(op) if op.kind == OpKind::Sleep => {
                        run.block(actor, op, Reason::Time, Some(HOUR))
                    }
                    // One wait in two is spurious, and shows as the next line.
                    Some(op) if op.kind == OpKind::Wait => {
                        let line =
                            op.statement.site.0 + u32::from(run.is_spurious((actor, op), Some(2)));
                        run.announce(actor, at(line, OpKind::Read, X));
                    }
                    Some(op) => _ = run.announce(actor, op),
                    None => run.finish(actor),
                }
            }
            Next::Stuck(End::Deadlock(waiters)) if waiters.is_empty() => break End::Passed,
            Next::Stuck(end) => break end,
            Next::Exited => unreachable!("no program exits"),
        }
    };
    let now = run.engine.now();
    (lines, run.conclude(end, &[]), now)
}

fn racing(random: u32, a: Op, b: Op) -> Plan {
    let pair = Candidate::pair(
        CandidateStep::at(a.statement.key(), 0),
        CandidateStep::at(b.statement.key(), 1),
    );
    let candidates = vec![Candidate { resolution: Resolution::Random, ..pair }];
    Plan {
        candidates,
        postponement_timeout: 16,
        ..Plan::undirected(random, Policy::RANDOM, RunConfig::default())
    }
}

/// Section 3.2 of the RaceFuzzer paper.
#[test]
fn a_race_is_created_every_time_and_resolved_by_a_coin_however_late_it_comes() {
    let (read, write) = (at(8, OpKind::Read, X), at(10, OpKind::Write, X));
    for before in [10, 2000] {
        let read_first = |&random: &u32| {
            let busy = (0..before).map(|n| at(2, OpKind::Write, 100 + 4 * n));
            let programs: Vec<Program> =
                vec![Box::new(busy.chain([read])), Box::new([write].into_iter())];
            let (lines, outcome, _) = run(&racing(random, read, write), programs, false);
            assert_eq!(outcome.progress, [Progress::Hit]);
            let first = *lines.iter().find(|line| [8, 10].contains(line)).expect("both ran");
            assert_eq!(outcome.hits[0].steps[0].1.statement.site.0, first);
            first == 8
        };
        assert!((80..120).contains(&(0..200).filter(read_first).count()));
    }
}

#[test]
fn actors_at_different_memory_do_not_race_and_are_released() {
    let (read, write) = (at(8, OpKind::Read, X), at(10, OpKind::Write, X + 4));
    let programs: Vec<Program> = vec![Box::new([read].into_iter()), Box::new([write].into_iter())];
    let (_, outcome, _) = run(&racing(1, read, write), programs, false);
    assert_eq!((outcome.end, outcome.progress), (End::Passed, vec![Progress::Reached]));
}

#[test]
fn a_postponed_actor_waits_for_a_sleeper_only_if_delays_are_allowed() {
    let (read, write) = (at(8, OpKind::Read, X), at(10, OpKind::Write, X));
    let sleeper = [at(9, OpKind::Sleep, 0), write];
    for (max_delay, expected) in [(0, [8, 9, 10]), (2 * HOUR, [9, 10, 8])] {
        let programs: Vec<Program> =
            vec![Box::new([read].into_iter()), Box::new(sleeper.into_iter())];
        let mut plan = racing(1, read, write);
        plan.config.max_delay = max_delay;
        let (lines, _, now) = run(&plan, programs, false);
        assert_eq!(lines[lines.len() - 3..], expected);
        assert!(now >= HOUR);
    }
}

#[test]
fn a_spin_that_keeps_winning_does_not_starve_the_loser() {
    let (read, write) = (at(8, OpKind::Read, X), at(10, OpKind::Write, X));
    let mut plan = Plan { postponement_timeout: 6, ..racing(1, read, write) };
    plan.candidates[0].resolution = Resolution::InOrder;
    let programs: Vec<Program> =
        vec![Box::new([read; 1000].into_iter()), Box::new([write].into_iter())];
    let (lines, ..) = run(&plan, programs, false);
    assert!(lines[..100].contains(&10));
}

/// Each candidate that the spinner wins owes it a step, so it is still owed many when the loser is
/// let go.
#[test]
fn steps_that_a_winner_is_owed_prove_no_livelock() {
    let (read, write) = (at(8, OpKind::Read, X), at(10, OpKind::Write, X));
    for timeout in 6..12 {
        let mut plan = Plan { postponement_timeout: timeout, ..racing(1, read, write) };
        plan.candidates[0].resolution = Resolution::InOrder;
        plan.candidates = vec![plan.candidates[0].clone(); 3];
        let is_written = std::rc::Rc::new(std::cell::Cell::new(false));
        let has_seen = is_written.clone();
        let spin = std::iter::repeat(read).take_while(move |_| !has_seen.get());
        let set = std::iter::from_fn(move || {
            is_written.set(true);
            None
        });
        let programs: Vec<Program> = vec![Box::new(spin), Box::new([write].into_iter().chain(set))];
        assert_eq!(run(&plan, programs, true).1.end, End::Passed, "with a timeout of 2^{timeout}");
    }
}

#[test]
fn a_spin_is_a_livelock_only_if_the_state_repeats_and_then_only_after_every_deadline() {
    let config = RunConfig { max_steps: 40_000, ..RunConfig::default() };
    let spin = |repeats| {
        let spinner = std::iter::repeat(at(1, OpKind::Read, X));
        let programs: Vec<Program> =
            vec![Box::new(spinner), Box::new([at(2, OpKind::Sleep, 0)].into_iter())];
        let (_, outcome, now) = run(&Plan::undirected(1, Policy::POS, config), programs, repeats);
        (outcome.end, now >= HOUR)
    };
    assert!(matches!(spin(true), (End::Livelock(waiters), true) if waiters.len() == 1));
    assert!(matches!(spin(false), (End::CutShort(spinners), false) if !spinners.is_empty()));
}

fn replaying(schedule: Schedule) -> Plan {
    Plan::undirected(1, Policy::Replay(Box::new(schedule)), RunConfig::default())
}

/// Two actors that each do the lines from ten times their number, all of them writes.
fn writers() -> Vec<Program> {
    let writer = |first| Box::new((first..first + 4).map(|line| at(line, OpKind::Write, X))) as _;
    vec![writer(10), writer(20)]
}

#[test]
fn the_logged_slices_of_any_run_make_it_again() {
    for random in 0..50 {
        let plan =
            Plan { logged: true, ..Plan::undirected(random, Policy::POS, RunConfig::default()) };
        let (lines, outcome, _) = run(&plan, writers(), false);
        let slices = outcome.log.unwrap().slices.iter().map(|logged| logged.slice).collect();
        let plan = replaying(Schedule { slices, ..Default::default() });
        let (again, repeated, _) = run(&plan, writers(), false);
        assert_eq!((again, repeated.schedule_hash), (lines, outcome.schedule_hash));
    }
}

#[test]
fn a_replay_skips_what_does_not_apply_and_then_pre_empts_nobody() {
    let slice = |actor, until| TimeSlice { actor: ActorKey::of_path(&[actor]), until };
    let statement = at(22, OpKind::Write, X).statement.key();
    let reaches = Until::Reaches { statement, occurrence: 0 };
    let slices = vec![
        slice(7, Until::Stuck),
        slice(2, reaches),
        slice(2, reaches),
        slice(1, Until::Steps(2)),
    ];
    let plan = replaying(Schedule { slices, extra_points: vec![statement], stops_time: false });
    let (lines, outcome, _) = run(&plan, writers(), false);
    assert_eq!(lines, [0, 20, 21, 0, 10, 11, 12, 13, 22, 23]);
    let lines = |race: [Step; 2]| race.map(|(_, op)| op.statement.site.0);
    assert_eq!(outcome.hits[0].data_race().map(lines), Some([10, 22]));
}

#[test]
fn a_replay_has_the_spurious_events_of_its_log_and_no_others() {
    let waiters = || {
        let waiter = |line| Box::new([at(line, OpKind::Wait, X); 2].into_iter()) as Program;
        vec![waiter(10), waiter(20)]
    };
    let mut spurious = 0;
    for random in 0..50 {
        let plan =
            Plan { logged: true, ..Plan::undirected(random, Policy::POS, RunConfig::default()) };
        let (lines, outcome, _) = run(&plan, waiters(), false);
        let log = outcome.log.unwrap();
        assert_eq!(log.answers.len(), lines.iter().filter(|&line| line % 2 == 1).count());
        spurious += log.answers.len();
        let slices = log.slices.iter().map(|logged| logged.slice).collect();
        let replay = replaying(Schedule { slices, ..Default::default() });
        let plain = Plan { answers: Some(Vec::new()), ..replay };
        assert!(run(&plain, waiters(), false).0.iter().all(|line| line % 2 == 0));
        let plan = Plan { answers: Some(log.essential_answers().collect()), ..plain };
        assert_eq!(run(&plan, waiters(), false).0, lines);
    }
    assert!((70..130).contains(&spurious));
}

/// Stored files number the spurious events that chance may take, and know of no others.
#[test]
fn spurious_events_that_only_a_plan_takes_are_numbered_apart() {
    use crate::choice::{Answer, ChoiceId, ChoiceKind};

    let plan = Plan::undirected(0, Policy::RANDOM, RunConfig::default());
    let actor = Run::new(&plan, false, Pace::Steady).engine.actor(ActorId::ROOT).lineage.key;
    let taken = |kind| {
        let answer = Answer { choice: ChoiceId { actor, kind, occurrence: 1 }, option: 1 };
        let plan = Plan { answers: Some(vec![answer]), ..plan.clone() };
        let mut run = Run::new(&plan, false, Pace::Steady);
        let (wait, hardly) = ((ActorId::ROOT, at(1, OpKind::Wait, X)), Some(usize::MAX));
        [None, hardly, None, hardly].map(|one_in| run.is_spurious(wait, one_in))
    };
    assert_eq!(taken(ChoiceKind::Spurious), [false, false, false, true]);
    assert_eq!(taken(ChoiceKind::ForcedSpurious), [false, false, true, false]);
}

#[test]
fn a_run_that_outgrows_the_memory_model_says_so() {
    let leaves_out_stale_reads = |threads| {
        let plan = Plan::undirected(0, Policy::RANDOM, RunConfig::default());
        let mut run = Run::new(&plan, true, Pace::Steady);
        // The model begins with the first access to an atomic.
        let op = at(1, OpKind::Load(Ordering::Relaxed), X);
        run.choose_store(ActorId::ROOT, Request { op, latest: 0, comparison: None });
        (0..threads).for_each(|_| _ = run.spawn(Some(ActorId::ROOT), Statement::default()));
        let gaps = run.conclude(End::Passed, &[]).unsearched;
        gaps.iter().any(|(gap, _)| *gap == Unsearched::LateStaleReads)
    };
    assert_eq!([MAX_ACTORS - 1, MAX_ACTORS + 1].map(leaves_out_stale_reads), [false, true]);
}
