//! A run under a debugger: where it stops, and where its threads stand.
//!
//! The command starts the debugger, and its script does the rest. The two meet at the three symbols
//! that are exported here. The messages that the command would send come from a file.

use std::arch::asm;
use std::ffi::CStr;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};

use racefuzz_core::engine::ActorId;
use racefuzz_core::log::Moment;
use racefuzz_core::wire::DEBUG_VARIABLE;

use crate::layout::same_slot;

/// A thread's innermost frame outside this library: its instruction, stack and frame pointers. All
/// are 0 before it has started and after it has ended.
type Stand = [AtomicUsize; 3];

/// The most threads that a debugger can show.
const MAX_THREADS: usize = 1 << 16;

/// The code with which a signal handler returns: `mov eax, 15; syscall`.
const SIGNAL_RETURN: [u8; 7] = [0xb8, 0x0f, 0, 0, 0, 0x0f, 0x05];

struct Session {
    /// The serial numbers of the operations to stop at. The largest number is the run's end.
    stops: Vec<u64>,
    stands: &'static [Stand],
    own_code: Range<usize>,
}

static SESSION: OnceLock<Session> = OnceLock::new();

/// Each thread's [`Stand`], by id.
#[unsafe(no_mangle)]
static RACEFUZZ_STANDS: AtomicPtr<Stand> = AtomicPtr::new(std::ptr::null_mut());

/// The stop at which the run is.
#[unsafe(no_mangle)]
static RACEFUZZ_STOP: AtomicU64 = AtomicU64::new(0);

/// The debugger has a breakpoint here.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn racefuzz_stopped() {
    // SAFETY: it does nothing, but keeps the call from being removed or merged with another.
    unsafe { asm!("nop", "nop") };
}

/// Begins a session if the environment asks for one. No other thread may exist yet.
pub fn start(own_code: Range<usize>) {
    // SAFETY: the name and the value are C strings, and no other thread uses the environment.
    let stops = unsafe {
        let Some(value) = libc::getenv(DEBUG_VARIABLE.as_ptr()).as_ref() else { return };
        let text = CStr::from_ptr(value).to_string_lossy().into_owned();
        libc::unsetenv(DEBUG_VARIABLE.as_ptr());
        text.split(',').filter_map(|serial| serial.parse().ok()).collect()
    };
    let stands = (0..MAX_THREADS).map(|_| Stand::default()).collect::<Vec<_>>().leak();
    RACEFUZZ_STANDS.store(stands.as_mut_ptr(), Relaxed);
    SESSION.get_or_init(|| Session { stops, stands, own_code });
}

/// Whether a debugger has taken the command's place, so that nobody reads replies.
pub fn is_present() -> bool {
    SESSION.get().is_some()
}

/// Keeps the threads' stands up to date, and stops where the session asks.
pub fn attend(moment: Moment) {
    let Some(session) = SESSION.get() else { return };
    match moment {
        Moment::Arrives(thread) | Moment::Logs(thread, _) => session.set(thread, session.here()),
        Moment::Finished(thread) => session.set(thread, [0; 3]),
        Moment::LogsAside(_) | Moment::Over => {}
    }
    let serial = match moment {
        Moment::Logs(_, serial) | Moment::LogsAside(serial) => serial,
        Moment::Over => u64::MAX,
        Moment::Arrives(_) | Moment::Finished(_) => return,
    };
    if session.stops.contains(&serial) {
        RACEFUZZ_STOP.store(serial, Relaxed);
        racefuzz_stopped();
    }
}

impl Session {
    fn set(&self, thread: ActorId, registers: [usize; 3]) {
        for (slot, value) in self.stands.get(thread.index()).into_iter().flatten().zip(registers) {
            slot.store(value, Relaxed);
        }
    }

    /// The running fiber's stand. All of this library keeps frame pointers.
    fn here(&self) -> [usize; 3] {
        let mut frame: usize;
        // SAFETY: this only reads a register.
        unsafe { asm!("mov {}, rbp", out(reg) frame) };
        loop {
            // SAFETY: `frame` is that of a function of this library, and the kernel has put the
            // context of a signal just above its handler's return address.
            let stand = unsafe {
                let [caller, address] = (frame as *const [usize; 2]).read();
                let is_handler = self.own_code.contains(&address)
                    && (address as *const [u8; 7]).read() == SIGNAL_RETURN;
                if is_handler {
                    let registers = &(*((frame + 16) as *const libc::ucontext_t)).uc_mcontext.gregs;
                    let [at, stack, frame] = [libc::REG_RIP, libc::REG_RSP, libc::REG_RBP]
                        .map(|name| registers[name as usize] as usize);
                    // Like a return address, it must lie just past the start of its instruction.
                    [at + 1, stack, frame]
                } else {
                    [address, frame + 16, caller]
                }
            };
            let [address, stack, caller] = stand;
            if !self.own_code.contains(&address) || caller < stack || !same_slot(caller, stack) {
                return stand;
            }
            frame = caller;
        }
    }
}
