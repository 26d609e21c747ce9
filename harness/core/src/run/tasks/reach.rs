//! Which ready tasks the scheduler may pick, and which thread then seeks the one it has.

use smallvec::SmallVec;

use super::state::{
    ExecutorId, Future, FutureId, HostId, Poll, Purpose, Queueing, Seek, Stop, Tasks,
};
use crate::engine::{ActorId, OpKind, Reason};
use crate::run::Run;

/// A sampler picks among so many tasks at the head of a queue. A step then costs no more with a
/// thousand ready tasks than with a few, and those that are passed over go to the back.
const WINDOW: usize = 16;

/// A ready task is starved once there have been so many wake-ups for each task that lives.
const PATIENCE: u64 = 8;

/// Unscheduled code that is pre-empted so often without an offer may be waiting for the program. It
/// then takes its turns like any other code.
const MAX_PREEMPTIONS: u32 = 256;

/// A walk over the futures that one thread could poll next.
struct Walk<'a, F> {
    tasks: &'a Tasks,
    thread: ActorId,
    window: usize,
    visit: F,
}

impl<F: FnMut(FutureId)> Walk<'_, F> {
    fn host(&mut self, host: HostId) {
        let tasks = self.tasks;
        if let Some(Stop::Gate(offered)) = tasks[host].stop {
            self.future(offered);
            if !tasks.is_driven_by(offered, host) {
                return tasks[offered].executor.into_iter().for_each(|it| self.executor(it));
            }
        }
        for frame in tasks[host].linked_frames() {
            match frame.purpose {
                Purpose::Drive { executor, .. } => self.executor(executor),
                Purpose::Poll(Poll { future, is_linked, .. }) => {
                    if tasks[future].is_aside {
                        self.woken(future);
                    }
                    let own = tasks[future].executor.filter(|_| !is_linked);
                    own.into_iter().for_each(|executor| self.executor(executor));
                }
                Purpose::BlockOn { future, beside } => {
                    if !tasks[future].is_polled && tasks[future].queueing != Queueing::Offered {
                        self.future(future);
                    }
                    beside.into_iter().for_each(|executor| self.executor(executor));
                }
                _ => {}
            }
        }
    }

    fn executor(&mut self, executor: ExecutorId) {
        let tasks = self.tasks;
        for &id in tasks[executor].queue.iter().take(self.window) {
            if !tasks[id].is_polled && tasks[id].bound_to.is_none_or(|only| only == self.thread) {
                self.future(id);
            }
        }
    }

    fn future(&mut self, id: FutureId) {
        let future = &self.tasks[id];
        if !future.is_polled && !matches!(future.queueing, Queueing::Idle | Queueing::Held) {
            self.woken(id);
            future.inner.iter().for_each(|&executor| self.executor(executor));
        }
    }

    fn woken(&mut self, id: FutureId) {
        if self.tasks[id].ready.is_some() && !self.tasks[id].is_lost {
            (self.visit)(id);
        }
    }
}

impl Tasks {
    /// Calls `visit`, at least once, for each ready future that the thread of `host` could poll next.
    fn walk(&self, host: HostId, window: usize, visit: impl FnMut(FutureId)) {
        Walk { tasks: self, thread: self[host].thread, window, visit }.host(host);
    }

    /// Adds the futures that `host` may poll to [`Self::reachable`].
    ///
    /// One that has yielded is left out while another has been ready for longer. If `a` spawns `b` and
    /// yields, `b` goes first. If `b` then yields in the same round, either may go on.
    fn reach_from(&mut self, host: HostId, window: usize) {
        let mut reachable = std::mem::take(&mut self.reachable);
        let start = reachable.len();
        self.walk(host, window, |future: FutureId| {
            if reachable[start..].iter().all(|&(known, _)| known != future) {
                reachable.push((future, host));
            }
        });
        let since = |has_yielded: bool| {
            let futures = reachable[start..].iter().map(|&(future, _)| &self[future]);
            futures
                .filter(|it| it.yielded_in.is_some() == has_yielded)
                .map(|it| it.ready_since)
                .min()
        };
        let Some(first_yield) = since(true) else {
            self.reachable = reachable;
            return;
        };
        if since(false).is_some_and(|other| other < first_yield) {
            reachable
                .extract_if(start.., |&mut (it, _)| self[it].yielded_in.is_some())
                .for_each(drop);
        } else {
            let (oldest, limit) = self.oldest(host);
            let round = oldest.and_then(|oldest| self[oldest].yielded_in);
            let must_wait = |id: FutureId| {
                let Future { yielded_in, ready_since, .. } = self[id];
                yielded_in.is_some() && (yielded_in != round || ready_since > limit)
            };
            reachable
                .extract_if(start.., |&mut (it, _)| must_wait(it) || Some(it) == oldest)
                .for_each(drop);
            // The oldest may lie outside the window, and all those inside may be waiting for it.
            reachable.extend(oldest.filter(|&it| self[it].is_aside).map(|future| (future, host)));
        }
        self.reachable = reachable;
    }

