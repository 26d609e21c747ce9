//! The sampler's object file, which this command carries, and the table that a program needs with
//! it. Such a program needs nothing else of ours to run.

mod section;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use racefuzz_sampler::settings::Settings;
use racefuzz_sampler::table::SECTION;

use crate::error::could_not;
use crate::files::{self, cache::digest};
use crate::symbols::Workspace;
use crate::symbols::sampled::{self, Hooked};

static OBJECT: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/sampler.o"));

/// Writes the sampler's object below `cache_dir`, unless it is there, and gives its path. The path
/// depends on its contents, so that cargo links anew when they change.
pub fn install(cache_dir: &Path) -> Result<PathBuf> {
    let path = cache_dir.join(format!("sampler/{}.o", digest(OBJECT)));
    files::install(&path, OBJECT)?;
    Ok(path)
}

/// Copies the executable `linked` to `finished`, with the table of its sites added.
pub fn add_table(
    linked: &Path,
    finished: &Path,
    workspace: &Workspace,
    hooked: Hooked,
    settings: Settings,
) -> Result<()> {
    // An ending thread frees its last blocks with every signal blocked.
    ensure!(
        !sampled::replaces_free(linked)?,
        "cannot sample `{}`: it defines `free`, which libc calls where a breakpoint would kill the \
         program; link the allocator as a shared library, or under other names",
        linked.display()
    );
    let table = sampled::table(linked, OBJECT, workspace, hooked, settings)?;
    let mut bytes = fs::read(linked).with_context(could_not("read", linked))?;
    section::append(&mut bytes, SECTION, &table).with_context(could_not("extend", linked))?;
    let permissions = fs::metadata(linked).with_context(could_not("read", linked))?.permissions();
    files::replace(finished, &bytes, Some(permissions))
}
