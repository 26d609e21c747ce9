//! An atomic update in assembly is a fence too. It has an executable of its own, since a program with
//! such updates gets only warnings for its stale reads.

use std::arch::asm;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

static FLAGS: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];

fn sees_the_other(own: usize) -> bool {
    FLAGS[own].store(true, Relaxed);
    let (mut word, mut register) = (5_u64, 7_u64);
    // SAFETY: the word is this thread's own.
    unsafe { asm!("xchg [{}], {}", in(reg) &mut word, inout(reg) register) };
    assert_eq!((word, register), (7, 5));
    FLAGS[1 - own].load(Relaxed)
}

#[test]
fn verified_store_buffering() {
    let other = thread::spawn(|| sees_the_other(1));
    assert!(sees_the_other(0) | other.join().unwrap());
}
