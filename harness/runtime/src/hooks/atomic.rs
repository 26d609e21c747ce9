//! Atomic accesses, and the locks that are made of them.
//!
//! The real lock's code always runs, so its try and timed forms, upgrades, requeueing and writer
//! preference are what they really are. Recognising a lock changes only what counts as a step: an
//! acquisition or release is one, and the spinning and queueing behind it are none.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use racefuzz_core::engine::{Comparison, Op, OpKind, Ordering};
use racefuzz_core::symbols::{LockMode, Marker, Role};
use racefuzz_core::trace::{Effect, Event};

use super::markers::{self, spurious_value};
use crate::fast_path::HOT;
use crate::fiber::suspend;
use crate::kernel::hear_if_spinning;
use crate::state::{Mode, Runtime, with};
use crate::step::{Place, check_live, offer_invisible, spend};
use crate::stub::Frame;
use crate::sys;

/// The size of the word of a gated lock.
const GATE_SIZE: usize = 4;

/// What an atomic access did.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub kind: OpKind,
    pub old: u64,
    /// None if it wrote nothing.
    pub new: Option<u64>,
}

/// The ordering that the instrumentation passes as `code`.
pub(super) fn ordering(code: u32) -> Ordering {
    match code {
        0 => Ordering::Relaxed,
        1 | 2 => Ordering::Acquire,
        3 => Ordering::Release,
        4 => Ordering::AcqRel,
        _ => Ordering::SeqCst,
    }
}

/// Does `perform`, an access of `kind`, when it is the running thread's turn. Gives the old value.
#[inline(always)]
pub(super) fn atomic(
    frame: &Frame,
    kind: OpKind,
    address: usize,
    size: usize,
    perform: impl FnOnce() -> Access,
) -> u64 {
    if !Mode::in_fiber() {
        return perform().old;
    }
    if let Some(value) = spurious_value(frame, kind, address, size, None) {
        return value;
    }
    let is_step = Mode::now() == Mode::Program && await_turn(frame, kind, address, size);
    let access = perform();
    with(
        #[inline(always)]
        |runtime| runtime.accessed(frame, address, size, access, is_step),
    );
    access.old
}

/// Does `exchange`, a compare-and-swap, with the engine knowing meanwhile whether it would write.
#[inline(always)]
pub(super) fn comparing<T>(expected: u128, failure: Ordering, exchange: impl FnOnce() -> T) -> T {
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
            with(|runtime| runtime.now.run.engine.set_comparison(runtime.current, comparison));
        }
    };
    set(Some(Comparison { expected, failure, address: None, read }));
    let result = exchange();
    set(None);
    result
}

/// Stops the running thread if the access begins a step. True if that step is the access itself,
/// rather than a lock operation.
#[inline(always)]
fn await_turn(frame: &Frame, kind: OpKind, address: usize, size: usize) -> bool {
    let role = with(|runtime| runtime.classify(frame, kind));
    let mut is_step = false;
    match role {
        // The program can see some of it, such as the count behind `JoinHandle::is_finished`.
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
            offer(Place::of(frame), kind, address, size);
            is_step = true;
        }
        Role::Ordinary | Role::RefCount | Role::Signal | Role::Artefact => {
            stop_before(frame, kind, address, size);
            is_step = true;
        }
    }
    check_live(frame, kind, address, size);
    is_step
}

#[inline(always)]
fn stop_before(frame: &Frame, kind: OpKind, address: usize, size: usize) {
    let place = Place::of(frame);
    hear_if_spinning(place);
    with(
        #[inline(always)]
        |runtime| runtime.announce(place, place.op(kind, address, size)),
    );
    suspend();
}

#[inline(always)]
fn request(frame: &Frame, role: Role, address: usize, size: usize) {
    let (kind, is_gated) = match role {
        Role::Lock(mode) => (OpKind::Lock(mode), false),
        Role::TryLock(mode) => (OpKind::TryLock(mode), false),
        _ => (OpKind::Lock(LockMode::Exclusive), true),
    };
    let place = Place::of(frame);
    let op = place.op(kind, address, size);
    // SAFETY: the program is about to access this word.
    let closed = is_gated && unsafe { *(address as *const u32) != 0 };
    with(
        #[inline(always)]
        |runtime| {
            runtime.announce(place, op);
            if is_gated {
                runtime.now.run.engine.request_mutex(runtime.current, closed);
            }
        },
    );
    suspend();
    with(
        #[inline(always)]
        |runtime| {
            runtime.record(op);
            runtime.fiber().request = Some((op, false));
        },
    );
}

