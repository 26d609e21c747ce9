//! The static variables of an executable, from its symbol table.

use std::ops::Range;

use object::{Object, ObjectSymbol, SymbolKind};
use racefuzz_core::symbols::Global;

use super::executable::Executable;

/// The bytes and the mangled name of each variable, in order of address.
#[derive(Default)]
pub struct Globals(Vec<(Range<u64>, Box<str>)>);

impl Globals {
    pub fn read(executable: &Executable) -> Self {
        let Ok(elf) = executable.elf() else { return Self::default() };
        let data = elf.symbols().filter(|it| it.kind() == SymbolKind::Data && it.size() > 0);
        let mut all: Vec<_> = data
            .filter_map(|it| {
                Some((it.address()..it.address().checked_add(it.size())?, it.name().ok()?.into()))
            })
            .collect();
        all.sort_by_key(|(bytes, _)| bytes.start);
        Self(all)
    }

    /// See [`racefuzz_core::symbols::Symbols::global`].
    pub fn at(&self, address: u64) -> Option<Global> {
        let after = self.0.partition_point(|(bytes, _)| bytes.start <= address);
        let (bytes, symbol) = self.0[..after].last().filter(|(bytes, _)| address < bytes.end)?;
        // Only Rust's `std` counts: the state of `std::cout` is the program's to guard.
        let is_stds = addr2line::demangle(symbol, gimli::DW_LANG_Rust)
            .is_some_and(|name| name.trim_start_matches('<').starts_with("std::"));
        // Compilers number the parts of a variable that they split, and the statics inside functions.
        let name = addr2line::demangle_auto(symbol.as_ref().into(), None);
        let numbered = name.rsplit_once('.').filter(|(_, number)| number.parse::<u32>().is_ok());
        let name = numbered.map_or(&*name, |(name, _)| name).to_owned();
        Some(Global { name, offset: address - bytes.start, is_stds })
    }
}
