//! Atomic accesses of 128 bits, all made of the one instruction that has that width.

use racefuzz_core::engine::OpKind;

use super::atomic::{Access, atomic, comparing, ordering};
use super::markers;
use crate::stub::Frame;

unsafe fn compare_and_swap(word: *mut u128, expected: u128, new: u128) -> u128 {
    // SAFETY: the caller vouches for the word.
    unsafe {
        let (mut low, mut high) = (expected as u64, (expected >> 64) as u64);
        // The intrinsic needs libatomic unless it is inlined. LLVM keeps `rbx` for itself.
        std::arch::asm!(
            "xchg rbx, rsi",
            "lock cmpxchg16b [rdi]",
            "mov rbx, rsi",
            in("rdi") word,
            inout("rsi") new as u64 => _,
            in("rcx") (new >> 64) as u64,
            inout("rax") low,
            inout("rdx") high,
            options(nostack),
        );
        u128::from(high) << 64 | u128::from(low)
    }
}

/// Replaces the value by `change` of it, and gives the old one. The access is of the second of
/// `kinds` if that writes nothing.
unsafe fn update(
    frame: &Frame,
    word: *mut u128,
    kinds: [OpKind; 2],
    change: impl Fn(u128) -> Option<u128>,
) -> u128 {
    let digest = |value: u128| value as u64 ^ ((value >> 64) as u64).rotate_left(32);
    let mut old = 0;
    atomic(frame, kinds[0], word as usize, size_of::<u128>(), || {
        loop {
            let new = change(old);
            // SAFETY: the program asked for an atomic access to this word.
            let found = unsafe { compare_and_swap(word, old, new.unwrap_or(old)) };
            if std::mem::replace(&mut old, found) == found {
                let kind = kinds[usize::from(new.is_none())];
                return Access { kind, old: digest(old), new: new.map(digest) };
            }
        }
    });
    old
}

unsafe extern "C" fn load(frame: &Frame, word: *mut u128, order: u32) -> u128 {
    // SAFETY: the program asked for this access.
    unsafe { update(frame, word, [OpKind::Load(ordering(order)); 2], |_| None) }
}

unsafe extern "C" fn store(frame: &Frame, word: *mut u128, new: u128, order: u32) -> u128 {
    // SAFETY: the program asked for this access.
    unsafe { update(frame, word, [OpKind::Store(ordering(order)); 2], |_| Some(new)) }
}

unsafe extern "C" fn compare_exchange(
    frame: &Frame,
    word: *mut u128,
    expected: u128,
    new: u128,
) -> u128 {
    let orders = [frame.sixth_argument, frame.seventh_argument()];
    // SAFETY: the program asked for this access.
    unsafe { compare(frame, word, [expected, new], orders.map(|order| order as u32)) }
}

unsafe fn compare(
    frame: &Frame,
    word: *mut u128,
    [expected, new]: [u128; 2],
    orders: [u32; 2],
) -> u128 {
    let kinds = orders.map(|order| OpKind::Update(ordering(order)));
    // SAFETY: the caller vouches for the word.
    let exchange = || unsafe { update(frame, word, kinds, |old| (old == expected).then_some(new)) };
    comparing(expected, ordering(orders[1]), exchange)
}

/// gcc's form, which leaves the old value in `expected` and says whether it was that.
unsafe extern "C" fn compare_exchange_in_place<const IS_WEAK: bool>(
    frame: &Frame,
    word: *mut u128,
    expected: *mut u128,
    new: u128,
    success: u32,
) -> usize {
    if IS_WEAK && markers::is_spurious(frame, OpKind::Update(ordering(success)), word as usize) {
        return 0;
    }
    // SAFETY: the program asked for this exchange, with its expected value there.
    unsafe {
        let wanted = expected.read_unaligned();
        let old = compare(frame, word, [wanted, new], [success, frame.sixth_argument as u32]);
        if old != wanted {
            expected.write_unaligned(old);
        }
        (old == wanted).into()
    }
}

export! {
    "__tsan_atomic128_load" => load;
    "__tsan_atomic128_store" => store;
    "__tsan_atomic128_compare_exchange_val" => compare_exchange;
    "__tsan_atomic128_compare_exchange_strong" => compare_exchange_in_place::<false>;
    "__tsan_atomic128_compare_exchange_weak" => compare_exchange_in_place::<true>;
}

macro_rules! export_updates {
    ($($name:ident => $combine:expr,)*) => {$(
        unsafe extern "C" fn $name(frame: &Frame, word: *mut u128, operand: u128, order: u32) -> u128 {
            let combine: fn(u128, u128) -> u128 = $combine;
            let kinds = [OpKind::Update(ordering(order)); 2];
            // SAFETY: the program asked for this access.
            unsafe { update(frame, word, kinds, |old| Some(combine(old, operand))) }
        }
        export!(concat!("__tsan_atomic128_", stringify!($name)) => $name;);
    )*};
}

export_updates! {
    exchange => |_, operand| operand,
    fetch_add => u128::wrapping_add,
    fetch_sub => u128::wrapping_sub,
    fetch_and => |old, operand| old & operand,
    fetch_or => |old, operand| old | operand,
    fetch_xor => |old, operand| old ^ operand,
    fetch_nand => |old, operand| !(old & operand),
}
