//! Keeping loops from making a search endless.
//!
//! An actor *repeats* once it has come to one operation more often than the loop bound with no net
//! effect on shared memory, or more than [`LONG_LOOP`] times with whatever effect. While it repeats
//! it is never pre-empted: all those operations are one step, a *folded loop*. A back-off before
//! parking thus costs the search one step more.
//!
//! A function that is called several times looks the same, but each call may matter in its own way.
//! So a loop that ends unaided within [`LONG_LOOP`] iterations, and never yields, is *short*: the
//! search begins again, with a bound for its operations that takes in every iteration.
//!
//! If a folded loop outlasts the prefix's spin limit, the actor is taken to *wait*. It is not
//! chosen until another changes something that the loop accessed, or nothing else can run. A folded
//! loop that ends in waiting ends no other actor's wait, or two that poll one mutex would take
//! turns for ever. The one exception is [`Loops::retry`].
//!
//! All this depends only on the actor's own operations, and so is the same in equivalent schedules.

use rustc_hash::{FxHashMap, FxHashSet};

use super::prefix::SchedulePrefix;
use crate::engine::{Actor, ActorId, OpKind, Position};
use crate::footprint::{Access, Footprint};
use crate::symbols::Site;

/// How many iterations of a loop that has an effect are steps of their own.
pub const LONG_LOOP: u32 = 64;

fn position(actor: &Actor) -> Position {
    // The address of a pre-emption is that of whichever access used up the actor's budget.
    let op = &actor.pending;
    (op.statement.site, if op.kind == OpKind::Preempt { 0 } else { op.address })
}

/// An actor's visits to one position with one effect.
#[derive(Clone, Copy, Default)]
struct IdleVisits {
    count: u32,
    /// The time slice of the latest visit.
    slice: Option<u32>,
}

#[derive(Default)]
struct LoopState {
    /// The sites that the actor has been at. Each new one is progress, after which [`LONG_LOOP`]
    /// counts afresh; there are only so many.
    sites: FxHashSet<Site>,
    repeats: bool,
    /// Which iteration it is in, unless the loop is long.
    iteration: Option<u16>,
    /// The time slice in which it has done the whole iteration before this one, if there is one.
    alone_in: Option<u32>,
    /// What its last folded loop accessed, from when it is taken to wait until its next step.
    watch: Option<Footprint>,
    waits: bool,
    /// Whether it has had its one further try in this loop; see [`Loops::retry`].
    has_retried: bool,
}

pub struct Loops {
    bound: u16,
    spin_limit: u32,
    short: FxHashMap<Site, u16>,
    visits: FxHashMap<(ActorId, Position, usize), u32>,
    idle_visits: FxHashMap<(ActorId, Position, u64), IdleVisits>,
    states: Vec<LoopState>,
    /// What the loops that were taken to wait have written.
    churned: Footprint,
}

impl Loops {
    pub fn new(prefix: &SchedulePrefix) -> Self {
        let (visits, idle_visits, states, churned) = Default::default();
        let short = prefix.short_loops.iter().copied().collect();
        let SchedulePrefix { loop_bound: bound, spin_limit, .. } = *prefix;
        Self { bound, spin_limit, short, visits, idle_visits, states, churned }
    }

    fn state(&mut self, id: ActorId) -> &mut LoopState {
        self.states.resize_with(self.states.len().max(id.index() + 1), LoopState::default);
        &mut self.states[id.index()]
    }

    /// Notes that `actor` has come to its pending operation, or to its end, in `slice`.
    pub fn arrive(&mut self, id: ActorId, actor: &Actor, slice: Option<u32>) {
        let position @ (site, _) = position(actor);
        let sites = &mut self.state(id).sites;
        sites.insert(site);
        let progress = sites.len();
        let visits = self.visits.entry((id, position, progress)).or_default();
        *visits = visits.saturating_add(1);
        let (mut iteration, mut alone_in) = (None, None);
        if *visits <= LONG_LOOP.max(self.bound.into()) {
            let idle = self.idle_visits.entry((id, position, actor.effect())).or_default();
            alone_in = slice.filter(|_| idle.slice == slice);
            *idle = IdleVisits { count: idle.count + 1, slice };
            iteration = u16::try_from(idle.count).ok();
        }
        let bound = self.short.get(&site).copied().unwrap_or(self.bound);
        let state = self.state(id);
        state.repeats = !actor.finished && iteration.is_none_or(|iteration| iteration > bound);
        (state.iteration, state.alone_in) = (iteration, alone_in);
        state.has_retried &= state.repeats;
    }

