//! Puts the runtime between a program and its `#[global_allocator]`.
//!
//! That attribute defines four functions, which the optimiser may inline until no call is left to
//! replace. So each gives its name up at once to a new function, which passes it to a hook.

use core::ffi::{CStr, c_int};
use core::ptr::null_mut;

use super::llvm::{Llvm, MAX_ARGUMENTS, OF_FUNCTION, Ref, VOID, call_hook};

/// How the mangled name of each function ends, and its hook.
const HOOKS: [(&str, &CStr); 4] = [
    ("___rust_alloc", c"__racefuzz_alloc"),
    ("___rust_alloc_zeroed", c"__racefuzz_alloc"),
    ("___rust_dealloc", c"__racefuzz_dealloc"),
    ("___rust_realloc", c"__racefuzz_realloc"),
];

/// `LLVMInternalLinkage`.
const INTERNAL: c_int = 8;

/// Wraps `own` if it is one of those functions.
pub unsafe fn hook(builder: Ref, own: Ref) {
    // SAFETY: the caller vouches for both, and the name is not used once it has been changed.
    unsafe {
        let mut length = 0;
        let name = Llvm::GetValueName2(own, &mut length);
        let Some(name) = (length > 0).then(|| core::slice::from_raw_parts(name, length)) else {
            return;
        };
        let Some((_, hook)) = HOOKS.iter().find(|(end, _)| name.ends_with(end.as_bytes())) else {
            return;
        };
        // Neither a declaration nor the compiler's default, which calls `malloc`, has debug info. Nor has
        // the wrapper, when its turn comes.
        let count = Llvm::CountParams(own) as usize;
        let mut copy = [0; 128];
        if Llvm::GetSubprogram(own).is_null() || count >= MAX_ARGUMENTS || length >= copy.len() {
            return;
        }
        copy[..length].copy_from_slice(name);
        let (module, signature) = (Llvm::GetGlobalParent(own), Llvm::GlobalGetValueType(own));
        let own_name = "__racefuzz_own_allocator";
        Llvm::SetValueName2(own, own_name.as_ptr(), own_name.len());
        let wrapper = Llvm::AddFunction(module, copy.as_ptr().cast(), signature);
        Llvm::SetLinkage(wrapper, Llvm::GetLinkage(own));
        Llvm::SetVisibility(wrapper, Llvm::GetVisibility(own));
        Llvm::ReplaceAllUsesWith(own, wrapper);
        Llvm::SetLinkage(own, INTERNAL);

        let (context, key, value) = (Llvm::GetModuleContext(module), "frame-pointer", "all");
        let attribute = Llvm::CreateStringAttribute(
            context,
            key.as_ptr(),
            key.len() as u32,
            value.as_ptr(),
            value.len() as u32,
        );
        Llvm::AddAttributeAtIndex(wrapper, OF_FUNCTION, attribute);
        Llvm::PositionBuilderAtEnd(
            builder,
            Llvm::AppendBasicBlockInContext(context, wrapper, c"".as_ptr()),
        );
        Llvm::SetCurrentDebugLocation2(builder, null_mut());
        let mut arguments = [own; MAX_ARGUMENTS];
        (0..count).for_each(|index| arguments[index + 1] = Llvm::GetParam(wrapper, index as u32));
        let result = Llvm::GetReturnType(signature);
        let value = call_hook(builder, wrapper, hook, &arguments[..=count], result);
        match Llvm::GetTypeKind(result) {
            VOID => Llvm::BuildRetVoid(builder),
            _ => Llvm::BuildRet(builder, value),
        };
    }
}
