//! The state of a run's actors: what each is about to do, which are enabled, and the virtual time.
//!
//! The engine takes no decision. A front end tells it what happens, and a scheduler reads it.

mod actor;
mod clock;
mod contenders;
mod locks;
mod op;
mod rng;
mod spin;
mod tasks;
#[cfg(test)]
mod tests;
mod waits;

use rustc_hash::FxHashMap;

pub use self::actor::{Actor, ActorId, ActorKey, ActorKind, Actors, Block, Lineage, Reason, Step};
use self::clock::Clock;
use self::contenders::Contenders;
pub(crate) use self::op::Position;
pub use self::op::{Comparison, Op, OpKind, Ordering};
pub(crate) use self::rng::LazyRng;
pub use self::rng::{Rng, Stream};
pub(crate) use self::spin::Idleness;
use crate::symbols::Statement;

/// Nanoseconds of virtual time since the run began.
pub type Nanos = u64;

/// A deadline further off than this stands for "never".
pub(crate) const HORIZON: Nanos = 24 * 3600 * 1_000_000_000;

/// The work of a system call, of a jump in time, or of the stretch before an [`OpKind::Preempt`]. Other
/// steps are 1.
pub(crate) const LONG_STEP: u64 = 64;

/// The actors of one run.
#[derive(Debug)]
pub struct Engine {
    actors: Vec<Actor>,
    /// Exactly the actors that are [`Actor::is_enabled`].
    enabled: Vec<ActorId>,
    running: ActorId,
    /// Blocked actors by the [`Reason::key`] of what they wait for, apart from mutexes and time.
    queues: FxHashMap<u64, Actors>,
    contenders: Contenders,
    /// A mutex whose contenders do not know yet that it has been taken or freed, and whether it is
    /// now held.
    changed_mutex: Option<(u64, bool)>,
    clock: Clock,
    postponed: usize,
    pub(crate) is_concurrent: bool,
    /// Whether more than one thread has had the program's own code to run.
    pub(crate) is_parallel: bool,
    has_tasks: bool,
    steps: u64,
    writes: u64,
    schedule_hash: u64,
    /// The steps so far, with long stretches between steps counted by their length.
    pub(crate) work: u64,
    /// The work after which the run is cut short.
    pub(crate) max_work: u64,
    /// Whether every contender for a free mutex is enabled, however many there are.
    pub(crate) enables_all_contenders: bool,
    /// Whether the scheduler wants steps to take no time.
    pub(crate) is_time_stopped: bool,
    /// For how long in all actors have been held up while time passed.
    pub(crate) delay: Nanos,
    /// The most of that on which any failure may rest.
    pub(crate) max_delay: Nanos,
    /// Whether a scheduler may go beyond it, for the failures that are bugs after any delay.
    pub allows_long_delays: bool,
}

impl Engine {
    /// An engine with only [`ActorId::ROOT`], about to start.
    pub(crate) fn new(seed: u64) -> Self {
        let mut engine = Self {
            actors: Vec::with_capacity(8),
            enabled: Vec::with_capacity(8),
            running: ActorId::ROOT,
            queues: FxHashMap::default(),
            contenders: Contenders::new(seed),
            changed_mutex: None,
            clock: Clock::default(),
            postponed: 0,
            is_concurrent: false,
            is_parallel: false,
            has_tasks: false,
            steps: 0,
            writes: 0,
            schedule_hash: 0,
            work: 0,
            max_work: u64::MAX,
            enables_all_contenders: false,
            is_time_stopped: false,
            delay: 0,
            max_delay: 0,
            allows_long_delays: false,
        };
        engine.spawn(None, ActorKind::Thread, Statement::default());
        engine
    }

    /// All actors so far, indexed by id.
    #[inline]
    pub fn actors(&self) -> &[Actor] {
        &self.actors
    }

    /// One actor.
    #[inline]
    pub fn actor(&self, id: ActorId) -> &Actor {
        &self.actors[id.index()]
    }

