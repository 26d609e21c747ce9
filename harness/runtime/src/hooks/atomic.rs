//! The hooks for atomic accesses of each width, and for fences.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use racefuzz_core::engine::{OpKind, Ordering};

use super::atomic_step::{Word, atomic_access, compare, ordering};
use super::spurious::note_if_weak;
use crate::arch::{self, Frame};
use crate::fiber::Place;
use crate::mode::Mode;
use crate::state::with;

unsafe extern "C" fn load<W: Word>(frame: &Frame, word: *mut W, order: u32) -> W::Register {
    // SAFETY: the program asked for this access.
    unsafe { atomic_access(frame, word, [OpKind::Load(ordering(order)); 2], |_| None) }
}

unsafe extern "C" fn store<W: Word>(
    frame: &Frame,
    word: *mut W,
    new: W::Register,
    order: u32,
) -> W::Register {
    let kinds = [OpKind::Store(ordering(order)); 2];
    // SAFETY: the program asked for this access.
    unsafe { atomic_access(frame, word, kinds, |_| Some(W::from_register(new))) }
}

/// LLVM's form of an exchange, which gives the old value.
unsafe extern "C" fn compare_exchange<W: Word<Register = u64>>(
    frame: &Frame,
    word: *mut W,
    expected: u64,
    new: u64,
    success: u32,
    failure: u32,
) -> u64 {
    note_if_weak(frame);
    let values = [expected, new].map(W::from_register);
    // SAFETY: the program asked for this access.
    unsafe { compare(frame, word, values, [success, failure], false) }.0.into() as u64
}

/// What a weak exchange gives, in two registers.
#[repr(C)]
struct Exchanged {
    old: u64,
    has_succeeded: usize,
}

/// The form that the command gives Rust's `compare_exchange_weak`.
unsafe extern "C" fn weak_exchange<W: Word<Register = u64>>(
    frame: &Frame,
    word: *mut W,
    expected: u64,
    new: u64,
    success: u32,
    failure: u32,
) -> Exchanged {
    let values = [expected, new].map(W::from_register);
    // SAFETY: the program asked for this access.
    let (old, has_succeeded) = unsafe { compare(frame, word, values, [success, failure], true) };
    Exchanged { old: old.into() as u64, has_succeeded: has_succeeded.into() }
}

/// gcc's form, which leaves the old value in `expected` and says whether it has succeeded.
unsafe extern "C" fn compare_exchange_in_place<W: Word, const IS_WEAK: bool>(
    frame: &Frame,
    word: *mut W,
    expected: *mut W,
    new: W::Register,
    success: u32,
    failure: u32,
) -> usize {
    // SAFETY: the program asked for this exchange, with its expected value there.
    unsafe {
        let values = [expected.read_unaligned(), W::from_register(new)];
        let (old, has_succeeded) = compare(frame, word, values, [success, failure], IS_WEAK);
        if !has_succeeded {
            expected.write_unaligned(old);
        }
        has_succeeded.into()
    }
}

/// Exports the store and the read-modify-write accesses of one width.
macro_rules! export_writes {
    ($bits:tt, $int:ty) => {
        export!(concat!("__tsan_atomic", $bits, "_store") => store::<$int>;);
        export_writes! {
            $bits, $int:
            exchange => |_, operand| operand,
            fetch_add => <$int>::wrapping_add,
            fetch_sub => <$int>::wrapping_sub,
            fetch_and => |old, operand| old & operand,
            fetch_or => |old, operand| old | operand,
            fetch_xor => |old, operand| old ^ operand,
            fetch_nand => |old, operand| !(old & operand),
        }
    };
    ($bits:tt, $int:ty: $($name:ident => $combine:expr,)*) => {$(
        const _: () = {
            type Register = <$int as Word>::Register;
            unsafe extern "C" fn $name(frame: &Frame, word: *mut $int, operand: Register, order: u32) -> Register {
                let combine: fn($int, $int) -> $int = $combine;
                let kinds = [OpKind::Update(ordering(order)); 2];
                // SAFETY: the program asked for this access.
                unsafe { atomic_access(frame, word, kinds, |old| Some(combine(old, operand as $int))) }
            }
            export!(concat!("__tsan_atomic", $bits, "_", stringify!($name)) => $name;);
        };
    )*};
}

