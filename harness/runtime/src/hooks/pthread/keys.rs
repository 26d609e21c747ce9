//! Thread-local destructors, and thread-specific keys.

use crate::state::{Mode, with};
use crate::stub::Frame;
use crate::sys::Original;

/// How often key destructors that set keys again are repeated, as POSIX has it.
const DESTRUCTOR_ROUNDS: usize = 4;

/// Keys below this are libc's own, made before `main`.
const FIRST_KEY: u32 = 1024;

/// Returns from a hook with what the original `symbol` does, unless `condition` holds.
macro_rules! original_unless {
    ($condition:expr, $symbol:literal, $args:expr) => {
        if !$condition {
            static ORIGINAL: Original = Original::named($symbol);
            // SAFETY: these are the caller's own arguments.
            return unsafe { ORIGINAL.call($args) };
        }
    };
}

/// Destroys the running thread's `thread_local` objects. `exit` does that too.
pub fn destroy_thread_locals() {
    while let Some((destroy, object)) = with(|runtime| runtime.fiber().destructors.pop()) {
        // SAFETY: the program registered this call.
        unsafe { destroy(object) };
    }
}

/// Runs all the destructors of the running thread, which is ending.
pub fn run_destructors() {
    for _ in 0..DESTRUCTOR_ROUNDS {
        destroy_thread_locals();
        for key in 0..with(|runtime| runtime.fiber().specifics.len()) {
            let due = with(|runtime| {
                let destroy = runtime.now.keys[key]?;
                let value = std::mem::take(&mut runtime.fiber().specifics[key]);
                (value != 0).then_some((destroy, value))
            });
            if let Some((destroy, value)) = due {
                // SAFETY: the program registered this call.
                unsafe { destroy(value) };
            }
        }
    }
}

extern "C" fn at_thread_exit(
    _: &Frame,
    destroy: unsafe extern "C" fn(usize),
    object: usize,
    library: usize,
) -> usize {
    original_unless!(
        Mode::in_fiber(),
        c"__cxa_thread_atexit_impl",
        [destroy as usize, object, library]
    );
    with(|runtime| runtime.fiber().destructors.push((destroy, object)));
    0
}

pub extern "C" fn create(
    _: &Frame,
    out: &mut u32,
    destroy: Option<unsafe extern "C" fn(usize)>,
) -> usize {
    original_unless!(
        Mode::in_fiber(),
        c"pthread_key_create",
        [&raw mut *out as usize, destroy.map_or(0, |f| f as usize)]
    );
    *out = with(|runtime| {
        runtime.now.keys.push(destroy);
        FIRST_KEY + runtime.now.keys.len() as u32 - 1
    });
    0
}

/// Which of the run's keys `key` is, if any.
fn own_key(key: u32) -> Option<usize> {
    let index = key.checked_sub(FIRST_KEY)? as usize;
    (Mode::now() != Mode::Passive && index < with(|runtime| runtime.now.keys.len()))
        .then_some(index)
}

pub extern "C" fn delete(_: &Frame, key: u32) -> usize {
    let index = own_key(key);
    original_unless!(index.is_some(), c"pthread_key_delete", [key as usize]);
    with(|runtime| index.map(|index| runtime.now.keys[index].take()));
    0
}

pub extern "C" fn get(_: &Frame, key: u32) -> usize {
    let index = own_key(key);
    original_unless!(index.is_some(), c"pthread_getspecific", [key as usize]);
    with(|runtime| runtime.fiber().specifics.get(index?).copied()).unwrap_or(0)
}

pub extern "C" fn set(_: &Frame, key: u32, value: usize) -> usize {
    let index = own_key(key);
    original_unless!(index.is_some(), c"pthread_setspecific", [key as usize, value]);
    with(|runtime| {
        let (keys, specifics) = (runtime.now.keys.len(), &mut runtime.fiber().specifics);
        specifics.resize(keys, 0);
        index.map(|index| specifics[index] = value)
    });
    0
}

export! {
    "pthread_key_create" => create;
    "pthread_key_delete" => delete;
    "pthread_getspecific" => get;
    "pthread_setspecific" => set;
    "__cxa_thread_atexit_impl" => at_thread_exit;
}
