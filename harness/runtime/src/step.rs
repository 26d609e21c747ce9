//! How a hook stops its thread: for a step, to wait, or for good.

use racefuzz_core::engine::{Nanos, Op, OpKind, Reason};
use racefuzz_core::run::End;
use racefuzz_core::symbols::Statement;
use racefuzz_core::trace::Event;

use crate::fast_path::HOT;
use crate::fiber::suspend;
use crate::heap;
use crate::hooks::{cancel_if_asynchronous, cancellable_wait};
use crate::kernel::hear_if_spinning;
use crate::state::{Interruption, Mode, Runtime, with};
use crate::stub::Frame;

/// How many hooks a thread may pass between two steps. It may be spinning on plain memory.
pub const BUDGET: i64 = 1024;

/// Where the running thread is.
#[derive(Clone, Copy)]
pub struct Place {
    pub statement: Statement,
    /// See [`Frame::state`].
    pub state: usize,
}

impl Place {
    /// At the call that left `frame`.
    #[inline(always)]
    pub fn of(frame: &Frame) -> Self {
        Self { statement: with(|runtime| runtime.sites.statement(frame)), state: frame.state() }
    }

    /// An operation there.
    pub fn op(self, kind: OpKind, address: usize, size: usize) -> Op {
        let size = size.try_into().unwrap_or(u32::MAX);
        Op { kind, statement: self.statement, address: address as u64, size }
    }
}

impl Runtime {
    /// Brings the engine up to date with the running thread, which is about to stop at `place`.
    #[inline]
    pub fn prepare_to_stop(&mut self, place: Place) {
        self.fiber().state = place.state;
        let writes = HOT.take_shared_writes();
        self.now.run.engine.wrote_plainly(self.current, writes);
    }

    /// Announces `op` as the running thread's next step. It must then [`suspend`].
    #[inline(always)]
    pub fn announce(&mut self, place: Place, op: Op) {
        self.settle_request();
        self.prepare_to_stop(place);
        self.now.run.announce(self.current, op);
    }

    /// Notes that the running thread is past its last request for a lock. If that was a blocking
    /// one, it holds the lock even if it never wrote to it: a fair lock is handed over.
    #[inline(always)]
    pub fn settle_request(&mut self) {
        if let Some((request @ Op { kind: OpKind::Lock(_), .. }, false)) = self.fiber().request {
            self.acquired(request);
        }
        self.fiber().request = None;
    }

    /// Notes that the running thread's `request` has succeeded.
    #[inline(always)]
    pub fn acquired(&mut self, request: Op) {
        let (OpKind::Lock(mode) | OpKind::TryLock(mode)) = request.kind else { return };
        let acquired = Op { kind: OpKind::Acquired(mode), ..request };
        self.fiber().request = Some((request, true));
        self.now.run.acquire(self.current, acquired);
    }

    /// Records an operation of the running thread at which it could have been held.
    #[inline]
    pub fn record(&mut self, op: Op) {
        if HOT.is_recording() {
            self.now.run.record(Event::new(self.current, op));
        }
    }
}

/// Lets the scheduler decide when the running thread does `op`, and records it as done.
pub fn step(place: Place, op: Op) {
    if Mode::now() == Mode::Program {
        with(|runtime| runtime.announce(place, op));
        suspend();
        with(|runtime| runtime.record(op));
    }
}

/// Stops the running thread before `op` if that is a step, as it is only in some explicit runs.
#[inline]
pub fn offer_invisible(place: Place, op: Op) -> bool {
    let stops = Mode::now() == Mode::Program
        && with(|runtime| runtime.now.run.offer_invisible(runtime.current, op));
    if stops {
        with(|runtime| {
            runtime.settle_request();
            runtime.prepare_to_stop(place);
        });
        suspend();
    }
    stops
}

/// Counts `cost` against the running thread's budget, for something that is no step.
#[inline]
pub fn spend(frame: &Frame, address: usize, cost: i64) {
    if HOT.spend(cost) && Mode::now() == Mode::Program {
        preempt(Place::of(frame), address);
    }
}

/// The same where the place is known already.
#[inline]
pub fn spend_at(place: Place, cost: i64) {
    if HOT.spend(cost) && Mode::now() == Mode::Program {
        preempt(place, 0);
    }
}

#[cold]
fn preempt(place: Place, address: usize) {
    hear_if_spinning(place);
    with(|runtime| {
        runtime.prepare_to_stop(place);
        runtime.now.run.announce(runtime.current, place.op(OpKind::Preempt, address, 0));
    });
    suspend();
    cancel_if_asynchronous(place);
}

/// Blocks the running thread, shown as doing `op`. True if it was woken before the deadline.
///
/// A sleep or a wait for I/O is a cancellation point, and does not return if the thread is cancelled.
#[inline(always)]
pub fn wait(place: Place, op: Op, reason: Reason, deadline: Option<Nanos>) -> bool {
    match reason {
        Reason::Time | Reason::Io(_) => cancellable_wait(place, op, reason, deadline),
        _ => block(place, op, reason, deadline),
    }
}

/// The same, whatever requests for cancellation there are.
#[inline(always)]
pub fn block(place: Place, op: Op, reason: Reason, deadline: Option<Nanos>) -> bool {
    with(|runtime| {
        runtime.prepare_to_stop(place);
        runtime.now.run.block(runtime.current, op, reason, deadline);
    });
    suspend();
    with(|runtime| !runtime.now.run.engine.actor(runtime.current).timed_out)
}

/// Stops the running thread for good. The engine must know not to pick it again.
pub fn abandon() -> ! {
    loop {
        suspend();
    }
}

/// Ends the run.
pub fn end_run(end: End) -> ! {
    with(|runtime| runtime.now.interrupt(Interruption::End(end)));
    abandon()
}

/// Ends the run, because the running thread does `what`, which cannot be controlled.
pub fn refuse(statement: Statement, what: String) -> ! {
    end_run(End::Uncontrolled { what, at: with(|runtime| runtime.act(statement)) })
}

/// Ends the run as a crash.
pub fn crash(statement: Statement, what: String) -> ! {
    end_run(End::Crash { what, at: with(|runtime| runtime.act(statement)) })
}

/// Ends the run if the access that the running thread is about to make touches freed memory.
#[inline(always)]
pub fn check_live(frame: &Frame, kind: OpKind, address: usize, size: usize) {
    if heap::is_freed(address, size) {
        report_freed(Place::of(frame).op(kind, address, size));
    }
}

/// Ends the run, since the running thread's `op` touches freed memory.
#[cold]
pub fn report_freed(op: Op) {
    if let Some(block) = heap::freed_block(op.address as usize, op.size as usize) {
        let (allocation, free) = block.history();
        end_run(End::Freed { access: (with(|runtime| runtime.current), op), free, allocation });
    }
}
