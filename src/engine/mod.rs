//! Virtual threads, each with the operation that it is about to do; who can run; virtual time.
//!
//! The engine keeps state and takes no decision about who runs next. It does no I/O and has no
//! idea how threads are switched.

mod clock;
mod gates;
mod op;
mod rng;
mod spin;
mod thread;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use self::clock::Clock;
pub use self::clock::Nanos;
use self::gates::Gates;
pub use self::op::{Comparison, Op, OpKind, Ordering};
pub use self::rng::{Rng, Stream};
pub use self::thread::{Block, Lineage, Reason, Thread, ThreadId, ThreadKey};
use crate::symbols::Statement;

/// A few threads.
pub type Threads = SmallVec<[ThreadId; 4]>;

/// The threads of one run.
#[derive(Debug)]
pub struct Engine {
    threads: Vec<Thread>,
    /// Exactly the threads that are [`Thread::is_runnable`].
    runnable: Vec<ThreadId>,
    /// Blocked threads by the [`Reason::key`] of what they wait for, apart from gates and time.
    queues: FxHashMap<u64, Threads>,
    gates: Gates,
    /// A gate that has closed or opened, and whose contenders do not know yet.
    moved_gate: Option<(u64, bool)>,
    clock: Clock,
    postponed: usize,
    steps: u64,
    writes: u64,
    early_timeouts: bool,
    /// See [`Self::leave_nothing_to_chance`].
    is_scripted: bool,
    rng: Rng,
}

impl Engine {
    /// An engine with only [`ThreadId::ROOT`], about to start. With `early_timeouts`, a deadline
    /// may pass while other threads could still run.
    pub fn new(seed: u64, early_timeouts: bool) -> Self {
        let mut engine = Self {
            threads: Vec::with_capacity(8),
            runnable: Vec::with_capacity(8),
            queues: FxHashMap::with_capacity_and_hasher(8, FxBuildHasher),
            gates: Gates::default(),
            moved_gate: None,
            clock: Clock::default(),
            postponed: 0,
            steps: 0,
            writes: 0,
            early_timeouts,
            is_scripted: false,
            rng: Rng::new(seed, Stream::Engine),
        };
        engine.spawn(None, Statement::default());
        engine
    }

    /// Lets the caller pick any contender for a lock, and any wait that may time out early.
    pub fn leave_nothing_to_chance(&mut self) {
        self.is_scripted = true;
    }

    /// All threads so far, indexed by id.
    pub fn threads(&self) -> &[Thread] {
        &self.threads
    }

    /// One thread.
    pub fn thread(&self, id: ThreadId) -> &Thread {
        &self.threads[id.index()]
    }

    /// The threads that a strategy may pick, in no particular order.
    pub fn runnable(&self) -> &[ThreadId] {
        &self.runnable
    }

    /// Whether any thread is postponed.
    pub fn any_postponed(&self) -> bool {
        self.postponed > 0
    }

    /// How many steps have been taken.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// How often shared memory has changed or a lock has been taken.
    pub fn writes(&self) -> u64 {
        self.writes
    }

    /// The virtual time.
    pub fn now(&self) -> Nanos {
        self.clock.now()
    }

    /// The earliest moment that a thread waits for.
    pub fn next_deadline(&self) -> Option<Nanos> {
        self.clock.next_deadline()
    }

    /// Whether the thread that waits for that moment waits for nothing else.
    #[inline]
    pub fn next_deadline_ends_a_sleep(&self) -> bool {
        let block = self.clock.next_due().and_then(|id| self.thread(id).block);
        block.is_some_and(|block| block.reason == Reason::Time)
    }

    /// Adds a thread that is about to start.
    pub fn spawn(&mut self, parent: Option<ThreadId>, at: Statement) -> ThreadId {
        let id = ThreadId(self.threads.len() as u32);
        let lineage = parent.map(|parent| self.threads[parent.index()].beget(parent));
        self.threads.push(Thread::new(lineage.unwrap_or_default(), Op::bare(OpKind::Start, at)));
        self.refresh(id);
        id
    }

    /// Ends a thread, and wakes those that wait for that.
    pub fn finish(&mut self, id: ThreadId) {
        self.threads[id.index()].finished = true;
        self.refresh(id);
        self.wake(Reason::Thread(id), usize::MAX);
    }

    /// Sets what the running thread is about to do. True if it should let another thread go first,
    /// because it asks to or because it spins.
    #[inline(always)]
    pub fn announce(&mut self, id: ThreadId, op: Op) -> bool {
        let thread = &mut self.threads[id.index()];
        thread.pending = op;
        thread.spin.step(&op) || matches!(op.kind, OpKind::Yield | OpKind::Preempt)
    }

