//! `flockfile`, with which a program may guard its own data too.
//!
//! The stream's real lock is taken as well, since libc's functions look at that.

use racefuzz_core::engine::OpKind;
use racefuzz_core::symbols::LockMode::Exclusive;

use crate::arch::Frame;
use crate::hooks::object::Object;
use crate::state::with;

/// How often the running thread has locked the stream.
fn depth(stream: Object) -> usize {
    with(|runtime| runtime.fiber().posix.streams.iter().filter(|&&s| s == stream.address).count())
}

fn note_locked(stream: Object) {
    if depth(stream) == 0 {
        stream.acquired(Exclusive);
    }
    with(|runtime| runtime.fiber().posix.streams.push(stream.address));
}

unsafe extern "C" fn lock(frame: &Frame, file: *const libc::FILE) -> usize {
    let stream = Object::new(frame, file);
    if depth(stream) == 0 {
        stream.lock_modelled_mutex(with(|runtime| {
            let mut threads = runtime.now.run.engine.actors().iter();
            threads.any(|thread| thread.holds(file as u64).is_some())
        }));
    }
    note_locked(stream);
    // SAFETY: this is the caller's own argument.
    unsafe { original!(flockfile).call([stream.address]) }
}

unsafe extern "C" fn try_lock(frame: &Frame, file: *const libc::FILE) -> usize {
    let stream = Object::new(frame, file);
    stream.step(OpKind::TryLock(Exclusive));
    // SAFETY: this is the caller's own argument.
    let error = unsafe { original!(ftrylockfile).call([stream.address]) } as u32;
    if error == 0 {
        note_locked(stream);
    }
    error as usize
}

unsafe extern "C" fn unlock(frame: &Frame, file: *const libc::FILE) -> usize {
    let stream = Object::new(frame, file);
    if depth(stream) == 1 {
        stream.optional_step(OpKind::Unlock);
        stream.released();
    }
    with(|runtime| {
        let streams = &mut runtime.fiber().posix.streams;
        streams.iter().position(|&held| held == stream.address).map(|at| streams.swap_remove(at))
    });
    // SAFETY: this is the caller's own argument.
    unsafe { original!(funlockfile).call([stream.address]) }
}

replace! {
    flockfile => lock;
    ftrylockfile => try_lock;
    funlockfile => unlock;
}
