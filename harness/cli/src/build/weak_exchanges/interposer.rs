//! A library that is preloaded into `rustc`, and makes each weak exchange a call of the runtime.
//!
//! It is no module: the command compiles it with the user's toolchain. `rustc` builds a `cmpxchg`
//! through LLVM's C interface, and then extracts its two fields, the old value and the success. The
//! first of those requests adds the call, and the second removes the `cmpxchg`.
//!
//! A wrapper of the compiler loads this library too, and has no LLVM. So each function is looked up
//! by name, and nothing is changed unless all are there.

#![no_std]

use core::ffi::{CStr, c_char, c_int, c_uint, c_void};
use core::ptr::null_mut;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicPtr};

/// Any of LLVM's objects: a value, a type, a builder and so on.
type Ref = *mut c_void;

/// `LLVMIntegerTypeKind` and `LLVMPointerTypeKind`.
const INTEGER: c_int = 8;
const POINTER: c_int = 12;

/// `LLVMAttributeFunctionIndex`.
const OF_FUNCTION: c_uint = !0;

#[link(name = "c")]
unsafe extern "C" {
    fn dlsym(handle: Ref, name: *const c_char) -> Ref;
    fn getenv(name: *const c_char) -> *const c_char;
    fn setenv(name: *const c_char, value: *const c_char, overwrites: c_int) -> c_int;
    fn unsetenv(name: *const c_char) -> c_int;
    safe fn abort() -> !;
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    abort()
}

/// Whether this process has every function of [`Llvm`].
static HAS_LLVM: AtomicBool = AtomicBool::new(false);

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;

/// Finds LLVM. In the compiler, it also takes this library off the front of `LD_PRELOAD`, so that
/// linkers and what proc macros start do not get it.
extern "C" fn on_load() {
    HAS_LLVM.store(Llvm::look_up(), Relaxed);
    // SAFETY: no other thread exists yet, and the names and the value are C strings.
    unsafe {
        let name = c"LD_PRELOAD".as_ptr();
        let list = getenv(name);
        if !HAS_LLVM.load(Relaxed) || list.is_null() {
            return;
        }
        match CStr::from_ptr(list).to_bytes().strip_prefix(b"libracefuzz_interposer.so") {
            Some([]) => _ = unsetenv(name),
            Some([b':', rest @ ..]) => _ = setenv(name, rest.as_ptr().cast(), 1),
            _ => {}
        }
    }
}

/// Declares functions of LLVM, as methods of [`Llvm`].
macro_rules! functions {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        /// The address of each function.
        #[allow(non_snake_case, reason = "the names are LLVM's")]
        struct Llvm {
            $($name: AtomicPtr<c_void>,)*
        }

        static LLVM: Llvm = Llvm { $($name: AtomicPtr::new(null_mut()),)* };

        #[allow(non_snake_case, reason = "the names are LLVM's")]
        impl Llvm {
            /// Looks up each function. True if none is missing.
            fn look_up() -> bool {
                const RTLD_NEXT: Ref = usize::MAX as Ref;
                let mut has_all = true;
                $(
                    let name = concat!("LLVM", stringify!($name), "\0");
                    // SAFETY: the name is a C string.
                    let address = unsafe { dlsym(RTLD_NEXT, name.as_ptr().cast()) };
                    LLVM.$name.store(address, Relaxed);
                    has_all &= !address.is_null();
                )*
                has_all
            }

            $(unsafe fn $name($($argument: $type),*) -> $result {
                // SAFETY: the signature is that of LLVM's header. The caller vouches for the
                // arguments, and that the function was found.
                unsafe {
                    let function: unsafe extern "C" fn($($type),*) -> $result =
                        core::mem::transmute(LLVM.$name.load(Relaxed));
                    function($($argument),*)
                }
            })*
        }
    };
}

functions! {
    AddAttributeAtIndex(function: Ref, index: c_uint, attribute: Ref) -> ();
    AddFunction(module: Ref, name: *const c_char, signature: Ref) -> Ref;
    BuildCall2(builder: Ref, signature: Ref, function: Ref, arguments: *const Ref, count: c_uint, name: *const c_char) -> Ref;
    BuildExtractValue(builder: Ref, aggregate: Ref, index: c_uint, name: *const c_char) -> Ref;
    ConstInt(integer: Ref, value: u64, is_signed: c_int) -> Ref;
    CreateEnumAttribute(context: Ref, kind: c_uint, value: u64) -> Ref;
    FunctionType(result: Ref, parameters: *const Ref, count: c_uint, is_variadic: c_int) -> Ref;
    GetBasicBlockParent(block: Ref) -> Ref;
    GetCmpXchgFailureOrdering(exchange: Ref) -> c_int;
    GetCmpXchgSuccessOrdering(exchange: Ref) -> c_int;
    GetEnumAttributeKindForName(name: *const u8, length: usize) -> c_uint;
    GetGlobalParent(global: Ref) -> Ref;
    GetInstructionParent(instruction: Ref) -> Ref;
    GetIntTypeWidth(integer: Ref) -> c_uint;
    GetModuleContext(module: Ref) -> Ref;
    GetNamedFunction(module: Ref, name: *const c_char) -> Ref;
    GetNextInstruction(instruction: Ref) -> Ref;
    GetOperand(instruction: Ref, index: c_uint) -> Ref;
    GetTypeKind(of: Ref) -> c_int;
    GetWeak(exchange: Ref) -> c_int;
    InstructionEraseFromParent(instruction: Ref) -> ();
    Int32TypeInContext(context: Ref) -> Ref;
    IsAAtomicCmpXchgInst(value: Ref) -> Ref;
    TypeOf(value: Ref) -> Ref;
}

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
    // SAFETY: the caller vouches for the builder and the exchange, and each array outlives its call.
    unsafe {
        let block = Llvm::GetInstructionParent(exchange);
        let module = Llvm::GetGlobalParent(Llvm::GetBasicBlockParent(block));
        let context = Llvm::GetModuleContext(module);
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
        let (types, count) = (arguments.map(|it| Llvm::TypeOf(it)), arguments.len() as c_uint);
        let signature = Llvm::FunctionType(Llvm::TypeOf(exchange), types.as_ptr(), count, 0);
        let mut function = Llvm::GetNamedFunction(module, hook.as_ptr());
        if function.is_null() {
            function = Llvm::AddFunction(module, hook.as_ptr(), signature);
            let name = "nounwind";
            let kind = Llvm::GetEnumAttributeKindForName(name.as_ptr(), name.len());
            let attribute = Llvm::CreateEnumAttribute(context, kind, 0);
            Llvm::AddAttributeAtIndex(function, OF_FUNCTION, attribute);
        }
        Llvm::BuildCall2(builder, signature, function, arguments.as_ptr(), count, c"".as_ptr())
    }
}
