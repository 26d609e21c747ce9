//! Makes the sampler's [table](racefuzz_sampler::table) of an executable.

mod imports;
mod instructions;

use std::path::Path;

use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use racefuzz_core::symbols::Origin;
use racefuzz_sampler::settings::Settings;
use racefuzz_sampler::table::{Header, Kind, Site};
use rustc_hash::{FxHashMap, FxHashSet};

use super::dwarf::Dwarf;
use super::image::Elf;
use super::{Cause, Error, Workspace, with_image};

/// What is encoded in a file's name, beside all that is not ASCII, so that it is one word of a log.
const NOT_IN_A_WORD: &AsciiSet = &CONTROLS.add(b' ').add(b'%');

/// Which of an executable's code was compiled with hooks for its atomics.
#[derive(Clone, Copy)]
pub enum Hooked {
    /// All that is Rust.
    Rust,
    /// That whose debug info records this flag.
    WithFlag(&'static str),
}

/// How a function was compiled.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Making {
    Hooked,
    /// With hooks, but optimised before they were asked for. It may load what the source does not.
    Precompiled,
    /// Without, so that any of its loads and stores may be atomic.
    Foreign,
}

/// The table of `executable`, which is linked with the object file `sampler`.
pub fn table(
    executable: &Path,
    sampler: &[u8],
    workspace: &Workspace,
    hooked: Hooked,
    settings: Settings,
) -> Result<Vec<u8>, Error> {
    with_image(executable, |image| {
        let (elf, dwarf) = (image.elf()?, Dwarf::parse(&image)?);
        let mut locations = Locations::new(&dwarf, workspace);
        let mut sites = Vec::new();
        for function in functions(&elf, &Elf::parse(sampler)?)? {
            let making = function.making(&dwarf, hooked);
            let found = (making != Making::Foreign).then(|| instructions::sites(&function));
            let Some(found) = found.flatten() else {
                sites.push(instructions::foreign_entry(&function));
                continue;
            };
            sites.extend(found.into_iter().filter_map(|site| match site.kind {
                Kind::ACCESS | Kind::LOCAL if making == Making::Precompiled => None,
                Kind::ACCESS | Kind::LOCAL => {
                    Some(Site { location: locations.of(site.address.into())?, ..site })
                }
                _ => Some(site),
            }));
        }

        let imports = imports::slots(&elf)?;
        let (settings, counts) = (settings.to_words(), [sites.len(), imports.len()]);
        let header = Header { settings, sites: counts[0] as u32, imports: counts[1] as u32 };
        let bytes = header.bytes().chain(sites.into_iter().flat_map(Site::bytes));
        let bytes = bytes.chain(imports.into_iter().flat_map(u32::to_le_bytes));
        Ok(bytes.chain(locations.text.bytes()).collect())
    })
}

/// Whether libc's own calls of `free` go to `executable`.
pub fn replaces_free(executable: &Path) -> Result<bool, Error> {
    with_image(executable, |image| {
        let elf = image.elf()?;
        let mut exported = elf.dynamic_symbols().filter(|symbol| symbol.is_definition());
        Ok(exported.any(|symbol| symbol.name() == Ok("free")))
    })
}

struct Function<'image> {
    name: &'image str,
    address: u32,
    /// Never empty. Only its first byte if the symbol does not tell where it ends.
    code: &'image [u8],
    is_sized: bool,
}

impl Function<'_> {
    fn making(&self, dwarf: &Dwarf<'_>, hooked: Hooked) -> Making {
        match (hooked, dwarf.compilation(self.address.into())) {
            _ if !self.is_sized => Making::Foreign,
            (Hooked::WithFlag(flag), Some((producer, _))) if producer.contains(flag) => {
                Making::Hooked
            }
            (Hooked::Rust, Some((producer, folder))) if producer.contains("rustc version") => {
                let is_toolchains =
                    ["/rustc/", "/rust/deps/"].iter().any(|&s| folder.starts_with(s));
                if is_toolchains { Making::Precompiled } else { Making::Hooked }
            }
            // The compiler's shims, such as those that lead to the allocator, have no debug info.
            (Hooked::Rust, None) if self.name.starts_with("_R") => Making::Precompiled,
            _ => Making::Foreign,
        }
    }
}

/// The functions of `elf` that are not the sampler's, in ascending order and none within another.
fn functions<'image>(elf: &Elf<'image>, sampler: &Elf<'_>) -> Result<Vec<Function<'image>>, Cause> {
    let is_function = |kind, is_definition| kind == SymbolKind::Text && is_definition;
    let own = sampler.symbols().filter(|symbol| is_function(symbol.kind(), symbol.is_definition()));
    let own: FxHashSet<_> = own.map(|symbol| (symbol.name().ok(), symbol.size())).collect();
    let mut symbols: Vec<_> =
        elf.symbols().filter(|symbol| is_function(symbol.kind(), symbol.is_definition())).collect();
    if symbols.is_empty() {
        return Err(Cause::Stripped);
    }
    symbols.sort_by_key(|symbol| (symbol.address(), u64::MAX - symbol.size()));

    let (mut functions, mut covered) = (Vec::new(), 0);
    for symbol in symbols {
        let (address, size) = (symbol.address(), symbol.size().max(1));
        let Some(section) = symbol.section_index().filter(|_| address >= covered) else { continue };
        covered = address.saturating_add(size);
        if covered > i32::MAX as u64 {
            return Err(Cause::Unsupported);
        }
        if !own.contains(&(symbol.name().ok(), symbol.size()))
            && let Some(code) = elf.section_by_index(section)?.data_range(address, size)?
        {
            let (name, is_sized) = (symbol.name().unwrap_or_default(), symbol.size() > 0);
            functions.push(Function { name, address: address as u32, code, is_sized });
        }
    }
    Ok(functions)
}

/// The table's strings.
struct Locations<'a, 'image> {
    dwarf: &'a Dwarf<'image>,
    workspace: &'a Workspace,
    /// By recorded path: the encoded name, and whether the file is the toolchain's.
    files: FxHashMap<&'a str, (String, bool)>,
    offsets: FxHashMap<(&'a str, u32), u32>,
    text: String,
}

impl<'a, 'image> Locations<'a, 'image> {
    fn new(dwarf: &'a Dwarf<'image>, workspace: &'a Workspace) -> Self {
        let (files, offsets, text) = Default::default();
        Self { dwarf, workspace, files, offsets, text }
    }

    /// The offset of the innermost line at `address` that is outside the standard library, or else
    /// of the innermost. An access without any line could not be told to the user or the fuzzer.
    fn of(&mut self, address: u64) -> Option<u32> {
        let mut chosen = None;
        for frame in self.dwarf.frames(address).filter(|f| f.line != 0 && !f.file.is_empty()) {
            let &mut (_, is_std) = self.files.entry(frame.file).or_insert_with(|| {
                let source = self.workspace.locate(frame.file);
                let name = utf8_percent_encode(&source.name, NOT_IN_A_WORD).to_string();
                (name, source.origin == Origin::Std)
            });
            if !is_std || chosen.is_none() {
                chosen = Some((frame.file, frame.line));
            }
            if !is_std {
                break;
            }
        }
        let (file, line) = chosen?;
        Some(*self.offsets.entry((file, line)).or_insert_with(|| {
            let offset = self.text.len() as u32;
            self.text += &format!("{}:{line}\0", self.files[file].0);
            offset
        }))
    }
}
