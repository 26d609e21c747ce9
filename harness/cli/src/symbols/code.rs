//! Finds the calls and the raw atomic instructions in an executable's machine code.

use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, OpKind};
use object::{Object, ObjectSymbol};
use racefuzz_core::symbols::{Site, UnhookedFence};

use super::executable::{Cause, Executable, functions};

/// The instructions that matter, each list in ascending order.
#[derive(Default)]
pub struct Code {
    /// Every call. Hooks are called through the GOT or a register, so callees are not known.
    calls: Vec<Site>,
    /// Every atomic read-modify-write or fence that the instrumentation did not replace with a hook.
    pub raw_atomics: Vec<RawAtomic>,
    /// Whether the executable imports any of [`HANDING_OVER`].
    pub imports_atomics: bool,
}

/// Prefixes of the library functions that hand the caller's data to other threads through atomics
/// of their own: OpenMP's in gcc and LLVM, and a promise's `_at_thread_exit` forms in libstdc++.
const HANDING_OVER: [&str; 3] =
    ["GOMP_", "__kmpc_", "_ZNSt13__future_base13_State_baseV211_Make_ready"];

/// An atomic read-modify-write instruction, or `mfence`.
#[derive(Debug)]
pub struct RawAtomic {
    /// Where it is. Whatever its purpose, it is a full fence.
    pub fence: UnhookedFence,
    /// What it is there for.
    pub purpose: Purpose,
}

/// What a [`RawAtomic`] is there for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// It is only a fence: nothing is handed over through its operand.
    Fence,
    /// It is a `lock cmpxchg`.
    CompareExchange,
    /// It is any other update.
    Update,
}

impl RawAtomic {
    /// Where it starts.
    pub fn address(&self) -> u64 {
        self.fence.offset.into()
    }
}

impl Code {
    /// Decodes every function of `executable`.
    pub fn scan(executable: &Executable) -> Result<Code, Cause> {
        let elf = executable.elf()?;
        let mut imports = elf.dynamic_symbols().filter_map(|symbol| symbol.name().ok());
        let imports_atomics =
            imports.any(|name| HANDING_OVER.iter().any(|it| name.starts_with(it)));
        let mut code = Code { imports_atomics, ..Code::default() };
        for function in functions(&elf)?.iter().filter(|function| function.size > 0) {
            code.scan_function(function.address, function.code)?;
        }
        Ok(code)
    }

    /// Each call's site, with an address inside the call.
    pub fn calls(&self) -> impl Iterator<Item = (Site, u64)> {
        self.calls.iter().filter_map(|&site| Some((site, call_before(site)?)))
    }

    fn scan_function(&mut self, address: u64, body: &[u8]) -> Result<(), Cause> {
        for instruction in Decoder::with_ip(64, body, address, DecoderOptions::NONE) {
            let next = u32::try_from(instruction.next_ip()).map_err(|_| Cause::Unsupported)?;
            if instruction.mnemonic() == Mnemonic::Call {
                self.calls.push(Site(next));
            } else if let Some(purpose) = purpose_of(&instruction) {
                let length = instruction.len() as u8;
                let fence = UnhookedFence { offset: next - u32::from(length), length };
                self.raw_atomics.push(RawAtomic { fence, purpose });
            }
        }
        Ok(())
    }
}

/// An address inside the call that returns to `site`. The site itself may belong to the next line,
/// or to the next function.
pub fn call_before(site: Site) -> Option<u64> {
    u64::from(site.0).checked_sub(1)
}

/// None unless `instruction` is a full fence.
fn purpose_of(instruction: &Instruction) -> Option<Purpose> {
    let changes_nothing = || instruction.try_immediate(1).is_ok_and(|operand| operand == 0);
    Some(match instruction.mnemonic() {
        Mnemonic::Mfence => Purpose::Fence,
        // With a memory operand it is atomic even without the prefix.
        Mnemonic::Xchg if instruction.op0_kind() == OpKind::Memory => Purpose::Update,
        _ if !instruction.has_lock_prefix() => return None,
        Mnemonic::Cmpxchg => Purpose::CompareExchange,
        // No language has this as an atomic operation. It is chosen because it keeps the flags.
        Mnemonic::Not => Purpose::Fence,
        Mnemonic::Or | Mnemonic::Add if changes_nothing() => Purpose::Fence,
        _ => Purpose::Update,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scan(instructions: &[&[u8]]) -> Code {
        let mut code = Code::default();
        code.scan_function(0x100, &instructions.concat()).unwrap();
        code
    }

    #[test]
    fn a_site_is_the_return_address_of_any_call() {
        let code = scan(&[
            &[0xe8, 0, 0, 0, 0],       // call rel32
            &[0xb8, 0xe8, 0, 0, 0],    // mov eax, 0xe8
            &[0xff, 0x15, 0, 0, 0, 0], // call [rip]
            &[0xff, 0xd3],             // call rbx
            &[0xff, 0xe0],             // jmp rax
        ]);
        assert_eq!(code.calls, [Site(0x105), Site(0x110), Site(0x112)]);
    }

    #[test]
    fn fences_are_told_from_atomic_updates() {
        let code = scan(&[
            &[0xf0, 0x0f, 0xb1, 0x0f],          // lock cmpxchg [rdi], ecx
            &[0x87, 0x07],                      // xchg [rdi], eax
            &[0xf0, 0x83, 0x0f, 1],             // lock or [rdi], 1
            &[0xf0, 0x83, 0x4c, 0x24, 0xc0, 0], // lock or [rsp - 64], 0
            &[0x48, 0x87, 0xf3],                // xchg rbx, rsi
            &[0xf0, 0x48, 0xf7, 0x10],          // lock not [rax]
            &[0x48, 0xf7, 0x10],                // not [rax]
            &[0x0f, 0xae, 0xf0],                // mfence
            &[0xf0, 0x01, 0x07],                // lock add [rdi], eax
        ]);
        let found = code.raw_atomics.iter().map(|it| (it.address(), it.fence.length, it.purpose));
        let expected = [
            (0x100, 4, Purpose::CompareExchange),
            (0x104, 2, Purpose::Update),
            (0x106, 4, Purpose::Update),
            (0x10a, 6, Purpose::Fence),
            (0x113, 4, Purpose::Fence),
            (0x11a, 3, Purpose::Fence),
            (0x11d, 3, Purpose::Update),
        ];
        assert_eq!(Vec::from_iter(found), expected);
    }
}
