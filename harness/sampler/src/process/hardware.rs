//! The processor's four watchpoints, through `perf_event_open`.

use core::ffi::CStr;
use core::mem;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::sys::{self, Errno};
use crate::log::refusal;

pub const COUNT: usize = 4;

/// Marks the signals of our watchpoints, whose index is added to it.
const TAG: u64 = 0x7261_6365_6675_7a00;

const RECENT: usize = 256;

const OLDEST_KERNEL: (u32, u32) = (5, 18);

const TYPE_BREAKPOINT: u32 = 5;
const SAMPLE_ADDR: u64 = 1 << 3;
const FLAG_FD_CLOEXEC: usize = 1 << 3;
const IOC_DISABLE: usize = 0x2401;
const IOC_MODIFY_ATTRIBUTES: usize = 0x4008_240b;
const ON_WRITE: u32 = 2;
const ON_READ_OR_WRITE: u32 = 3;

const DISABLED: u64 = 1;
/// `inherit`, `exclude_kernel`, `exclude_hv`, `inherit_thread`, `remove_on_exec` and `sigtrap`: all
/// later threads and no other process, in user mode only, with a signal to the thread that hits.
const FLAGS: u64 = 1 << 1 | 1 << 5 | 1 << 6 | 1 << 35 | 1 << 36 | 1 << 37;

/// The kernel's `perf_event_attr`.
#[repr(C)]
#[derive(Default)]
struct Attributes {
    kind: u32,
    size: u32,
    config: u64,
    sample_period: u64,
    sample_type: u64,
    read_format: u64,
    flags: u64,
    wakeup_events: u32,
    bp_type: u32,
    bp_addr: u64,
    bp_len: u64,
    unused: [u64; 6],
    sig_data: u64,
}

/// What one watchpoint covers: 1, 2, 4 or 8 bytes, aligned.
#[derive(Clone, Copy)]
pub struct Target {
    pub address: usize,
    pub length: usize,
    pub reads_too: bool,
}

/// Written to see whether watchpoints fire.
static PROBE: AtomicU64 = AtomicU64::new(0);
static PROBE_HITS: AtomicU64 = AtomicU64::new(0);

pub struct Watchpoints {
    descriptors: [usize; COUNT],
    is_enabled: [bool; COUNT],
    /// The address and length of the latest targets. A hit may be handled long after it happened.
    recent: [(usize, u8); RECENT],
    aims: usize,
}

impl Watchpoints {
    /// Opens the watchpoints for this thread and all that it starts, or gives the [`refusal`].
    pub fn open() -> Result<Self, i32> {
        if kernel_version().is_some_and(|version| version < OLDEST_KERNEL) {
            return Err(refusal::OLD_KERNEL);
        }
        let probe = Target { address: sys::input(&PROBE), length: 8, reads_too: false };
        let (descriptors, is_enabled) = ([usize::MAX; COUNT], [false; COUNT]);
        let mut new = Self { descriptors, is_enabled, recent: [(0, 0); RECENT], aims: 0 };
        let opened = (0..COUNT).try_for_each(|index| {
            let attributes = attributes(index, probe, DISABLED);
            let arguments = [sys::input(&attributes), 0, usize::MAX, usize::MAX, FLAG_FD_CLOEXEC];
            // SAFETY: the kernel only reads the attributes.
            let descriptor = unsafe { sys::call(libc::SYS_perf_event_open, arguments) }?;
            new.descriptors[index] = sys::out_of_the_way(descriptor);
            Ok(())
        });
        match opened.and_then(|()| new.fires_at(probe)) {
            Ok(true) => Ok(new),
            failed => {
                new.descriptors.into_iter().for_each(sys::close);
                Err(failed.map_or_else(|errno| errno.0, |_| refusal::SILENT))
            }
        }
    }

    /// Some hypervisors accept a watchpoint and then ignore it.
    fn fires_at(&mut self, probe: Target) -> Result<bool, Errno> {
        let before = PROBE_HITS.load(Relaxed);
        self.aim(0, probe)?;
        PROBE.store(1, Relaxed);
        self.disable(0);
        Ok(PROBE_HITS.load(Relaxed) != before)
    }

    /// When this returns, the watchpoint is in force on every core.
    pub fn aim(&mut self, index: usize, target: Target) -> Result<(), Errno> {
        self.is_enabled[index] = true;
        self.recent[self.aims % RECENT] = (target.address, target.length as u8);
        self.aims += 1;
        self.control(index, IOC_MODIFY_ATTRIBUTES, sys::input(&attributes(index, target, 0)))
    }

    /// How many bytes a watchpoint that has fired at `address` can have covered.
    pub fn widest_at(&self, address: usize) -> usize {
        let lengths = self.recent.iter().filter(|aim| aim.0 == address).map(|aim| aim.1);
        lengths.max().unwrap_or(8).into()
    }

    pub fn disable(&mut self, index: usize) {
        if mem::take(&mut self.is_enabled[index]) {
            let _ = self.control(index, IOC_DISABLE, 0);
        }
    }

    fn control(&self, index: usize, request: usize, argument: usize) -> Result<(), Errno> {
        // SAFETY: the kernel only reads the argument. If the program has closed the descriptor and
        // has its number again, that file knows no such request.
        unsafe { sys::call(libc::SYS_ioctl, [self.descriptors[index], request, argument]) }
            .map(drop)
    }
}

/// The part of a `siginfo_t` that a perf event fills.
#[repr(C)]
pub struct Signal {
    header: [i32; 4],
    /// The address that the watchpoint had when it fired.
    pub address: usize,
    data: u64,
    kind: u32,
    flags: u32,
}

impl Signal {
    /// The watchpoint that sent it, if it is one of ours.
    pub fn watchpoint(&self) -> Option<usize> {
        let index = self.data.wrapping_sub(TAG) as usize;
        let is_ours = self.header[2] == libc::TRAP_PERF && index < COUNT;
        if is_ours && self.address == sys::input(&PROBE) {
            PROBE_HITS.fetch_add(1, Relaxed);
        }
        is_ours.then_some(index)
    }

    /// Whether signals were blocked at the access, so that the thread has run on since.
    pub fn is_late(&self) -> bool {
        self.flags & 1 != 0
    }
}

fn attributes(index: usize, target: Target, flags: u64) -> Attributes {
    Attributes {
        kind: TYPE_BREAKPOINT,
        size: size_of::<Attributes>() as u32,
        sample_period: 1,
        sample_type: SAMPLE_ADDR,
        flags: FLAGS | flags,
        bp_type: if target.reads_too { ON_READ_OR_WRITE } else { ON_WRITE },
        bp_addr: target.address as u64,
        bp_len: target.length as u64,
        sig_data: TAG + index as u64,
        ..Attributes::default()
    }
}

fn kernel_version() -> Option<(u32, u32)> {
    // SAFETY: the structure is all bytes, and the kernel ends each of its fields with a NUL.
    unsafe {
        let mut names: libc::utsname = mem::zeroed();
        sys::call(libc::SYS_uname, [sys::output(&mut names)]).ok()?;
        let release = CStr::from_ptr(names.release.as_ptr()).to_str().ok()?;
        let mut numbers = release.split(|c: char| !c.is_ascii_digit()).map(str::parse);
        Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
    }
}
