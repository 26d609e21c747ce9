//! What a program can do, by trying every schedule on a model of it. This shares nothing with
//! racefuzz, and takes no two operations to commute.

use std::collections::{BTreeSet, HashSet};

use super::program::{LOCKS, Op, Program, VARIABLES};

/// The values that each thread has got.
pub type Logs = Vec<Vec<u32>>;

/// The ways in which a program's runs end.
#[derive(Default)]
pub struct Outcomes {
    pub logs: BTreeSet<Logs>,
    /// Whether the main thread can get stuck.
    pub deadlocks: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
enum Phase {
    #[default]
    Running,
    Waiting(usize),
    Relocking(usize),
    Finished,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Thread {
    next: usize,
    phase: Phase,
    log: Vec<u32>,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct State {
    threads: Vec<Thread>,
    variables: [u32; VARIABLES],
    counts: [u32; LOCKS],
    held: [bool; LOCKS],
    input: u32,
    running: usize,
    /// How many more pre-emptions there may be.
    left: Option<u32>,
    /// How many more spurious wake-ups there may be.
    wake_ups: u32,
}

/// The outcomes of the schedules with at most `bound` pre-emptions. A switch is one if the running
/// thread could go on, and is not about to yield.
pub fn enumerate(program: &Program, bound: Option<u32>) -> Outcomes {
    enumerate_with_wake_ups(program, bound, 0)
}

/// The same with up to so many spurious `wake_ups` in a run.
pub fn enumerate_with_wake_ups(program: &Program, bound: Option<u32>, wake_ups: u32) -> Outcomes {
    let threads = vec![Thread::default(); program.threads.len()];
    let start = |input| {
        let mut state =
            State { threads: threads.clone(), input, left: bound, wake_ups, ..State::default() };
        state.glide(program, 0);
        state
    };
    let (mut outcomes, mut seen) = (Outcomes::default(), HashSet::new());
    let mut open = vec![start(0), start(1)];
    while let Some(state) = open.pop() {
        if !seen.insert(state.clone()) {
            continue;
        }
        let enabled: Vec<_> = (0..threads.len()).filter(|&id| state.can_go(program, id)).collect();
        if enabled.is_empty() {
            outcomes.deadlocks |= state.threads[0].phase != Phase::Finished;
            outcomes.logs.insert(state.threads.iter().map(|thread| thread.log.clone()).collect());
        }
        for (id, thread) in state.threads.iter().enumerate() {
            if let (Phase::Waiting(lock), 1..) = (thread.phase, state.wake_ups) {
                let mut woken = State { wake_ups: state.wake_ups - 1, ..state.clone() };
                woken.threads[id].phase = Phase::Relocking(lock);
                open.push(woken);
            }
        }
        let holds_on =
            enabled.contains(&state.running) && state.op(program, state.running) != Some(Op::Yield);
        for id in enabled {
            let cost = u32::from(holds_on && id != state.running);
            if state.left.is_none_or(|left| left >= cost) {
                let left = state.left.map(|left| left - cost);
                open.extend(State { running: id, left, ..state.clone() }.step(program));
            }
        }
    }
    outcomes
}

impl State {
    fn op(&self, program: &Program, id: usize) -> Option<Op> {
        program.threads[id].get(self.threads[id].next).copied()
    }

    fn can_go(&self, program: &Program, id: usize) -> bool {
        match (self.threads[id].phase, self.op(program, id)) {
            (Phase::Waiting(_) | Phase::Finished, _) => false,
            (Phase::Relocking(lock), _) | (_, Some(Op::Lock(lock))) => !self.held[lock],
            (_, Some(Op::Await(variable))) => self.variables[variable] != 0,
            (_, Some(Op::Join(worker))) => self.threads[worker + 1].phase == Phase::Finished,
            _ => true,
        }
    }

    /// The states after the running thread's next operation.
    fn step(mut self, program: &Program) -> Vec<Self> {
        let id = self.running;
        let op = match (self.threads[id].phase, self.op(program, id)) {
            (Phase::Relocking(lock), _) => {
                self.threads[id].phase = Phase::Running;
                Op::Lock(lock)
            }
            (_, Some(op)) if is_local(op) => {
                self.glide(program, id);
                return vec![self];
            }
            (_, Some(op)) => op,
            (_, None) => {
                self.threads[id].phase = Phase::Finished;
                return vec![self];
            }
        };
        self.perform(id, op);
        if !matches!(op, Op::Wait(_)) {
            self.glide(program, id);
        }
        let (Op::NotifyOne(lock) | Op::NotifyAll(lock)) = op else { return vec![self] };
        let waits = |&other: &usize| self.threads[other].phase == Phase::Waiting(lock);
        let waiters: Vec<_> = (0..self.threads.len()).filter(waits).collect();
        let wake = |woken: &[usize]| {
            let mut state = self.clone();
            woken.iter().for_each(|&other| state.threads[other].phase = Phase::Relocking(lock));
            state
        };
        match op == Op::NotifyOne(lock) && !waiters.is_empty() {
            true => waiters.chunks(1).map(wake).collect(),
            false => vec![wake(&waiters)],
        }
    }

    /// Does the operations that no other thread can notice. The main thread ends with its last.
    fn glide(&mut self, program: &Program, id: usize) {
        while let Some(op) = self.op(program, id).filter(|&op| is_local(op)) {
            self.perform(id, op);
        }
        if id == 0 && self.op(program, id).is_none() {
            self.threads[id].phase = Phase::Finished;
        }
    }

    fn perform(&mut self, id: usize, op: Op) {
        let mut update = |variable: usize, change: &dyn Fn(u32) -> u32| {
            let old = self.variables[variable];
            self.variables[variable] = change(old);
            Some(old)
        };
        let mut length = 1;
        let value = match op {
            Op::Load(variable) | Op::Await(variable) => update(variable, &|old| old),
            Op::Store(variable, value) => update(variable, &|_| value).and(None),
            Op::Add(variable, value) => update(variable, &|old| old + value),
            Op::Exchange(variable, from, to) => {
                update(variable, &|old| if old == from { to } else { old })
            }
            Op::Lock(lock) | Op::Unlock(lock) => {
                self.held[lock] = op == Op::Lock(lock);
                None
            }
            Op::TryLock(lock, skipped) => {
                let was_held = std::mem::replace(&mut self.held[lock], true);
                length += if was_held { skipped } else { 0 };
                Some(was_held.into())
            }
            Op::Count(lock) => {
                self.counts[lock] += 1;
                Some(self.counts[lock])
            }
            Op::Wait(lock) => {
                (self.held[lock], self.threads[id].phase, length) =
                    (false, Phase::Waiting(lock), 0);
                None
            }
            Op::SkipIfZero => {
                length += usize::from(self.threads[id].log.last() == Some(&0));
                None
            }
            Op::Input(count) => Some(self.input % count),
            Op::IsFinished(worker) => {
                Some((self.threads[worker + 1].phase == Phase::Finished).into())
            }
            Op::NotifyOne(_) | Op::NotifyAll(_) | Op::Yield | Op::Join(_) => None,
        };
        self.threads[id].next += length;
        self.threads[id].log.extend(value);
    }
}

fn is_local(op: Op) -> bool {
    matches!(op, Op::Count(_) | Op::SkipIfZero | Op::Input(_))
}
