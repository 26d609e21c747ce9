//! Running a virtual thread on the executor's OS thread, with the thread-locals of its
//! [host](super::host).
//!
//! Waking a host takes microseconds. Switching to a stack of the virtual thread's own, and pointing
//! the `fs` register at the sleeping host's storage, takes nanoseconds. To the program, `std` and
//! glibc the fiber then is that host.

#![allow(unsafe_code)]

use std::arch::asm;
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::mem::{self, MaybeUninit};
use std::ptr::{self, NonNull};
use std::{io, slice};

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};

thread_local! {
    /// The way out of the fiber that has borrowed this storage. It yields whether `main` has returned.
    static YIELDER: Cell<Option<NonNull<Yielder<(), bool>>>> = const { Cell::new(None) };
}

/// Whether the kernel lets programs set `fs`, as Linux does since 5.9 on processors that can.
pub fn is_supported() -> bool {
    const HWCAP2_FSGSBASE: libc::c_ulong = 1 << 1;
    // SAFETY: it only reads the auxiliary vector.
    unsafe { libc::getauxval(libc::AT_HWCAP2) & HWCAP2_FSGSBASE != 0 }
}

/// Stops the running fiber until it is resumed. False if the caller is on none.
#[inline]
pub fn suspend() -> bool {
    // SAFETY: the pointer is set only while its fiber has this storage, and points into its stack.
    YIELDER.get().map(|yielder| unsafe { yielder.as_ref() }.suspend(false)).is_some()
}

/// An address near the start of the running fiber's stack, or 0.
#[inline]
pub fn stack_base() -> usize {
    YIELDER.get().map_or(0, |yielder| yielder.addr().get())
}

/// The thread-local storage of a sleeping thread.
pub struct Storage {
    thread_pointer: usize,
    /// The thread-locals of the executable or shared library that this code is linked into.
    block: *const [MaybeUninit<u8>],
}

// SAFETY: it is made in order to be used by another thread, while its own sleeps.
unsafe impl Send for Storage {}

/// Calls `sleep` with the calling thread's storage. Once it has passed that on, it must touch no
/// thread-local until the borrower is done.
pub fn lend_storage(sleep: impl FnOnce(Option<Storage>)) {
    let storage = is_supported().then(|| Storage {
        // SAFETY: the instruction is supported.
        thread_pointer: unsafe { thread_pointer() },
        block: own_block(),
    });
    // A signal handler on this thread would use its storage at the same time as the borrower.
    // SAFETY: zeros are a valid set of signals, and both pointers are to locals.
    let mask = unsafe {
        let (mut all, mut mask) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut mask);
        mask
    };
    sleep(storage);
    YIELDER.set(None);
    // SAFETY: the mask is the one that was read above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &mask, ptr::null_mut()) };
}

/// Ends the calling thread in the kernel alone, so that it counts against no limit on threads. Its
/// stack and thread-locals stay as they are, provided that it is never joined or detached.
pub fn leak_thread() -> ! {
    loop {
        // SAFETY: no memory is freed, so to the rest of the program the thread sleeps for ever.
        unsafe { libc::syscall(libc::SYS_exit, 0) };
    }
}

/// The calling thread's copy of the TLS segment that has [`YIELDER`] in it.
fn own_block() -> *const [MaybeUninit<u8>] {
    type Block = *const [MaybeUninit<u8>];

    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, out: *mut c_void) -> c_int {
        // SAFETY: the loader describes a module with so many headers.
        let (start, headers) = unsafe {
            let info = &*info;
            (info.dlpi_tls_data, slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()))
        };
        let segment = headers.iter().find(|header| header.p_type == libc::PT_TLS);
        let size = segment.map_or(0, |header| header.p_memsz as usize);
        let offset = YIELDER.with(|own| ptr::from_ref(own).addr()).wrapping_sub(start.addr());
        if offset < size {
            // SAFETY: `own_block` passes a pointer to its result.
            unsafe { *out.cast::<Block>() = ptr::slice_from_raw_parts(start.cast(), size) };
        }
        (offset < size).into()
    }

    let mut block: Block = &[];
    // SAFETY: the callback is given what it expects.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut block).cast()) };
    block
}

