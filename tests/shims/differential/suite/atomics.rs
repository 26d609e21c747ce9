//! Every method with every ordering, the invalid ones included.

use super::lib::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};
use super::lib::sync::atomic::{AtomicBool, AtomicI8, AtomicPtr, compiler_fence, fence};
use super::{LENGTH, Script};

const ORDERINGS: [Ordering; 7] = [Relaxed, Relaxed, Acquire, Release, AcqRel, SeqCst, SeqCst];

/// A weak exchange that is repeated for as long as it fails for no reason.
fn retry<T: Copy + PartialEq>(expected: T, exchange: impl Fn() -> Result<T, T>) -> Result<T, T> {
    std::iter::repeat_with(exchange).find(|result| *result != Err(expected)).unwrap()
}

/// The calls that all atomics have, and the given `$update`s with an operand.
macro_rules! sequence {
    ($script:ident, $atomic:ident, $values:expr, $operands:expr; $($update:ident)*) => {
        let mut atomic = $atomic::default();
        for _ in 0..LENGTH {
            let [old, new] = [(); 2].map(|()| $script.pick(&$values));
            let [order, failure] = [(); 2].map(|()| $script.pick(&ORDERINGS));
            let operand = $script.pick(&$operands);
            one_of! { $script;
                atomic.load(order),
                atomic.store(new, order),
                atomic.swap(new, order),
                atomic.compare_exchange(old, new, order, failure),
                retry(old, || atomic.compare_exchange_weak(old, new, order, failure)),
                atomic.fetch_update(order, failure, |seen| (seen != old).then_some(new)),
                atomic.try_update(order, failure, |seen| (seen == old).then_some(new)),
                atomic.update(order, failure, |_| new),
                std::mem::replace(atomic.get_mut(), new),
                std::mem::replace(&mut atomic, $atomic::from(new)).into_inner(),
                format!("{atomic:?} {atomic:#6?}"),
                fence(order),
                compiler_fence(order),
                $(atomic.$update(operand, order),)*
            }
        }
    };
}

pub fn atomic_integer(script: &mut Script) {
    let values = [0, 1, -1, i8::MIN, i8::MAX];
    sequence! { script, AtomicI8, values, values;
        fetch_add fetch_sub fetch_and fetch_nand fetch_or fetch_xor fetch_max fetch_min
    }
}

pub fn atomic_bool(script: &mut Script) {
    sequence!(script, AtomicBool, [false, true], [false, true]; fetch_and fetch_nand fetch_or fetch_xor);
}

pub fn atomic_pointer(script: &mut Script) {
    let pointers = [0, 8, 12].map(std::ptr::without_provenance_mut::<u32>);
    sequence! { script, AtomicPtr, pointers, [0, 1, 4, usize::MAX];
        fetch_ptr_add fetch_ptr_sub fetch_byte_add fetch_byte_sub fetch_and fetch_or fetch_xor
    }
}
