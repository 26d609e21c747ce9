//! The few instructions that most hooks come to.
//!
//! A run makes about ten accesses for each step, and nearly all need only to be counted and checked
//! against the heap's shadow. That is done here, in assembly, without a frame. Anything in doubt
//! jumps to the hook's [stub](crate::stub), whose Rust function takes the access from the start
//! and does the same counting. So this path only saves time, and never changes a run.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU8, AtomicU64, AtomicUsize};

/// How many bits of a return address index [`Hot::watched`].
pub const WATCH_BITS: u32 = 12;

/// In an entry of [`Hot::watched`]: it is that of a site whose marker this run must hear of.
pub const MARKED: u8 = 2;

/// The state that the fast path uses. The fields are atomic only so that it can be a static.
#[repr(C, align(64))]
pub struct Hot {
    /// How many more hooks the running thread may pass before it must take a step. It is never
    /// positive in passive mode, so there the fast path goes no further.
    pub budget: AtomicI64,
    /// The running thread's plain writes outside its own slot since its last step.
    pub shared_writes: AtomicU64,
    /// Counts the steps of all runs in this process.
    pub steps: AtomicU64,
    /// The executable's load address, and the length of its code.
    pub image_start: AtomicUsize,
    pub image_length: AtomicUsize,
    /// The address of [`crate::sites::Sites`]' table, less the load address.
    pub site_table: AtomicUsize,
    /// Whether the running thread's accesses are recorded.
    pub recording: AtomicBool,
    /// Not zero for the low bits of each site that a candidate names, or that is [`MARKED`].
    pub watched: [AtomicU8; 1 << WATCH_BITS],
}

pub static HOT: Hot = Hot {
    budget: AtomicI64::new(0),
    shared_writes: AtomicU64::new(0),
    steps: AtomicU64::new(0),
    image_start: AtomicUsize::new(0),
    image_length: AtomicUsize::new(0),
    site_table: AtomicUsize::new(0),
    recording: AtomicBool::new(false),
    watched: [const { AtomicU8::new(0) }; 1 << WATCH_BITS],
};

impl Hot {
    #[inline(always)]
    pub fn is_recording(&self) -> bool {
        self.recording.load(Relaxed)
    }

    /// Whether the call that returns to `address` may have a marker that this run must hear of.
    #[inline(always)]
    pub fn is_marked(&self, address: usize) -> bool {
        self.watched[address % self.watched.len()].load(Relaxed) & MARKED != 0
    }

    /// Takes `cost` from the budget. True if that overdraws it.
    #[inline(always)]
    pub fn spend(&self, cost: i64) -> bool {
        let left = self.budget.load(Relaxed) - cost;
        self.budget.store(left, Relaxed);
        left < 0
    }

    #[inline(always)]
    pub fn count_shared_write(&self) {
        self.shared_writes.store(self.shared_writes.load(Relaxed) + 1, Relaxed);
    }

    #[inline(always)]
    pub fn take_shared_writes(&self) -> u64 {
        let writes = self.shared_writes.load(Relaxed);
        self.shared_writes.store(0, Relaxed);
        writes
    }

    /// Whether `address` is in the executable's code.
    pub fn in_executable(&self, address: usize) -> bool {
        address.wrapping_sub(self.image_start.load(Relaxed)) < self.image_length.load(Relaxed)
    }
}

/// Exports `symbol` as a hook for an access at its first argument, which falls back on `function`.
///
/// The `checks` may jump to `2f` to fall back. The `effects` run once it is sure that they will not.
macro_rules! export_fast {
    ($symbol:expr => $function:path, checks [$($check:literal),*], effects [$($effect:expr),*]) => {
        const _: () = {
            use std::mem::offset_of;
            use $crate::fast_path::{HOT, Hot, WATCH_BITS};
            use $crate::layout::{SHADOW, SHADOW_SIZE, SLOT_SIZE};

            stub!(slow => $function);

            #[unsafe(naked)]
            #[unsafe(export_name = $symbol)]
            unsafe extern "C" fn fast() {
                std::arch::naked_asm!(
                    "/* {image_start} {image_length} {site_table} {quiet} {watched} {watch_mask} */",
                    "/* {shared_writes} {slot_bits} */",
                    "mov r8, [rip + {hot} + {budget}]",
                    "dec r8",
                    "js 2f",
                    $($check,)*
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
                    slow = sym slow,
                    budget = const offset_of!(Hot, budget),
                    shared_writes = const offset_of!(Hot, shared_writes),
                    image_start = const offset_of!(Hot, image_start),
                    image_length = const offset_of!(Hot, image_length),
                    site_table = const offset_of!(Hot, site_table),
                    recording = const offset_of!(Hot, recording),
                    watched = const offset_of!(Hot, watched),
                    watch_mask = const (1 << WATCH_BITS) - 1,
                    quiet = const $crate::sites::BOOKKEEPING,
                    granule_bits = const $crate::heap::GRANULE.ilog2(),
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

/// Exports the hook for an atomic load, which falls back unless it is bookkeeping. `std` makes
/// three such loads around each critical section.
macro_rules! export_load {
    ($symbol:expr => $function:path, $load:literal) => {
        export_fast!($symbol => $function, checks [
            "mov rax, [rsp]",
            "mov rcx, rax",
            "sub rcx, [rip + {hot} + {image_start}]",
            "cmp rcx, [rip + {hot} + {image_length}]",
            "jae 2f",
            "add rax, [rip + {hot} + {site_table}]",
            "test byte ptr [rax], {quiet}",
            "jz 2f"
        ], effects [$load]);
    };
}
