//! Spin locks. A thread that would spin waits at a gate instead.

use std::cell::Cell;

use racefuzz_core::engine::OpKind;
use racefuzz_core::symbols::LockMode::Exclusive;

use super::BUSY;
use super::operation::{Object, destroy};
use crate::stub::Frame;

/// What glibc keeps in a free spin lock on x86-64.
const FREE: i32 = 1;

extern "C" fn lock(frame: &Frame, word: &Cell<i32>) -> usize {
    let object = Object::new(frame, word);
    object.pass_gate(word.get() != FREE);
    take(object, word)
}

extern "C" fn try_lock(frame: &Frame, word: &Cell<i32>) -> usize {
    let object = Object::new(frame, word);
    object.step(OpKind::TryLock(Exclusive));
    if word.get() == FREE { take(object, word) } else { BUSY }
}

fn take(object: Object, word: &Cell<i32>) -> usize {
    word.set(0);
    object.acquired(Exclusive);
    0
}

extern "C" fn unlock(frame: &Frame, word: &Cell<i32>) -> usize {
    let object = Object::new(frame, word);
    object.minor_step(OpKind::Unlock);
    word.set(FREE);
    object.released();
    0
}

replace! {
    pthread_spin_destroy => destroy::<i32>;
    pthread_spin_lock => lock;
    pthread_spin_trylock => try_lock;
    pthread_spin_unlock => unlock;
}
