//! An executable file, mapped into memory.

use std::cmp::Reverse;
use std::fs::File;
use std::hash::Hasher;
use std::io;
use std::path::Path;

use anyhow::anyhow;
use memmap2::Mmap;
use object::read::elf::{Dyn, ElfFile64};
use object::{
    Architecture, LittleEndian, Object, ObjectKind, ObjectSection, ObjectSymbol, SymbolKind,
};
use twox_hash::XxHash3_64;

/// What is wrong with an executable.
#[derive(Debug, thiserror::Error)]
pub enum Cause {
    /// The file cannot be opened.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The file is not ELF, or is damaged.
    #[error("not a valid 64-bit ELF file ({0})")]
    Elf(#[from] object::Error),
    /// The file's addresses would not fit a site.
    #[error("not an x86-64 executable with less than 4 GiB of code")]
    Unsupported,
    /// The file has no symbol table.
    #[error("its symbols were stripped; build it with `strip = false`")]
    Stripped,
    /// The file needs the toolchain's `libstd.so`, whose synchronisation cannot be seen.
    #[error(
        "it links `std` as a shared library, which is not instrumented; let cargo build each \
         `dylib` that it uses"
    )]
    SharedStd,
    /// The linker compressed the debug info.
    #[error("its debug info is compressed; link it without `--compress-debug-sections`")]
    Compressed,
    /// The debug info is damaged.
    #[error("its debug info is not valid ({0})")]
    Dwarf(#[from] gimli::Error),
}

/// The headers of an [`Executable`].
pub type Elf<'a> = ElfFile64<'a, LittleEndian>;

/// Loaded sections that have no say in behaviour, by the start of their names: the build id, and
/// the loader's tables, which hold or depend on search paths.
const INCIDENTAL_SECTIONS: [&str; 6] =
    [".note", ".interp", ".dyn", ".hash", ".gnu.hash", ".gnu.version"];

/// The bytes of an executable. Most of them are debug info, and many are never looked at.
pub struct Executable(Mmap);

impl Executable {
    /// Maps the file at `path` for `read`, and names the file in any error.
    pub fn read<T>(path: &Path, read: impl FnOnce(Self) -> Result<T, Cause>) -> anyhow::Result<T> {
        // SAFETY: The file must not change while it is mapped. Linkers and cargo replace an
        // executable with a new file instead of writing into the old one, which may be running.
        let mapped = File::open(path).and_then(|file| unsafe { Mmap::map(&file) });
        (mapped.map_err(Cause::Io).and_then(|bytes| read(Self(bytes))))
            .map_err(|cause| anyhow!("cannot read `{}`: {cause}", path.display()))
    }

    /// The whole file.
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// Parses the headers, which is cheap.
    pub fn elf(&self) -> Result<Elf<'_>, Cause> {
        let elf = Elf::parse(self.bytes())?;
        let can_run = matches!(elf.kind(), ObjectKind::Dynamic | ObjectKind::Executable);
        if elf.architecture() != Architecture::X86_64 || !can_run {
            return Err(Cause::Unsupported);
        }
        let needed = dynamic_strings(&elf, object::elf::DT_NEEDED);
        if needed.iter().any(|name| name.starts_with(b"libstd-")) {
            return Err(Cause::SharedStd);
        }
        Ok(elf)
    }

    /// See [`super::fingerprint`]. Addresses count because seeds name sites by them.
    pub fn fingerprint(&self) -> Result<u64, Cause> {
        let elf = self.elf()?;
        let mut hasher = XxHash3_64::new();
        for section in elf.sections() {
            let name = section.name()?;
            let is_loaded = section.address() != 0;
            if is_loaded && !INCIDENTAL_SECTIONS.iter().any(|start| name.starts_with(start)) {
                hasher.write_u64(section.address());
                hasher.write_u64(section.size());
                hasher.write(section.data()?);
            }
        }
        // Relocations refer to imports by their index in this list.
        for import in elf.dynamic_symbols() {
            hasher.write(import.name_bytes()?);
            hasher.write_u8(0);
        }
        Ok(hasher.finish())
    }
}

/// A function in the symbol table.
pub struct Function<'a> {
    pub name: &'a str,
    pub address: u64,
    /// Its length in bytes, or 0 if the symbol does not tell.
    pub size: u64,
    /// Never empty. Only the first byte if the size is not known.
    pub code: &'a [u8],
}

/// The functions of `elf`, in ascending order and none within another. Decoding them one by one
/// keeps padding or data between two functions from putting the decoder out of step.
pub fn functions<'a>(elf: &Elf<'a>) -> Result<Vec<Function<'a>>, Cause> {
    let symbols = elf.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text);
    let mut symbols: Vec<_> = symbols.filter_map(|it| Some((it.section_index()?, it))).collect();
    if symbols.is_empty() {
        return Err(Cause::Stripped);
    }
    symbols.sort_by_key(|(_, symbol)| (symbol.address(), Reverse(symbol.size())));

    let (mut functions, mut covered) = (Vec::new(), 0);
    for (section, symbol) in symbols {
        let (address, size) = (symbol.address(), symbol.size());
        // Merged functions leave several symbols for one body.
        if address >= covered
            && let Some(code) = elf.section_by_index(section)?.data_range(address, size.max(1))?
        {
            covered = address.saturating_add(size.max(1));
            functions.push(Function {
                name: symbol.name().unwrap_or_default(),
                address,
                size,
                code,
            });
        }
    }
    Ok(functions)
}

/// The values of the entries with this `tag` in the dynamic section.
pub fn dynamic_strings<'a>(file: &Elf<'a>, tag: i64) -> Vec<&'a [u8]> {
    let (sections, bytes) = (file.elf_section_table(), file.data());
    let read = || {
        let (entries, link) = sections.dynamic(LittleEndian, bytes).ok()??;
        let strings = sections.strings(LittleEndian, bytes, link).ok()?;
        let wanted = entries.iter().filter(|entry| entry.d_tag(LittleEndian) == tag);
        wanted.map(|entry| entry.string(LittleEndian, strings).ok()).collect::<Option<_>>()
    };
    read().unwrap_or_default()
}
