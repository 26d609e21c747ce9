//! The `malloc` family.

use std::alloc::{Layout, alloc_zeroed};
use std::sync::atomic::Ordering::Relaxed;

use racefuzz_core::engine::OpKind;
use racefuzz_core::run::Unsearched;
use racefuzz_core::symbols::Statement;
use racefuzz_core::trace::Event;

use super::plain::access;
use crate::arch::Frame;
use crate::arch::layout::{GRANULE, HEAP, PAGE, RUN_HEAP};
use crate::fiber::Place;
use crate::memory::heap::{self, Author};
use crate::mode::Mode;
use crate::os::loader;
use crate::os::tls_host::STARTING_TLS_HOST;
use crate::state::{Runtime, with};
use crate::step::{crash, refuse};

// `dlsym` may allocate, so the originals are reached by their other names.
unsafe extern "C" {
    safe fn __libc_memalign(align: usize, size: usize) -> usize;
    safe fn __libc_calloc(count: usize, size: usize) -> usize;
    fn __libc_realloc(block: usize, size: usize) -> usize;
    fn __libc_free(block: usize);
}

impl Runtime {
    /// The running actor at the call that left `frame`.
    pub(super) fn author(&self, frame: &Frame) -> Author {
        let is_program = Mode::now() == Mode::Program;
        (self.actor, if is_program { self.sites.statement(frame) } else { Statement::default() })
    }
}

extern "C" fn memalign(frame: &Frame, align: usize, size: usize) -> usize {
    if Mode::now() == Mode::Passive {
        return __libc_memalign(align, size);
    }
    let Ok(layout) = Layout::from_size_align(size.max(1), align.max(GRANULE)) else { return 0 };
    if STARTING_TLS_HOST.load(Relaxed) {
        // SAFETY: the size is not zero.
        return unsafe { alloc_zeroed(layout) } as usize;
    }
    // Tests of allocation failure ask for absurd sizes, and expect null.
    if layout.size().max(layout.align()) >= RUN_HEAP.len() {
        return 0;
    }
    let block = with(|runtime| {
        let (thread, statement) = runtime.author(frame);
        let (block, reused) = runtime.heap.allocate(size, layout.align(), (thread, statement))?;
        let op = block.op(OpKind::Reuse, statement);
        runtime.now.run.note_allocation(op);
        if reused {
            runtime.now.run.record(Event::quiet(thread, op));
            runtime.now.run.note_unsearched(Unsearched::ReusedMemory, statement);
        }
        Some(block.address())
    });
    if block.is_none() && Mode::in_fiber() {
        let what =
            format!("needs more than the {} GiB of heap that a run has", RUN_HEAP.len() >> 30);
        refuse(Place::of(frame).statement, what);
    }
    block.unwrap_or(0)
}

unsafe extern "C" fn free(frame: &Frame, address: usize) -> usize {
    if Mode::now() == Mode::Passive {
        // SAFETY: the caller asked for this, and in this mode all blocks are libc's.
        unsafe { __libc_free(address) };
    } else if let Some(block) = heap::block_at(address) {
        // A free counts as an access, so a candidate can postpone it, and a double free is found.
        if !loader::has_code_at(frame.return_address) {
            access(frame, OpKind::Free, address, block.capacity());
        }
        if !heap::is_freed(address, 1) {
            with(|runtime| runtime.heap.free(block, runtime.author(frame)));
        }
    } else if HEAP.contains(&address) && Mode::in_fiber() {
        let what =
            "free of an address that is no block's, or of a block whose start is overwritten";
        crash(Place::of(frame).statement, what.into());
    }
    // What is left is null, or was allocated before this library took over and is never given back.
    0
}

unsafe extern "C" fn usable_size(_: &Frame, address: usize) -> usize {
    match (Mode::now() != Mode::Passive).then(|| heap::block_at(address)).flatten() {
        Some(block) => block.capacity(),
        // SAFETY: the caller vouches for the block, which is not the arena's and so is libc's.
        None => unsafe { original!(malloc_usable_size).call([address]) },
    }
}

unsafe extern "C" fn realloc(frame: &Frame, old: usize, size: usize) -> usize {
    if Mode::now() == Mode::Passive {
        // SAFETY: as in `free`.
        return unsafe { __libc_realloc(old, size) };
    }
    if old == 0 {
        return malloc(frame, size);
    }
    // SAFETY: the caller vouches for the block, and the copy fits both it and the new one.
    unsafe {
        let capacity = usable_size(frame, old);
        if (capacity / 2..=capacity).contains(&size) && !heap::is_freed(old, 1) {
            return old;
        }
        let new = malloc(frame, size);
        if new != 0 {
            // The free comes first, since a thread may be postponed there. A free leaves the bytes
            // alone.
            free(frame, old);
            std::ptr::copy_nonoverlapping(old as *const u8, new as *mut u8, capacity.min(size));
        }
        new
    }
}

extern "C" fn malloc(frame: &Frame, size: usize) -> usize {
    memalign(frame, GRANULE, size)
}

extern "C" fn valloc(frame: &Frame, size: usize) -> usize {
    memalign(frame, PAGE, size)
}

extern "C" fn calloc(frame: &Frame, count: usize, size: usize) -> usize {
    if Mode::now() == Mode::Passive {
        return __libc_calloc(count, size);
    }
    malloc(frame, count.saturating_mul(size))
}

extern "C" fn posix_memalign(frame: &Frame, out: &mut usize, align: usize, size: usize) -> usize {
    if !align.is_power_of_two() {
        return libc::EINVAL as usize;
    }
    match memalign(frame, align, size) {
        0 => libc::ENOMEM as usize,
        block => {
            *out = block;
            0
        }
    }
}

export! {
    "malloc" => malloc;
    "calloc" => calloc;
    "realloc" => realloc;
    "free" => free;
    "memalign" => memalign;
    "aligned_alloc" => memalign;
    "posix_memalign" => posix_memalign;
    "valloc" => valloc;
    "malloc_usable_size" => usable_size;
}
