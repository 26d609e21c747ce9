//! Sorts a function's instructions into the sampler's kinds.

use iced_x86::{
    Decoder, DecoderOptions, FlowControl, Instruction, InstructionInfoFactory, MemorySize,
    Mnemonic, OpAccess, OpKind, Register as Named,
};
use racefuzz_sampler::table::{Kind, Register, Site};

use crate::symbols::executable::Function;

/// The sites of a function that has hooks, without their locations. None if it is not all code.
pub fn sites(function: &Function<'_>) -> Option<Vec<Site>> {
    let start = function.address;
    let (mut sites, mut factory) = (Vec::<Site>::new(), InstructionInfoFactory::new());
    let mut previous = Instruction::default();
    for instruction in Decoder::with_ip(64, function.code, start, DecoderOptions::NONE) {
        if instruction.is_invalid() {
            return None;
        }
        let site = Site {
            address: instruction.ip32(),
            opcode: function.code[(instruction.ip() - start) as usize],
            length: instruction.len() as u8,
            ..Site::default()
        };
        // A watchpoint stops a repeated instruction at its start, as if the one before had fired it.
        if instruction.is_string_instruction() {
            sites.pop_if(|last| last.address == previous.ip32() && last.size > 0);
        }
        if may_synchronise(&instruction) {
            sites.push(Site { kind: Kind::UNHOOKED, ..site });
        } else if leaves(&instruction, &previous, start..start + function.code.len() as u64) {
            sites.push(Site { kind: Kind::EXIT, displacement: start as i32, ..site });
        } else {
            sites.extend(access(&instruction, &mut factory, site));
        }
        previous = instruction;
    }
    Some(sites)
}

/// The one site of a function without hooks.
pub fn foreign_entry(function: &Function<'_>) -> Site {
    let (address, opcode) = (function.address as u32, function.code[0]);
    Site { kind: Kind::FOREIGN, address, opcode, length: 1, ..Site::default() }
}

fn may_synchronise(instruction: &Instruction) -> bool {
    match instruction.mnemonic() {
        Mnemonic::Syscall | Mnemonic::Int | Mnemonic::Mfence | Mnemonic::Sfence => true,
        Mnemonic::Xchg => instruction.op0_kind() == OpKind::Memory,
        _ => instruction.has_lock_prefix(),
    }
}

/// Whether `instruction` returns, or may jump out of `function`.
fn leaves(
    instruction: &Instruction,
    previous: &Instruction,
    function: std::ops::Range<u64>,
) -> bool {
    match instruction.flow_control() {
        FlowControl::Return => true,
        FlowControl::UnconditionalBranch | FlowControl::ConditionalBranch => {
            !function.contains(&instruction.near_branch_target())
        }
        // A `switch` adds its table's address to an entry, or indexes a table at a fixed address.
        FlowControl::IndirectBranch if instruction.op0_kind() == OpKind::Register => {
            previous.mnemonic() != Mnemonic::Add
                || previous.op0_register() != instruction.op0_register()
        }
        FlowControl::IndirectBranch => instruction.memory_base() != Named::None,
        _ => false,
    }
}

/// `site` as a plain access, if the instruction always touches just the bytes of its operand.
fn access(
    instruction: &Instruction,
    factory: &mut InstructionInfoFactory,
    site: Site,
) -> Option<Site> {
    let operand = instruction.op_kinds().position(|kind| kind == OpKind::Memory)?;
    // A bit's number can reach beyond the operand, and `pop` moves the stack pointer first.
    let is_odd = matches!(
        instruction.mnemonic(),
        Mnemonic::Bt | Mnemonic::Bts | Mnemonic::Btr | Mnemonic::Btc | Mnemonic::Pop
    );
    let has_mask = instruction.op_mask() != Named::None || is_masked_move(instruction.mnemonic());
    let is_thread_local = matches!(instruction.segment_prefix(), Named::FS | Named::GS);
    if is_odd || has_mask || is_thread_local || instruction.flow_control() != FlowControl::Next {
        return None;
    }
    let writes = match factory.info(instruction).op_access(operand as u32) {
        OpAccess::Read | OpAccess::CondRead if !loads_a_vector(instruction) => 0,
        OpAccess::Write | OpAccess::ReadWrite => 1,
        _ => return None,
    };
    let size @ 1..=64 = u8::try_from(instruction.memory_size().size()).ok()? else { return None };
    let base = register(instruction.memory_base())?;
    Some(Site {
        kind: if base == Register::RSP { Kind::LOCAL } else { Kind::ACCESS },
        // Relative to the instruction pointer, this is the whole address.
        displacement: instruction.memory_displacement64().cast_signed().try_into().ok()?,
        size,
        writes,
        base,
        index: register(instruction.memory_index())?,
        scale: instruction.memory_index_scale() as u8,
        ..site
    })
}

