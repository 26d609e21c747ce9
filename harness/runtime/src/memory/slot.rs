//! Slots: a stack and a thread-local block for each of the program's threads.
//!
//! From its top down, a slot holds the stack of a [TLS host thread](tls_host), in which glibc
//! places the block, and then the fiber's stack. The rest is unmapped, and guards against overflow.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use corosensei::stack::{Stack, StackPointer};

use super::saved::Saved;
use super::statics;
use crate::arch;
use crate::arch::layout::{PAGE, SLOT_SIZE, SLOTS};
use crate::hot::floor_of;
use crate::os::sys;
use crate::os::tls_host::{self, thread_id_in};

/// The most threads that can be alive at once.
pub const MAX_SLOTS: usize = 16_384;

/// A run has this many slots before it uses one again, which would hide a dangling reference to
/// a stack.
const FRESH_SLOTS: usize = 256;

/// Instrumented frames are larger than the program expects.
const STACK_FACTOR: usize = 2;

/// What a TLS host thread needs besides the thread-local block.
const HOST_STACK: usize = 64 << 10;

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
    /// The TLS host thread's `pthread_t`, which is the address of its descriptor.
    handle: usize,
    /// The thread-locals as a new thread has them. That includes libc's descriptor of the thread,
    /// which holds the resolver's state among others.
    pristine: Saved,
    /// The mapped memory below the TLS host thread's stack.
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
    /// Sets the id by which libc knows the slot's thread.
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
    /// How far the thread-locals reach from a thread's descriptor.
    thread_local_size: usize,
    /// How many slots the current run has touched, and which of them it is done with.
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
        (0..self.used).for_each(|index| floor_of(SLOTS + index * SLOT_SIZE).store(0, Relaxed));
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
        // SAFETY: the TLS host thread has ended, and no fiber has the slot.
        unsafe { slot.pristine.restore() };
        floor_of(slot.handle).store(0, Relaxed);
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
        let host_stack = top - (HOST_STACK + thread_local_size).next_multiple_of(PAGE)..top;
        sys::reserve(host_stack.clone());
        statics::unprotect_for_now();
        let Some(handle) = tls_host::start(host_stack.clone()) else {
            // SAFETY: no thread was started there.
            unsafe { sys::unmap(host_stack) };
            return None;
        };
        // SAFETY: the block lies around the thread pointer, within the TLS host thread's stack.
        let pristine =
            unsafe { Saved::new(arch::thread_locals_start(handle, thread_local_size)..top) };
        Some(Self { handle, pristine, stack: host_stack.start..host_stack.start })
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
