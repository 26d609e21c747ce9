//! The few instructions that most hooks come to.
//!
//! A run makes about ten accesses for each step, and nearly all need only to be counted and checked
//! for dead memory. That is done here, in assembly, without a frame. Anything in doubt
//! jumps to the hook's [stub](super::stub), whose Rust function takes the access from the start
//! and does the same counting. This path therefore only saves time, and never changes a run.

/// Exports `symbol` as a hook for an access at its first argument, which falls back on `function`.
///
/// The `checks` may jump to `2f` to fall back. The `effects` run once it is sure that they will
/// not.
macro_rules! export_fast {
    ($symbol:expr => $function:path, checks [$($check:literal),*], effects [$($effect:expr),*]) => {
        const _: () = {
            use std::mem::offset_of;
            use $crate::hot::{BOOKKEEPING, FLOORS, HOT, Hot, REGION_BITS, WATCH_BITS};
            use $crate::arch::layout::{GRANULE, SHADOW, SHADOW_SIZE, SLOT_SIZE};

            stub!(slow => $function);

            #[unsafe(naked)]
            #[unsafe(export_name = $symbol)]
            unsafe extern "C" fn fast() {
                std::arch::naked_asm!(
                    "/* {image_start} {image_length} {site_table} {bookkeeping} {watched} {watch_mask} */",
                    "/* {shared_writes} {slot_bits} */",
                    "mov r8, [rip + {hot} + {budget}]",
                    "dec r8",
                    "js 2f",
                    $($check,)*
                    "mov rax, rdi",
                    "shr rax, {region_bits}",
                    "movzx eax, ax",
                    "lea rcx, [rip + {floors}]",
                    "cmp rdi, [rcx + 8 * rax]",
                    "jb 2f",
                    // Addresses outside the heap alias some of its shadow, and at worst fall back.
                    "mov rcx, rdi",
                    "shr rcx, {granule_bits}",
                    "and ecx, {shadow_mask}",
                    "movabs rax, {shadow}",
                    "movzx eax, byte ptr [rax + rcx]",
                    "or al, [rip + {hot} + {recording}]",
                    "jnz 2f",
                    "mov [rip + {hot} + {budget}], r8",
                    $($effect,)*
                    "ret",
                    "2: jmp {slow}",
                    hot = sym HOT,
                    floors = sym FLOORS,
                    region_bits = const REGION_BITS,
                    slow = sym slow,
                    budget = const offset_of!(Hot, budget),
                    shared_writes = const offset_of!(Hot, shared_writes),
                    image_start = const offset_of!(Hot, image_start),
                    image_length = const offset_of!(Hot, image_length),
                    site_table = const offset_of!(Hot, site_table),
                    recording = const offset_of!(Hot, recording),
                    watched = const offset_of!(Hot, watched),
                    watch_mask = const (1 << WATCH_BITS) - 1,
                    bookkeeping = const BOOKKEEPING,
                    granule_bits = const GRANULE.ilog2(),
                    shadow = const SHADOW,
                    shadow_mask = const SHADOW_SIZE - 1,
                    slot_bits = const SLOT_SIZE.ilog2(),
                )
            }
        };
    };
}

/// Exports the hook for a plain access, which falls back at a site that a candidate may name.
macro_rules! export_plain {
    ($symbol:expr => $function:path, reads) => {
        export_plain!($symbol => $function, []);
    };
    ($symbol:expr => $function:path, writes) => {
        export_plain!($symbol => $function, [
            "xor rdi, rsp",
            "shr rdi, {slot_bits}",
            "neg rdi",
            "adc qword ptr [rip + {hot} + {shared_writes}], 0"
        ]);
    };
    ($symbol:expr => $function:path, [$($effect:literal),*]) => {
        export_fast!($symbol => $function, checks [
            "mov eax, [rsp]",
            "and eax, {watch_mask}",
            "lea rcx, [rip + {hot} + {watched}]",
            "cmp byte ptr [rcx + rax], 0",
            "jne 2f"
        ], effects [$($effect),*]);
    };
}

/// Exports the hook for an atomic load of so many bits, which falls back unless it is bookkeeping.
/// `std` makes three such loads around each critical section.
macro_rules! export_load {
    ($symbol:expr => $function:path, 8) => {
        export_load!($symbol => $function, by "movzx eax, byte ptr [rdi]");
    };
    ($symbol:expr => $function:path, 16) => {
        export_load!($symbol => $function, by "movzx eax, word ptr [rdi]");
    };
    ($symbol:expr => $function:path, 32) => {
        export_load!($symbol => $function, by "mov eax, [rdi]");
    };
    ($symbol:expr => $function:path, 64) => {
        export_load!($symbol => $function, by "mov rax, [rdi]");
    };
    ($symbol:expr => $function:path, by $load:literal) => {
        export_fast!($symbol => $function, checks [
            "mov rax, [rsp]",
            "mov rcx, rax",
            "sub rcx, [rip + {hot} + {image_start}]",
            "cmp rcx, [rip + {hot} + {image_length}]",
            "jae 2f",
            "add rax, [rip + {hot} + {site_table}]",
            "test byte ptr [rax], {bookkeeping}",
            "jz 2f"
        ], effects [$load]);
    };
}

/// Exports the hook for a function's return, which falls back only if its frame has been shared.
macro_rules! export_return {
    ($symbol:expr => $function:path) => {
        const _: () = {
    stub!(slow => $function);

            #[unsafe(naked)]
            #[unsafe(export_name = $symbol)]
            unsafe extern "C" fn fast() {
                std::arch::naked_asm!(
                    "cmp rbp, [rip + {hot} + {lowest_shared}]",
                    "ja {slow}",
                    "ret",
                    hot = sym $crate::hot::HOT,
                    lowest_shared = const std::mem::offset_of!($crate::hot::Hot, lowest_shared),
                    slow = sym slow,
                )
            }
        };
    };
}
