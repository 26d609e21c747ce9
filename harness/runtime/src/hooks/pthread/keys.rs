//! Thread-local destructors, and those of thread-specific keys.
//!
//! Keys and their values stay libc's, whose table and thread descriptors are part of the snapshot.
//! But libc runs destructors only as a real thread ends, so they are noted here as keys are made.

use std::ffi::c_void;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::arch::Frame;
use crate::fiber::Destructor;
use crate::hooks::exit::destroy_thread_locals;
use crate::mode::Mode;
use crate::state::with;

/// `PTHREAD_DESTRUCTOR_ITERATIONS` and `PTHREAD_KEYS_MAX`.
const DESTRUCTOR_ROUNDS: usize = 4;
const MAX_KEYS: usize = 1024;

/// The destructor, or 0, of each key that was made outside a fiber, as by a shared library's
/// constructor. That may be before this library's own has run.
static EARLY: [AtomicUsize; MAX_KEYS] = [const { AtomicUsize::new(0) }; MAX_KEYS];

/// One more than the highest of those keys.
static EARLY_KEYS: AtomicUsize = AtomicUsize::new(0);

/// Takes over the keys that constructors have made on the real main thread. The result gives their
/// values to the thread that calls it, which is to be the main fiber.
pub fn carry_over_keys() -> impl Fn() {
    let count = EARLY_KEYS.load(Relaxed);
    // SAFETY: each is 0 or the address of a destructor.
    let destructor = |it: &AtomicUsize| unsafe {
        std::mem::transmute::<usize, Option<Destructor>>(it.load(Relaxed))
    };
    with(|runtime| runtime.now.keys = EARLY[..count].iter().map(destructor).collect());
    // The main fiber's stack is restored for each run, so nothing on it may own memory.
    let values: &[_] = Vec::from_iter((0..count).map(value_of)).leak();
    move || values.iter().enumerate().for_each(|(key, &value)| set_value(key, value))
}

fn value_of(key: usize) -> usize {
    // SAFETY: glibc answers null for a key that is not in use.
    unsafe { libc::pthread_getspecific(key as u32) as usize }
}

fn set_value(key: usize, value: usize) {
    // SAFETY: glibc refuses a key that is not in use.
    unsafe { libc::pthread_setspecific(key as u32, value as *const c_void) };
}

/// Runs all the destructors of the running thread, which is ending.
pub fn run_destructors() {
    destroy_thread_locals();
    for _ in 0..DESTRUCTOR_ROUNDS {
        let mut has_run_any = false;
        for key in 0..with(|runtime| runtime.now.keys.len()) {
            let value @ 1.. = value_of(key) else { continue };
            set_value(key, 0);
            if let Some(destroy) = with(|runtime| runtime.now.keys[key]) {
                has_run_any = true;
                // SAFETY: the program registered this call.
                unsafe { destroy(value) };
            }
        }
        if !has_run_any {
            break;
        }
    }
}

extern "C" fn at_thread_exit(
    _: &Frame,
    destroy: Destructor,
    object: usize,
    library: usize,
) -> usize {
    if !Mode::in_fiber() {
        // SAFETY: these are the caller's own arguments.
        return unsafe {
            original!(__cxa_thread_atexit_impl).call([destroy as usize, object, library])
        };
    }
    with(|runtime| runtime.fiber().destructors.push((destroy, object)));
    0
}

pub extern "C" fn create(_: &Frame, out: &mut u32, destroy: Option<Destructor>) -> usize {
    let address = destroy.map_or(0, |destroy| destroy as usize);
    // SAFETY: these are the caller's own arguments.
    let error = unsafe { original!(pthread_key_create).call([&raw mut *out as usize, address]) };
    if let error @ 1.. = error as u32 {
        return error as usize;
    }
    let key = *out as usize;
    if Mode::in_fiber() {
        with(|runtime| {
            let keys = &mut runtime.now.keys;
            keys.resize(keys.len().max(key + 1), None);
            keys[key] = destroy;
        });
    } else {
        EARLY[key].store(address, Relaxed);
        EARLY_KEYS.fetch_max(key + 1, Relaxed);
    }
    0
}

export! {
    "pthread_key_create" => create;
    "__cxa_thread_atexit_impl" => at_thread_exit;
}
