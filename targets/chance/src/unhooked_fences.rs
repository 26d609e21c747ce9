//! Store buffering, with each of the fences that correct crates have in place of `fence(SeqCst)`, and
//! with a twin of each that is none.

use std::arch::asm;
use std::ffi::{c_int, c_long, c_void};
use std::sync::atomic::Ordering::{self, AcqRel, Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, compiler_fence};

use crate::both;

unsafe extern "C" {
    fn syscall(number: c_long, ...) -> c_long;
    fn mmap(
        at: usize,
        size: usize,
        access: c_int,
        flags: c_int,
        file: c_int,
        _: i64,
    ) -> *mut c_void;
    fn mprotect(at: *mut c_void, size: usize, access: c_int) -> c_int;
}

/// Each thread raises its flag in its own way, and then looks at the other's.
fn store_buffering(first: impl Fn(&AtomicBool) + Sync, second: impl Fn(&AtomicBool) + Sync) {
    let (x, y) = (AtomicBool::new(false), AtomicBool::new(false));
    let (saw_y, saw_x) = both(
        || {
            first(&x);
            y.load(Relaxed)
        },
        || {
            second(&y);
            x.load(Relaxed)
        },
    );
    assert!(saw_x || saw_y);
}

fn store_then(fence: impl Fn() + Copy) -> impl Fn(&AtomicBool) + Copy {
    move |flag| {
        flag.store(true, Relaxed);
        fence();
    }
}

/// Defines a test in which both threads follow their store with some assembly.
macro_rules! with_assembly {
    ($($name:ident: $($line:literal)*;)*) => {$(
        #[test]
        fn $name() {
            // SAFETY: the instructions touch only a local word, and leave the stack as it is.
            let raise = store_then(|| unsafe {
                asm!("/* {0} */", $($line,)* in(reg) &mut 0_u64);
            });
            store_buffering(raise, raise);
        }
    )*};
}

with_assembly! {
    verified_lock_not: "lock not qword ptr [{0}]";
    insufficient_not: "not qword ptr [{0}]";
    verified_lock_or: "lock or dword ptr [rsp], 0";
    insufficient_or: "or dword ptr [rsp], 0";
    verified_mfence: "mfence";
    insufficient_lfence: "lfence";
    verified_two_in_a_row: "lock not word ptr [{0}]" "mfence";
}

fn exchange(order: Ordering, has_compiler_fence: bool) {
    let raise = |flag: &AtomicBool| {
        assert!(flag.compare_exchange(false, true, order, SeqCst).is_ok());
        if has_compiler_fence {
            compiler_fence(SeqCst);
        }
    };
    store_buffering(raise, raise);
}

#[test]
fn verified_exchange_and_compiler_fence() {
    exchange(SeqCst, true);
}

#[test]
fn insufficient_exchange_alone() {
    exchange(SeqCst, false);
}

#[test]
fn insufficient_weaker_exchange_and_compiler_fence() {
    exchange(AcqRel, true);
}

/// The fast path has only a compiler fence, so the slow path must fence for both.
fn asymmetric(slow: impl Fn() + Copy + Sync) {
    store_buffering(store_then(|| compiler_fence(SeqCst)), store_then(slow));
}

#[test]
fn verified_membarrier() {
    const MEMBARRIER: c_long = 324;
    const PRIVATE_EXPEDITED: c_int = 1 << 3;
    // SAFETY: the call takes no pointer.
    let membarrier = |command: c_int| assert_eq!(unsafe { syscall(MEMBARRIER, command, 0, 0) }, 0);
    membarrier(PRIVATE_EXPEDITED << 1);
    asymmetric(|| membarrier(PRIVATE_EXPEDITED));
}

#[test]
fn verified_mprotect() {
    const READ_AND_WRITE: c_int = 3;
    const PRIVATE_AND_ANONYMOUS: c_int = 0x22;
    // SAFETY: the page is new, and is written only while that is allowed.
    asymmetric(|| unsafe {
        let page = mmap(0, 1, READ_AND_WRITE, PRIVATE_AND_ANONYMOUS, -1, 0);
        page.cast::<u8>().write_volatile(1);
        assert_eq!(mprotect(page, 1, 0), 0);
    });
}

#[test]
fn insufficient_fence_on_the_slow_path_alone() {
    asymmetric(|| std::sync::atomic::fence(SeqCst));
}
