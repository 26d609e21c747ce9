//! Threads and their thread-local destructors.

use std::ffi::{CStr, c_char, c_int};

use racefuzz::engine::{OpKind, Reason, ThreadId};
use racefuzz::trace::Event;

use crate::fast_path::HOT;
use crate::fiber::{Context, Fiber};
use crate::server::reach_snapshot;
use crate::slot::{MAX_SLOTS, PTHREAD_CREATE, Slots};
use crate::state::{Mode, Runtime, ThreadRequest, with};
use crate::step::{Place, abandon, refuse, step, wait};
use crate::stub::Frame;
use crate::sys::Original;

/// The stack of a thread that asks for no size, as with the usual `ulimit -s`.
const DEFAULT_STACK: usize = 8 << 20;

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

unsafe extern "C" {
    fn pthread_attr_getdetachstate(
        attributes: *const libc::pthread_attr_t,
        out: *mut c_int,
    ) -> c_int;
}

/// A fiber that will run `request`. None if there are too many.
pub fn new_thread(slots: &mut Slots, request: ThreadRequest) -> Option<(Fiber, Context)> {
    Some(Fiber::new(slots.lend(request.stack_size)?, move || {
        // SAFETY: the program asked for this call.
        finish(unsafe { (request.start)(request.argument) });
    }))
}

fn finish(result: usize) {
    run_destructors();
    with(|runtime| {
        runtime.fiber().result = result;
        runtime.fiber().state = runtime.fiber().lease.stack.0.end;
        runtime.now.run.finish(runtime.current);
        runtime.retire_if_done(runtime.current);
    });
}

