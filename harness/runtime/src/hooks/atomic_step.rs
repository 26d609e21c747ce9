//! Atomic accesses, and the locks that are made of them.
//!
//! The real lock's code always runs, so its try and timed forms, upgrades, requeueing and writer
//! preference are what they really are. Recognising a lock changes only what counts as a step: an
//! acquisition or release is one, and the spinning and queueing behind it are none.

use racefuzz_core::engine::{Comparison, Op, OpKind, Ordering};
use racefuzz_core::memory::{Request, Stale};
use racefuzz_core::symbols::{LockMode, Marker, Role};
use racefuzz_core::trace::{Effect, Event};

use super::spurious::Attempt;
use crate::arch::Frame;
use crate::fiber::Place;
use crate::hot::HOT;
use crate::mode::Mode;
use crate::os::sys;
use crate::state::{Runtime, with};
use crate::step::budget::spend;
use crate::step::delivery::take_signals_if_spinning;
use crate::step::{check_live, offer_invisible, offer_optional, stop_before, stop_before_lock};

/// The size of the word of a lock that the engine models as a mutex.
const MUTEX_SIZE: usize = 4;

/// An integer that atomic accesses work on.
pub trait Word: Copy + Eq + Into<u128> {
    /// What carries it into and out of a hook. The upper bits of an argument may hold anything.
    type Register: Copy + From<Self>;

    fn from_register(register: Self::Register) -> Self;

    /// The low bits of `value`.
    fn truncate(value: u128) -> Self;

    /// Replaces the value of `word` by `change` of it, if there is one. Gives the old value. Each
    /// access is sequentially consistent, which serves any ordering.
    ///
    /// # Safety
    /// The program must have asked for an atomic access to `word`.
    unsafe fn update(word: *mut Self, change: impl Fn(Self) -> Option<Self>) -> Self;
}

/// What an atomic access did.
#[derive(Clone, Copy)]
struct Access {
    kind: OpKind,
    old: u128,
    /// None if it wrote nothing.
    new: Option<u128>,
    /// See [`Stale::missed`].
    missed: u8,
}

/// A hash of `value` that leaves one of up to 64 bits as it is.
#[inline(always)]
fn fold(value: u128) -> u64 {
    value as u64 ^ ((value >> 64) as u64).rotate_left(32)
}

/// The ordering that the instrumentation passes as `code`.
pub fn ordering(code: u32) -> Ordering {
    match code {
        0 => Ordering::Relaxed,
        1 | 2 => Ordering::Acquire,
        3 => Ordering::Release,
        4 => Ordering::AcqRel,
        _ => Ordering::SeqCst,
    }
}

/// Does [`Word::update`] once the scheduler lets the running thread. The access is announced as the
/// first of `kinds`, and recorded as the second if it writes nothing.
#[inline(always)]
pub unsafe fn atomic_access<W: Word>(
    frame: &Frame,
    word: *mut W,
    kinds: [OpKind; 2],
    change: impl Fn(W) -> Option<W>,
) -> W::Register {
    // SAFETY: the caller's promise.
    W::Register::from(unsafe { attempt(frame, word, kinds, false, change) }.0)
}

/// [`atomic_access`], which also says whether it has written. One that `is_weak` may fail to.
#[inline(always)]
unsafe fn attempt<W: Word>(
    frame: &Frame,
    word: *mut W,
    kinds: [OpKind; 2],
    is_weak: bool,
    change: impl Fn(W) -> Option<W>,
) -> (W, bool) {
    let (address, size) = (word as usize, size_of::<W>());
    if !Mode::in_fiber() {
        // SAFETY: the program asked for this access.
        let old = unsafe { W::update(word, &change) };
        return (old, change(old).is_some());
    }
    let passes = with(|runtime| runtime.passes(frame));
    let is_step = match passes {
        true => pass(frame, kinds[0], address, size),
        false => Mode::now() == Mode::Program && await_step(frame, kinds[0], address, size),
    };
    let (mut stale, mut spurious) = (None, None);
    if with(|runtime| runtime.now.run.tracks_choices()) {
        // SAFETY: as above.
        let latest = unsafe { W::update(word, |_| None) };
        let (kind, found) = (kinds[0], latest.into());
        if with(|runtime| runtime.records_atomics && runtime.is_modelled(frame)) {
            stale = with(|runtime| runtime.choose_store(frame, kind, address, size, found));
        }
        if stale.is_none() {
            let may_fail = is_weak && change(latest).is_some();
            let attempt = Attempt { kind, address, found, may_fail };
            spurious = with(|runtime| runtime.spurious_value(frame, attempt));
        }
    }
    let change = |old| change(old).filter(|_| spurious.is_none());
    let old = match stale {
        Some(Stale { value, .. }) => W::truncate(value),
        // SAFETY: as above.
        None => unsafe { W::update(word, change) },
    };
    let new = change(old).map(W::into);
    let kind = if new.is_some() { kinds[0] } else { kinds[1] };
    let access = Access { kind, old: old.into(), new, missed: stale.map_or(0, |it| it.missed) };
    with(
        #[inline(always)]
        |runtime| {
            if runtime.records_atomics {
                runtime.record_access(frame, address, size, access, is_step);
            }
            match access.new.filter(|&new| new != access.old) {
                Some(_) if passes => HOT.count_shared_write(),
                Some(new) => runtime.changed(address, size, access, fold(new)),
                None => {}
            }
        },
    );
    (spurious.map_or(old, W::truncate), new.is_some())
}

