//! Resuming whichever fiber the engine names, until the run ends.

use std::hash::Hasher;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use racefuzz_core::engine::{ActorId, Nanos};
use racefuzz_core::run::{End, Machine, Next, Outside, Scope, Waiter, WaitsFor, lock_cycle};
use rustc_hash::FxHasher;

use crate::fast_path::HOT;
use crate::fiber::{Context, Fiber};
use crate::heap::Heap;
use crate::kernel::{LEAVE_OUT, Process};
use crate::state::{Interruption, Mode, Runtime, with};
use crate::step::BUDGET;
use crate::{kernel, stub, sys};

pub struct Scheduler {
    has_wrfsbase: bool,
    thread_pointer: usize,
}

impl Scheduler {
    pub fn new() -> Self {
        Self { has_wrfsbase: sys::has_wrfsbase(), thread_pointer: 0 }
    }

    /// Runs fibers until one interrupts, or none is left to run.
    pub fn drive(&mut self) -> Interruption {
        loop {
            let mut context = match with(|runtime| self.switch(runtime)) {
                Ok(context) => context,
                Err(interruption) => return *interruption,
            };
            context.resume();
            Mode::Outside.enter();
            with(|runtime| runtime.now.contexts[runtime.current.index()] = Some(context));
        }
    }

    /// Makes the next thread the current one, and gives its context.
    #[inline(always)]
    fn switch(&mut self, runtime: &mut Runtime) -> Result<Context, Box<Interruption>> {
        let next = runtime.now.successor.take().or_else(|| runtime.decide());
        let Some(thread) = next else {
            return Err(runtime
                .now
                .interruption
                .take()
                .expect("without a thread there is a reason"));
        };
        runtime.current = thread;
        let (handle, is_harness) = (runtime.fiber().lease.handle, runtime.fiber().is_harness);
        runtime.begin_step();
        if std::mem::replace(&mut self.thread_pointer, handle) != handle {
            // SAFETY: the block is that of a donor, which has ended, and this library uses no thread-locals.
            unsafe { sys::set_thread_pointer(handle, self.has_wrfsbase) };
        }
        if is_harness { Mode::Harness } else { Mode::Program }.enter();
        Ok(runtime.now.contexts[thread.index()].take().expect("no fiber is running"))
    }
}

impl Runtime {
    /// Takes the next step's decision on the fiber that has just announced or blocked. True if
    /// that fiber goes on, which saves leaving and entering it.
    #[inline(never)]
    pub fn continues(&mut self) -> bool {
        // A probe compares stacks, so its own work must not be on one.
        if self.now.run.is_detecting_livelock() {
            return false;
        }
        let next = self.decide();
        if next == Some(self.current) {
            self.begin_step();
        } else {
            self.now.successor = next;
        }
        next == Some(self.current)
    }

    /// The thread that takes the next step. If there is none, the interruption says why.
    #[inline(always)]
    fn decide(&mut self) -> Option<ActorId> {
        if self.now.interruption.is_some() {
            return None;
        }
        let mut memory = Memory {
            fibers: &mut self.now.fibers,
            has_blind_spins: self.now.blind_spins > 0,
            statics: &self.statics,
            heap: &self.heap,
            process: &mut self.process,
        };
        let end = match self.now.run.next(&mut memory) {
            Next::Run(thread) => return Some(thread),
            Next::Exited => self.exit_status(),
            Next::Stuck(end) => self.explain(end),
        };
        self.now.interrupt(Interruption::End(end));
        None
    }

    #[inline(always)]
    fn begin_step(&mut self) {
        let is_harness = self.fiber().is_harness;
        HOT.steps.store(HOT.steps.load(Relaxed) + 1, Relaxed);
        HOT.budget.store(if is_harness { i64::MAX } else { BUDGET }, Relaxed);
        HOT.shared_writes.store(0, Relaxed);
        HOT.recording.store(!is_harness && self.now.run.is_recording(), Relaxed);
        stub::SCRUBBING.store(self.now.run.is_detecting_livelock(), Relaxed);
        kernel::intercept();
    }

