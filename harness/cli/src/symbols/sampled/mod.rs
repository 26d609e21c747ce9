//! Makes the sampler's [table](racefuzz_sampler::table) of an executable.

mod imports;
mod instructions;

use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use object::{Object, ObjectSymbol, SymbolKind};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use racefuzz_core::symbols::Origin;
use racefuzz_sampler::settings::Settings;
use racefuzz_sampler::table::{Header, Kind, Site};
use rustc_hash::{FxHashMap, FxHashSet};

use super::dwarf::Dwarf;
use super::executable::{Cause, Elf, Executable, Function, functions};
use super::frames::{Inlined, Resolver};
use super::origin::Workspace;

/// The ASCII characters that are encoded in a file's name, so that the name is one word of a log.
const NOT_IN_A_WORD: &AsciiSet = &CONTROLS.add(b' ').add(b'%');

/// Which of an executable's code was compiled with hooks for its atomics.
#[derive(Clone, Copy)]
pub enum Hooked {
    /// All that is Rust.
    Rust,
    /// The code whose debug info records this flag.
    WithFlag(&'static str),
}

/// How a function was compiled.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Compilation {
    Hooked,
    /// With hooks, but optimised before they were asked for. It may load what the source does not.
    Precompiled,
    /// Without hooks, so that any of its loads and stores may be atomic.
    Foreign,
}

/// The table of `executable`, which is linked with the object file `sampler`.
pub fn table(
    executable: &Path,
    sampler: &[u8],
    workspace: &Workspace,
    hooked: Hooked,
    settings: Settings,
) -> Result<Vec<u8>> {
    Executable::read(executable, |executable| {
        let (elf, dwarf) = (executable.elf()?, Dwarf::parse(&executable)?);
        let (mut resolver, mut locations) =
            (Resolver::new(&dwarf, workspace), Locations::default());
        let mut sites = Vec::new();
        for function in program_functions(&elf, &Elf::parse(sampler)?)? {
            let compilation = Compilation::of(&function, &dwarf, hooked);
            let found =
                (compilation != Compilation::Foreign).then(|| instructions::sites(&function));
            let Some(found) = found.flatten() else {
                sites.push(instructions::foreign_entry(&function));
                continue;
            };
            sites.extend(found.into_iter().filter_map(|site| match site.kind {
                Kind::ACCESS | Kind::LOCAL if compilation == Compilation::Precompiled => None,
                Kind::ACCESS | Kind::LOCAL => {
                    Some(Site { location: locations.of(site.address, &mut resolver)?, ..site })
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
pub fn replaces_free(executable: &Path) -> Result<bool> {
    Executable::read(executable, |executable| {
        let elf = executable.elf()?;
        let mut exported = elf.dynamic_symbols().filter(|symbol| symbol.is_definition());
        Ok(exported.any(|symbol| symbol.name() == Ok("free")))
    })
}

impl Compilation {
    fn of(function: &Function<'_>, dwarf: &Dwarf<'_>, hooked: Hooked) -> Self {
        match (hooked, dwarf.compilation(function.address)) {
            _ if function.size == 0 => Self::Foreign,
            (Hooked::WithFlag(flag), Some((producer, _))) if producer.contains(flag) => {
                Self::Hooked
            }
            (Hooked::Rust, Some((producer, folder))) if producer.contains("rustc version") => {
                let is_toolchains =
                    ["/rustc/", "/rust/deps/"].iter().any(|&s| folder.starts_with(s));
                if is_toolchains { Self::Precompiled } else { Self::Hooked }
            }
            // The compiler's shims, such as those that lead to the allocator, have no debug info.
            (Hooked::Rust, None) if function.name.starts_with("_R") => Self::Precompiled,
            _ => Self::Foreign,
        }
    }
}

/// The functions of `elf` that are not the sampler's.
fn program_functions<'a>(elf: &Elf<'a>, sampler: &Elf<'_>) -> Result<Vec<Function<'a>>, Cause> {
    let own = sampler.symbols().filter(|it| it.kind() == SymbolKind::Text && it.is_definition());
    let own: FxHashSet<_> = own.map(|symbol| (symbol.name().ok(), symbol.size())).collect();
    let mut functions = functions(elf)?;
    // A site's displacement can hold the address of its function.
    if functions.last().is_some_and(|last| last.address + last.code.len() as u64 > i32::MAX as u64)
    {
        return Err(Cause::Unsupported);
    }
    functions.retain(|function| !own.contains(&(Some(function.name), function.size)));
    Ok(functions)
}

/// The table's strings.
#[derive(Default)]
struct Locations {
    offsets: FxHashMap<(Rc<str>, u32), u32>,
    text: String,
}

impl Locations {
    /// The offset of the innermost line at `address` that is outside the standard library, or else
    /// of the innermost. An access without any line could not be told to the user or the fuzzer.
    fn of(&mut self, address: u32, resolver: &mut Resolver<'_, '_>) -> Option<u32> {
        let frames = resolver.frames(address.into()).filter(|it| it.frame.line != 0);
        let Inlined { frame, file, .. } = frames.min_by_key(|it| it.origin == Origin::Std)?;
        Some(*self.offsets.entry((file, frame.line)).or_insert_with_key(|(file, line)| {
            let offset = self.text.len() as u32;
            self.text += &format!("{}:{line}\0", utf8_percent_encode(file, NOT_IN_A_WORD));
            offset
        }))
    }
}
