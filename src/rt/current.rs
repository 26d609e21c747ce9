//! The way from a shim to the run that it is in, and what it can ask there without taking a step.

#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};

use racefuzz_core::engine::{ActorId, Op, OpKind};
use racefuzz_core::run::Run;
use racefuzz_core::symbols::Statement;

use super::execution::{Execution, Exploration, Phase};
use super::ledger::{Key, Ledger};
use super::objects::{self, Object};
use super::{Caller, context, sites, unwind};

/// Where an executor keeps its state, from its first run on.
pub(super) type Shared = RefCell<Option<Box<Execution>>>;

thread_local! {
    /// On a host, the state of its executor. A reference without a destructor is read in one load.
    static SHARED: Cell<Option<&'static Shared>> = const { Cell::new(None) };
}

/// The run that the caller is in, if it is a virtual thread. Under `cargo racefuzz test` it never
/// is: the command controls the real primitives.
#[inline]
pub fn current() -> Option<Current> {
    if cfg!(racefuzz) || !context::is_inside() { None } else { SHARED.get().map(Current) }
}

/// Whether a guard that is dropped now poisons its lock. Teardown poisons nothing.
#[inline]
pub fn panicking() -> bool {
    std::thread::panicking() && !current().is_some_and(Current::is_over)
}

/// A run, as its running thread sees it.
#[derive(Clone, Copy)]
pub struct Current(pub(super) &'static Shared);

/// A [`Current`] on its way to a new host.
pub(super) struct ForHost(pub Current);

// SAFETY: an executor and its hosts run one at a time, and hand over under a lock. What the state
// holds for a virtual thread is used and dropped only by that thread, unless it is `Send`.
unsafe impl Send for ForHost {}

impl ForHost {
    /// Makes [`current`] give it on the calling host.
    pub fn install(self) {
        SHARED.set(Some(self.0.0));
    }
}

impl Current {
    /// Lends the state to `f`, which must neither switch threads nor run the program's code.
    #[inline(always)]
    pub(super) fn with<R>(self, f: impl FnOnce(&mut Execution) -> R) -> R {
        f(self.0.borrow_mut().as_mut().expect("a run has begun"))
    }

    /// [`Self::with`] for the panic hook, which may interrupt a loan.
    pub(super) fn try_with<R>(self, f: impl FnOnce(&mut Execution) -> R) -> Option<R> {
        Some(f(self.0.try_borrow_mut().ok()?.as_mut()?))
    }

    /// Lends `f` the core's run, with the running actor. `f` must not use the run in another way.
    #[inline(always)]
    pub fn with_run<R>(self, f: impl FnOnce(&mut Run, ActorId) -> R) -> R {
        self.with(|execution| f(&mut execution.run, execution.running))
    }

    /// The running thread.
    #[inline]
    pub fn actor(self) -> ActorId {
        self.with(|execution| execution.running)
    }

    /// Tells this run from every other in the process.
    pub fn serial(self) -> u64 {
        self.with(|execution| execution.serial)
    }

    /// A positive number that tells this run's campaign from every other in the process.
    #[inline]
    pub fn campaign(self) -> usize {
        std::ptr::from_ref(self.0).addr()
    }

    /// What `read` gave when the campaign first asked. There is room for one such value.
    pub fn once_per_campaign(self, read: impl FnOnce() -> u64) -> u64 {
        self.with(|execution| *execution.campaign_value.get_or_insert_with(read))
    }

    /// Whether the test is a [model](crate::model()).
    pub fn is_model(self) -> bool {
        self.with(|execution| execution.usage.is_some())
    }

    /// Sets whether threads are pre-empted, unless that is [`Exploration::Skipped`]. Gives the
    /// setting before.
    pub fn set_exploration(self, new: Exploration) -> Exploration {
        self.with(|execution| match execution.exploration {
            Exploration::Skipped => Exploration::Skipped,
            _ => std::mem::replace(&mut execution.exploration, new),
        })
    }

    /// Whether the run is being torn down.
    pub fn is_over(self) -> bool {
        self.with(|execution| execution.phase == Phase::Teardown)
    }

    /// Unwinds if the run is being torn down, unless the thread is unwinding already.
    pub fn unwind_if_over(self) {
        if self.is_over() {
            unwind::unless_fatal();
        }
    }

    /// Suspends the running thread. False if it is resumed only to be torn down.
    #[inline(always)]
    pub(super) fn suspend(self) -> bool {
        context::suspend();
        self.with(|execution| execution.phase == Phase::Running)
    }

    /// The statement at `at`.
    pub fn statement(self, at: Caller) -> Statement {
        self.with(|execution| execution.statement(at))
    }

    /// An operation on `object`.
    #[inline(always)]
    pub fn op(self, kind: OpKind, object: &Object, at: Caller) -> Op {
        self.with(
            #[inline(always)]
            |execution| {
                let address = execution.objects.address(object);
                Op { kind, statement: execution.statement(at), address, size: objects::SIZE }
            },
        )
    }

    /// An operation on the reference counts of the allocation at `pointer`. If it `only_counts`, it
    /// is a clone or a drop, whose order rarely matters, and its site says so.
    #[inline]
    pub fn count_op(self, kind: OpKind, pointer: usize, only_counts: bool, at: Caller) -> Op {
        self.with(|execution| {
            let site = execution.sites.of(at);
            let statement =
                execution.statement_at(if only_counts { sites::counting(site) } else { site });
            Op { kind, statement, address: execution.objects.counts(pointer), size: objects::SIZE }
        })
    }

    /// Ends the history of the allocation at `pointer`, which is new or about to be freed.
    pub fn forget_counts(self, pointer: usize) {
        self.with(|execution| execution.objects.forget_counts(pointer));
    }

    /// Lends `f` this run's own `T` for `object`. `f` must not use the run.
    #[inline]
    pub fn state<T: Default + 'static, R>(self, object: &Object, f: impl FnOnce(&mut T) -> R) -> R {
        self.state_at(self.with(|execution| execution.objects.address(object)), f)
    }

    /// [`Self::state`] for the object that has `address` in this run.
    #[inline]
    pub fn state_at<T: Default + 'static, R>(self, address: u64, f: impl FnOnce(&mut T) -> R) -> R {
        self.with(|it| f(it.objects.slot(address).expect("this run gave the address").state()))
    }

    /// Lends `f` the list of what the run must free.
    #[inline]
    pub fn with_ledger<R>(self, f: impl FnOnce(&mut Ledger) -> R) -> R {
        self.with(|execution| f(&mut execution.ledger))
    }

    /// Notes a new resource with `count` handles or messages, in place of any other of that key.
    pub fn track(self, key: Key, count: i64, at: Caller) {
        let made_at = (self.actor(), Op::bare(OpKind::External, self.statement(at)));
        self.with_ledger(|ledger| ledger.insert(key, count, made_at));
    }
}
