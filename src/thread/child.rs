//! A virtual thread as its spawner sees it: a result to wait for.

use std::ffi::CString;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use racefuzz_core::engine::{ActorKind, OpKind, Ordering};
use racefuzz_core::trace::Effect;

use super::handle::Virtual;
use super::{Result, Thread};
use crate::rt::{self, Caller, Current, Object, RunThread, StepMode};

/// Where a thread leaves its result.
pub struct Packet<T> {
    object: Object,
    result: Mutex<Option<Result<T>>>,
    /// How many panics no join has taken, in the thread's scope or else in its model.
    unclaimed: Option<Arc<AtomicUsize>>,
}

impl<T> Packet<T> {
    pub fn new(unclaimed: Option<Arc<AtomicUsize>>) -> Arc<Self> {
        Arc::new(Self { object: Object::new(), result: Mutex::new(None), unclaimed })
    }

    pub fn deliver(&self, result: Result<T>) {
        // A thread that is torn down has not panicked, and nobody must see that it had.
        if result.is_ok() || !rt::current().is_some_and(Current::is_over) {
            match (&result, &self.unclaimed) {
                (Ok(_), _) => {}
                (Err(_), Some(unclaimed)) => _ = unclaimed.fetch_add(1, Relaxed),
                (Err(_), None) => rt::current().into_iter().for_each(Current::fail_thread),
            }
            *self.result.lock() = Some(result);
        }
    }

    fn claim(&self) -> Option<Result<T>> {
        let result = self.result.lock().take()?;
        if let (Err(_), Some(unclaimed)) = (&result, &self.unclaimed) {
            unclaimed.fetch_sub(1, Relaxed);
        }
        Some(result)
    }
}

pub struct Child<T> {
    pub id: RunThread,
    packet: Arc<Packet<T>>,
}

impl<T> Child<T> {
    /// Starts `main`, which delivers to `packet`.
    pub fn spawn(
        run: Current,
        kind: ActorKind,
        name: Option<String>,
        stack_size: Option<usize>,
        packet: Arc<Packet<T>>,
        main: Box<dyn FnOnce()>,
        at: Caller,
    ) -> io::Result<(Self, Thread)> {
        if let Some(name) = &name {
            CString::new(name.as_str()).expect("thread name may not contain interior null bytes");
        }
        let id = run.spawn(kind, name.as_deref(), stack_size.unwrap_or(0), main, at)?;
        let handle = Virtual::new(id.actor, name);
        run.set_handle(id.actor, handle.clone());
        Ok((Self { id, packet }, Thread::of_virtual(handle)))
    }

    fn own_run(&self) -> Option<Current> {
        rt::current().filter(|run| run.serial() == self.id.run)
    }

    #[track_caller]
    pub fn join(self, at: Caller) -> Result<T> {
        let own_run = self.own_run();
        if let Some(run) = own_run {
            let is_another = run.actor() != self.id.actor;
            assert!(is_another, "failed to join thread: {}", io::Error::from(ErrorKind::Deadlock));
            run.join(self.id.actor, at, Current::unwind_if_over);
            run.with_run(|run, _| run.see_panic_of(self.id.actor));
        }
        self.packet.claim().unwrap_or_else(|| match own_run {
            // There is no value, and a destructor that unwrapped an error would abort.
            Some(run) => run.give_up(),
            None => panic!("this thread belongs to a run, and cannot be joined from outside it"),
        })
    }

    pub fn is_finished(&self, at: Caller) -> bool {
        let Some(run) = self.own_run() else { return self.packet.result.lock().is_some() };
        let op = run.op(OpKind::Load(Ordering::Relaxed), &self.packet.object, at);
        run.step(op);
        run.record(op, Effect::None, StepMode::Step);
        run.with_run(|run, _| run.note_look_at(self.id.actor));
        run.has_finished(self.id.actor)
    }
}
