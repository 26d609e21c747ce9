//! Plain memory accesses. They are steps only where a candidate names them.

use std::ptr;

use racefuzz_core::engine::OpKind;
use racefuzz_core::symbols::Role;
use racefuzz_core::trace::Event;

use super::markers;
use crate::arch::Frame;
use crate::arch::layout::same_slot;
use crate::dead_memory::may_be_dead;
use crate::fiber::Place;
use crate::hot::HOT;
use crate::mode::Mode;
use crate::state::with;
use crate::step::budget::spend;
use crate::step::check_live;
use crate::switch::suspend;

/// Notes that the running thread is about to access `size` bytes at `address`.
#[inline(always)]
pub fn access(frame: &Frame, kind: OpKind, address: usize, size: usize) {
    if Mode::now() != Mode::Program {
        return;
    }
    if HOT.is_marked(frame.return_address) {
        markers::note_access(frame, kind, address, size);
    }
    if !kind.only_reads() && !same_slot(address, frame.state()) {
        HOT.count_shared_write();
    }
    if HOT.spend(1)
        || HOT.is_recording()
        || may_be_dead(address, size)
        || with(|runtime| runtime.sites.is_watched(frame))
    {
        attend(frame, kind, address, size);
    }
}

/// Does what few accesses need: preempts, stops at a watched site, reports dead memory, and
/// records.
#[inline(never)]
fn attend(frame: &Frame, kind: OpKind, address: usize, size: usize) {
    spend(frame, address, 0);
    let role = with(|runtime| runtime.sites.role(frame));
    if size == 0 || role == Role::Artefact {
        return;
    }
    let place = Place::of(frame);
    let op = place.op(kind, address, size);
    let quiet = matches!(role, Role::Bookkeeping | Role::InsideLock);
    let stops = with(|runtime| {
        let stops =
            !quiet && runtime.sites.is_watched(frame) && runtime.now.run.offer(runtime.actor, op);
        if stops {
            runtime.prepare_to_stop(place);
        }
        stops
    });
    if stops {
        suspend();
    }
    check_live(frame, kind, address, size);
    with(|runtime| {
        if HOT.is_recording() && !quiet {
            runtime.note_sharing(address);
        }
        let bookkeeping = runtime.now.run.is_tracing() && runtime.sites.is_in_bookkeeping(frame);
        runtime.now.run.record(Event { quiet, bookkeeping, ..Event::new(runtime.actor, op) });
    });
}

macro_rules! export_accesses {
    ($($name:ident => $kind:ident $verb:ident,)*) => {$(
        extern "C" fn $name<const SIZE: usize>(frame: &Frame, address: usize) -> usize {
            access(frame, OpKind::$kind, address, SIZE);
            0
        }
        export_accesses!(@sizes $name $verb: 1 2 4 8 16);
    )*};
    (@sizes $name:ident $verb:ident: $($size:literal)*) => {$(
        export_plain!(concat!("__tsan_", stringify!($name), $size) => $name::<$size>, $verb);
        export_plain!(concat!("__tsan_unaligned_", stringify!($name), $size) => $name::<$size>, $verb);
    )*};
}

export_accesses! {
    read => Read reads,
    write => Write writes,
    volatile_read => VolatileRead reads,
    volatile_write => VolatileWrite writes,
}

unsafe extern "C" fn copy(frame: &Frame, to: *mut u8, from: *const u8, size: usize) -> *mut u8 {
    access(frame, OpKind::Read, from as usize, size);
    access(frame, OpKind::Write, to as usize, size);
    // SAFETY: the program asked for this copy.
    unsafe { ptr::copy(from, to, size) };
    to
}

unsafe extern "C" fn fill(frame: &Frame, to: *mut u8, byte: u32, size: usize) -> *mut u8 {
    access(frame, OpKind::Write, to as usize, size);
    // SAFETY: the program asked for this fill.
    unsafe { ptr::write_bytes(to, byte as u8, size) };
    to
}

extern "C" fn read_range(frame: &Frame, address: usize, size: usize) -> usize {
    access(frame, OpKind::Read, address, size);
    0
}

extern "C" fn write_range(frame: &Frame, address: usize, size: usize) -> usize {
    access(frame, OpKind::Write, address, size);
    0
}

/// A C++ destructor begins by storing the vtable pointer that is there already, which harms nobody.
unsafe extern "C" fn update_vtable(frame: &Frame, pointer: *const usize, new: usize) -> usize {
    // SAFETY: the program is about to write there.
    let kind = if unsafe { pointer.read() } == new { OpKind::Read } else { OpKind::Write };
    access(frame, kind, pointer as usize, size_of::<usize>());
    0
}

/// Whether `frame` was left by the executable. Libraries call libc too, this one included.
fn is_from_program(frame: &Frame) -> bool {
    Mode::now() == Mode::Program && HOT.in_executable(frame.return_address)
}

unsafe extern "C" fn compare(frame: &Frame, a: usize, b: usize, size: usize) -> usize {
    if is_from_program(frame) {
        access(frame, OpKind::Read, a, size);
        access(frame, OpKind::Read, b, size);
    }
    // SAFETY: the caller asked for this comparison.
    unsafe { original!(memcmp).call([a, b, size]) }
}

unsafe extern "C" fn length(frame: &Frame, string: usize) -> usize {
    // SAFETY: the caller asked for this length.
    let length = unsafe { original!(strlen).call([string]) };
    if is_from_program(frame) {
        access(frame, OpKind::Read, string, length + 1);
    }
    length
}

export! {
    "__tsan_memcpy" => copy;
    "__tsan_memmove" => copy;
    "__tsan_memset" => fill;
    "__tsan_read_range" => read_range;
    "__tsan_write_range" => write_range;
    "__tsan_vptr_read" => read::<8>;
    "__tsan_vptr_update" => update_vtable;
    "__wrap_memcpy" => copy;
    "__wrap_memmove" => copy;
    "__wrap_memset" => fill;
    "memcmp" => compare;
    "bcmp" => compare;
    "strlen" => length;
}

/// The function that left `frame` is about to return, and another thread has used its memory.
extern "C" fn leave_shared_frame(frame: &Frame) -> usize {
    let (start, end) = (frame.stack_pointer(), frame.frame_pointer);
    // Code without frame pointers may keep anything in that register.
    if Mode::now() == Mode::Program && start < end && same_slot(start, end) {
        let op = Place::of(frame).op(OpKind::Return, start, end - start);
        with(|runtime| runtime.note_return(op));
    }
    0
}

export_return!("__tsan_func_exit" => leave_shared_frame);

// Calling context comes from frame pointers.
export_ignored!(__tsan_func_entry __tsan_init);

// Libraries describe their own locks to ThreadSanitizer. Here the atomics inside are seen anyway.
export_ignored! {
    __tsan_mutex_create __tsan_mutex_destroy __tsan_mutex_pre_lock __tsan_mutex_post_lock
    __tsan_mutex_pre_unlock __tsan_mutex_post_unlock __tsan_mutex_pre_signal
    __tsan_mutex_post_signal __tsan_mutex_pre_divert __tsan_mutex_post_divert
}