/// Whether an access to a condition variable or the like is a minor operation. Only condition
/// variables get by with `Relaxed`: an update notifies, and a load begins a wait.
#[inline(always)]
fn is_optional_signal(kind: OpKind) -> bool {
    let notifies = kind == OpKind::Update(Ordering::Relaxed);
    (notifies || kind == OpKind::Load(Ordering::Relaxed))
        && with(|runtime| runtime.now.run.is_optional_signal(runtime.current, notifies))
}

/// Stops the running thread before a minor operation, if that is a step in this run.
#[inline(always)]
pub(super) fn offer(place: Place, kind: OpKind, address: usize, size: usize) -> Op {
    let op = place.op(kind, address, size);
    let stops = with(
        #[inline(always)]
        |runtime| {
            runtime.settle_request();
            runtime.prepare_to_stop(place);
            runtime.now.run.offer_optional(runtime.current, op)
        },
    );
    if stops {
        suspend();
    }
    op
}

#[inline(always)]
fn release(frame: &Frame, address: usize, size: usize, keeps_shared: bool) {
    let op = offer(Place::of(frame), OpKind::Unlock, address, size);
    with(
        #[inline(always)]
        |runtime| {
            runtime.record(op);
            runtime.now.run.engine.release(runtime.current, op.address);
            if keeps_shared {
                runtime.acquired(Op { kind: OpKind::Lock(LockMode::Shared), ..op });
            }
        },
    );
}

impl Runtime {
    /// What an access counts as.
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

