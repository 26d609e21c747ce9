//! Who is running, which decides what a hook does.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

/// Who is running.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Mode {
    /// The program was not started by the command. Hooks only do what they stand for, and may be
    /// called from many threads.
    Passive,
    /// No fiber: constructors before `main`, the server, or a child made by `fork`. Hooks are
    /// passive, but the heap is the arena.
    Outside,
    /// libtest's main thread.
    Harness,
    /// One of the program's threads.
    Program,
}

static MODE: AtomicU8 = AtomicU8::new(Mode::Passive as u8);

impl Mode {
    #[inline(always)]
    pub fn now() -> Self {
        match MODE.load(Relaxed) {
            0 => Self::Passive,
            1 => Self::Outside,
            2 => Self::Harness,
            _ => Self::Program,
        }
    }

    /// Makes this the mode. [`crate::state::install`] must have been called.
    pub fn enter(self) {
        MODE.store(self as u8, Relaxed);
    }

    /// Whether a fiber is running.
    #[inline(always)]
    pub fn in_fiber() -> bool {
        matches!(Self::now(), Self::Harness | Self::Program)
    }
}