    fn exit_status(&mut self) -> End {
        let Some((status @ 1.., at)) = self.now.exit else { return End::Passed };
        if self.process.lacks_io_uring() {
            let what = format!(
                "fails after it was denied `io_uring`, which is not controlled; {LEAVE_OUT}"
            );
            return End::Uncontrolled {
                what,
                at: self.now.panics.first().map_or(at, |panic| panic.at),
            };
        }
        let mut panics = std::mem::take(&mut self.now.panics);
        for panic in &mut panics {
            panic.output_end = self.process.output.offset(panic.output_end);
        }
        End::Failed {
            status,
            exit: Some(at).filter(|(thread, _)| !self.now.fibers[thread.index()].is_harness),
            panics,
            verdict: String::from_utf8_lossy(self.process.verdict.kept()).into_owned(),
        }
    }

    /// What it means that no thread can run, given what the engine does not know.
    fn explain(&self, end: End) -> End {
        let (End::Deadlock(waiters) | End::Livelock(waiters)) = &end else { return end };
        let may_yet_wake = |waiter: &&Waiter| match waiter.waits_for {
            WaitsFor::Io => self.process.is_open_to_outside(),
            WaitsFor::WakeUp | WaitsFor::Spinning => self.process.expects_wake_up(),
            WaitsFor::Lock(_) | WaitsFor::Actor(_) => false,
        };
        let excuse = match waiters.iter().find(may_yet_wake) {
            _ if self.process.has_undelivered_signal() => waiters.first().zip(Some(
                "waits while a signal is due for a thread that cannot take it where it waits",
            )),
            waiter => waiter.zip(Some(
                "waits for what only another process or a signal could bring, and that has not come",
            )),
        };
        if let Some((waiter, what)) = excuse.filter(|_| lock_cycle(waiters).is_empty()) {
            return End::Uncontrolled { what: format!("{what}; {LEAVE_OUT}"), at: waiter.at };
        }
        let is_spinning = self.now.fibers.iter().any(|fiber| fiber.blind_spin.is_parked);
        if is_spinning { End::Livelock(waiters.clone()) } else { end }
    }
}

/// The program's memory, while all its threads are stopped.
struct Memory<'a> {
    fibers: &'a mut [Fiber],
    has_blind_spins: bool,
    statics: &'a [Range<usize>],
    heap: &'a Heap,
    process: &'a mut Process,
}

impl Machine for Memory<'_> {
    fn fingerprint(&mut self, scope: Scope) -> u64 {
        let mut hasher = FxHasher::default();
        // SAFETY: each range is mapped, and no fiber is running.
        let mut add = |range: Range<usize>| hasher.write(unsafe { sys::bytes(range) });
        self.fibers.iter().map(Fiber::stack).for_each(&mut add);
        if scope == Scope::Everything {
            self.fibers.iter().map(|fiber| fiber.lease.thread_locals.clone()).for_each(&mut add);
            self.statics.iter().cloned().chain([self.heap.used()]).for_each(add);
            if self.process.mapped > 0 {
                // What the program keeps there is unknown, so its state never counts as repeated.
                hasher.write_u64(HOT.steps.load(Relaxed));
            }
        }
        hasher.finish()
    }

    fn await_outside(&mut self, gap: Option<Nanos>) -> Outside {
        let thread = |index| ActorId(index as u32);
        if self.has_blind_spins {
            let now = self.fingerprint(Scope::Everything);
            if let Some(index) =
                self.fibers.iter_mut().position(|it| it.blind_spin.tries_under(now))
            {
                return Outside::Woke([thread(index)].into_iter().collect());
            }
        }
        self.process.await_outside(gap)
    }

    fn next_timer(&self) -> Option<Nanos> {
        self.process.next_alarm()
    }
}
