//! An executable file, mapped into memory.

use std::fs::File;
use std::hash::Hasher;
use std::path::Path;

use memmap2::Mmap;
use object::read::elf::{Dyn, ElfFile64};
use object::{Architecture, LittleEndian, Object, ObjectKind, ObjectSection, ObjectSymbol};
use twox_hash::XxHash3_64;

use super::Cause;

/// The headers of an [`Image`].
pub type Elf<'image> = ElfFile64<'image, LittleEndian>;

/// Loaded sections that have no say in behaviour, by the start of their names: the build id, and
/// the loader's tables, which hold or depend on search paths.
const INCIDENTAL_SECTIONS: [&str; 6] =
    [".note", ".interp", ".dyn", ".hash", ".gnu.hash", ".gnu.version"];

/// The bytes of an executable. Most of them are debug info, and many are never looked at.
pub struct Image(Mmap);

impl Image {
    /// Maps the file at `path`.
    pub fn open(path: &Path) -> Result<Image, Cause> {
        let file = File::open(path)?;
        // SAFETY: The file must not change while it is mapped. Linkers and cargo replace an
        // executable with a new file instead of writing into the old one, which may be running.
        Ok(Image(unsafe { Mmap::map(&file) }?))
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
