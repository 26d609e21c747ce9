//! The functions of libc that the executable replaces, for itself and for every library.
//!
//! While the sampler is off they only pass their arguments on.

use core::arch::global_asm;
use core::ffi::{c_int, c_void};
use core::ptr;

use libc::{SIGTRAP, pthread_attr_t, pthread_t, sighandler_t, sigset_t};

use super::original::Original;
use super::pacer::Start;
use super::{signals, startup, thread};
use crate::log::reason;

/// For each function, makes a module with `real`, which calls libc's, and exports a weak symbol that
/// runs the body if the sampler is on. Either way the clock moves, as for any call to a library.
macro_rules! replace {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty, |$process:pat_param| $body:expr;)*) => {
        $(mod $name {
            use super::*;

            pub static REAL: Original<extern "C" fn($($type),*) -> $result> =
                Original::new(concat!(stringify!($name), "\0"));

            pub fn real($($argument: $type),*) -> $result {
                // SAFETY: this is its signature, and a program that calls it has a libc with it.
                let real = unsafe { REAL.get() };
                real($($argument),*)
            }

            extern "C" fn replacement($($argument: $type),*) -> $result {
                thread::tick();
                match startup::start() {
                    Some($process) => $body,
                    None => real($($argument),*),
                }
            }

            global_asm!(
                concat!(".weak ", stringify!($name)),
                concat!(".type ", stringify!($name), ", @function"),
                concat!(stringify!($name), ": jmp {}"),
                sym replacement,
            );
        })*

        /// Looks all of them up now, since a signal handler that calls one could not.
        pub fn resolve_all() {
            $($name::REAL.address();)*
            // SAFETY: it only clears the error that an older libc's missing function has left.
            unsafe { libc::dlerror() };
        }
    };
}

type SetHandler = fn(c_int, sighandler_t) -> sighandler_t;
type SetMask = fn(c_int, *const sigset_t, *mut sigset_t) -> c_int;

replace! {
    fn pthread_create(id: *mut pthread_t, how: *const pthread_attr_t, start: Start, with: *mut c_void)
        -> c_int, |process| { startup::begin(process, real); real(id, how, start, with) };
    fn thrd_create(id: *mut pthread_t, start: Start, with: *mut c_void)
        -> c_int, |process| { startup::begin(process, pthread_create::real); real(id, start, with) };

    fn sigaction(signal: c_int, new: *const libc::sigaction, old: *mut libc::sigaction)
        -> c_int, |_| exchange_action(signal, new, old);
    fn signal(signal: c_int, handler: sighandler_t)
        -> sighandler_t, |_| set_handler(signal, handler, libc::SA_RESTART, real);
    fn sysv_signal(signal: c_int, handler: sighandler_t)
        -> sighandler_t, |_| set_handler(signal, handler, libc::SA_RESETHAND, real);
    fn __sysv_signal(signal: c_int, handler: sighandler_t)
        -> sighandler_t, |_| set_handler(signal, handler, libc::SA_RESETHAND, real);

    fn sigprocmask(how: c_int, new: *const sigset_t, old: *mut sigset_t)
        -> c_int, |_| set_mask(how, new, old, real);
    fn pthread_sigmask(how: c_int, new: *const sigset_t, old: *mut sigset_t)
        -> c_int, |_| set_mask(how, new, old, real);
    fn pthread_attr_setsigmask_np(how: *mut pthread_attr_t, mask: *const sigset_t)
        -> c_int, |_| real(how, pointer(copied(mask).map(signals::without_traps).as_ref()));

    fn timer_create(clock: c_int, event: *const libc::sigevent, id: *mut c_void) -> c_int, |process| {
        // glibc runs such a timer's callback with all signals blocked, and does not ask us.
        if copied(event).is_some_and(|event| event.sigev_notify == libc::SIGEV_THREAD) {
            process.stop(Some(reason::TIMER_THREAD));
        }
        real(clock, event, id)
    };
}

/// The value of an optional argument. The same memory may be given for the result.
fn copied<T: Copy>(argument: *const T) -> Option<T> {
    // SAFETY: the program passes null or a valid pointer, as libc requires.
    unsafe { argument.as_ref().copied() }
}

fn pointer<T>(value: Option<&T>) -> *const T {
    value.map_or(ptr::null(), ptr::from_ref)
}

fn exchange_action(signal: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int {
    let (new, mut before, mut result) = (copied(new), signals::action(libc::SIG_DFL, 0, 0), 0);
    if signal == SIGTRAP {
        before = signals::exchange_trap_action(new.as_ref());
    } else {
        let handler = new.map_or(libc::SIG_DFL, |new| new.sa_sigaction);
        before.sa_sigaction = signals::exchange_handler(signal, handler, |sa_sigaction| {
            let wrapped = new.map(|new| libc::sigaction { sa_sigaction, ..new });
            result = signals::set_action(signal, pointer(wrapped.as_ref()), &mut before);
            before.sa_sigaction
        });
    }
    if result == 0 && !old.is_null() {
        // SAFETY: as in `copied`.
        unsafe { old.write(before) };
    }
    result
}

fn set_handler(signal: c_int, new: sighandler_t, flags: c_int, real: SetHandler) -> sighandler_t {
    if signal == SIGTRAP {
        return signals::exchange_trap_action(Some(&signals::action(new, flags, 0))).sa_sigaction;
    }
    signals::exchange_handler(signal, new, |wrapped| real(signal, wrapped))
}

fn set_mask(how: c_int, new: *const sigset_t, old: *mut sigset_t, real: SetMask) -> c_int {
    let new = copied(new);
    // SAFETY: as in `copied`.
    signals::set_mask(how, new, unsafe { old.as_mut() }, |new, old| real(how, pointer(new), old))
}