    /// Says what decides the compare-and-swap that `id` is about to announce, or that it is over.
    #[inline]
    pub fn set_comparison(&mut self, id: ThreadId, comparison: Option<Comparison>) {
        self.threads[id.index()].comparison = comparison;
    }

    /// Makes the request that `id` has just announced wait at a gate: the thread can run only
    /// while the lock is free, as reported by [`Self::set_gate`], so it never meets contention.
    #[inline]
    pub fn announce_gated(&mut self, id: ThreadId, closed: bool) {
        self.settle_gate();
        let Self { gates, threads, rng, is_scripted, .. } = self;
        // A postponed thread must be able to run the moment that it is let go.
        let may_move = |other: ThreadId| !threads[other.index()].postponed && !*is_scripted;
        if let Some(moved) = gates.arrive(id, threads[id.index()].pending.address, rng, may_move) {
            self.set_gated(moved, true);
        }
        if closed {
            self.set_gated(id, true);
        }
    }

    /// Whether the pending operation of `id` is a request that waits at a gate, open or closed.
    pub fn is_at_gate(&self, id: ThreadId) -> bool {
        self.gates.seated(self.thread(id).pending.address).contains(&id)
    }

    /// Notes that the lock at `address` has been taken or freed. Its contenders hear of that at
    /// the next [`Self::settle_gate`]: most locks are free again by then.
    #[inline(always)]
    pub fn set_gate(&mut self, address: u64, closed: bool) {
        match self.moved_gate {
            Some(moved) if moved == (address, !closed) => self.moved_gate = None,
            _ if self.gates.is_empty() => {}
            _ => {
                self.settle_gate();
                self.moved_gate = Some((address, closed));
            }
        }
    }

    /// Makes [`Self::runnable`] reflect every [`Self::set_gate`] so far.
    #[inline(always)]
    pub fn settle_gate(&mut self) {
        if let Some((address, closed)) = self.moved_gate.take() {
            self.move_gate(address, closed);
        }
    }

    fn move_gate(&mut self, address: u64, closed: bool) {
        for &id in self.gates.seated(address) {
            self.threads[id.index()].set_gated(closed);
            refresh(&mut self.threads, &mut self.runnable, id);
        }
    }

    #[inline(always)]
    fn set_gated(&mut self, id: ThreadId, closed: bool) {
        self.threads[id.index()].set_gated(closed);
        self.refresh(id);
    }

    /// Lets a runnable thread do its pending operation.
    #[inline(always)]
    pub fn execute(&mut self, id: ThreadId) {
        self.steps += 1;
        let thread = &mut self.threads[id.index()];
        thread.last_ran = self.steps;
        if let Some(Block { deadline: Some(deadline), .. }) = thread.block {
            self.time_out(id, deadline);
        } else if matches!(thread.pending.kind, OpKind::Lock(_))
            && let Some(admitted) = self.gates.leave(id, thread.pending.address, &mut self.rng)
        {
            // The gate is open, or `id` could not run.
            self.set_gated(admitted, false);
        }
    }

    /// Blocks the running thread until it is woken for `reason`, or `deadline` passes.
    pub fn block(&mut self, id: ThreadId, reason: Reason, deadline: Option<Nanos>) {
        // Only every other wait, or a thread with a periodic timer would never stay asleep.
        let expirable =
            self.early_timeouts && deadline.is_some() && (self.is_scripted || self.rng.one_in(2));
        let thread = &mut self.threads[id.index()];
        thread.block = Some(Block { reason, deadline, expirable, is_overdue: false });
        if let Some(deadline) = deadline {
            self.clock.set(deadline, id);
        }
        if reason != Reason::Time {
            self.queues.entry(reason.key()).or_default().push(id);
        }
        self.refresh(id);
    }

    /// Wakes up to `count` of the threads that wait for `reason`, chosen at random.
    #[inline(always)]
    pub fn wake(&mut self, reason: Reason, count: usize) -> Threads {
        let mut woken = Threads::new();
        if let Some(queue) = self.queues.get_mut(&reason.key()) {
            for _ in 0..count.min(queue.len()) {
                woken.push(queue.swap_remove(self.rng.below(queue.len())));
            }
        }
        for &id in &woken {
            self.unblock(id, false);
        }
        woken
    }

    /// Wakes up to `count` of the threads that wait for `reason`, those of the lowest `rank` first.
    #[cold]
    pub fn wake_in_order(
        &mut self,
        reason: Reason,
        count: usize,
        rank: impl Fn(&Thread) -> usize,
    ) -> Threads {
        let Some(queue) = self.queues.get_mut(&reason.key()) else { return Threads::new() };
        queue.sort_by_cached_key(|id| rank(&self.threads[id.index()]));
        let woken: Threads = queue.drain(..count.min(queue.len())).collect();
        woken.iter().for_each(|&id| self.unblock(id, false));
        woken
    }