    /// Of the futures that `host` could go on with, the one that has been ready for longest. Also gives
    /// since when the oldest of those has been ready that did not yield in the same round as that one.
    fn oldest(&self, host: HostId) -> (Option<FutureId>, u64) {
        let stopped = self[host].top().future.filter(|_| self[host].stop == Some(Stop::Await));
        let mut all: SmallVec<[FutureId; WINDOW]> = stopped.into_iter().collect();
        self.walk(host, usize::MAX, |future| all.push(future));
        let oldest = all.iter().copied().min_by_key(|&future| self[future].ready_since);
        let round = oldest.and_then(|oldest| self[oldest].yielded_in);
        let others = all.iter().map(|&future| &self[future]).filter(|it| it.yielded_in != round);
        (oldest, others.map(|future| future.ready_since).min().unwrap_or(u64::MAX))
    }
}

impl Run {
    /// A thread that goes on before the scheduler is asked, if there is one.
    pub(in crate::run) fn resume_unscheduled(&mut self) -> Option<ActorId> {
        // The scheduler may have picked none of the tasks that were enabled for it.
        self.disable_reachable(None);
        for host in (0..self.tasks.hosts.len()).map(HostId) {
            let (thread, top) = (self.tasks[host].thread, self.tasks[host].top());
            match self.tasks[host].stop {
                // Another thread has shut the task down.
                Some(Stop::Gate(offered)) if self.tasks[offered].has_ended => {
                    self.tasks[host].stop = None;
                    self.take_up(top.actor, top.future);
                    return Some(thread);
                }
                Some(_) => continue,
                None => {}
            }
            let actor = self.engine.actor(top.actor);
            if !actor.is_free() || !actor.is_in_executor && !self.tasks[host].is_passing {
                continue;
            }
            let preemptions = &mut self.tasks[host].preemptions;
            match actor.pending.kind {
                OpKind::Yield => continue,
                OpKind::Preempt if *preemptions >= MAX_PREEMPTIONS => continue,
                OpKind::Preempt => *preemptions += 1,
                OpKind::Wait | OpKind::External => *preemptions = 0,
                _ => {}
            }
            self.engine.execute_unscheduled(top.actor);
            return Some(thread);
        }
        None
    }

    /// Enables the ready tasks that a stopped thread could get to, for the scheduler to pick among.
    pub(in crate::run) fn enable_reachable(&mut self) {
        if let Some(Seek { future, .. }) = self.tasks.seek.take() {
            self.tasks[future].is_lost = true;
        }
        self.tasks.turn = None;
        let window = if self.needs.is_systematic { usize::MAX } else { WINDOW };
        for host in (0..self.tasks.hosts.len()).map(HostId) {
            self.tasks[host].is_passing = false;
            if self.tasks[host].stop.is_some() {
                self.tasks.reach_from(host, window);
            }
        }
        if !self.needs.is_systematic {
            self.keep_fair();
        }
        for &(future, _) in &self.tasks.reachable {
            self.engine.set_aside(self.tasks[future].actor, None);
        }
    }

    /// Leaves only the tasks that have been passed over for long, if there are any. Executors promise that
    /// a ready task is polled in the end, and a sampler by priorities would starve it.
    fn keep_fair(&mut self) {
        let mut reachable = std::mem::take(&mut self.tasks.reachable);
        let patience = PATIENCE * (self.tasks.by_key.len() as u64).max(WINDOW as u64);
        let is_starved = |&(future, _): &(FutureId, HostId)| {
            let Future { actor, ready_since, .. } = self.tasks[future];
            self.tasks.wakes - ready_since > patience && !self.engine.actor(actor).postponed
        };
        if reachable.iter().any(is_starved) {
            reachable.retain(is_starved);
        }
        self.tasks.reachable = reachable;
    }

    /// Undoes [`Self::enable_reachable`]. Gives the future of `picked` if it was among those, with the
    /// thread that should poll it.
    fn disable_reachable(&mut self, picked: Option<ActorId>) -> Option<(FutureId, HostId)> {
        let mut reachable = std::mem::take(&mut self.tasks.reachable);
        // A thread that is offered the task is best, and one that must suspend another is worst.
        let cost = |&(future, host): &(FutureId, HostId)| match self.tasks[host].stop {
            Some(Stop::Gate(offered)) => u8::from(offered != future),
            _ => 2,
        };
        let ways = reachable.iter().filter(|(future, _)| Some(self.tasks[*future].actor) == picked);
        let best = ways.copied().min_by_key(cost);
        for (future, _) in reachable.drain(..) {
            self.engine.set_aside(self.tasks[future].actor, Some(Reason::Executor));
        }
        self.tasks.reachable = reachable;
        best
    }

    /// The thread that takes the step of `picked`. If that is a task which no thread is polling, the
    /// thread begins to seek it.
    pub(in crate::run) fn dispatch(&mut self, picked: ActorId) -> ActorId {
        self.tasks.turn = Some(picked);
        if picked == ActorId::ROOT && self.engine.actor(picked).pending.kind.is_wait() {
            self.panics.test_goes_on();
        }
        let Some((future, host)) = self.disable_reachable(Some(picked)) else {
            let host = self.tasks.hosts.iter().find(|host| host.top().actor == picked);
            return host.map_or(picked, |host| host.thread);
        };
        let (thread, top) = (self.tasks[host].thread, self.tasks[host].top());
        self.tasks.seek = Some(Seek { future, thread });
        self.tasks[host].is_passing = true;
        if self.tasks[host].stop.take_if(|stop| *stop != Stop::Await).is_some() {
            self.take_up(top.actor, top.future);
        }
        thread
    }
}
