//! Spin locks. A thread that would spin waits for a modelled mutex instead.

use std::cell::Cell;

use racefuzz_core::engine::OpKind;
use racefuzz_core::symbols::LockMode::Exclusive;

use super::BUSY;
use crate::arch::{FREE_SPIN_LOCK, Frame};
use crate::hooks::object::{Object, destroy};

extern "C" fn lock(frame: &Frame, word: &Cell<i32>) -> usize {
    let object = Object::new(frame, word);
    object.lock_modelled_mutex(word.get() != FREE_SPIN_LOCK);
    take(object, word)
}

extern "C" fn try_lock(frame: &Frame, word: &Cell<i32>) -> usize {
    let object = Object::new(frame, word);
    object.step(OpKind::TryLock(Exclusive));
    if word.get() == FREE_SPIN_LOCK { take(object, word) } else { BUSY }
}

fn take(object: Object, word: &Cell<i32>) -> usize {
    word.set(0);
    object.acquired(Exclusive);
    0
}

extern "C" fn unlock(frame: &Frame, word: &Cell<i32>) -> usize {
    let object = Object::new(frame, word);
    object.optional_step(OpKind::Unlock);
    word.set(FREE_SPIN_LOCK);
    object.released();
    0
}

replace! {
    pthread_spin_destroy => destroy::<i32>;
    pthread_spin_lock => lock;
    pthread_spin_trylock => try_lock;
    pthread_spin_unlock => unlock;
}
