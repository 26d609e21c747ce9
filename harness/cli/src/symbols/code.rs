//! Finds the calls and the raw atomic instructions in an executable's machine code.

use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, OpKind, Register};
use object::{Object, ObjectSymbol};
use racefuzz_core::symbols::Site;

use super::executable::{Cause, Executable, functions};

/// The instructions that matter, each list in ascending order.
#[derive(Default)]
pub struct Code {
    /// Every call. Hooks are called through the GOT or a register, so callees are not known.
    calls: Vec<Site>,
    /// Every atomic read-modify-write that the instrumentation did not replace with a hook.
    pub raw_atomics: Vec<RawAtomic>,
    /// Whether the executable imports any of [`HANDING_OVER`].
    pub imports_atomics: bool,
}

/// Prefixes of the library functions that hand the caller's data to other threads through atomics
/// of their own: OpenMP's in gcc and LLVM, and a promise's `_at_thread_exit` forms in libstdc++.
const HANDING_OVER: [&str; 3] =
    ["GOMP_", "__kmpc_", "_ZNSt13__future_base13_State_baseV211_Make_ready"];

/// An atomic read-modify-write instruction.
#[derive(Debug, PartialEq, Eq)]
pub struct RawAtomic {
    /// Where it starts.
    pub address: u64,
    /// Whether it is a `lock cmpxchg`.
    pub is_compare_exchange: bool,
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
            if instruction.mnemonic() == Mnemonic::Call {
                let next = u32::try_from(instruction.next_ip()).map_err(|_| Cause::Unsupported)?;
                self.calls.push(Site(next));
            } else if is_atomic_update(&instruction) {
                self.raw_atomics.push(RawAtomic {
                    address: instruction.ip(),
                    is_compare_exchange: instruction.mnemonic() == Mnemonic::Cmpxchg,
                });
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

fn is_atomic_update(instruction: &Instruction) -> bool {
    match instruction.mnemonic() {
        // With a memory operand it is atomic even without the prefix.
        Mnemonic::Xchg => instruction.op0_kind() == OpKind::Memory,
        // How compilers write a full fence.
        Mnemonic::Or if instruction.memory_base() == Register::RSP => false,
        _ => instruction.has_lock_prefix(),
    }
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
    fn fences_and_register_exchanges_are_not_atomic_updates() {
        let code = scan(&[
            &[0xf0, 0x0f, 0xb1, 0x0f],          // lock cmpxchg [rdi], ecx
            &[0x87, 0x07],                      // xchg [rdi], eax
            &[0xf0, 0x83, 0x0f, 1],             // lock or [rdi], 1
            &[0xf0, 0x83, 0x4c, 0x24, 0xc0, 0], // lock or [rsp - 64], 0
            &[0x48, 0x87, 0xf3],                // xchg rbx, rsi
        ]);
        let expected = [(0x100, true), (0x104, false), (0x106, false)]
            .map(|(address, is_compare_exchange)| RawAtomic { address, is_compare_exchange });
        assert_eq!(code.raw_atomics, expected);
    }
}
