//! Numbers and layouts that glibc, Linux and `std` choose for this processor.

use std::ffi::{CStr, c_int, c_long};

/// How many bits an address of the program has at most.
pub const ADDRESS_BITS: u32 = 47;

/// What glibc keeps in a free spin lock.
pub const FREE_SPIN_LOCK: i32 = 1;

/// How many control bytes an iterator over one of `std`'s hash tables reads at once.
pub const HASH_GROUP_SIZE: usize = 16;

/// The flags of `mmap` that ask for a low address.
pub const MAP_LOW: c_int = libc::MAP_32BIT;

/// Where glibc's descriptor of a thread holds the kernel's id for that thread.
pub const THREAD_ID_OFFSET: usize = 0x2d0;

/// The functions of the vDSO, each with the system call that it stands for.
pub const VDSO_FUNCTIONS: [(&CStr, c_long); 5] = [
    (c"__vdso_clock_gettime", libc::SYS_clock_gettime),
    (c"__vdso_gettimeofday", libc::SYS_gettimeofday),
    (c"__vdso_time", libc::SYS_time),
    (c"__vdso_getcpu", libc::SYS_getcpu),
    (c"__vdso_getrandom", libc::SYS_getrandom),
];

/// How far one object's `block` of thread-locals reaches from the descriptor at `handle`.
pub fn thread_local_reach(handle: usize, block: usize) -> usize {
    handle.saturating_sub(block)
}

/// The lowest address of a thread's descriptor and thread-locals, given the greatest `reach`.
pub fn thread_locals_start(handle: usize, reach: usize) -> usize {
    handle - reach
}