    /// Wakes up to `count` of the threads that wait for `reason`. If not all of them can be woken,
    /// `pick` gives an index below the number of those that are left.
    #[cold]
    pub fn wake_picked(
        &mut self,
        reason: Reason,
        count: usize,
        mut pick: impl FnMut(usize) -> usize,
    ) -> Threads {
        let Some(queue) = self.queues.get_mut(&reason.key()) else { return Threads::new() };
        let woken: Threads = match count < queue.len() {
            true => (0..count).map(|_| queue.remove(pick(queue.len()))).collect(),
            false => std::mem::take(queue),
        };
        woken.iter().for_each(|&id| self.unblock(id, false));
        woken
    }

    /// Lets time pass, and ends the waits whose deadlines it reaches.
    #[inline]
    pub fn advance_to(&mut self, time: Nanos) {
        if self.clock.advance_to(time) {
            self.end_due_waits();
        }
    }

    /// Of several threads that are due at once, any may be quick enough to wake another. So a wait
    /// for more than the time then ends only when its thread runs.
    fn end_due_waits(&mut self) {
        let due = self.clock.take_due();
        for &id in &due {
            match &mut self.threads[id.index()].block {
                Some(block) if due.len() > 1 && block.reason != Reason::Time => {
                    (block.expirable, block.is_overdue) = (true, true);
                    self.refresh(id);
                }
                _ => self.expire(id),
            }
        }
    }

    #[cold]
    fn time_out(&mut self, id: ThreadId, deadline: Nanos) {
        self.advance_to(deadline);
        if self.thread(id).block.is_some() {
            self.expire(id);
        }
    }

    fn expire(&mut self, id: ThreadId) {
        self.leave_queue(id);
        self.unblock(id, true);
    }

    /// Wakes one thread that [`Self::block`] has blocked, whatever it waits for.
    pub fn interrupt(&mut self, id: ThreadId) {
        self.leave_queue(id);
        self.unblock(id, false);
    }

    /// True once in `n` times, for what a primitive leaves to chance.
    pub fn one_in(&mut self, n: usize) -> bool {
        self.rng.one_in(n)
    }

    fn leave_queue(&mut self, id: ThreadId) {
        if let Some(Block { reason, .. }) = self.thread(id).block
            && let Some(queue) = self.queues.get_mut(&reason.key())
        {
            queue.retain(|waiter| *waiter != id);
        }
    }

    fn unblock(&mut self, id: ThreadId, timed_out: bool) {
        let thread = &mut self.threads[id.index()];
        if let Some(Block { deadline: Some(deadline), .. }) = thread.block.take() {
            self.clock.cancel(deadline, id);
        }
        thread.timed_out = timed_out;
        self.refresh(id);
    }

    /// Keeps a thread from running although it could, or stops doing so.
    pub fn set_postponed(&mut self, id: ThreadId, postponed: bool) {
        let thread = &mut self.threads[id.index()];
        self.postponed = self.postponed + usize::from(postponed) - usize::from(thread.postponed);
        thread.postponed = postponed;
        self.refresh(id);
    }

    /// Notes that a thread added `delta` to shared memory at `address`. Where the values are not
    /// known, any odd `delta` will do.
    pub fn changed(&mut self, id: ThreadId, address: u64, delta: u64) {
        self.writes += u64::from(delta != 0);
        self.threads[id.index()].spin.changed(address, delta);
    }

    /// Notes that a thread has made `count` plain writes to memory that may be shared.
    #[inline]
    pub fn wrote_plainly(&mut self, id: ThreadId, count: u64) {
        self.writes += u64::from(count != 0);
        self.threads[id.index()].spin.plain_writes += count;
    }

    /// Notes that a thread now holds the lock of `acquired`.
    #[inline]
    pub fn acquire(&mut self, id: ThreadId, acquired: Op) {
        self.writes += 1;
        self.threads[id.index()].held.push(acquired);
    }

    /// Notes a release of the lock at `address`. Guards can be sent, so it may be another
    /// thread's hold that ends.
    #[inline]
    pub fn release(&mut self, id: ThreadId, address: u64) {
        if self.threads[id.index()].held.last().is_some_and(|held| held.address == address) {
            self.threads[id.index()].held.pop();
            return;
        }
        let (before, from) = self.threads.split_at_mut(id.index());
        for thread in from.iter_mut().chain(before) {
            if let Some(index) = thread.held.iter().rposition(|held| held.address == address) {
                thread.held.remove(index);
                return;
            }
        }
    }

    /// Moves `id` behind the other runnable threads, and says how many of those there are.
    pub fn move_behind(&mut self, id: ThreadId) -> usize {
        let Some(slot) = self.thread(id).slot else { return self.runnable.len() };
        let last = self.runnable.len() - 1;
        self.runnable.swap(slot as usize, last);
        self.threads[self.runnable[slot as usize].index()].slot = Some(slot);
        self.threads[id.index()].slot = Some(last as u32);
        last
    }

