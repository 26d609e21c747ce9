//! Whole runs of scripted threads.

use super::*;
use crate::engine::ThreadKey;
use crate::plan::{self, Candidate, Policy, Resolution, Step, Turn, Until};
use crate::strategy::Progress;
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

type Script = Box<dyn Iterator<Item = Op>>;

/// Runs a thread for each script, in which `Sleep` takes an hour. Gives the lines as they ran.
fn run(plan: &Plan, mut scripts: Vec<Script>, repeats: bool) -> (Vec<u32>, Outcome, Nanos) {
    let mut run = Run::new(plan, false, Pace::Steady);
    for _ in &scripts {
        run.spawn(Some(ThreadId::ROOT), Statement::default());
    }
    run.finish(ThreadId::ROOT);
    let (mut machine, mut lines) = (State { repeats, asked: 0 }, Vec::new());
    let end = loop {
        match run.next(&mut machine) {
            Next::Run(thread) => {
                lines.push(run.engine.thread(thread).pending.statement.site.0);
                match scripts[thread.index() - 1].next() {
                    Some(op) if op.kind == OpKind::Sleep => {
                        run.block(thread, op, Reason::Time, Some(HOUR))
                    }
                    Some(op) => run.announce(thread, op),
                    None => run.finish(thread),
                }
            }
            Next::Stuck(End::Deadlock(waiters)) if waiters.is_empty() => break End::Passed,
            Next::Stuck(end) => break end,
            Next::Exited => unreachable!("no script exits"),
        }
    };
    let now = run.engine.now();
    (lines, run.conclude(end, &[]), now)
}

fn racing(random: u32, a: Op, b: Op) -> Plan {
    let pair = Candidate::pair(Step::at(a.statement.key(), 0), Step::at(b.statement.key(), 1));
    let candidates = vec![Candidate { resolution: Resolution::Random, ..pair }];
    Plan { candidates, patience: 16, ..Plan::undirected(random, Policy::Random, World::default()) }
}

/// Section 3.2 of the RaceFuzzer paper.
#[test]
fn a_race_is_created_every_time_and_resolved_by_a_coin_however_late_it_comes() {
    let (read, write) = (at(8, OpKind::Read, X), at(10, OpKind::Write, X));
    for before in [10, 2000] {
        let read_first = |&random: &u32| {
            let busy = (0..before).map(|n| at(2, OpKind::Write, 100 + 4 * n));
            let scripts: Vec<Script> =
                vec![Box::new(busy.chain([read])), Box::new([write].into_iter())];
            let (lines, outcome, _) = run(&racing(random, read, write), scripts, false);
            assert_eq!(outcome.progress, [Progress::Met]);
            let first = *lines.iter().find(|line| [8, 10].contains(line)).expect("both ran");
            assert_eq!(outcome.meetings[0].steps[0].1.statement.site.0, first);
            first == 8
        };
        assert!((80..120).contains(&(0..200).filter(read_first).count()));
    }
}

#[test]
fn threads_at_different_memory_do_not_meet_and_are_released() {
    let (read, write) = (at(8, OpKind::Read, X), at(10, OpKind::Write, X + 4));
    let scripts: Vec<Script> = vec![Box::new([read].into_iter()), Box::new([write].into_iter())];
    let (_, outcome, _) = run(&racing(1, read, write), scripts, false);
    assert_eq!((outcome.end, outcome.progress), (End::Passed, vec![Progress::Reached]));
}

#[test]
fn a_postponed_thread_is_released_before_a_deadline_passes() {
    let (read, write) = (at(8, OpKind::Read, X), at(10, OpKind::Write, X));
    let sleeper = [at(9, OpKind::Sleep, 0), write];
    let scripts: Vec<Script> = vec![Box::new([read].into_iter()), Box::new(sleeper.into_iter())];
    let (lines, _, now) = run(&racing(1, read, write), scripts, false);
    assert_eq!(lines[lines.len() - 3..], [8, 9, 10]);
    assert!(now >= HOUR);
}

