//! The life of a virtual thread: its start, its end, and joining it.

use std::io;

use racefuzz_core::engine::{ActorId, ActorKind, Op, OpKind, Reason};

use super::current::{Current, ForHost, current};
use super::execution::{Handle, Phase, VirtualThread};
use super::{Caller, context, locals, unwind};

/// One thread of one run.
#[derive(Clone, Copy, Debug)]
pub struct RunThread {
    /// The run's [`Current::serial`].
    pub run: u64,
    /// The thread's number within the run.
    pub actor: ActorId,
}

impl Current {
    /// Starts a thread with at least `stack_size` bytes of stack, for an actor of this `kind`.
    pub fn spawn(
        self,
        kind: ActorKind,
        name: Option<&str>,
        stack_size: usize,
        main: Box<dyn FnOnce()>,
        at: Caller,
    ) -> io::Result<RunThread> {
        let spawn = Op::bare(OpKind::Spawn, self.statement(at));
        let is_too_many = self.with(|execution| {
            let usage = execution.usage.as_ref().filter(|_| execution.phase == Phase::Running);
            let end = usage?.check_spawn(&execution.run.engine, (execution.running, spawn))?;
            execution.end(end);
            Some(())
        });
        if is_too_many.is_some() {
            self.suspend();
            unwind::unless_fatal();
        }
        // If there is no stack, `main` is dropped here, where its destructors may take steps.
        self.add_thread(stack_size)?;
        Ok(self.with(|execution| {
            execution.thread().has_just_polled = false;
            let actor = match kind {
                ActorKind::Task => {
                    execution.run.spawn_parallel_task(execution.running, spawn.statement)
                }
                _ => execution.run.spawn(Some(execution.running), spawn.statement),
            };
            let thread = &mut execution.threads[actor.index()];
            (thread.main, thread.name) = (Some(main), name.map(String::from));
            if let Some(name) = name.filter(|_| execution.phase == Phase::Running) {
                execution.run.engine.name(actor, name.into());
            }
            RunThread { run: execution.serial, actor }
        }))
    }

    /// Adds the entry for the run's next thread, unless there is no stack or OS thread for it.
    pub(super) fn add_thread(self, stack_size: usize) -> io::Result<()> {
        let run = ForHost(self);
        let prepare = move || {
            run.install();
            locals::destroy_at_exit();
        };
        self.with(|execution| {
            let context = Some(execution.contexts.take(stack_size, prepare)?);
            execution.threads.push(VirtualThread { context, ..VirtualThread::default() });
            Ok(())
        })
    }

    /// The handle by which the program knows the running thread.
    pub fn handle(self) -> Option<Handle> {
        self.with(|execution| execution.thread().handle.clone())
    }

    /// Gives a thread its handle.
    pub fn set_handle(self, actor: ActorId, handle: Handle) {
        self.with(|execution| execution.threads[actor.index()].handle = Some(handle));
    }

    /// The running thread's name.
    pub fn name(self) -> Option<String> {
        self.with(|execution| execution.thread_name())
    }

    /// How many threads the run has started, the root included.
    pub fn thread_count(self) -> usize {
        self.with(|execution| execution.threads.len())
    }

    /// Whether a thread of this run has ended.
    pub fn has_finished(self, actor: ActorId) -> bool {
        self.with(|execution| execution.threads[actor.index()].is_finished)
    }

    /// Waits for a thread of this run to end. In teardown it calls `meanwhile` after each wait,
    /// which may unwind; nothing else here does.
    pub fn join(self, other: ActorId, at: Caller, meanwhile: fn(Self)) {
        let at = self.statement(at);
        let op = Op { address: other.0.into(), ..Op::bare(OpKind::Join, at) };
        if self.has_finished(other) {
            self.offer_invisible(op);
        }
        while !self.has_finished(other) {
            self.block(op, Reason::Actor(other), None);
            meanwhile(self);
        }
        self.with_run(|run, actor| run.record_edge(actor, OpKind::Join, other, at));
    }

    /// Notes that a panic has ended the running thread, and that nobody is bound to join it.
    pub fn fail_thread(self) {
        self.with(|execution| {
            let panic = execution.panics.latest_of(execution.running);
            if let Some(panic) = panic.filter(|_| execution.phase == Phase::Running) {
                execution.run.fail_actor(panic);
            }
        });
    }

    /// Leaves a thread that is being torn down and has no way to go on.
    pub fn give_up(self) -> ! {
        self.unwind_if_over();
        context::suspend_for_ever()
    }
}

/// The whole life of the running thread.
pub(super) fn live() {
    let run = current().expect("a context runs on a host");
    let (actor, start) = run.with_run(|run, actor| (actor, run.engine.actor(actor).pending));
    let (main, is_running) = run.with(|it| (it.thread().main.take(), it.phase == Phase::Running));
    unwind::contain(|| match main {
        _ if !is_running => {}
        Some(main) => main(),
        None => {
            let result = (run.with(|execution| execution.setup.clone()).body)();
            run.with(|execution| execution.result = Some(result));
        }
    });
    run.destroy_locals();
    // Another thread may see all that this one has done, and yet find it unfinished.
    if actor != ActorId::ROOT {
        run.offer_invisible(start);
    }
}