/// Runs the running thread's thread-local destructors.
pub fn run_destructors() {
    for _ in 0..DESTRUCTOR_ROUNDS {
        while let Some((destroy, object)) = with(|runtime| runtime.fiber().destructors.pop()) {
            // SAFETY: the program registered this call.
            unsafe { destroy(object) };
        }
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

impl Runtime {
    fn thread_of(&self, handle: usize) -> Option<ThreadId> {
        self.now.tenants.get(Slots::index_of(handle)).copied()
    }

    /// Gives a thread's slot back once it has ended and nobody can ask about it any more.
    fn retire_if_done(&mut self, thread: ThreadId) {
        let fiber = &self.now.fibers[thread.index()];
        if fiber.detached && self.now.run.engine.thread(thread).finished {
            self.slots.give_back(&fiber.lease);
        }
    }

    fn detach(&mut self, thread: ThreadId) {
        if !std::mem::replace(&mut self.now.fibers[thread.index()].detached, true) {
            self.retire_if_done(thread);
        }
    }

    fn spawn(&mut self, place: Place, request: ThreadRequest) -> Option<(ThreadId, usize)> {
        let (fiber, context) = new_thread(&mut self.slots, request)?;
        let (handle, memory) = (fiber.lease.handle, fiber.lease.memory());
        let child = self.now.run.spawn(Some(self.current), place.statement);
        if fiber.lease.index < self.now.tenants.len() {
            let reuse = place.op(OpKind::Reuse, memory.start, memory.len());
            self.now.run.record(Event::quiet(child, reuse));
        }
        self.now.add((fiber, context));
        Some((child, handle))
    }
}

unsafe extern "C" fn create(
    frame: &Frame,
    out: *mut usize,
    attributes: *const libc::pthread_attr_t,
    start: unsafe extern "C" fn(usize) -> usize,
    argument: usize,
) -> usize {
    if !Mode::in_fiber() {
        crate::server::refuse_early_thread();
        // SAFETY: these are the caller's own arguments.
        return unsafe {
            PTHREAD_CREATE.call([out as usize, attributes as usize, start as usize, argument])
        };
    }
    let mut request = ThreadRequest { start, argument, stack_size: DEFAULT_STACK };
    let mut detach_state = libc::PTHREAD_CREATE_JOINABLE;
    if !attributes.is_null() {
        // SAFETY: the caller vouches for the attributes.
        unsafe {
            libc::pthread_attr_getstacksize(attributes, &mut request.stack_size);
            pthread_attr_getdetachstate(attributes, &mut detach_state);
        }
    }
    if with(|runtime| std::mem::take(&mut runtime.awaits_test)) {
        // Each run comes back here once its test thread has ended.
        reach_snapshot(Some(request));
        let handle = with(|runtime| runtime.now.fibers[ThreadId::ROOT.index()].lease.handle);
        // SAFETY: the caller gave this place for the handle.
        unsafe { out.write(handle) };
        return 0;
    }
    let place = Place::of(frame);
    let Some((child, handle)) = with(|runtime| runtime.spawn(place, request)) else {
        let what =
            format!("starts more threads at once than {MAX_SLOTS}, or than the system allows");
        refuse(place.statement, what);
    };
    // SAFETY: as above.
    unsafe { out.write(handle) };
    if detach_state == libc::PTHREAD_CREATE_DETACHED {
        with(|runtime| runtime.detach(child));
    }
    // The step comes after the spawn, so that either thread may go first.
    step(place, place.op(OpKind::Start, child.index(), 0));
    0
}

unsafe extern "C" fn join(frame: &Frame, handle: usize, out: Option<&mut usize>) -> usize {
    original_unless!(
        Mode::in_fiber(),
        c"pthread_join",
        [handle, out.map_or(0, |out| &raw mut *out as usize)]
    );
    let (current, found) = with(|runtime| (runtime.current, runtime.thread_of(handle)));
    let Some(thread) = found else { return libc::ESRCH as usize };
    if thread == current {
        return libc::EDEADLK as usize;
    }
    let place = Place::of(frame);
    if !with(|runtime| runtime.now.run.engine.thread(thread).finished) {
        wait(place, place.op(OpKind::Join, thread.index(), 0), Reason::Thread(thread), None);
    }
    let result = with(|runtime| {
        runtime.now.run.record_edge(current, OpKind::Join, thread, place.statement);
        runtime.detach(thread);
        runtime.now.fibers[thread.index()].result
    });
    if let Some(out) = out {
        *out = result;
    }
    0
}

extern "C" fn detach(_: &Frame, handle: usize) -> usize {
    original_unless!(Mode::in_fiber(), c"pthread_detach", [handle]);
    let found = with(|runtime| runtime.thread_of(handle).map(|thread| runtime.detach(thread)));
    found.map_or(libc::ESRCH as usize, |()| 0)
}

/// Ends the thread without unwinding its frames, which libc would do up to the donor's.
extern "C" fn exit(_: &Frame, result: usize) -> usize {
    original_unless!(Mode::in_fiber(), c"pthread_exit", [result]);
    finish(result);
    abandon()
}

unsafe extern "C" fn set_name(_: &Frame, handle: usize, name: *const c_char) -> usize {
    original_unless!(Mode::in_fiber(), c"pthread_setname_np", [handle, name as usize]);
    // SAFETY: the caller passes a C string.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy().into_owned();
    with(|runtime| runtime.thread_of(handle).map(|thread| runtime.now.run.name(thread, name)));
    0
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

extern "C" fn create_key(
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

extern "C" fn delete_key(_: &Frame, key: u32) -> usize {
    let index = own_key(key);
    original_unless!(index.is_some(), c"pthread_key_delete", [key as usize]);
    with(|runtime| index.map(|index| runtime.now.keys[index].take()));
    0
}

extern "C" fn get_specific(_: &Frame, key: u32) -> usize {
    let index = own_key(key);
    original_unless!(index.is_some(), c"pthread_getspecific", [key as usize]);
    with(|runtime| runtime.fiber().specifics.get(index?).copied()).unwrap_or(0)
}

extern "C" fn set_specific(_: &Frame, key: u32, value: usize) -> usize {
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
    "pthread_create" => create;
    "pthread_join" => join;
    "pthread_detach" => detach;
    "pthread_exit" => exit;
    "pthread_setname_np" => set_name;
    "pthread_key_create" => create_key;
    "pthread_key_delete" => delete_key;
    "pthread_getspecific" => get_specific;
    "pthread_setspecific" => set_specific;
    "__cxa_thread_atexit_impl" => at_thread_exit;
}

/// libc's own synchronisation. Its atomics are not instrumented, so each call is a step that is
/// taken to order everything before and after it. Its waits arrive as futex calls.
macro_rules! export_opaque {
    ($($name:ident $symbol:literal)*) => {$(
        extern "C" fn $name(frame: &Frame, object: usize, second: usize) -> usize {
            static ORIGINAL: Original = Original::named($symbol);
            let is_step = Mode::now() == Mode::Program && HOT.in_executable(frame.return_address);
            let at = is_step.then(|| Place::of(frame)).map(|place| (place, place.op(OpKind::External, object, 1)));
            if let Some((place, op)) = at {
                step(place, op);
            }
            // SAFETY: these are the caller's own arguments.
            let result = unsafe { ORIGINAL.call([object, second]) };
            if let Some((_, op)) = at {
                with(|runtime| runtime.now.run.record(Event::quiet(runtime.current, op)));
            }
            result
        }
        export!(stringify!($name) => $name;);
    )*};
}

export_opaque! {
    pthread_mutex_lock c"pthread_mutex_lock"
    pthread_mutex_trylock c"pthread_mutex_trylock"
    pthread_mutex_timedlock c"pthread_mutex_timedlock"
    pthread_mutex_unlock c"pthread_mutex_unlock"
    pthread_rwlock_rdlock c"pthread_rwlock_rdlock"
    pthread_rwlock_tryrdlock c"pthread_rwlock_tryrdlock"
    pthread_rwlock_wrlock c"pthread_rwlock_wrlock"
    pthread_rwlock_trywrlock c"pthread_rwlock_trywrlock"
    pthread_rwlock_unlock c"pthread_rwlock_unlock"
    pthread_barrier_wait c"pthread_barrier_wait"
    sem_wait c"sem_wait"
    sem_trywait c"sem_trywait"
    sem_timedwait c"sem_timedwait"
    sem_post c"sem_post"
}
