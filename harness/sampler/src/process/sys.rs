//! System calls, made directly: libc's wrappers would set the program's `errno`, and go through
//! import slots that move the calling thread's clock.

use core::arch::asm;
use core::ffi::{CStr, c_long};
use core::fmt::{self, Write};
use core::{mem, ptr, slice};

use crate::budget::Moment;

/// Our descriptors are moved to here and above, so that the program's keep their numbers.
const FIRST_DESCRIPTOR: usize = 900;

pub const PAGE: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Errno(pub i32);

impl fmt::Display for Errno {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: `strerror` gives a string for any number.
        f.write_str(unsafe { CStr::from_ptr(libc::strerror(self.0)) }.to_str().unwrap_or("?"))
    }
}

/// # Safety
///
/// The call must be sound with these arguments.
pub unsafe fn call<const N: usize>(number: c_long, given: [usize; N]) -> Result<usize, Errno> {
    let argument = |index: usize| given.get(index).copied().unwrap_or(0);
    let result: isize;
    // SAFETY: the caller's promise. The kernel changes only these registers.
    unsafe {
        asm!("syscall", inlateout("rax") number => result,
            in("rdi") argument(0), in("rsi") argument(1), in("rdx") argument(2),
            in("r10") argument(3), in("r8") argument(4), in("r9") argument(5),
            lateout("rcx") _, lateout("r11") _, options(nostack));
    }
    if (-4095..0).contains(&result) { Err(Errno(-result as i32)) } else { Ok(result as usize) }
}

/// `value` as an argument that the kernel reads.
pub fn input<T: ?Sized>(value: &T) -> usize {
    ptr::from_ref(value).cast::<u8>().expose_provenance()
}

/// `value` as an argument that the kernel writes.
pub fn output<T: ?Sized>(value: &mut T) -> usize {
    ptr::from_mut(value).cast::<u8>().expose_provenance()
}

/// Maps `length` bytes of `file` for reading, or else as many zeroes for writing.
pub fn map(length: usize, file: Option<usize>) -> Result<*mut u8, Errno> {
    let (protection, flags) = match file {
        Some(_) => (libc::PROT_READ, libc::MAP_PRIVATE),
        None => (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS),
    };
    let arguments =
        [0, length.max(1), protection as usize, flags as usize, file.unwrap_or(usize::MAX)];
    // SAFETY: the kernel picks addresses that are not in use.
    unsafe { call(libc::SYS_mmap, arguments) }.map(ptr::with_exposed_provenance_mut)
}

/// Sets the protection of the pages that hold `start..end`.
///
/// # Safety
///
/// Nothing may need an access that this takes away.
pub unsafe fn protect(start: usize, end: usize, protection: i32) -> Result<(), Errno> {
    let first = start & !(PAGE - 1);
    // SAFETY: the caller's promise.
    unsafe { call(libc::SYS_mprotect, [first, end - first, protection as usize]) }.map(drop)
}

/// `count` copies of `value`, in memory that is never freed.
pub fn filled<T: Copy>(value: T, count: usize) -> Result<&'static mut [T], Errno> {
    let start = map(count * size_of::<T>(), None)?.cast::<T>();
    // SAFETY: the mapping is new, aligned to a page, and long enough.
    unsafe {
        (0..count).for_each(|index| start.add(index).write(value));
        Ok(slice::from_raw_parts_mut(start, count))
    }
}

/// Moves `value` to memory that is never freed.
pub fn leak<T>(value: T) -> Result<&'static mut T, Errno> {
    let place = map(size_of::<T>(), None)?.cast::<T>();
    // SAFETY: as in `filled`.
    unsafe {
        place.write(value);
        Ok(&mut *place)
    }
}

/// Zeroes, which are zeroes again in a forked child.
///
/// # Safety
///
/// Zeroes must be a valid `T`.
pub unsafe fn wiped_on_fork<T>() -> Result<&'static T, Errno> {
    let place = map(size_of::<T>(), None)?;
    // SAFETY: the mapping is new, and the caller vouches for its contents.
    unsafe {
        call(libc::SYS_madvise, [place.addr(), size_of::<T>(), libc::MADV_WIPEONFORK as usize])?;
        Ok(&*place.cast())
    }
}

