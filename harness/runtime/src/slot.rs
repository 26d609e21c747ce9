//! Slots: a stack and a thread-local block for each of the program's threads.
//!
//! A fiber borrows the block of a real thread, the donor, which sleeps for ever. `thread_local!`,
//! `errno`, `pthread_self` and unwinding then work as they always do. From its top down, a slot
//! holds the donor's stack, in which glibc places the block, and then the fiber's stack. The rest
//! is unmapped, and guards against overflow.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use corosensei::stack::{Stack, StackPointer};

use crate::layout::{PAGE, SLOT_SIZE, SLOTS};
use crate::snapshot::Saved;
use crate::sys::{self, Original};

pub static PTHREAD_CREATE: Original = Original::named(c"pthread_create");

/// The most threads that can be alive at once.
pub const MAX_SLOTS: usize = 16_384;

/// A run has this many slots before it uses one again, which would hide a dangling reference to
/// a stack.
const FRESH_SLOTS: usize = 256;

/// Instrumented frames are larger than the program expects.
const STACK_FACTOR: usize = 2;

/// What a donor needs besides the thread-local block.
const DONOR_STACK: usize = 64 << 10;

/// The bounds of a fiber's stack.
#[derive(Clone)]
pub struct FiberStack(pub Range<usize>);

// SAFETY: a slot's stack is mapped, aligned, and has unmapped memory below it.
unsafe impl Stack for FiberStack {
    fn base(&self) -> StackPointer {
        StackPointer::new(self.0.end).expect("slots lie far above zero")
    }

    fn limit(&self) -> StackPointer {
        StackPointer::new(self.0.start - PAGE).expect("slots lie far above zero")
    }
}

struct Slot {
    /// The donor's `pthread_t`, which is also its thread pointer.
    handle: usize,
    /// The thread-locals as a new thread has them. That includes libc's descriptor of the thread,
    /// above the pointer, which holds the resolver's state among others.
    pristine: Saved,
    /// The mapped memory below the donor's stack.
    stack: Range<usize>,
}

/// A slot that is lent to a fiber.
#[derive(Clone)]
pub struct Lease {
    pub index: usize,
    pub handle: usize,
    pub stack: FiberStack,
    pub thread_locals: Range<usize>,
}

impl Lease {
    /// All of the slot.
    pub fn memory(&self) -> Range<usize> {
        let start = SLOTS + self.index * SLOT_SIZE;
        start..start + SLOT_SIZE
    }
}

/// The slots of this process. They are made as they are needed, and kept from run to run.
pub struct Slots {
    slots: Vec<Slot>,
    /// How far the thread-locals reach below a thread pointer.
    thread_local_size: usize,
    /// How many the current run has touched, and which of them it is done with.
    used: usize,
    returned: Vec<usize>,
}

impl Slots {
    pub fn new(thread_local_size: usize) -> Self {
        Self { slots: Vec::new(), thread_local_size, used: 0, returned: Vec::new() }
    }

    /// The slot of the thread whose `pthread_t` is `handle`.
    pub fn index_of(handle: usize) -> usize {
        handle.wrapping_sub(SLOTS) / SLOT_SIZE
    }

    /// Takes back every slot but the first, which the main thread keeps.
    pub fn reset(&mut self) {
        self.used = 1;
        self.returned.clear();
    }

    pub fn give_back(&mut self, lease: &Lease) {
        self.returned.push(lease.index);
    }