/// Does a compare-and-swap with these orderings for success and failure. The engine knows meanwhile
/// whether it would write. Gives the old value, and whether it has written.
#[inline(never)]
pub unsafe fn compare<W: Word>(
    frame: &Frame,
    word: *mut W,
    [expected, new]: [W; 2],
    orders: [u32; 2],
    is_weak: bool,
) -> (W, bool) {
    fn read(op: &Op) -> u128 {
        let (mut bytes, size) = ([0; size_of::<u128>()], op.size as usize);
        // SAFETY: two of the program's threads are about to access these bytes.
        bytes[..size].copy_from_slice(unsafe {
            sys::bytes(op.address as usize..op.address as usize + size)
        });
        u128::from_le_bytes(bytes)
    }
    let set = |comparison| {
        if Mode::now() == Mode::Program {
            with(|runtime| runtime.now.run.engine.set_comparison(runtime.actor, comparison));
        }
    };
    let [success, failure] = orders.map(ordering);
    set(Some(Comparison { expected: expected.into(), failure, address: None, read }));
    let kinds = [OpKind::Update(success), OpKind::Update(failure)];
    // SAFETY: the program asked for this access.
    let done =
        unsafe { attempt(frame, word, kinds, is_weak, |old| (old == expected).then_some(new)) };
    set(None);
    done
}

/// Treats an atomic access as a plain one, which is no step. True, since a trace has it like one that is.
#[inline(always)]
fn pass(frame: &Frame, kind: OpKind, address: usize, size: usize) -> bool {
    spend(frame, address, 1);
    check_live(frame, kind, address, size);
    true
}

/// Stops the running thread if the access begins a step. True if that step is the access itself,
/// rather than a lock operation.
#[inline(always)]
fn await_step(frame: &Frame, kind: OpKind, address: usize, size: usize) -> bool {
    let role = with(|runtime| runtime.classify(frame, kind));
    let mut is_step = false;
    match role {
        // The program can see some bookkeeping, such as the count behind `JoinHandle::is_finished`.
        Role::Bookkeeping if !kind.only_reads() && with(|it| it.sites.is_watched(frame)) => {
            let place = Place::of(frame);
            is_step = offer_invisible(place, place.op(kind, address, size));
        }
        Role::Bookkeeping | Role::InsideLock => spend(frame, address, 1),
        Role::ModelledMutex | Role::Lock(_) | Role::TryLock(_) => {
            request(frame, role, address, size)
        }
        Role::Unlock | Role::Downgrade => release(frame, address, size, role == Role::Downgrade),
        Role::Signal if is_optional_signal(kind) => {
            offer_optional(Place::of(frame), kind, address, size);
            is_step = true;
        }
        Role::Ordinary | Role::RefCount | Role::Signal | Role::Artefact => {
            let place = Place::of(frame);
            take_signals_if_spinning(place);
            stop_before(place, place.op(kind, address, size));
            is_step = true;
        }
    }
    check_live(frame, kind, address, size);
    is_step
}

/// Stops before the access that begins to acquire a lock.
#[inline(always)]
fn request(frame: &Frame, role: Role, address: usize, size: usize) {
    let (kind, is_modelled) = match role {
        Role::Lock(mode) => (OpKind::Lock(mode), false),
        Role::TryLock(mode) => (OpKind::TryLock(mode), false),
        _ => (OpKind::Lock(LockMode::Exclusive), true),
    };
    let place = Place::of(frame);
    let op = place.op(kind, address, size);
    // SAFETY: the program is about to access this word.
    stop_before_lock(place, op, is_modelled.then(|| unsafe { *(address as *const u32) != 0 }));
    with(
        #[inline(always)]
        |runtime| {
            runtime.record(op);
            runtime.fiber().request = Some((op, false));
        },
    );
}

/// Whether an access to a condition variable or the like is an optional scheduling point. Only
/// condition variables get by with `Relaxed`: an update notifies, and a load begins a wait.
#[inline(always)]
fn is_optional_signal(kind: OpKind) -> bool {
    let notifies = kind == OpKind::Update(Ordering::Relaxed);
    (notifies || kind == OpKind::Load(Ordering::Relaxed))
        && with(|runtime| runtime.now.run.is_optional_signal(runtime.actor, notifies))
}

