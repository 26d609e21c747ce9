//! Hooks the accesses whose size is no power of two.
//!
//! A value of 3 or 12 bytes travels in registers, so the optimiser turns its copies into loads and stores
//! of an `i24` or an `i96`. ThreadSanitizer's pass has no hook for those, and leaves them out.

use super::llvm::{INTEGER, Llvm, Ref, call_hook, list};

/// Larger values stay in memory, where a copy is a call that has a hook.
const LARGEST_IN_REGISTERS: u64 = 16;

/// Adds a hook before each such access in `function`.
pub unsafe fn hook(builder: Ref, function: Ref) {
    // SAFETY: the caller vouches for both, and each question suits the kind of its value.
    unsafe {
        let context = Llvm::GetModuleContext(Llvm::GetGlobalParent(function));
        let blocks = list(Llvm::GetFirstBasicBlock(function), Llvm::GetNextBasicBlock);
        for instruction in
            blocks.flat_map(|it| list(Llvm::GetFirstInstruction(it), Llvm::GetNextInstruction))
        {
            let Some((size, operands)) = access(instruction) else { continue };
            if size.is_power_of_two() || !(1..LARGEST_IN_REGISTERS).contains(&size) {
                continue;
            }
            for (operand, hook) in
                operands.into_iter().zip([c"__tsan_read_range", c"__tsan_write_range"])
            {
                // Most accesses are to temporaries, which a hook would keep out of registers.
                let pointer = operand.map(|index| Llvm::GetOperand(instruction, index));
                if let Some(pointer) = pointer.filter(|&it| Llvm::IsAAllocaInst(it).is_null()) {
                    let size = Llvm::ConstInt(Llvm::Int64TypeInContext(context), size, 0);
                    Llvm::PositionBuilderBefore(builder, instruction);
                    call_hook(
                        builder,
                        function,
                        hook,
                        &[pointer, size],
                        Llvm::VoidTypeInContext(context),
                    );
                }
            }
        }
    }
}

/// The size of what `instruction` accesses, and which of its operands it reads and writes through.
unsafe fn access(instruction: Ref) -> Option<(u64, [Option<u32>; 2])> {
    // SAFETY: the caller vouches for the instruction, and each question suits its kind.
    unsafe {
        let bytes = |value| {
            let of = Llvm::TypeOf(value);
            (Llvm::GetTypeKind(of) == INTEGER).then(|| Llvm::GetIntTypeWidth(of).div_ceil(8).into())
        };
        if !Llvm::IsALoadInst(instruction).is_null() {
            Some((bytes(instruction)?, [Some(0), None]))
        } else if !Llvm::IsAStoreInst(instruction).is_null() {
            Some((bytes(Llvm::GetOperand(instruction, 0))?, [None, Some(1)]))
        } else if !Llvm::IsAMemCpyInst(instruction).is_null() {
            let size = Llvm::IsAConstantInt(Llvm::GetOperand(instruction, 2));
            (!size.is_null()).then(|| (Llvm::ConstIntGetZExtValue(size), [Some(1), Some(0)]))
        } else {
            None
        }
    }
}