    /// Lends a slot, with fresh thread-locals. None if there are too many threads.
    pub fn lend(&mut self, stack_size: usize) -> Option<Lease> {
        let reused = if self.used >= FRESH_SLOTS { self.returned.pop() } else { None };
        let index = reused.unwrap_or(self.used);
        if index == self.slots.len() {
            self.slots.push(Slot::new(index, self.thread_local_size)?);
        }
        self.used = self.used.max(index + 1);
        let slot = &mut self.slots[index];
        let size = stack_size.saturating_mul(STACK_FACTOR).min(SLOT_SIZE / 2);
        slot.resize(size.next_multiple_of(PAGE));
        // SAFETY: the donor sleeps, and no fiber has the slot.
        unsafe { slot.pristine.restore() };
        // Stacks with the same alignment would compete for the same few cache sets.
        let stagger = index % 8 * 448;
        Some(Lease {
            index,
            handle: slot.handle,
            stack: FiberStack(slot.stack.start..slot.stack.end - stagger),
            thread_locals: slot.pristine.range(),
        })
    }
}

impl Slot {
    fn new(index: usize, thread_local_size: usize) -> Option<Self> {
        if index == MAX_SLOTS {
            return None;
        }
        let top = SLOTS + (index + 1) * SLOT_SIZE;
        let donor = top - (DONOR_STACK + thread_local_size).next_multiple_of(PAGE)..top;
        sys::reserve(donor.clone());
        let Some(handle) = start_donor(donor.clone()) else {
            // SAFETY: no thread was started there.
            unsafe { sys::unmap(donor) };
            return None;
        };
        // SAFETY: the block lies around the thread pointer, within the donor's stack.
        let pristine = unsafe { Saved::new(handle - thread_local_size..donor.end) };
        Some(Self { handle, pristine, stack: donor.start..donor.start })
    }

    /// Where a stack overflows must not depend on who had the slot before.
    fn resize(&mut self, size: usize) {
        if self.stack.len() != size {
            // SAFETY: no fiber has the slot.
            unsafe { sys::unmap(self.stack.clone()) };
            self.stack.start = self.stack.end - size;
            sys::reserve(self.stack.clone());
        }
    }
}

/// Whether libc is at work for this library, so that what it allocates must outlive the run.
pub static STARTING_DONOR: AtomicBool = AtomicBool::new(false);

/// Starts a real thread on `stack` that only sleeps, and gives its handle.
fn start_donor(stack: Range<usize>) -> Option<usize> {
    static STARTED: AtomicU32 = AtomicU32::new(0);

    extern "C" fn sleep_for_ever(_: *mut c_void) -> ! {
        // SAFETY: the mask outlives its call, and the word is static.
        unsafe {
            let all = &u64::MAX as *const u64 as usize;
            sys::syscall(libc::SYS_rt_sigprocmask, [libc::SIG_SETMASK as usize, all, 0, 8]);
            STARTING_DONOR.store(false, Ordering::Release);
            STARTED.fetch_add(1, Ordering::Release);
            sys::syscall(
                libc::SYS_futex,
                [STARTED.as_ptr() as usize, libc::FUTEX_WAKE as usize, 1],
            );
            loop {
                sys::syscall(libc::SYS_pause, []);
            }
        }
    }

    let mut attributes = MaybeUninit::uninit();
    let (mut handle, before) = (0, STARTED.load(Ordering::Relaxed));
    crate::statics::unprotect_for_now();
    STARTING_DONOR.store(true, Ordering::Relaxed);
    // SAFETY: the attributes are initialised before use, and the stack is mapped for good.
    let failure = crate::kernel::unintercepted(|| unsafe {
        libc::pthread_attr_init(attributes.as_mut_ptr());
        libc::pthread_attr_setstack(attributes.as_mut_ptr(), stack.start as _, stack.len());
        let start = sleep_for_ever as *const () as usize;
        PTHREAD_CREATE.call([&raw mut handle as usize, attributes.as_ptr() as usize, start, 0])
    });
    if failure as i32 != 0 {
        STARTING_DONOR.store(false, Ordering::Relaxed);
        return None;
    }
    while STARTED.load(Ordering::Acquire) == before {
        let args = [STARTED.as_ptr() as usize, libc::FUTEX_WAIT as usize, before as usize];
        // SAFETY: the word is static.
        unsafe { sys::syscall(libc::SYS_futex, args) };
    }
    Some(handle)
}
