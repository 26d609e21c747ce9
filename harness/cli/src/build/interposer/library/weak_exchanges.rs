//! Lets `compare_exchange_weak` fail spuriously.
//!
//! ThreadSanitizer's pass drops `weak`, and takes an exchange to succeed if its hook returns the
//! expected value. The code generator then builds on that: for an `AtomicBool`, one register may be
//! both the value and the `Err`. So no hook and no patch of the machine code can give
//! `Err(expected)`, and each weak exchange gets a hook that returns its success too.
//!
//! `rustc` builds a `cmpxchg`, and then extracts its two fields, the old value and the success. The
//! first of those requests adds the call, and the second removes the `cmpxchg`.

use core::ffi::{CStr, c_char, c_int, c_uint};
use core::sync::atomic::Ordering::Relaxed;

use super::HAS_LLVM;
use super::llvm::{INTEGER, Llvm, POINTER, Ref, call_hook};

/// Takes the field of a weak exchange from the hook's result instead.
#[unsafe(no_mangle)]
unsafe extern "C" fn LLVMBuildExtractValue(
    builder: Ref,
    mut aggregate: Ref,
    index: c_uint,
    name: *const c_char,
) -> Ref {
    // SAFETY: these are the compiler's own arguments. The exchange has no uses, since both of its
    // fields are taken from the call, and the compiler does not refer to it after the second.
    unsafe {
        if HAS_LLVM.load(Relaxed)
            && let Some(hook) = hook_for(aggregate)
        {
            let exchange = aggregate;
            aggregate = Llvm::GetNextInstruction(exchange);
            if aggregate.is_null() {
                aggregate = build_call(builder, exchange, hook);
            } else {
                Llvm::InstructionEraseFromParent(exchange);
            }
        }
        Llvm::BuildExtractValue(builder, aggregate, index, name)
    }
}

/// The name of the hook that stands in for `value`, if that is a weak exchange that fits a register.
unsafe fn hook_for(value: Ref) -> Option<&'static CStr> {
    // SAFETY: the caller vouches for the value, and each question suits its kind.
    unsafe {
        if Llvm::IsAAtomicCmpXchgInst(value).is_null() || Llvm::GetWeak(value) == 0 {
            return None;
        }
        let word = Llvm::TypeOf(Llvm::GetOperand(value, 1));
        match Llvm::GetTypeKind(word) {
            POINTER => Some(c"__racefuzz_weak_exchange_pointer"),
            INTEGER => match Llvm::GetIntTypeWidth(word) {
                8 => Some(c"__racefuzz_weak_exchange8"),
                16 => Some(c"__racefuzz_weak_exchange16"),
                32 => Some(c"__racefuzz_weak_exchange32"),
                64 => Some(c"__racefuzz_weak_exchange64"),
                _ => None,
            },
            _ => None,
        }
    }
}

/// Adds a call of `hook` with the operands, the orderings and the result type of `exchange`.
unsafe fn build_call(builder: Ref, exchange: Ref, hook: &CStr) -> Ref {
    // SAFETY: the caller vouches for the builder and the exchange.
    unsafe {
        let function = Llvm::GetBasicBlockParent(Llvm::GetInstructionParent(exchange));
        let context = Llvm::GetModuleContext(Llvm::GetGlobalParent(function));
        // From `LLVMAtomicOrdering` to C's `memory_order`, which the other hooks take.
        let ordering = |code: c_int| {
            let order = if code < 4 { 0 } else { code as u64 - 2 };
            Llvm::ConstInt(Llvm::Int32TypeInContext(context), order, 0)
        };
        let arguments = [
            Llvm::GetOperand(exchange, 0),
            Llvm::GetOperand(exchange, 1),
            Llvm::GetOperand(exchange, 2),
            ordering(Llvm::GetCmpXchgSuccessOrdering(exchange)),
            ordering(Llvm::GetCmpXchgFailureOrdering(exchange)),
        ];
        call_hook(builder, function, hook, &arguments, Llvm::TypeOf(exchange))
    }
}
