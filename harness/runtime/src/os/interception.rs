//! Syscall User Dispatch, which turns each system call from outside this library into `SIGSYS`.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// The code whose system calls are never caught.
static OWN_CODE: OnceLock<Range<usize>> = OnceLock::new();

/// The kernel reads this byte at each system call, and sends `SIGSYS` if it is set.
static INTERCEPTING: AtomicBool = AtomicBool::new(false);

/// Has the program's system calls caught from now on.
#[inline]
pub fn intercept() {
    INTERCEPTING.store(true, Relaxed);
}

/// Lets the program's system calls through, until the next [`intercept`].
pub fn let_through() {
    INTERCEPTING.store(false, Relaxed);
}

/// Runs `action`, which calls libc, with its system calls let through.
pub fn unintercepted<T>(action: impl FnOnce() -> T) -> T {
    let was = INTERCEPTING.swap(false, Relaxed);
    let result = action();
    INTERCEPTING.store(was, Relaxed);
    result
}

/// Whether `address` is in this library's code.
pub fn is_own(address: usize) -> bool {
    OWN_CODE.get().is_some_and(|code| code.contains(&address))
}

/// Has the kernel watch the calls from outside `own_code`. False if the kernel cannot.
pub fn enable(own_code: Range<usize>) -> bool {
    OWN_CODE.get_or_init(|| own_code);
    enable_again()
}

/// Whether [`enable`] has been called, in this process or in its parent.
pub fn was_enabled() -> bool {
    OWN_CODE.get().is_some()
}

/// Repeats [`enable`] in a child, which does not inherit the setting.
pub fn enable_again() -> bool {
    const PR_SET_SYSCALL_USER_DISPATCH: usize = 59;
    let own_code = OWN_CODE.get().cloned().unwrap_or_default();
    let selector = INTERCEPTING.as_ptr() as usize;
    // SAFETY: the selector is static.
    unsafe {
        syscall!(
            SYS_prctl,
            PR_SET_SYSCALL_USER_DISPATCH,
            1,
            own_code.start,
            own_code.len(),
            selector
        ) == 0
    }
}
