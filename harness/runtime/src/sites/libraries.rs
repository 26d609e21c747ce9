//! Stepping out of a frame in a shared library.
//!
//! libc and libstdc++ are built without frame pointers, so their unwind tables must say where the
//! caller is. Otherwise `new`, `std::thread::join` or `usleep` would have no line in the program.

use std::cell::Cell;
use std::ffi::c_void;

use gimli::{
    BaseAddresses, EhFrame, EhFrameOffset, LittleEndian, Register, RegisterRule, UnwindContext,
    UnwindContextStorage, UnwindSection, UnwindTableRow,
};

use crate::arch::Rule;
use crate::mode::Mode;

/// How many rules are remembered.
const CACHED: usize = 512;

/// The rules of the addresses that have come up. The cache never allocates, since signal handlers
/// use it.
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

/// Room for the registers that a function saves, and for the nesting that compilers emit.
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
        // The search may take a lock. That must not become a step, since the runtime is lent.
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
    Rule::of(row)
}
