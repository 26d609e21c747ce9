//! The imported functions whose calls count as synchronisation.

use object::elf::{R_X86_64_64, R_X86_64_GLOB_DAT, R_X86_64_JUMP_SLOT};
use object::{
    Object, ObjectSymbol, ObjectSymbolTable, RelocationFlags, RelocationTarget, SymbolKind,
};

use crate::symbols::executable::{Cause, Elf};

/// The functions of the C and C++ libraries that never order the caller's earlier accesses before
/// another thread's. Any other may. Leaving one out costs only races.
const NEVER_RELEASE: &str = "
    memcpy memmove memset memcmp bcmp memchr memrchr strlen strnlen strcmp strncmp strchr strrchr
    __memcpy_chk __memmove_chk __memset_chk __errno_location __tls_get_addr
    malloc calloc aligned_alloc posix_memalign _Znwm _Znam
    sin cos tan exp exp2 log log2 log10 pow sqrt fmod floor ceil round trunc
    sinf cosf tanf expf exp2f logf log2f log10f powf sqrtf fmodf floorf ceilf roundf truncf
    clock_gettime gettimeofday time nanosleep clock_nanosleep usleep sleep sched_yield
    _ZNSt6chrono3_V212steady_clock3nowEv _ZNSt6chrono3_V212system_clock3nowEv
    pthread_self pthread_getspecific pthread_setspecific
    pthread_mutex_lock pthread_mutex_trylock pthread_rwlock_rdlock pthread_rwlock_wrlock
    _Unwind_Backtrace _Unwind_GetIP _Unwind_GetRegionStart";

/// The addresses of the words that the loader fills with those functions' addresses.
pub fn slots(elf: &Elf<'_>) -> Result<Vec<u32>, Cause> {
    let (Some(symbols), Some(relocations)) =
        (elf.dynamic_symbol_table(), elf.dynamic_relocations())
    else {
        return Ok(Vec::new());
    };
    let mut slots = Vec::new();
    for (address, relocation) in relocations {
        let (RelocationTarget::Symbol(index), RelocationFlags::Elf { r_type }) =
            (relocation.target(), relocation.flags())
        else {
            continue;
        };
        let symbol = symbols.symbol_by_index(index)?;
        let is_function = match r_type {
            R_X86_64_JUMP_SLOT => true,
            R_X86_64_GLOB_DAT | R_X86_64_64 => {
                symbol.kind() == SymbolKind::Text && relocation.addend() == 0
            }
            _ => false,
        };
        let name = symbol.name()?;
        if is_function && !NEVER_RELEASE.split_whitespace().any(|quiet| quiet == name) {
            slots.push(u32::try_from(address).map_err(|_| Cause::Unsupported)?);
        }
    }
    Ok(slots)
}