    /// The actors that a scheduler may pick, in no particular order.
    #[inline]
    pub fn enabled(&self) -> &[ActorId] {
        &self.enabled
    }

    /// The actor that took the latest step.
    #[inline]
    pub fn running(&self) -> ActorId {
        self.running
    }

    /// Of `actors`, the one whose last step lies furthest back. To pick it every time is fair.
    pub fn longest_waiting(&self, actors: impl IntoIterator<Item = ActorId>) -> Option<ActorId> {
        actors.into_iter().min_by_key(|&id| (self.actor(id).last_ran, id))
    }

    /// The enabled actors that can go on without a timeout's firing early.
    pub fn free(&self) -> impl Iterator<Item = ActorId> {
        self.enabled.iter().copied().filter(|&id| self.actor(id).is_free())
    }

    /// Whether any actor is postponed.
    #[inline]
    pub fn any_postponed(&self) -> bool {
        self.postponed > 0
    }

    /// Whether the program has spawned an actor, or has come to a `select!` or a timer that could race.
    #[inline]
    pub fn is_concurrent(&self) -> bool {
        self.is_concurrent
    }

    /// How many steps have been taken.
    #[inline]
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// How often shared memory has changed or a lock has been taken.
    pub fn writes(&self) -> u64 {
        self.writes
    }

    /// A hash of the sequence of actors and operations so far.
    pub fn schedule_hash(&self) -> u64 {
        self.schedule_hash
    }

    /// The virtual time.
    #[inline]
    pub fn now(&self) -> Nanos {
        self.clock.now()
    }

    /// The earliest moment that an actor waits for.
    pub fn next_deadline(&self) -> Option<Nanos> {
        self.clock.next_deadline()
    }

    /// Whether the actor that waits for that moment waits for nothing else.
    #[inline]
    pub fn next_deadline_ends_a_sleep(&self) -> bool {
        let block = self.clock.deadlines().next().and_then(|(_, id)| self.actor(id).block);
        block.is_some_and(|block| block.reason == Reason::Time)
    }

    /// Adds an actor that is about to start. One without a parent is not the program's own.
    pub(crate) fn spawn(
        &mut self,
        parent: Option<ActorId>,
        kind: ActorKind,
        at: Statement,
    ) -> ActorId {
        let id = ActorId(self.actors.len() as u32);
        let lineage = parent.map(|parent| self.actors[parent.index()].next_child(parent, kind));
        self.is_concurrent |= parent.is_some();
        self.is_parallel |= parent.is_some() && kind == ActorKind::Thread;
        self.has_tasks |= kind == ActorKind::Task;
        let start = Op::bare(OpKind::Start, at);
        self.actors.push(Actor::new(id, kind, lineage.unwrap_or_default(), start));
        self.refresh(id);
        id
    }

    /// Names an actor for reports.
    pub fn name(&mut self, id: ActorId, name: String) {
        self.actors[id.index()].name = Some(name);
    }

    /// Ends an actor, and wakes those that wait for that.
    pub(crate) fn finish(&mut self, id: ActorId) {
        self.actors[id.index()].finished = true;
        self.refresh(id);
        self.wake_all(Reason::Actor(id));
    }

    /// Sets what the running actor is about to do. True if it should let another actor go first,
    /// because it asks to or because it spins.
    #[inline(always)]
    pub(crate) fn announce(&mut self, id: ActorId, op: Op) -> bool {
        let actor = &mut self.actors[id.index()];
        actor.pending = op;
        actor.spin.step(&op) || matches!(op.kind, OpKind::Yield | OpKind::Preempt)
    }

    /// Says what decides the compare-and-swap that `id` is about to announce, or that it is over.
    #[inline]
    pub fn set_comparison(&mut self, id: ActorId, comparison: Option<Comparison>) {
        self.actors[id.index()].comparison = comparison;
    }

