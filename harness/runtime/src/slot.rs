//! Slots: a stack and a thread-local block for each of the program's threads.
//!
//! A fiber borrows the block of a real thread, the donor, which leaves the kernel as soon as it has
//! started. libc does not notice, and keeps the block up to date, so `thread_local!`, `errno`,
//! `pthread_self` and unwinding work as they always do. From its top down, a slot
//! holds the donor's stack, in which glibc places the block, and then the fiber's stack. The rest
//! is unmapped, and guards against overflow.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};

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

/// Where glibc's descriptor of a thread has the kernel's id for it. Each donor checks this.
const THREAD_ID_OFFSET: usize = 0x2d0;

/// The id that libc passes to the kernel for the thread with this `handle`.
pub fn thread_id_in(handle: usize) -> *mut libc::pid_t {
    (handle + THREAD_ID_OFFSET) as _
}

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
    /// Has libc know its thread by `id`.
    pub fn set_thread_id(&self, id: libc::pid_t) {
        // SAFETY: the descriptor lies in the slot, and no real thread uses it.
        unsafe { thread_id_in(self.handle).write(id) };
    }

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
        // SAFETY: the donor has ended, and no fiber has the slot.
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

/// Has a real thread start on `stack` and end behind libc's back. Gives its handle.
fn start_donor(stack: Range<usize>) -> Option<usize> {
    extern "C" fn vanish(_: *mut c_void) -> ! {
        // SAFETY: the descriptor is this thread's, and nothing of the thread needs to be cleaned up.
        unsafe {
            let id = thread_id_in(libc::pthread_self() as usize).read();
            if id as isize != sys::syscall(libc::SYS_gettid, []) {
                sys::die("this version of glibc keeps a thread's id in an unknown place");
            }
            loop {
                sys::syscall(libc::SYS_exit, [0]);
            }
        }
    }

    let (mut attributes, mut handle) = (MaybeUninit::uninit(), 0);
    // The donor must take no signal, and inherits this.
    let mask = crate::kernel::block_only(!0);
    crate::statics::unprotect_for_now();
    STARTING_DONOR.store(true, Ordering::Relaxed);
    // SAFETY: the attributes are initialised before use, and the stack is mapped for good.
    let failure = crate::kernel::unintercepted(|| unsafe {
        libc::pthread_attr_init(attributes.as_mut_ptr());
        libc::pthread_attr_setstack(attributes.as_mut_ptr(), stack.start as _, stack.len());
        let start = vanish as *const () as usize;
        PTHREAD_CREATE.call([&raw mut handle as usize, attributes.as_ptr() as usize, start, 0])
    });
    if failure as i32 == 0 {
        // SAFETY: the descriptor is mapped. The kernel clears the id, and wakes those who wait for
        // that, once the thread has ended.
        unsafe {
            let word = AtomicI32::from_ptr(thread_id_in(handle));
            while let id @ 1.. = word.load(Ordering::Acquire) {
                let args = [word.as_ptr() as usize, libc::FUTEX_WAIT as usize, id as usize];
                sys::syscall(libc::SYS_futex, args);
            }
        }
    }
    STARTING_DONOR.store(false, Ordering::Relaxed);
    crate::kernel::block_only(mask);
    (failure as i32 == 0).then_some(handle)
}
