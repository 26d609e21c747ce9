//! Telling whether an access is to memory that has come to its end.
//!
//! | Memory | Is known by |
//! |---|---|
//! | A block of `malloc`'s that has been freed | The heap's shadow |
//! | A block of the program's own allocator | The quarantine |
//! | The stack of a stopped thread below its pointer, and all of an ended thread's slot | The slot's floor |
//! | A frame that has returned, and whose place another has taken | A race with the return, in a trace |

use std::sync::atomic::Ordering::Relaxed;

use racefuzz_core::engine::{ActorId, Op, OpKind};
use racefuzz_core::run::{DeadStack, End};
use racefuzz_core::trace::Event;

use crate::arch::layout::{RED_ZONE, same_slot};
use crate::hot::{HOT, floor_of};
use crate::memory::heap;
use crate::memory::slot::Slots;
use crate::state::Runtime;

/// False only if an access to `size` bytes at `address` is to live memory.
#[inline(always)]
pub fn may_be_dead(address: usize, size: usize) -> bool {
    heap::is_freed(address, size) || address < floor_of(address).load(Relaxed)
}

impl Runtime {
    /// The end of the run, if the running thread's `op` touches dead memory.
    pub fn use_of_dead_memory(&self, op: Op) -> Option<End> {
        let (access, address) = ((self.actor, op), op.address as usize);
        if let Some(owner) = self.owner_of_slot(address) {
            let lease = &self.now.fibers[owner].lease;
            let memory = match self.now.run.engine.actor(owner).finished {
                false => DeadStack::Frame,
                true if address < lease.stack.0.end => DeadStack::Stack,
                true => DeadStack::ThreadLocals,
            };
            return Some(End::Dangling { access, owner, memory });
        }
        let in_heap = heap::freed_block(address, op.size as usize).map(heap::Block::history);
        let (allocation, free) = in_heap.or_else(|| self.now.quarantine.as_ref()?.history(&op))?;
        Some(End::Freed { access, free, allocation })
    }

    fn owner_of_slot(&self, address: usize) -> Option<ActorId> {
        self.now.tenants.get(Slots::index_of(address)).copied()
    }

    /// Sets the floors for a switch from the current thread to `next`. A thread's own accesses are not
    /// checked, since its stack pointer moves unseen.
    #[inline(always)]
    pub fn move_floors(&mut self, next: ActorId) {
        if let Some(stopped) = self.now.fibers.get(self.current) {
            let (handle, state) = (stopped.lease.handle, stopped.state);
            let floor = match self.now.run.engine.actor(self.current).finished {
                // Its slot may have a new thread already.
                true if self.owner_of_slot(handle) != Some(self.current) => 0,
                true => stopped.lease.memory().end,
                // It may be running a coroutine, on a stack from elsewhere.
                false if !same_slot(state, handle) => 0,
                false => state - RED_ZONE,
            };
            floor_of(handle).store(floor, Relaxed);
        }
        let fiber = &self.now.fibers[next];
        floor_of(fiber.lease.handle).store(0, Relaxed);
        HOT.lowest_shared.store(fiber.shared.first().copied().unwrap_or(usize::MAX), Relaxed);
    }

    /// Notes a recorded access of the running thread, which may be to another's stack.
    #[inline]
    pub fn note_sharing(&mut self, address: usize) {
        if let Some(owner) = self.owner_of_slot(address).filter(|&owner| owner != self.current) {
            self.now.fibers[owner].shared.insert(address);
        }
    }

    /// Records that the running thread returns from a `frame` which another thread has used.
    pub fn note_return(&mut self, frame: Op) {
        let (start, shared) = (frame.address as usize, &mut self.fiber().shared);
        *shared = shared.split_off(&(start + frame.size as usize));
        HOT.lowest_shared.store(shared.first().copied().unwrap_or(usize::MAX), Relaxed);
        if HOT.is_recording() {
            self.now
                .run
                .record_incidental(Event::new(self.actor, Op { kind: OpKind::Return, ..frame }));
        }
    }
}