    #[inline(always)]
    fn accessed(&mut self, frame: &Frame, address: usize, size: usize, access: Access, step: bool) {
        let effect = match access.new {
            None => Effect::None,
            Some(new) if new == access.old => Effect::Same,
            Some(_) => Effect::Changed,
        };
        if HOT.is_recording() {
            let place = Place { statement: self.sites.statement(frame), state: 0 };
            let op = place.op(access.kind, address, size);
            let event = Event { effect, quiet: !step, ..Event::new(self.current, op) };
            match self.sites.role(frame) {
                Role::RefCount | Role::Signal => self.now.run.record_incidental(event),
                Role::Ordinary
                    if self.now.run.is_exhaustive()
                        && self.sites.marker(frame.return_address) != Some(Marker::Primitive) =>
                {
                    self.now.run.record_atomic(event);
                }
                _ => self.now.run.record(event),
            }
        }
        let (Some(new), Effect::Changed) = (access.new, effect) else { return };
        let engine = &mut self.now.run.engine;
        engine.changed(self.current, address as u64, new.wrapping_sub(access.old));
        // Gates follow the real word, whoever writes it, so they cannot disagree with the lock.
        if size == GATE_SIZE && (access.old == 0 || new == 0) {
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

/// The hooks for one size. Each access is made sequentially consistent, which serves any ordering.
macro_rules! export_atomics {
    ($bits:literal, $int:ty, $atomic:ty, $load:literal) => {
        const _: () = {
            const SIZE: usize = size_of::<$int>();

            unsafe extern "C" fn load(frame: &Frame, word: &$atomic, order: u32) -> u64 {
                let kind = OpKind::Load(ordering(order));
                atomic(frame, kind, word.as_ptr() as usize, SIZE, || {
                    Access { kind, old: word.load(SeqCst).into(), new: None }
                })
            }

            /// Replaces the value by `change` of it.
            #[inline(always)]
            fn write(frame: &Frame, kind: OpKind, word: &$atomic, change: impl Fn($int) -> $int) -> u64 {
                atomic(frame, kind, word.as_ptr() as usize, SIZE, || {
                    let old = update(word, |old| Some(change(old)));
                    Access { kind, old: old.into(), new: Some(change(old).into()) }
                })
            }

            /// Fibers take turns, so they can do without the cost of a locked instruction.
            #[inline(always)]
            fn update(word: &$atomic, change: impl Fn($int) -> Option<$int>) -> $int {
                if !Mode::in_fiber() {
                    return word.try_update(SeqCst, SeqCst, change).unwrap_or_else(|old| old);
                }
                let old = word.load(SeqCst);
                if let Some(new) = change(old) {
                    word.store(new, std::sync::atomic::Ordering::Relaxed);
                }
                old
            }

            unsafe extern "C" fn store(frame: &Frame, word: &$atomic, new: u64, order: u32) -> u64 {
                write(frame, OpKind::Store(ordering(order)), word, |_| new as $int)
            }

            unsafe extern "C" fn compare_exchange(
                frame: &Frame,
                word: &$atomic,
                expected: u64,
                new: u64,
                success: u32,
                failure: u32,
            ) -> u64 {
                let (kind, expected) = (OpKind::Update(ordering(success)), expected as $int);
                spurious_value(frame, kind, word.as_ptr() as usize, SIZE, Some(expected.into()))
                    .unwrap_or_else(|| compare(frame, word, [expected, new as $int], [success, failure]))
            }

            #[inline(always)]
            fn compare(frame: &Frame, word: &$atomic, [expected, new]: [$int; 2], orders: [u32; 2]) -> u64 {
                let [success, failure] = orders.map(ordering);
                let (kind, address) = (OpKind::Update(success), word.as_ptr() as usize);
                let perform = || match update(word, |old| (old == expected).then_some(new)) {
                    old if old == expected => Access { kind, old: old.into(), new: Some(new.into()) },
                    old => Access { kind: OpKind::Update(failure), old: old.into(), new: None },
                };
                comparing(expected.into(), failure, || atomic(frame, kind, address, SIZE, perform))
            }

            /// gcc's form, which leaves the old value in `expected` and says whether it was that.
            unsafe extern "C" fn compare_exchange_in_place<const IS_WEAK: bool>(
                frame: &Frame,
                word: &$atomic,
                expected: *mut $int,
                new: u64,
                success: u32,
                failure: u32,
            ) -> usize {
                let kind = OpKind::Update(ordering(success));
                if IS_WEAK && markers::is_spurious(frame, kind, word.as_ptr() as usize) {
                    return 0;
                }
                // SAFETY: the program asked for this exchange, with its expected value there.
                unsafe {
                    let wanted = expected.read();
                    let old = compare(frame, word, [wanted, new as $int], [success, failure]) as $int;
                    if old != wanted {
                        expected.write(old);
                    }
                    (old == wanted).into()
                }
            }

            export_load!(concat!("__tsan_atomic", $bits, "_load") => load, $load);
            export! {
                concat!("__tsan_atomic", $bits, "_store") => store;
                concat!("__tsan_atomic", $bits, "_compare_exchange_val") => compare_exchange;
                concat!("__tsan_atomic", $bits, "_compare_exchange_strong") => compare_exchange_in_place::<false>;
                concat!("__tsan_atomic", $bits, "_compare_exchange_weak") => compare_exchange_in_place::<true>;
            }
            export_atomics! {
                @updates $bits, $int, $atomic:
                exchange => |_, operand| operand,
                fetch_add => <$int>::wrapping_add,
                fetch_sub => <$int>::wrapping_sub,
                fetch_and => |old, operand| old & operand,
                fetch_or => |old, operand| old | operand,
                fetch_xor => |old, operand| old ^ operand,
                fetch_nand => |old, operand| !(old & operand),
            }
        };
    };
    (@updates $bits:literal, $int:ty, $atomic:ty: $($name:ident => $combine:expr,)*) => {$(
        unsafe extern "C" fn $name(frame: &Frame, word: &$atomic, operand: u64, order: u32) -> u64 {
            let combine: fn($int, $int) -> $int = $combine;
            write(frame, OpKind::Update(ordering(order)), word, |old| combine(old, operand as $int))
        }
        export!(concat!("__tsan_atomic", $bits, "_", stringify!($name)) => $name;);
    )*};
}

export_atomics!(8, u8, AtomicU8, "movzx eax, byte ptr [rdi]");
export_atomics!(16, u16, AtomicU16, "movzx eax, word ptr [rdi]");
export_atomics!(32, u32, AtomicU32, "mov eax, [rdi]");
export_atomics!(64, u64, AtomicU64, "mov rax, [rdi]");

/// Runs are sequentially consistent, so a fence is no step. It matters only to what is ordered.
extern "C" fn fence(frame: &Frame, order: u32) -> usize {
    if Mode::now() != Mode::Program {
        std::sync::atomic::fence(SeqCst);
    } else if HOT.is_recording() {
        let op = Place::of(frame).op(OpKind::Fence(ordering(order)), 0, 0);
        with(|runtime| runtime.now.run.record(Event::quiet(runtime.current, op)));
    }
    0
}

export! {
    "__tsan_atomic_thread_fence" => fence;
}
