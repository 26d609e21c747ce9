//! Traps on the instructions that are a full fence but call no hook.
//!
//! Crates write a fence as `lock not` in inline assembly, and uninstrumented code has locked
//! instructions of its own. A run that missed those would allow stale reads which the processor does
//! not. So in a run that records, the first byte of each is an illegal instruction. To go on, the
//! handler puts the byte back and moves the trap to the next instruction, where it is moved back.
//!
//! The handler runs on the signal stack and spends none of the thread's budget, and the real
//! instruction is always executed. So a trap changes nothing about a run.

use racefuzz_core::symbols::UnhookedFence;

use crate::arch::ILLEGAL_INSTRUCTION;
use crate::arch::layout::PAGE;
use crate::os::sys;

/// An instruction that is a fence.
#[derive(Clone, Copy)]
struct Fence {
    start: Byte,
    /// The address of the next instruction.
    end: usize,
}

/// A byte of code, with the value that a trap there replaces.
#[derive(Clone, Copy)]
struct Byte {
    address: usize,
    value: u8,
}

impl Byte {
    /// # Safety
    /// `address` must begin an instruction of the executable. The byte may be set only if its page
    /// is writable.
    unsafe fn at(address: usize) -> Self {
        // SAFETY: the caller's promise.
        Self { address, value: unsafe { (address as *const u8).read_volatile() } }
    }

    fn set(self, is_trap: bool) {
        let value = if is_trap { ILLEGAL_INSTRUCTION } else { self.value };
        // SAFETY: see `Self::at`. The one kernel thread that runs the program is here.
        unsafe { (self.address as *mut u8).write_volatile(value) };
    }
}

/// Why a thread has come to an illegal instruction.
pub enum Trap {
    /// It is about to execute a fence.
    Fence,
    /// It has executed one.
    Passed,
}

/// The fences of the executable that call no hook.
pub struct FenceTraps {
    /// In ascending order.
    fences: Vec<Fence>,
    is_writable: bool,
    is_armed: bool,
    /// The fence that is being executed, and the instruction that has its trap meanwhile.
    moved: Option<(Byte, Byte)>,
}

impl FenceTraps {
    /// Makes the pages of `fences` writable, in an executable that is loaded at `base`.
    pub fn new(base: usize, fences: &[UnhookedFence]) -> Self {
        let locate = |fence: &UnhookedFence| {
            let address = base + fence.offset as usize;
            // SAFETY: the command has decoded an instruction there.
            Fence { start: unsafe { Byte::at(address) }, end: address + usize::from(fence.length) }
        };
        let fences: Vec<_> = fences.iter().map(locate).collect();
        let mut pages: Vec<_> =
            fences.iter().flat_map(|it| [it.start.address / PAGE, it.end / PAGE]).collect();
        pages.dedup();
        let allow = |page: &usize| sys::allow_everything(page * PAGE..(page + 1) * PAGE);
        Self { is_writable: pages.iter().all(allow), fences, is_armed: false, moved: None }
    }

    /// Whether the system lets the traps be set.
    pub fn can_be_armed(&self) -> bool {
        self.is_writable
    }

    /// Sets the traps, or takes them out.
    pub fn arm(&mut self, is_armed: bool) {
        self.move_back();
        if self.is_writable && std::mem::replace(&mut self.is_armed, is_armed) != is_armed {
            self.fences.iter().for_each(|fence| fence.start.set(is_armed));
        }
    }

    /// Lets the thread go on that has found an illegal instruction at `address`. None if that is no
    /// trap.
    pub fn pass(&mut self, address: usize) -> Option<Trap> {
        if self.move_back() == Some(address) {
            return Some(Trap::Passed);
        }
        let index = self.fences.binary_search_by_key(&address, |it| it.start.address).ok()?;
        let Fence { start, end } = self.is_armed.then_some(self.fences[index])?;
        // SAFETY: a fence is followed by an instruction, whose page was made writable with its own.
        let next = unsafe { Byte::at(end) };
        start.set(false);
        next.set(true);
        self.moved = Some((start, next));
        Some(Trap::Fence)
    }

    /// Puts the trap that was moved on its fence again, and gives the address at which it was.
    fn move_back(&mut self) -> Option<usize> {
        let (start, next) = self.moved.take()?;
        next.set(false);
        start.set(true);
        Some(next.address)
    }
}