/// A vectorised loop over one field of an array loads the fields in between too, and drops them.
fn loads_a_vector(instruction: &Instruction) -> bool {
    let is_float = matches!(instruction.memory_size(), MemorySize::Float32 | MemorySize::Float64);
    instruction.op0_register().is_vector_register() && !is_float
}

fn is_masked_move(mnemonic: Mnemonic) -> bool {
    use Mnemonic::{Vmaskmovpd, Vmaskmovps, Vpmaskmovd, Vpmaskmovq};
    matches!(mnemonic, Vmaskmovpd | Vmaskmovps | Vpmaskmovd | Vpmaskmovq)
}

fn register(named: Named) -> Option<Register> {
    match named {
        Named::None => Some(Register::NONE),
        Named::RIP => Some(Register::IMAGE),
        _ => named.is_gpr64().then(|| Register(named.number() as u8)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scan(code: &[u8]) -> Option<Vec<Site>> {
        sites(&Function { name: "", address: 0x100, size: code.len() as u64, code })
    }

    #[test]
    fn an_access_has_its_operand_size_and_direction() {
        let operand = |code: &[u8]| {
            let site = scan(code).unwrap()[0];
            (site.base.0, site.index.0, site.scale, site.displacement, site.size, site.writes)
        };
        let (none, image) = (Register::NONE.0, Register::IMAGE.0);
        // mov eax, [rdi + r9*4 - 8]
        assert_eq!(operand(&[0x42, 0x8b, 0x44, 0x8f, 0xf8]), (7, 9, 4, -8, 4, 0));
        // inc qword ptr [rip + 0x10]
        assert_eq!(operand(&[0x48, 0xff, 0x05, 0x10, 0, 0, 0]), (image, none, 1, 0x117, 8, 1));
        // movups [rax], xmm0
        assert_eq!(operand(&[0x0f, 0x11, 0x00]), (0, none, 1, 0, 16, 1));
        // cmp byte ptr [rbx], 0
        assert_eq!(operand(&[0x80, 0x3b, 0]), (3, none, 1, 0, 1, 0));
    }

    #[test]
    fn only_what_surely_touches_its_operand_is_an_access() {
        for (code, kind) in [
            (&[0x48, 0x8d, 0x07][..], None),                   // lea rax, [rdi]
            (&[0x0f, 0x1f, 0x00], None),                       // nop [rax]
            (&[0x0f, 0x18, 0x08], None),                       // prefetcht0 [rax]
            (&[0x0f, 0xa3, 0x07], None),                       // bt [rdi], eax
            (&[0xc4, 0xe2, 0x79, 0x2e, 0x08], None),           // vmaskmovps [rax], xmm0, xmm1
            (&[0x62, 0xf1, 0x7e, 0x49, 0x7f, 0x00], None),     // vmovdqu32 [rax]{k1}, zmm0
            (&[0x0f, 0x10, 0x00], None),                       // movups xmm0, [rax]
            (&[0xf3, 0x0f, 0x7e, 0x00], None),                 // movq xmm0, [rax]
            (&[0xf2, 0x0f, 0x58, 0x00], Some(Kind::ACCESS)),   // addsd xmm0, [rax]
            (&[0x64, 0x8b, 0x00], None),                       // mov eax, fs:[rax]
            (&[0xff, 0x10], None),                             // call [rax]
            (&[0x48, 0x01, 0xc8, 0xff, 0xe0], None),           // add rax, rcx; jmp rax
            (&[0xeb, 0xfe], None),                             // jmp to itself
            (&[0x8b, 0x0a, 0xf3, 0xa4], None),                 // mov ecx, [rdx]; rep movsb
            (&[0x8b, 0x04, 0x24], Some(Kind::LOCAL)),          // mov eax, [rsp]
            (&[0xf0, 0x0f, 0xb1, 0x0f], Some(Kind::UNHOOKED)), // lock cmpxchg [rdi], ecx
            (&[0x87, 0x07], Some(Kind::UNHOOKED)),             // xchg [rdi], eax
            (&[0x0f, 0x05], Some(Kind::UNHOOKED)),             // syscall
            (&[0xc3], Some(Kind::EXIT)),                       // ret
            (&[0x74, 0x10], Some(Kind::EXIT)),                 // je to another function
            (&[0xff, 0xe0], Some(Kind::EXIT)),                 // jmp rax
        ] {
            assert_eq!(scan(code).unwrap().first().map(|site| site.kind), kind, "{code:x?}");
        }
        assert_eq!(scan(&[0x8b, 0x07, 0x06]), None, "data among the code");
    }
}
