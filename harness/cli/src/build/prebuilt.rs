//! A program that the user has built with `cargo racefuzz cc` or `c++`, outside any cargo project.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSymbol, elf};

use super::artifact::{Artifact, ArtifactKind, Build, Environment};
use super::pin::Pin;
use super::runtime::{LIBRARY_NAME, Runtime};
use crate::error::could_not;
use crate::files::cache;
use crate::symbols::{Workspace, dynamic_strings};

/// `program` as a build of one executable. Its runtime and site table are in the user's cache.
pub fn adopt(program: &str) -> Result<Build> {
    let unfit = || format!("cannot fuzz `{program}`");
    let here = env::current_dir().with_context(could_not("find", "."))?;
    let found = find(program)
        .context("there is no such program; one in this folder is named with `./` in front");
    let executable = here.join(found.with_context(unfit)?);
    let pin = Pin::new(&executable)?;
    let bytes =
        pin.with_path(|path| fs::read(path)).with_context(could_not("read", &executable))?;
    let cache_dir = cache::user_folder()?;
    let runtime = Runtime::install(&cache_dir)?;
    check(&bytes, &runtime).with_context(unfit)?;

    let mut env = Environment::default();
    env.set("LD_LIBRARY_PATH", runtime.library_path(env.get("LD_LIBRARY_PATH"))?);
    // What the loader bound lazily, it would bind again in every run.
    env.set("LD_BIND_NOW", "1");
    let name = executable.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let artifact = Artifact {
        executable,
        pin,
        target: format!("{name} (program)"),
        name,
        kind: ArtifactKind::Bin,
        working_dir: here.clone(),
        env,
        runner: Vec::new(),
    };
    Ok(Build {
        artifacts: vec![artifact],
        workspace: Workspace::without_manifest(here, cache_dir.join("sites")),
        proc_macro_crates: 0,
    })
}

/// Finds `program` as a shell would.
fn find(program: &str) -> Option<PathBuf> {
    if program.contains('/') {
        return Some(program.into());
    }
    let can_run = |path: &PathBuf| {
        fs::metadata(path)
            .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(program)).find(can_run)
}

/// Fails unless `bytes` are an executable that is instrumented, and linked with this `runtime`.
fn check(bytes: &[u8], runtime: &Runtime) -> Result<()> {
    let file = (ElfFile64::<LittleEndian>::parse(bytes).ok().filter(|file| file.entry() != 0))
        .context(
            "it is not an x86-64 executable; if it is a script, name the program that it starts",
        )?;
    ensure!(
        dynamic_strings(&file, elf::DT_NEEDED)
            .contains(&format!("lib{LIBRARY_NAME}.so").as_bytes()),
        "it was not built with `cargo racefuzz cc` or `cargo racefuzz c++`, or was built with \
         `--sample`"
    );
    // The runtime's folder is named after its contents, whichever cache it was in.
    let search_paths = [elf::DT_RUNPATH, elf::DT_RPATH].map(|tag| dynamic_strings(&file, tag));
    let mut folders =
        search_paths.iter().flatten().flat_map(|list| list.split(|&byte| byte == b':'));
    let version = runtime.load_folder.file_name();
    ensure!(
        folders.any(|folder| Path::new(OsStr::from_bytes(folder)).file_name() == version),
        "it was built with another version of racefuzz; link it again with this one"
    );
    let is_hook = |name: &str| name.starts_with("__tsan_");
    ensure!(
        file.dynamic_symbols().any(|symbol| symbol.name().is_ok_and(is_hook)),
        "none of its own code is instrumented; compile it with `cargo racefuzz cc` or \
         `cargo racefuzz c++` too, and do not only link it so"
    );
    Ok(())
}
