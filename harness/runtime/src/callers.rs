//! Stepping out of a frame in a shared library.
//!
//! libc and libstdc++ are built without frame pointers, so their unwind tables must say where the
//! caller is. Otherwise `new`, `std::thread::join` or `usleep` would have no line in the program.

use std::cell::Cell;
use std::ffi::c_void;

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameOffset, LittleEndian, Register, RegisterRule,
    UnwindContext, UnwindContextStorage, UnwindSection, UnwindTableRow, X86_64,
};

use crate::layout::same_slot;
use crate::state::Mode;

/// How many rules are remembered.
const CACHED: usize = 512;

/// One frame of the running fiber.
#[derive(Clone, Copy)]
pub struct Cursor {
    /// Just past the instruction that it is at.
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
}

impl Cursor {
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

/// The rules of the addresses that have come up. It never allocates, since signal handlers use it.
pub struct Rules(Box<[Cell<(usize, Rule)>]>);

impl Rules {
    pub fn new() -> Self {
        Self(vec![Cell::new((0, Rule::FRAME_POINTER)); CACHED].into())
    }

    pub fn at(&self, address: usize) -> Rule {
        let entry = &self.0[address % CACHED];
        if entry.get().0 != address {
            entry.set((address, look_up(address.wrapping_sub(1)).unwrap_or(Rule::FRAME_POINTER)));
        }
        entry.get().1
    }
}

/// Room for the registers of x86-64, and for the nesting that compilers emit.
struct OnStack;

impl UnwindContextStorage<usize> for OnStack {
    type Rules = [(Register, RegisterRule<usize>); 16];
    type Stack = [UnwindTableRow<usize, Self>; 4];
}

#[cold]
fn look_up(address: usize) -> Option<Rule> {
    unsafe extern "C" {
        fn _Unwind_Find_FDE(address: usize, bases: &mut [*mut c_void; 3]) -> *const u32;
    }
    // SAFETY: libgcc finds an entry in a mapped table, or none. An entry begins with its length and
    // the distance from there back to the part that it shares with others.
    let (bytes, offset) = unsafe {
        // It may take a lock, which must be no step: the runtime is lent.
        let mode = Mode::now();
        Mode::Outside.enter();
        let entry = _Unwind_Find_FDE(address, &mut [std::ptr::null_mut(); 3]);
        mode.enter();
        if entry.is_null() {
            return None;
        }
        let (length, offset) = (entry.read() as usize + 4, entry.add(1).read() as usize - 4);
        (std::slice::from_raw_parts(entry.cast::<u8>().sub(offset), offset + length), offset)
    };
    let table = EhFrame::new(bytes, LittleEndian);
    let bases = BaseAddresses::default().set_eh_frame(bytes.as_ptr() as u64);
    let entry =
        table.fde_from_offset(&bases, EhFrameOffset(offset), EhFrame::cie_from_offset).ok()?;
    let mut context = UnwindContext::<usize, OnStack>::new_in();
    let row = entry.unwind_info_for_address(&table, &bases, &mut context, address as u64).ok()?;
    let &CfaRule::RegisterAndOffset { register, offset } = row.cfa() else { return None };
    let saved_at = match row.register(X86_64::RBP) {
        Some(RegisterRule::Offset(offset)) => offset.try_into().ok()?,
        _ => 0,
    };
    [X86_64::RBP, X86_64::RSP].contains(&register).then_some(Rule {
        uses_frame_pointer: register == X86_64::RBP,
        offset: offset.try_into().ok()?,
        saved_at,
    })
}