    #[inline(always)]
    fn refresh(&mut self, id: ThreadId) {
        refresh(&mut self.threads, &mut self.runnable, id);
    }
}

/// Brings `runnable` in line with a change to one thread.
#[inline(always)]
fn refresh(threads: &mut [Thread], runnable: &mut Vec<ThreadId>, id: ThreadId) {
    let thread = &mut threads[id.index()];
    match (thread.slot, thread.is_runnable()) {
        (None, true) => {
            thread.slot = Some(runnable.len() as u32);
            runnable.push(id);
        }
        (Some(slot), false) => {
            thread.slot = None;
            runnable.swap_remove(slot as usize);
            if let Some(moved) = runnable.get(slot as usize) {
                threads[moved.index()].slot = Some(slot);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::symbols::LockMode;

    fn engine_with<const N: usize>() -> (Engine, [ThreadId; N]) {
        let mut engine = Engine::new(1, false);
        let ids = [(); N].map(|()| engine.spawn(Some(ThreadId::ROOT), Statement::default()));
        (engine, ids)
    }

    #[test]
    fn a_wake_up_cancels_the_deadline_and_a_timeout_leaves_the_queue() {
        let (mut engine, [a, b]) = engine_with();
        engine.block(a, Reason::Word(8), Some(1_000_000));
        engine.block(b, Reason::Word(8), Some(9_000_000));
        engine.advance_to(1_000_000);
        assert!(engine.thread(a).timed_out);
        assert_eq!(engine.wake(Reason::Word(8), 2).as_slice(), [b]);
        assert!(!engine.thread(b).timed_out);
        assert_eq!(engine.next_deadline(), None);
    }

    #[test]
    fn close_deadlines_fire_together_and_none_early() {
        let (mut engine, [a, b, c]) = engine_with();
        for (id, deadline) in [(a, 1_000_000), (b, 1_000_500), (c, 2_000_000)] {
            engine.block(id, Reason::Time, Some(deadline));
        }
        engine.advance_to(1_000_000);
        assert_eq!([a, b, c].map(|id| engine.thread(id).is_runnable()), [true, true, false]);
        assert_eq!(engine.now(), 1_000_500);
    }

    #[test]
    fn contenders_run_only_while_their_lock_is_free() {
        let (mut engine, [a, b]) = engine_with();
        let kind = OpKind::Lock(LockMode::Exclusive);
        for id in [a, b] {
            engine.announce(id, Op { kind, statement: Statement::default(), address: 8, size: 4 });
            engine.announce_gated(id, false);
        }
        engine.execute(a);
        engine.set_gate(8, true);
        engine.settle_gate();
        assert_eq!([a, b].map(|id| engine.thread(id).is_runnable()), [true, false]);
        engine.set_gate(8, false);
        engine.settle_gate();
        assert!(engine.runnable().contains(&b));
    }

    #[test]
    fn any_of_a_crowd_can_get_a_lock_first_and_all_get_it() {
        let order = |seed| {
            let mut engine = Engine::new(seed, false);
            engine.finish(ThreadId::ROOT);
            let kind = OpKind::Lock(LockMode::Exclusive);
            for _ in 0..20 {
                let id = engine.spawn(Some(ThreadId::ROOT), Statement::default());
                engine.announce(
                    id,
                    Op { kind, statement: Statement::default(), address: 8, size: 4 },
                );
                engine.announce_gated(id, false);
            }
            assert!(engine.runnable().len() < 20);
            let mut rng = Rng::new(seed, Stream::Strategy);
            let turn = || {
                let id = (!engine.runnable().is_empty()).then(|| rng.pick(engine.runnable()))?;
                engine.execute(id);
                engine.finish(id);
                Some(id)
            };
            std::iter::from_fn(turn).collect::<Vec<_>>()
        };
        let orders: Vec<_> = (0..500).map(order).collect();
        assert!(orders.iter().all(|order| order.len() == 20));
        assert!((1..=20).all(|id| orders.iter().any(|order| order[0] == ThreadId(id))));
    }

    #[test]
    fn keys_follow_the_spawn_path_and_not_the_order_of_creation() {
        let keys = |first: usize| {
            let (mut engine, parents) = engine_with::<2>();
            let mut keys = [ThreadKey(0); 2];
            for index in [first, 1 - first] {
                let child = engine.spawn(Some(parents[index]), Statement::default());
                keys[index] = engine.thread(child).lineage.key;
            }
            keys
        };
        assert_eq!(keys(0), keys(1));
        assert_ne!(keys(0)[0], keys(0)[1]);
    }
}
