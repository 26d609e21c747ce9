//! Builds programs with the sampler linked in. They need nothing of ours to run.

use std::fs;
use std::path::{Path, PathBuf};

use racefuzz_sampler::settings::Settings;
use racefuzz_sampler::table::SECTION;
use twox_hash::XxHash3_64;

use super::cargo::Recipe;
use super::sysroot::{self, Hooks};
use super::{Artifact, Build, Error, Goal, Pin, Selection, files, flags, section};
use crate::symbols::Workspace;
use crate::symbols::sampled::{self, Hooked};

static OBJECT: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/sampler.o"));

/// What goes to the compiler's driver after the object. The sampler redirects imports before they
/// are first used, and its unwinder must not be code that has breakpoints.
pub const LINKER_FLAGS: [&str; 4] = ["-Wl,-z,now", "-ldl", "-lpthread", "-lgcc_s"];

/// Builds the one program that `selection` names, in the release profile unless it names another.
/// `settings` become its defaults.
pub fn build_for_sampling(selection: &Selection, settings: Settings) -> Result<Build, Error> {
    let release = selection.profile.is_none();
    let selection = Selection { release, ..selection.clone() };
    super::build_project(&selection, Goal::Program, |builder| {
        let (project, cache_dir) = (builder.project, builder.project.cache_dir());
        let object = install(&cache_dir)?;
        let sysroot = sysroot::instrumented(builder.toolchain, Hooks::Atomics, &cache_dir)?;
        let artifacts = builder.build(&Recipe {
            target_dir: builder.target_dir("build-sample"),
            rustflags: flags::sampler_rustflags(&builder.config.rustflags, &sysroot, &object)?,
            lto: flags::SAMPLER_LTO,
            opt_level: None,
            runtime: None,
        })?;
        super::check_count(Goal::Program, &artifacts)?;

        let workspace = Workspace {
            root: project.root(),
            members: project.member_folders(),
            sysroot: builder.toolchain.sysroot.clone(),
            cache_dir: cache_dir.clone(),
        };
        let finished = |linked: Artifact| {
            let executable = cache_dir.join("sample").join(&linked.name);
            add_table(&linked.executable, &executable, &workspace, Hooked::Rust, settings)?;
            let pin = Pin::new(&executable).map_err(Error::file("read", &executable))?;
            Ok(Artifact { executable, pin, ..linked })
        };
        artifacts.into_iter().map(finished).collect()
    })
}

/// Writes the sampler's object below `cache_dir`, unless it is there, and gives its path. That
/// depends on its contents, so that cargo links anew when they change.
pub(super) fn install(cache_dir: &Path) -> Result<PathBuf, Error> {
    let path = cache_dir.join(format!("sampler/{:016x}.o", XxHash3_64::oneshot(OBJECT)));
    files::install(&path, OBJECT)?;
    Ok(path)
}

/// Copies the executable `linked` to `finished`, with the table of its sites added.
pub(super) fn add_table(
    linked: &Path,
    finished: &Path,
    workspace: &Workspace,
    hooked: Hooked,
    settings: Settings,
) -> Result<(), Error> {
    // An ending thread frees its last blocks with every signal blocked.
    if sampled::replaces_free(linked)? {
        return Err(Error::OwnAllocator(linked.into()));
    }
    let table = sampled::table(linked, OBJECT, workspace, hooked, settings)?;
    let mut bytes = fs::read(linked).map_err(Error::file("read", linked))?;
    section::append(&mut bytes, SECTION, &table).map_err(Error::file("extend", linked))?;
    let permissions = fs::metadata(linked).map_err(Error::file("read", linked))?.permissions();
    files::replace(finished, &bytes, Some(permissions))
}