/// Exports all the hooks of a width that fits a register.
macro_rules! export_atomics {
    ($bits:tt, $int:ty, $atomic:ty) => {
        impl Word for $int {
            type Register = u64;

            #[inline(always)]
            fn from_register(register: u64) -> Self {
                register as Self
            }

            fn truncate(value: u128) -> Self {
                value as Self
            }

            #[inline(always)]
            unsafe fn update(word: *mut Self, change: impl Fn(Self) -> Option<Self>) -> Self {
                // SAFETY: the caller's promise.
                let word = unsafe { <$atomic>::from_ptr(word) };
                if !Mode::in_fiber() {
                    return word.try_update(SeqCst, SeqCst, change).unwrap_or_else(|old| old);
                }
                // One fiber runs at a time, so fibers can do without a locked instruction.
                let old = word.load(SeqCst);
                if let Some(new) = change(old) {
                    word.store(new, Relaxed);
                }
                old
            }
        }

        export_load!(concat!("__tsan_atomic", $bits, "_load") => load::<$int>, $bits);
        export_writes!($bits, $int);
        export! {
            concat!("__tsan_atomic", $bits, "_compare_exchange_val") => compare_exchange::<$int>;
            concat!("__racefuzz_weak_exchange", $bits) => weak_exchange::<$int>;
            concat!("__tsan_atomic", $bits, "_compare_exchange_strong") => compare_exchange_in_place::<$int, false>;
            concat!("__tsan_atomic", $bits, "_compare_exchange_weak") => compare_exchange_in_place::<$int, true>;
        }
    };
}

export_atomics!(8, u8, AtomicU8);
export_atomics!(16, u16, AtomicU16);
export_atomics!(32, u32, AtomicU32);
export_atomics!(64, u64, AtomicU64);
export!("__racefuzz_weak_exchange_pointer" => weak_exchange::<u64>;);

/// Every access of this width is made of the one instruction that has it.
impl Word for u128 {
    type Register = Self;

    fn from_register(register: Self) -> Self {
        register
    }

    fn truncate(value: u128) -> Self {
        value
    }

    unsafe fn update(word: *mut Self, change: impl Fn(Self) -> Option<Self>) -> Self {
        let mut old = 0;
        loop {
            // SAFETY: the caller's promise.
            let found =
                unsafe { arch::compare_and_swap_wide(word, old, change(old).unwrap_or(old)) };
            if std::mem::replace(&mut old, found) == found {
                return old;
            }
        }
    }
}

/// [`compare_exchange`] for 128 bits, whose values leave no registers for the orderings.
unsafe extern "C" fn compare_exchange_wide(
    frame: &Frame,
    word: *mut u128,
    expected: u128,
    new: u128,
) -> u128 {
    let orders = [frame.sixth_argument as u32, frame.seventh_argument() as u32];
    // SAFETY: the program asked for this access.
    unsafe { compare(frame, word, [expected, new], orders, false) }.0
}

/// [`compare_exchange_in_place`] for 128 bits, which leaves no register for the last ordering.
unsafe extern "C" fn compare_exchange_wide_in_place<const IS_WEAK: bool>(
    frame: &Frame,
    word: *mut u128,
    expected: *mut u128,
    new: u128,
    success: u32,
) -> usize {
    let failure = frame.sixth_argument as u32;
    // SAFETY: these are the caller's own arguments.
    unsafe { compare_exchange_in_place::<_, IS_WEAK>(frame, word, expected, new, success, failure) }
}

export_writes!(128, u128);
export! {
    "__tsan_atomic128_load" => load::<u128>;
    "__tsan_atomic128_compare_exchange_val" => compare_exchange_wide;
    "__tsan_atomic128_compare_exchange_strong" => compare_exchange_wide_in_place::<false>;
    "__tsan_atomic128_compare_exchange_weak" => compare_exchange_wide_in_place::<true>;
}

/// A fence is no step, since its effect does not depend on when it runs.
extern "C" fn fence(frame: &Frame, order: u32) -> usize {
    if Mode::now() != Mode::Program {
        std::sync::atomic::fence(SeqCst);
    } else if with(|runtime| runtime.records_atomics) {
        let op = Place::of(frame).op(OpKind::Fence(ordering(order)), 0, 0);
        with(|runtime| runtime.record_quietly(op));
    }
    0
}

/// A compiler fence orders nothing between threads. But on x86 a locked instruction is a full fence
/// if the compiler moves nothing across it, and crates use a `SeqCst` exchange and then this as one.
extern "C" fn compiler_fence(frame: &Frame, order: u32) -> usize {
    let is_full = Mode::now() == Mode::Program
        && ordering(order) == Ordering::SeqCst
        && with(|runtime| std::mem::take(&mut runtime.fiber().follows_seq_cst_update));
    if is_full { fence(frame, order) } else { 0 }
}

export! {
    "__tsan_atomic_thread_fence" => fence;
    "__tsan_atomic_signal_fence" => compiler_fence;
}