#[test]
fn a_spin_that_keeps_winning_does_not_starve_the_loser() {
    let (read, write) = (at(8, OpKind::Read, X), at(10, OpKind::Write, X));
    let mut plan = Plan { patience: 6, ..racing(1, read, write) };
    plan.candidates[0].resolution = Resolution::InOrder;
    let scripts: Vec<Script> =
        vec![Box::new([read; 1000].into_iter()), Box::new([write].into_iter())];
    let (lines, ..) = run(&plan, scripts, false);
    assert!(lines[..100].contains(&10));
}

/// Each candidate that the spinner wins owes it a turn, so it is still owed many when the loser is
/// let go.
#[test]
fn turns_that_a_winner_is_owed_prove_no_livelock() {
    let (read, write) = (at(8, OpKind::Read, X), at(10, OpKind::Write, X));
    for patience in 6..12 {
        let mut plan = Plan { patience, ..racing(1, read, write) };
        plan.candidates[0].resolution = Resolution::InOrder;
        plan.candidates = vec![plan.candidates[0].clone(); 3];
        let is_written = std::rc::Rc::new(std::cell::Cell::new(false));
        let has_seen = is_written.clone();
        let spin = std::iter::repeat(read).take_while(move |_| !has_seen.get());
        let set = std::iter::from_fn(move || {
            is_written.set(true);
            None
        });
        let scripts: Vec<Script> = vec![Box::new(spin), Box::new([write].into_iter().chain(set))];
        assert_eq!(run(&plan, scripts, true).1.end, End::Passed, "with patience {patience}");
    }
}

#[test]
fn a_spin_is_a_livelock_only_if_the_state_repeats_and_then_only_after_every_deadline() {
    let world = World { max_steps: 40_000, ..World::default() };
    let spin = |repeats| {
        let spinner = std::iter::repeat(at(1, OpKind::Read, X));
        let scripts: Vec<Script> =
            vec![Box::new(spinner), Box::new([at(2, OpKind::Sleep, 0)].into_iter())];
        let (_, outcome, now) = run(&Plan::undirected(1, Policy::Pos, world), scripts, repeats);
        (outcome.end, now >= HOUR)
    };
    assert!(matches!(spin(true), (End::Livelock(waiters), true) if waiters.len() == 1));
    assert!(matches!(spin(false), (End::CutShort(spinners), false) if !spinners.is_empty()));
}

fn scripted(script: plan::Script) -> Plan {
    Plan::undirected(1, Policy::Script(Box::new(script)), World::default())
}

/// Two threads that each do the lines from ten times their number, all of them writes.
fn writers() -> Vec<Script> {
    let writer = |first| Box::new((first..first + 4).map(|line| at(line, OpKind::Write, X))) as _;
    vec![writer(10), writer(20)]
}

#[test]
fn the_logged_turns_of_any_run_make_it_again() {
    for random in 0..50 {
        let plan = Plan { logged: true, ..Plan::undirected(random, Policy::Pos, World::default()) };
        let (lines, outcome, _) = run(&plan, writers(), false);
        let turns = outcome.log.unwrap().turns.iter().map(|taken| taken.turn).collect();
        let plan = scripted(plan::Script { turns, ..Default::default() });
        let (again, repeated, _) = run(&plan, writers(), false);
        assert_eq!((again, repeated.schedule), (lines, outcome.schedule));
    }
}

#[test]
fn a_script_skips_what_does_not_apply_and_then_pre_empts_nobody() {
    let turn = |thread, until| Turn { thread: ThreadKey::of_path(&[thread]), until };
    let statement = at(22, OpKind::Write, X).statement.key();
    let reaches = Until::Reaches { statement, occurrence: 0 };
    let turns =
        vec![turn(7, Until::Stuck), turn(2, reaches), turn(2, reaches), turn(1, Until::Steps(2))];
    let plan = scripted(plan::Script { turns, stops: vec![statement], timeless: false });
    let (lines, outcome, _) = run(&plan, writers(), false);
    assert_eq!(lines, [0, 20, 21, 0, 10, 11, 12, 13, 22, 23]);
    let lines = |race: [Act; 2]| race.map(|(_, op)| op.statement.site.0);
    assert_eq!(outcome.meetings[0].data_race().map(lines), Some([10, 22]));
}
