//! The life of a virtual thread: its start, its thread-locals, its end.

use std::any::Any;
use std::io;
use std::rc::Rc;

use racefuzz_core::engine::{ActorId, Op, OpKind, Reason};

use super::execution::{Execution, Handle, Local, Phase, StateRef, VirtualThread, with};
use super::{Caller, Current, current, panics, teardown};

/// One thread of one run.
#[derive(Clone, Copy, Debug)]
pub struct RunThread {
    run: u64,
    /// Its number within the run.
    pub thread: ActorId,
}

impl Current {
    /// Tells this run from every other in the process.
    pub fn serial(self) -> u64 {
        with(|execution| execution.serial)
    }

    /// Starts a thread with at least `stack_size` bytes of stack.
    pub fn spawn(
        self,
        name: Option<&str>,
        stack_size: usize,
        main: Box<dyn FnOnce()>,
        at: Caller,
    ) -> io::Result<RunThread> {
        let spawn = Op::bare(OpKind::Spawn, self.statement(at));
        let is_too_many = with(|execution| {
            let limits = execution.limits.filter(|_| execution.phase == Phase::Running);
            limits.is_some_and(|limits| execution.exceeds_threads(limits, spawn))
        });
        if is_too_many {
            current::suspend();
            teardown::unwind();
        }
        // If there is no stack, `main` must be dropped where its destructors may take steps.
        let mut main = Some(main);
        with(|execution| {
            execution.add_thread(name, stack_size, &mut main)?;
            execution.thread().has_just_looked = false;
            let thread = execution.run.spawn(Some(execution.running), spawn.statement);
            if let Some(name) = name.filter(|_| execution.phase == Phase::Running) {
                execution.run.engine.name(thread, name.into());
            }
            Ok(RunThread { run: execution.serial, thread })
        })
    }

    /// The handle by which the program knows the running thread.
    pub fn handle(self) -> Option<Handle> {
        with(|execution| execution.thread().handle.clone())
    }

    /// Gives a thread its handle.
    pub fn set_handle(self, thread: ActorId, handle: Handle) {
        with(|execution| execution.threads[thread.index()].handle = Some(handle));
    }

    /// The running thread's name.
    pub fn name(self) -> Option<String> {
        with(|execution| execution.thread().name.clone())
    }

    /// Whether `thread` belongs to this run.
    pub fn owns(self, thread: RunThread) -> bool {
        thread.run == self.serial()
    }

    /// Whether a thread of this run has ended.
    pub fn has_finished(self, thread: ActorId) -> bool {
        with(|execution| execution.threads[thread.index()].is_finished)
    }

    /// Waits for a thread of this run to end. In teardown it first calls `meanwhile`, which may
    /// unwind; nothing else here does.
    pub fn join(self, thread: ActorId, at: Caller, meanwhile: impl Fn()) {
        let at = self.statement(at);
        let op = Op { address: thread.0.into(), ..Op::bare(OpKind::Join, at) };
        if self.has_finished(thread) {
            self.offer_invisible(op);
        }
        while !self.has_finished(thread) {
            self.block(op, Reason::Actor(thread), None);
            meanwhile();
        }
        with(|execution| execution.run.record_edge(execution.running, OpKind::Join, thread, at));
    }

    /// Whether the test is a [model](crate::model()).
    pub fn is_model(self) -> bool {
        with(|execution| execution.limits.is_some())
    }

    /// How many threads the run has started, the root included.
    pub fn thread_count(self) -> usize {
        with(|execution| execution.threads.len())
    }

    /// Destroys the running thread's values of the shims' thread-locals, the newest first.
    pub fn destroy_locals(self) {
        let newest = |execution: &mut Execution| {
            let locals = execution.thread().locals.iter_mut().rev();
            locals.filter(|local| local.has_destructor).find_map(|local| local.value.take())
        };
        while let Some(value) = with(newest) {
            panics::contain(|| drop(value));
        }
    }

    /// Leaves a thread that is being torn down and has no way to go on.
    pub fn give_up(self) -> ! {
        self.unwind_if_over();
        teardown::abandon()
    }

    /// The running thread's value for `key`, made by `init` at first. None once it is destroyed.
    pub fn local<T: 'static>(self, key: usize, init: impl FnOnce() -> T) -> Option<Rc<T>> {
        let find = || {
            with(|execution| {
                let mut locals = execution.thread().locals.iter();
                locals.find(|local| local.key == key).map(|local| local.value.clone())
            })
        };
        let value = find().unwrap_or_else(|| {
            let value: Rc<dyn Any> = Rc::new(init());
            // The initialiser may have used the key itself.
            find().unwrap_or_else(|| {
                let has_destructor = std::mem::needs_drop::<T>();
                let local = Local { key, value: Some(Rc::clone(&value)), has_destructor };
                with(|execution| execution.thread().locals.push(local));
                Some(value)
            })
        });
        value.map(|value| value.downcast().expect("a key has one type"))
    }
}

impl Execution {
    /// Takes `main` only if there is a stack for it.
    pub fn add_thread(
        &mut self,
        name: Option<&str>,
        stack_size: usize,
        main: &mut Option<Box<dyn FnOnce()>>,
    ) -> io::Result<()> {
        let state = StateRef::new();
        let prepare = move || {
            state.install();
            LATE_LOCALS.with(|_| ());
        };
        let context = Some(self.contexts.take(stack_size, prepare)?);
        let (main, name) = (main.take(), name.map(String::from));
        self.threads.push(VirtualThread { context, main, name, ..VirtualThread::default() });
        Ok(())
    }
}

/// Destroys the shims' thread-locals that the destructors of `std`'s have made.
struct LateLocals;

impl Drop for LateLocals {
    fn drop(&mut self) {
        super::current().into_iter().for_each(Current::destroy_locals);
    }
}

thread_local! {
    /// A host makes it before the program's thread-locals, so `std` destroys it after them.
    static LATE_LOCALS: LateLocals = const { LateLocals };
}

/// The whole life of the running thread.
pub(super) fn live() {
    let (main, phase) = with(|execution| (execution.thread().main.take(), execution.phase));
    let start = with(|execution| execution.run.engine.actor(execution.running).pending);
    panics::contain(|| {
        if let Some(main) = main.filter(|_| phase == Phase::Running) {
            main();
        }
    });
    Current::new().destroy_locals();
    // Another thread may see all that this one has done, and yet find it unfinished.
    if Current::new().thread() != ActorId::ROOT {
        Current::new().offer_invisible(start);
    }
}