    /// Lets an enabled actor do its pending operation, and gives the work that the step counts as.
    #[inline(always)]
    pub(crate) fn execute(&mut self, id: ActorId) -> u64 {
        let actor = &mut self.actors[id.index()];
        let Op { kind, statement, .. } = actor.pending;
        let work = if matches!(kind, OpKind::Preempt | OpKind::External) { LONG_STEP } else { 1 };
        (self.running, self.steps, self.work) = (id, self.steps + 1, self.work + work);
        (actor.last_ran, actor.steps) = (self.steps, actor.steps.saturating_add(1));
        // Where a loop that calls no hook is pre-empted depends on real time, and changes nothing.
        let site = if kind == OpKind::Preempt { 0 } else { statement.site.0 };
        let step = u64::from(id.0) << 40 | u64::from(kind.code()) << 32 | u64::from(site);
        self.schedule_hash =
            (self.schedule_hash.rotate_left(23) ^ step).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        self.end_wait(id);
        work
    }

    /// Takes an actor that is about to run out of whatever it has been waiting in.
    #[inline(always)]
    fn end_wait(&mut self, id: ActorId) {
        let Actor { pending: Op { kind, address, .. }, block, .. } = *self.actor(id);
        if let Some(Block { deadline: Some(deadline), .. }) = block {
            self.time_out(id, deadline);
        } else if matches!(kind, OpKind::Lock(_))
            && let Some(admitted) = self.contenders.remove(id, address)
        {
            // The mutex is free, or `id` could not have run.
            self.block_on_mutex(admitted, false);
        }
    }

    /// Keeps an actor from being enabled although it could run, or stops doing so.
    pub(crate) fn set_postponed(&mut self, id: ActorId, postponed: bool) {
        let actor = &mut self.actors[id.index()];
        self.postponed = self.postponed + usize::from(postponed) - usize::from(actor.postponed);
        actor.postponed = postponed;
        self.refresh(id);
    }

    /// Notes that an actor added `delta` to shared memory at `address`. Where the values are not
    /// known, any odd `delta` will do.
    pub fn changed(&mut self, id: ActorId, address: u64, delta: u64) {
        self.writes += u64::from(delta != 0);
        self.actors[id.index()].spin.changed(address, delta);
    }

    /// Notes that an actor has made `count` plain writes to memory that may be shared.
    #[inline]
    pub fn wrote_plainly(&mut self, id: ActorId, count: u64) {
        self.writes += u64::from(count != 0);
        self.actors[id.index()].spin.plain_writes += count;
    }

    /// Moves `id`, which must be enabled, to the end of [`Self::enabled`].
    pub(crate) fn move_last(&mut self, id: ActorId) {
        let (slot, last) = (self.slot(id), self.enabled.len() - 1);
        self.enabled.swap(slot, last);
        self.actors[self.enabled[slot].index()].slot = Some(slot as u32);
        self.actors[id.index()].slot = Some(last as u32);
    }

    /// The index of `id` in [`Self::enabled`], where it must be.
    #[inline]
    pub(crate) fn slot(&self, id: ActorId) -> usize {
        self.actor(id).slot.expect("the actor is enabled") as usize
    }

    #[inline(always)]
    fn refresh(&mut self, id: ActorId) {
        refresh(&mut self.actors, &mut self.enabled, id);
    }
}

/// Brings `enabled` in line with a change to one actor.
#[inline(always)]
fn refresh(actors: &mut [Actor], enabled: &mut Vec<ActorId>, id: ActorId) {
    let actor = &mut actors[id.index()];
    match (actor.slot, actor.is_enabled()) {
        (None, true) => {
            actor.slot = Some(enabled.len() as u32);
            enabled.push(id);
        }
        (Some(slot), false) => {
            actor.slot = None;
            enabled.swap_remove(slot as usize);
            if let Some(moved) = enabled.get(slot as usize) {
                actors[moved.index()].slot = Some(slot);
            }
        }
        _ => {}
    }
}
