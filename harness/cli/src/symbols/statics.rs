//! Names an executable's statics from its symbol table.

use object::{Object, ObjectSymbol, SymbolKind};

use super::Cause;
use super::image::Image;

/// The statics of an executable, in ascending order of address.
#[derive(Default)]
pub struct Statics(Vec<Static>);

struct Static {
    address: u64,
    size: u64,
    mangled_name: String,
}

impl Statics {
    /// Lists the statics of `image`.
    pub fn read(image: &Image) -> Result<Statics, Cause> {
        let mut statics: Vec<_> = image
            .elf()?
            .symbols()
            .filter(|symbol| symbol.kind() == SymbolKind::Data && symbol.size() > 0)
            .filter_map(|symbol| {
                let mangled_name = symbol.name().ok()?.to_owned();
                Some(Static { address: symbol.address(), size: symbol.size(), mangled_name })
            })
            .collect();
        statics.sort_by_key(|item| item.address);
        Ok(Statics(statics))
    }

    /// The path of the static that covers `address`.
    pub fn name_at(&self, address: u64) -> Option<String> {
        let after = self.0.partition_point(|item| item.address <= address);
        let item = self.0[..after].last().filter(|item| address - item.address < item.size)?;
        // LLVM appends `.0` to the pieces of a static that it splits, and `.llvm.123` to one that
        // it shares between modules. A demangled path has no dots of its own.
        let name = addr2line::demangle_auto(item.mangled_name.as_str().into(), None);
        name.split('.').find(|part| !part.is_empty()).map(str::to_owned)
    }
}