/// # Safety
/// Here and in the next two functions, [`is_supported`] must hold.
#[inline(always)]
unsafe fn thread_pointer() -> usize {
    let pointer;
    // SAFETY: by the caller's promise.
    unsafe { asm!("rdfsbase {}", out(reg) pointer, options(nostack, preserves_flags)) };
    pointer
}

/// # Safety
/// The caller must be within [`restoring_storage`].
#[inline(always)]
unsafe fn set_thread_pointer(pointer: usize) {
    // SAFETY: by the caller's promise.
    unsafe { asm!("wrfsbase {}", in(reg) pointer, options(nostack, preserves_flags)) };
}

/// Calls `f`, which may resume fibers, and then gives the calling thread its own storage back.
///
/// # Safety
/// `f` must use no thread-local outside those fibers, since the compiler takes their addresses to be
/// fixed within a function. For the same reason this one is never inlined.
#[inline(never)]
pub unsafe fn restoring_storage<R>(f: impl FnOnce() -> R) -> R {
    // SAFETY: by the caller's promise, and the pointer that is put back is the thread's own.
    let _restore = unsafe { scopeguard::guard(thread_pointer(), |own| set_thread_pointer(own)) };
    f()
}

/// A stack on which one function is called again and again.
pub struct Fiber {
    coroutine: Coroutine<(), bool, (), DefaultStack>,
    storage: Storage,
    /// The storage's block before the first call.
    pristine: Box<[MaybeUninit<u8>]>,
}

impl Fiber {
    /// `main` must not unwind.
    ///
    /// # Safety
    /// The thread of `storage` must sleep whenever the fiber is used. The fiber must not be dropped
    /// in the middle of a call.
    pub unsafe fn new(stack_size: usize, storage: Storage, main: fn()) -> io::Result<Self> {
        // corosensei panics on a size that overflows when it is rounded up.
        let stack = DefaultStack::new(stack_size.min(isize::MAX as usize))?;
        let coroutine = Coroutine::with_stack(stack, move |yielder: &Yielder<(), bool>, ()| {
            YIELDER.set(Some(yielder.into()));
            loop {
                yielder.suspend(true);
                main();
            }
        });
        let mut fiber = Self { coroutine, storage, pristine: Box::default() };
        // SAFETY: a `Storage` is made only where fibers are supported.
        unsafe { restoring_storage(|| fiber.resume()) };
        // SAFETY: the block's thread is alive, and asleep.
        fiber.pristine = unsafe { &*fiber.storage.block }.into();
        Ok(fiber)
    }

    /// Begins or continues a call, until it suspends. True if it has returned instead.
    ///
    /// # Safety
    /// The caller must be within [`restoring_storage`], and is left with this fiber's storage.
    #[inline(always)]
    pub unsafe fn resume(&mut self) -> bool {
        // SAFETY: by the caller's promise, and the coroutine only ever sees the one storage.
        unsafe { set_thread_pointer(self.storage.thread_pointer) };
        matches!(self.coroutine.resume(()), CoroutineResult::Yield(true))
    }

    /// Whether the calls so far have left the thread-locals as those of a new thread.
    pub fn is_pristine(&self) -> bool {
        let (now, before) = (self.storage.block, &*self.pristine);
        // SAFETY: both have that length, and no other thread writes to the block.
        unsafe { libc::memcmp(now.cast(), before.as_ptr().cast(), before.len()) == 0 }
    }
}

impl Drop for Fiber {
    fn drop(&mut self) {
        // SAFETY: between calls, the stack has nothing with a destructor on it.
        unsafe { self.coroutine.force_reset() };
    }
}
