//! Stepping from a frame to its caller's.

use gimli::{CfaRule, RegisterRule, UnwindContextStorage, UnwindTableRow, X86_64};

use super::layout::same_slot;

/// One frame of the running fiber.
#[derive(Clone, Copy)]
pub struct Cursor {
    /// Just past the instruction that the frame is at.
    pub address: usize,
    pub frame_pointer: usize,
    pub stack_pointer: usize,
}

/// Where the caller's registers are, for a frame at some address.
#[derive(Clone, Copy)]
pub struct Rule {
    /// The caller's stack pointer is `offset` above the frame pointer, or else the stack pointer.
    uses_frame_pointer: bool,
    offset: i32,
    /// Where the caller's frame pointer is saved, from its stack pointer; 0 if it is unchanged.
    saved_at: i32,
}

impl Rule {
    /// The rule for code that keeps frame pointers.
    pub const FRAME_POINTER: Self = Self { uses_frame_pointer: true, offset: 16, saved_at: -16 };

    /// The rule that a `row` of an unwind table gives, unless that needs further registers.
    pub fn of<S: UnwindContextStorage<usize>>(row: &UnwindTableRow<usize, S>) -> Option<Self> {
        let &CfaRule::RegisterAndOffset { register, offset } = row.cfa() else { return None };
        let saved_at = match row.register(X86_64::RBP) {
            Some(RegisterRule::Offset(offset)) => offset.try_into().ok()?,
            _ => 0,
        };
        [X86_64::RBP, X86_64::RSP].contains(&register).then_some(Self {
            uses_frame_pointer: register == X86_64::RBP,
            offset: offset.try_into().ok()?,
            saved_at,
        })
    }
}

impl Cursor {
    /// The frame of the caller of the function that has this `frame_pointer`.
    ///
    /// # Safety
    /// That function must keep a frame pointer, and must not have returned.
    pub unsafe fn above(frame_pointer: usize) -> Self {
        // SAFETY: the caller's promise.
        let [saved, address] = unsafe { (frame_pointer as *const [usize; 2]).read() };
        Self { address, frame_pointer: saved, stack_pointer: frame_pointer + 16 }
    }

    /// The frame of the caller, if `rule` leads to one on the same stack.
    #[inline(always)]
    pub fn caller(self, rule: Rule) -> Option<Self> {
        let base = if rule.uses_frame_pointer { self.frame_pointer } else { self.stack_pointer };
        let above = base.wrapping_add_signed(rule.offset as isize);
        let read = |offset: i32| {
            let address = above.wrapping_add_signed(offset as isize);
            // Code without frame pointers may keep anything in that register.
            let is_on_stack = address >= self.stack_pointer
                && same_slot(address, self.stack_pointer)
                && address.is_multiple_of(8);
            // SAFETY: a slot is mapped from its stack pointer up to its end.
            is_on_stack.then(|| unsafe { (address as *const usize).read() })
        };
        let frame_pointer =
            if rule.saved_at == 0 { self.frame_pointer } else { read(rule.saved_at)? };
        Some(Self { address: read(-8)?, frame_pointer, stack_pointer: above })
    }
}
