//! Reads an instrumented x86-64 executable: where its calls are, whose code they are in, and what
//! the accesses that they announce are for.

pub mod audit;
mod cache;
mod code;
mod dwarf;
mod globals;
mod image;
mod markers;
mod origin;
mod roles;
mod rules;
pub mod sampled;
mod survey;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock};

use racefuzz_core::symbols::{Frame, Global, Marker, Origin, Site, SiteInfo, Symbols};
use rustc_hash::FxHashMap;

use self::cache::Cache;
use self::code::Code;
use self::dwarf::Dwarf;
use self::globals::Globals;
use self::image::Image;
pub use self::image::dynamic_strings;
use self::survey::Survey;

/// Why an executable could not be read.
#[derive(Debug, thiserror::Error)]
#[error("cannot read `{}`: {cause}", executable.display())]
pub struct Error {
    /// The file in question.
    pub executable: PathBuf,
    /// What is wrong with it.
    pub cause: Cause,
}

/// What is wrong with an executable.
#[derive(Debug, thiserror::Error)]
pub enum Cause {
    /// The file cannot be opened.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The file is not ELF, or is damaged.
    #[error("not a valid 64-bit ELF file ({0})")]
    Elf(#[from] object::Error),
    /// The file's addresses would not fit a [`Site`].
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

/// The folders that decide whose code a source file is.
#[derive(Clone, Debug, Hash)]
pub struct Workspace {
    /// The folder of the workspace's manifest.
    pub root: PathBuf,
    /// The folders of the members' manifests.
    pub members: Vec<PathBuf>,
    /// The toolchain's own sysroot, where `rust-src` would be.
    pub sysroot: PathBuf,
    /// Where site tables are kept between commands.
    pub cache_dir: PathBuf,
}

self_cell::self_cell!(
    /// An executable and the parsed debug info that borrows from it.
    struct Parsed {
        owner: Image,
        #[not_covariant]
        dependent: Dwarf,
    }
);

/// The debug info of one executable.
pub struct DebugInfo {
    /// It parses lazily, and so is for one thread at a time.
    parsed: Mutex<Parsed>,
    workspace: Workspace,
    survey: Survey,
    /// The survey's table again. Predictors look up every event of a trace.
    index: OnceLock<FxHashMap<Site, SiteInfo>>,
    lines: OnceLock<Vec<(String, Vec<u32>)>>,
    globals: OnceLock<Globals>,
}

impl DebugInfo {
    /// Reads `executable` and classifies its sites, unless the cache has them.
    pub fn load(executable: &Path, workspace: &Workspace) -> Result<DebugInfo, Error> {
        with_image(executable, |image| {
            let cache = Cache::new(executable, image.bytes(), workspace);
            let parsed = Parsed::try_new(image, |image| Dwarf::parse(image))?;
            let survey = match cache.read() {
                Some(survey) => survey,
                None => {
                    let code = Code::scan(parsed.borrow_owner())?;
                    let survey =
                        parsed.with_dependent(|_, dwarf| Survey::take(&code, dwarf, workspace));
                    // A cache that cannot be written costs only time.
                    let _ = cache.write(&survey);
                    survey
                }
            };
            Ok(DebugInfo {
                parsed: Mutex::new(parsed),
                workspace: workspace.clone(),
                survey,
                index: OnceLock::new(),
                lines: OnceLock::new(),
                globals: OnceLock::new(),
            })
        })
    }

    fn parsed(&self) -> MutexGuard<'_, Parsed> {
        self.parsed.lock().expect("no reader has panicked")
    }

    /// Every site whose [`SiteInfo`] is not the default, in ascending order.
    pub fn table(&self) -> &[(Site, SiteInfo)] {
        &self.survey.table
    }

    /// Every site that has a [`Marker`], in ascending order.
    pub fn markers(&self) -> &[(Site, Marker)] {
        &self.survey.markers
    }

    /// The first line with code of one of the workspace's functions, by its path within its crate.
    pub fn definition(&self, path: &str) -> Option<Frame> {
        // A test function may be inlined without a trace into the closure that libtest calls.
        let is_it = |function: &str| {
            let within = function.split_once("::").map_or(function, |(_, within)| within);
            within.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with("::{"))
        };
        let sites = self.table().iter().filter(|(_, info)| info.origin == Origin::User);
        let frames = sites.flat_map(|&(site, _)| self.frames(site));
        frames
            .filter(|frame| {
                frame.origin == Origin::User && frame.line > 0 && is_it(&frame.function)
            })
            .min_by_key(|frame| frame.line)
    }

    /// Whether inline assembly or uninstrumented code has atomic operations that call no hook.
    /// Those of [`has_unhooked_min_max`] do not count.
    pub fn has_unseen_atomics(&self) -> bool {
        self.survey.has_unseen_atomics
    }
}

impl Symbols for DebugInfo {
    fn info(&self, site: Site) -> SiteInfo {
        let index = self.index.get_or_init(|| self.table().iter().copied().collect());
        index.get(&site).copied().unwrap_or_default()
    }

    fn frames(&self, site: Site) -> Vec<Frame> {
        let Some(call) = code::call_before(site) else { return Vec::new() };
        self.parsed().with_dependent(|_, dwarf| {
            let frames = dwarf.frames(call).filter(|frame| !frame.file.is_empty());
            frames
                .map(|frame| {
                    let source = self.workspace.locate(frame.file);
                    Frame {
                        function: frame.function(),
                        file: source.name,
                        path: source.path.is_file().then_some(source.path),
                        line: frame.line,
                        column: frame.column,
                        origin: source.origin,
                    }
                })
                .collect()
        })
    }

    fn lines(&self) -> Vec<(String, Vec<u32>)> {
        let collect = || {
            self.parsed().with_dependent(|image, dwarf| {
                let code = Code::scan(image).unwrap_or_default();
                survey::lines(&code, dwarf, &self.workspace)
            })
        };
        self.lines.get_or_init(collect).clone()
    }

    fn global(&self, address: u64) -> Option<Global> {
        self.globals.get_or_init(|| Globals::read(self.parsed().borrow_owner())).at(address)
    }
}

/// A stable hash of what decides the behaviour of `executable`: its code, its data, their addresses
/// and its imports. Debug info, the build id and library search paths are left out.
pub fn fingerprint(executable: &Path) -> Result<u64, Error> {
    with_image(executable, |image| image.fingerprint())
}

/// Whether `executable` has a `fetch_min` or `fetch_max` that calls no hook.
pub fn has_unhooked_min_max(executable: &Path) -> Result<bool, Error> {
    with_image(executable, |image| {
        let raw_atomics = Code::scan(&image)?.raw_atomics;
        if !raw_atomics.iter().any(|atomic| atomic.is_compare_exchange) {
            return Ok(false);
        }
        let dwarf = Dwarf::parse(&image)?;
        Ok(raw_atomics.iter().any(|atomic| survey::is_min_max(atomic, &dwarf)))
    })
}

/// Opens `executable` for `read`, and names it in any error.
fn with_image<T>(
    executable: &Path,
    read: impl FnOnce(Image) -> Result<T, Cause>,
) -> Result<T, Error> {
    Image::open(executable)
        .and_then(read)
        .map_err(|cause| Error { executable: executable.to_owned(), cause })
}

#[cfg(all(test, target_os = "linux", target_arch = "x86_64"))]
mod tests;
