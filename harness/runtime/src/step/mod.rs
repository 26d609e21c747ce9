//! How a hook stops its thread: for a step, to wait, or for good.
//!
//! The modules here add what may happen to a thread meanwhile: preemption, cancellation and
//! signals.

pub mod budget;
pub mod cancellation;
pub mod delivery;

use std::ffi::c_int;

use racefuzz_core::engine::{Nanos, Op, OpKind, Reason};
use racefuzz_core::run::End;
use racefuzz_core::symbols::Statement;
use racefuzz_core::trace::Event;

use crate::arch::{self, Frame};
use crate::dead_memory::may_be_dead;
use crate::fiber::Place;
use crate::hot::HOT;
use crate::mode::Mode;
use crate::state::{Interruption, Runtime, ThreadRequest, with};
use crate::switch::suspend;

impl Place {
    /// The place of the call that left `frame`.
    #[inline(always)]
    pub fn of(frame: &Frame) -> Self {
        Self { statement: with(|runtime| runtime.sites.statement(frame)), state: frame.state() }
    }

    /// An operation at this place.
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
        self.now.run.engine.wrote_plainly(self.actor, writes);
    }

    /// Announces `op` as the running thread's next step. True if the thread must then [`suspend`].
    #[inline(always)]
    fn announce(&mut self, place: Place, op: Op) -> bool {
        self.settle_request();
        self.prepare_to_stop(place);
        // An operation that is no step counts as a plain access does, so a loop of them is pre-empted.
        self.now.run.announce(self.actor, op) || HOT.spend(1)
    }

    /// Notes that the running thread is past its last request for a lock. After a blocking request
    /// the thread holds the lock even if it never wrote to the lock, since a fair lock is handed
    /// over.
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
        self.now.run.acquire(self.actor, acquired);
    }

    /// Records an operation of the running thread at which it could have been postponed.
    #[inline]
    pub fn record(&mut self, op: Op) {
        if self.records_atomics {
            self.now.run.record(Event::new(self.actor, op));
        }
    }
}

/// Stops the running thread before `op`, until the scheduler picks the thread.
#[inline(always)]
pub fn stop_before(place: Place, op: Op) {
    let stops = with(
        #[inline(always)]
        |runtime| runtime.announce(place, op),
    );
    if stops {
        suspend();
    }
}

/// Stops the running thread before `op`, which asks for a lock. If the engine models that as a
/// mutex, `is_held` says whether it is held now, and the thread is picked only once it is free.
#[inline(always)]
pub fn stop_before_lock(place: Place, op: Op, is_held: Option<bool>) {
    let stops = with(
        #[inline(always)]
        |runtime| {
            let stops = runtime.announce(place, op) || is_held == Some(true);
            if let Some(is_held) = is_held.filter(|_| stops) {
                runtime.now.run.engine.request_mutex(runtime.actor, is_held);
            }
            stops
        },
    );
    if stops {
        suspend();
    }
}

/// Lets the scheduler decide when the running thread does `op`, and records it as done.
pub fn step(place: Place, op: Op) {
    if Mode::now() == Mode::Program {
        stop_before(place, op);
        with(|runtime| runtime.record(op));
    }
}

/// Stops the running thread before an access, if this run takes that optional scheduling point.
#[inline(always)]
pub fn offer_optional(place: Place, kind: OpKind, address: usize, size: usize) -> Op {
    let op = place.op(kind, address, size);
    let stops = with(
        #[inline(always)]
        |runtime| {
            runtime.settle_request();
            runtime.prepare_to_stop(place);
            runtime.now.run.offer_optional(runtime.actor, op)
        },
    );
    if stops {
        suspend();
    }
    op
}

/// Stops the running thread before `op`, which other threads cannot see, if the scheduler asks for
/// that. True if the thread was stopped.
#[inline]
pub fn offer_invisible(place: Place, op: Op) -> bool {
    let stops = Mode::now() == Mode::Program
        && with(|runtime| runtime.now.run.offer_invisible(runtime.actor, op));
    if stops {
        with(|runtime| {
            runtime.settle_request();
            runtime.prepare_to_stop(place);
        });
        suspend();
    }
    stops
}

/// Blocks the running thread, shown as doing `op`. True if it was woken before the deadline. This
/// is no cancellation point.
#[inline(always)]
pub fn block(place: Place, op: Op, reason: Reason, deadline: Option<Nanos>) -> bool {
    with(|runtime| {
        runtime.prepare_to_stop(place);
        runtime.now.run.block(runtime.actor, op, reason, deadline);
    });
    suspend();
    with(|runtime| {
        // An executor's thread waits while tasks run, and the test has then not gone on.
        if !runtime.is_in_executor {
            runtime.now.run.note_end_of_wait(runtime.actor);
        }
        !runtime.now.run.engine.actor(runtime.actor).timed_out
    })
}

/// Stops the running thread for good. The engine must know not to pick it again.
pub fn abandon() -> ! {
    loop {
        suspend();
    }
}

/// Stops the main fiber for the snapshot. This call returns once in each run.
pub fn reach_snapshot(test: Option<ThreadRequest>) {
    // Switching fibers pushes a few registers.
    let in_use = arch::stack_pointer() - 256;
    with(|runtime| runtime.now.interrupt(Interruption::Snapshot(in_use, test)));
    suspend();
}

/// Ends the program with `status`, once its other threads have had a moment.
pub fn exit_program(statement: Statement, status: c_int) -> ! {
    with(|runtime| {
        let at = runtime.fault(statement);
        runtime.now.exit.get_or_insert((status & 0xff, at));
        runtime.now.run.exit(runtime.actor);
        if status == 0 && runtime.fiber().is_harness {
            runtime.now.run.outlive_test();
        }
    });
    abandon()
}

/// Ends the run.
pub fn end_run(end: End) -> ! {
    with(|runtime| runtime.now.interrupt(Interruption::End(end)));
    abandon()
}

/// Ends the run, because the running thread does `what`, which cannot be controlled.
pub fn refuse(statement: Statement, what: String) -> ! {
    end_run(End::Uncontrolled { what, at: with(|runtime| runtime.fault(statement)) })
}

/// Ends the run as a crash.
pub fn crash(statement: Statement, what: String) -> ! {
    end_run(End::Crash { what, at: with(|runtime| runtime.fault(statement)) })
}

/// Ends the run if the access that the running thread is about to make touches dead memory.
#[inline(always)]
pub fn check_live(frame: &Frame, kind: OpKind, address: usize, size: usize) {
    if may_be_dead(address, size) {
        end_if_dead(Place::of(frame).op(kind, address, size));
    }
}

/// [`check_live`] for a caller that has its `op` already.
#[inline(always)]
pub fn check_op_live(op: Op) {
    if may_be_dead(op.address as usize, op.size as usize) {
        end_if_dead(op);
    }
}

#[cold]
fn end_if_dead(op: Op) {
    if let Some(end) = with(|runtime| runtime.use_of_dead_memory(op)) {
        end_run(end);
    }
}
