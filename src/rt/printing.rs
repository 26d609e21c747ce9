//! Telling whether a virtual thread is inside `print!` or `eprint!`.
//!
//! Those format their arguments under a lock of `std`'s, and formatting may use a shim. If the run
//! switched threads there, the next one to print would block for real. `std` does not show its lock,
//! so the thread's stack is searched for the frame that holds it.

use std::cell::Cell;
use std::fmt::{self, Write};

use racefuzz_core::symbols::Site;

use super::context;
use super::recent::RecentMap;

/// The return addresses that are on the stack while `print!` and `eprint!` format an argument.
#[derive(Clone, Copy)]
pub struct PrintFrames([Option<usize>; 2]);

impl PrintFrames {
    /// Finds the addresses by printing nothing. They depend on whether libtest captures the calling thread's
    /// output, as it then does that of the threads that this one starts.
    pub fn find() -> Self {
        let spy = StackSpy::default();
        _ = write!(String::new(), "{spy}");
        let formatting = spy.0.take();
        let first_difference = || {
            let mut pairs = spy.0.take().into_iter().zip(&formatting);
            pairs.find(|(own, other)| own != *other).map(|(own, _)| own)
        };
        print!("{spy}");
        let stdout = first_difference();
        eprint!("{spy}");
        Self([stdout, first_difference()])
    }
}

/// Displays as nothing, and notes the stack on which it did so.
#[derive(Default)]
struct StackSpy(Cell<Vec<usize>>);

impl fmt::Display for StackSpy {
    #[inline(never)]
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.set(return_addresses());
        Ok(())
    }
}

pub struct Printing {
    frames: PrintFrames,
    /// Walking a stack takes microseconds, so one answer is kept for each site and depth of stack.
    answers: RecentMap<bool>,
}

impl Printing {
    pub fn new(frames: PrintFrames) -> Self {
        Self { frames, answers: RecentMap::default() }
    }

    /// Whether the calling thread, which is at `site`, is printing.
    #[inline(always)]
    pub fn is_under_way(&mut self, site: Site) -> bool {
        let mark = 0u8;
        let depth = context::stack_base().wrapping_sub((&raw const mark).addr()) as u64;
        self.answers.get_or_insert_with(depth.rotate_left(32) ^ u64::from(site.0), || {
            return_addresses().into_iter().any(|address| self.frames.0.contains(&Some(address)))
        })
    }
}

/// The innermost return addresses of the calling thread.
#[cfg(any(all(target_os = "linux", target_env = "gnu"), target_vendor = "apple"))]
#[allow(unsafe_code)]
#[inline(never)]
fn return_addresses() -> Vec<usize> {
    const DEPTH: usize = 128;
    let mut frames = [std::ptr::null_mut(); DEPTH];
    // SAFETY: the buffer has room for so many.
    let count = unsafe { libc::backtrace(frames.as_mut_ptr(), DEPTH as _) };
    frames[..count as usize].iter().map(|frame| frame.addr()).collect()
}

#[cfg(not(any(all(target_os = "linux", target_env = "gnu"), target_vendor = "apple")))]
fn return_addresses() -> Vec<usize> {
    Vec::new()
}
