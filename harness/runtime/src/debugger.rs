//! A run under a debugger: where it stops, and where its threads are.
//!
//! The command starts the debugger, and its script does the rest. The two meet at the three symbols
//! that are exported here. The messages that the command would send come from a file.

use std::ffi::CStr;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};

use racefuzz_core::engine::ActorId;
use racefuzz_core::log::Moment;
use racefuzz_core::wire::DEBUG_VARIABLE;

use crate::arch::layout::same_slot;
use crate::arch::{self, Cursor};

/// A thread's innermost frame outside this library: its instruction, stack and frame pointers. All
/// are 0 before the thread has started and after it has ended.
type Position = [AtomicUsize; 3];

/// The most threads that a debugger can show.
const MAX_THREADS: usize = 1 << 16;

struct Session {
    /// The serial numbers of the operations to stop at. The largest number is the run's end.
    stops: Vec<u64>,
    positions: &'static [Position],
    own_code: Range<usize>,
}

static SESSION: OnceLock<Session> = OnceLock::new();

/// Each thread's [`Position`], by id.
#[unsafe(no_mangle)]
static RACEFUZZ_STANDS: AtomicPtr<Position> = AtomicPtr::new(std::ptr::null_mut());

/// The stop at which the run is.
#[unsafe(no_mangle)]
static RACEFUZZ_STOP: AtomicU64 = AtomicU64::new(0);

/// The debugger has a breakpoint here.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn racefuzz_stopped() {
    arch::distinct_no_op();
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
    let positions = (0..MAX_THREADS).map(|_| Position::default()).collect::<Vec<_>>().leak();
    RACEFUZZ_STANDS.store(positions.as_mut_ptr(), Relaxed);
    SESSION.get_or_init(|| Session { stops, positions, own_code });
}

/// Whether a debugger has taken the command's place, so that nobody reads replies.
pub fn is_present() -> bool {
    SESSION.get().is_some()
}

/// Keeps the threads' positions up to date, and stops where the session asks.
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
        for (slot, value) in self.positions.get(thread.index()).into_iter().flatten().zip(registers)
        {
            slot.store(value, Relaxed);
        }
    }

    /// The running fiber's innermost frame outside this library, which keeps frame pointers.
    fn here(&self) -> [usize; 3] {
        let mut frame = arch::frame_pointer();
        loop {
            // SAFETY: `frame` is that of a running function of this library.
            let Cursor { address, frame_pointer: caller, stack_pointer: stack } =
                unsafe { arch::past_signal_handler(Cursor::above(frame)) };
            if !self.own_code.contains(&address) || caller < stack || !same_slot(caller, stack) {
                return [address, stack, caller];
            }
            frame = caller;
        }
    }
}