pub fn open(path: &CStr, flags: i32) -> Result<usize, Errno> {
    // SAFETY: the path ends with a NUL.
    unsafe { call(libc::SYS_open, [input(path), (flags | libc::O_CLOEXEC) as usize, 0o666]) }
}

pub fn close(descriptor: usize) {
    // SAFETY: callers pass only their own descriptors.
    let _ = unsafe { call(libc::SYS_close, [descriptor]) };
}

/// Gives one of our descriptors a high number, if the process's limit allows one.
pub fn out_of_the_way(descriptor: usize) -> usize {
    let arguments = [descriptor, libc::F_DUPFD_CLOEXEC as usize, FIRST_DESCRIPTOR];
    // SAFETY: it only adds a descriptor.
    unsafe { call(libc::SYS_fcntl, arguments) }.inspect(|_| close(descriptor)).unwrap_or(descriptor)
}

pub fn status(descriptor: usize) -> Result<libc::stat, Errno> {
    // SAFETY: the structure is all numbers, and is what the call fills.
    unsafe {
        let mut status: libc::stat = mem::zeroed();
        call(libc::SYS_fstat, [descriptor, output(&mut status)]).map(|_| status)
    }
}

pub fn write(descriptor: usize, bytes: &[u8]) {
    // SAFETY: the kernel reads only `bytes`.
    let _ = unsafe { call(libc::SYS_write, [descriptor, input(bytes), bytes.len()]) };
}

/// Writes to standard error.
pub fn complain(message: fmt::Arguments<'_>) {
    let mut bytes = [0; 1024];
    let mut text = Text::new(&mut bytes);
    let _ = text.write_fmt(message);
    write(2, text.bytes());
}

pub fn pid() -> usize {
    // SAFETY: it takes no arguments.
    unsafe { call(libc::SYS_getpid, []) }.unwrap_or(0)
}

pub fn random() -> u64 {
    let mut number = 0_u64;
    let arguments = [output(&mut number), size_of::<u64>(), libc::GRND_NONBLOCK as usize];
    // SAFETY: the kernel writes only `number`.
    let _ = unsafe { call(libc::SYS_getrandom, arguments) };
    number ^ now() ^ ((pid() as u64) << 40)
}

/// Nanoseconds from some moment in the past.
pub fn now() -> u64 {
    time(libc::CLOCK_MONOTONIC)
}

/// The nanoseconds for which this thread has run.
pub fn cpu_time() -> u64 {
    time(libc::CLOCK_THREAD_CPUTIME_ID)
}

/// The present, by both of the budget's clocks.
pub fn moment() -> Moment {
    Moment { wall: now(), processor: time(libc::CLOCK_PROCESS_CPUTIME_ID) }
}

fn time(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the kernel writes only `time`.
    let _ = unsafe { call(libc::SYS_clock_gettime, [clock as usize, output(&mut time)]) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

pub fn sleep(nanos: u64) {
    let (tv_sec, tv_nsec) = ((nanos / 1_000_000_000) as i64, (nanos % 1_000_000_000) as i64);
    // SAFETY: the kernel only reads the time.
    let _ = unsafe { call(libc::SYS_nanosleep, [input(&libc::timespec { tv_sec, tv_nsec })]) };
}

/// Text in a buffer. What does not fit is an error.
pub struct Text<'a> {
    buffer: &'a mut [u8],
    length: usize,
}

impl<'a> Text<'a> {
    pub fn new(buffer: &'a mut [u8]) -> Self {
        Self { buffer, length: 0 }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.buffer[..self.length]
    }
}

impl Write for Text<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let end = self.length + text.len();
        self.buffer.get_mut(self.length..end).ok_or(fmt::Error)?.copy_from_slice(text.as_bytes());
        self.length = end;
        Ok(())
    }
}