    /// The step that `actor` is about to take in `slice`, if it repeats.
    pub fn fold(&mut self, id: ActorId, actor: &Actor, slice: Option<u32>) -> Option<FoldedLoop> {
        let LoopState { repeats, iteration, alone_in, .. } = *self.state(id);
        let locks = actor.held.len();
        let mut folded = repeats.then(|| FoldedLoop {
            start: position(actor),
            locks_at_start: locks,
            fewest_locks: locks,
            length: 0,
            iterations: (slice.is_some() && alone_in == slice).then(Vec::new),
        })?;
        folded.count_iteration(actor, iteration);
        Some(folded)
    }

    /// Adds the pending operation of `actor` to its `folded` loop. True if the actor should be
    /// taken to wait before that operation.
    pub fn is_spent(&self, folded: &mut FoldedLoop, id: ActorId, actor: &Actor) -> bool {
        folded.count_iteration(actor, self.states[id.index()].iteration);
        folded.is_spent(actor, self.spin_limit)
    }

    pub fn repeats(&self, id: ActorId) -> bool {
        self.states.get(id.index()).is_some_and(|state| state.repeats)
    }

    pub fn waits(&self, id: ActorId) -> bool {
        self.states.get(id.index()).is_some_and(|state| state.waits)
    }

    /// Takes an actor to wait for a change to `watch`.
    pub fn begin_wait(&mut self, id: ActorId, watch: Footprint) {
        watch.accesses().iter().filter(|it| it.writes).for_each(|&write| self.churned.add(write));
        let state = self.state(id);
        (state.watch, state.waits) = (Some(watch), true);
    }

    /// Whether a loop that was taken to wait has written to the memory of `access`.
    pub fn has_churned(&self, access: Access) -> bool {
        self.churned.accesses().iter().any(|write| write.overlaps(access))
    }

    /// Ends the waits that a step with this footprint has an effect on.
    pub fn end_waits(&mut self, footprint: &Footprint) {
        for state in &mut self.states {
            state.waits &= !state.watch.as_ref().is_some_and(|watch| footprint.affects(watch));
        }
    }

    /// Hears of a step that an actor takes although it waits. It may have been stopped inside a spin lock
    /// of the program's own, so each actor that waits for what it has changed gets one more try.
    pub fn retry(&mut self, footprint: &Footprint) {
        for state in self.states.iter_mut().filter(|it| it.waits && !it.has_retried) {
            state.has_retried = state.watch.as_ref().is_some_and(|watch| footprint.affects(watch));
            state.waits = !state.has_retried;
        }
    }

    /// Lets an actor go on, and gives what it was watching, if anything.
    pub fn resume(&mut self, id: ActorId) -> Option<Footprint> {
        let state = self.state(id);
        state.waits = false;
        state.watch.take()
    }
}

/// The step of an actor that repeats.
pub struct FoldedLoop {
    start: Position,
    locks_at_start: usize,
    fewest_locks: usize,
    length: u32,
    /// The iterations of each of its operations, for as long as the loop may be a short one.
    iterations: Option<Vec<(Site, u16)>>,
}

impl FoldedLoop {
    fn count_iteration(&mut self, actor: &Actor, iteration: Option<u16>) {
        let op = &actor.pending;
        match (&mut self.iterations, iteration) {
            (Some(iterations), Some(iteration))
                if op.kind != OpKind::Yield && u32::from(iteration) <= LONG_LOOP =>
            {
                iterations.push((op.statement.site, iteration));
            }
            _ => self.iterations = None,
        }
    }

    /// The iterations of each operation if the loop, which has ended by itself, is a short one.
    pub fn into_short_loop(self) -> Vec<(Site, u16)> {
        self.iterations.filter(|_| self.length > 0).unwrap_or_default()
    }

    fn is_spent(&mut self, actor: &Actor, spin_limit: u32) -> bool {
        let locks = actor.held.len();
        (self.length, self.fewest_locks) = (self.length + 1, self.fewest_locks.min(locks));
        // The actor should hold no lock while it waits, and whole iterations leave memory as it was.
        let is_good_place = locks == self.fewest_locks
            && (position(actor) == self.start || locks < self.locks_at_start);
        self.length >= spin_limit && (is_good_place || self.length / 2 >= spin_limit)
    }
}