/// Offers to stop before the access that releases a lock, and ends the hold.
#[inline(always)]
fn release(frame: &Frame, address: usize, size: usize, keeps_shared: bool) {
    let op = offer_optional(Place::of(frame), OpKind::Unlock, address, size);
    with(
        #[inline(always)]
        |runtime| {
            runtime.record(op);
            if HOT.is_recording() {
                runtime.note_sharing(address);
            }
            runtime.now.run.engine.release(runtime.actor, op.address);
            if keeps_shared {
                runtime.acquired(Op { kind: OpKind::Lock(LockMode::Shared), ..op });
            }
        },
    );
}

impl Runtime {
    /// Whether the access is no step, because no other actor could go on before it.
    #[inline(always)]
    fn passes(&mut self, frame: &Frame) -> bool {
        let passes = self.passes_atomics
            && matches!(self.sites.role(frame), Role::Ordinary | Role::RefCount);
        if passes {
            self.fiber().role = Role::Ordinary;
        }
        passes
    }

    /// The role of an access, given the accesses of the running thread before it.
    #[inline(always)]
    fn classify(&mut self, frame: &Frame, kind: OpKind) -> Role {
        let role = match self.sites.role(frame) {
            Role::Bookkeeping => return Role::Bookkeeping,
            role if self.now.run.config().recognise_locks => role,
            _ => Role::Ordinary,
        };
        // Some fast paths load the word and then swap it. Together they are one operation.
        let fiber = self.fiber();
        let is_load = matches!(kind, OpKind::Load(_));
        let continues = fiber.mid_operation && !is_load && fiber.role == role;
        fiber.mid_operation =
            is_load && matches!(role, Role::Lock(_) | Role::TryLock(_) | Role::Unlock);
        fiber.role = role;
        if continues { Role::InsideLock } else { role }
    }

    /// Whether the access is to one of the program's own atomics, in a run that models memory.
    #[inline(never)]
    fn is_modelled(&self, frame: &Frame) -> bool {
        self.now.run.models_memory()
            && !self.is_in_executor
            && self.sites.role(frame) == Role::Ordinary
            && self.sites.marker(frame.return_address) != Some(Marker::Primitive)
    }

    /// Asks which store an access reads or follows, given the `latest` value.
    #[inline(never)]
    fn choose_store(
        &mut self,
        frame: &Frame,
        kind: OpKind,
        address: usize,
        size: usize,
        latest: u128,
    ) -> Option<Stale> {
        let op = Place { statement: self.sites.statement(frame), state: 0 }.op(kind, address, size);
        let comparison = self.now.run.engine.actor(self.actor).comparison;
        let comparison = comparison.map(|it| (it.expected, it.failure));
        self.now.run.choose_store(self.actor, Request { op, latest, comparison })
    }

    /// Records an access that has been made.
    #[inline(never)]
    fn record_access(
        &mut self,
        frame: &Frame,
        address: usize,
        size: usize,
        access: Access,
        step: bool,
    ) {
        self.fiber().follows_seq_cst_update = access.kind == OpKind::Update(Ordering::SeqCst);
        let effect = match access.new {
            None => Effect::None,
            Some(new) if new == access.old => Effect::Same,
            Some(_) => Effect::Changed,
        };
        let statement = (!self.is_in_executor).then(|| self.sites.statement(frame));
        let place = Place { statement: statement.unwrap_or_default(), state: 0 };
        let op = place.op(access.kind, address, size);
        let missed = access.missed;
        if step && !self.is_in_executor {
            self.note_sharing(address);
        }
        let event = Event { effect, quiet: !step, missed, ..Event::new(self.actor, op) };
        match self.sites.role(frame) {
            Role::RefCount | Role::Signal => self.now.run.record_incidental(event),
            // This takes one of `std`'s own locks.
            Role::Bookkeeping if !step && access.kind == OpKind::Update(Ordering::Acquire) => {
                self.now.run.record_accidental(event);
            }
            _ if self.is_modelled(frame) => self.now.run.record_atomic(event, access.new),
            Role::Ordinary | Role::Bookkeeping | Role::Artefact => self.now.run.record(event),
            // Even where a lock's own accesses are steps, they are none of the program's data.
            _ => self.now.run.record_incidental(event),
        }
        if missed > 0 {
            self.now.run.note_values(fold(access.old), access.new.map(fold));
        }
    }

    /// Tells the engine that an access has left a `new` value.
    #[inline(always)]
    fn changed(&mut self, address: usize, size: usize, access: Access, new: u64) {
        let engine = &mut self.now.run.engine;
        engine.changed(self.actor, address as u64, new.wrapping_sub(fold(access.old)));
        // A modelled mutex follows the real word, whoever writes that, so the two cannot disagree.
        if size == MUTEX_SIZE && (access.old == 0 || new == 0) {
            engine.set_mutex_held(address as u64, new != 0);
        }
        if let Some((request, false)) = self.fiber().request
            && request.address == address as u64
            && matches!(access.kind, OpKind::Update(order) if order.acquires())
        {
            self.acquired(request);
        }
    }
}
