//! A program that the user has built with `cargo racefuzz cc` or `c++`, outside any cargo project.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};
use std::{env, fs};

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSymbol, elf};

use super::artifact::Environment;
use super::runtime::{LIBRARY_NAME, Runtime};
use super::{Artifact, ArtifactKind, Build, Error, Pin, sysroot};
use crate::symbols::dynamic_strings;

/// Why a file cannot be fuzzed.
#[derive(Debug, thiserror::Error)]
pub enum Unfit {
    #[error("there is no such program; one in this folder is named with `./` in front")]
    NotFound,
    #[error("it is not an x86-64 executable; if it is a script, name the program that it starts")]
    NotExecutable,
    #[error(
        "it was not built with `cargo racefuzz cc` or `cargo racefuzz c++`, or was built with `--sample`"
    )]
    NotLinked,
    #[error("it was built with another version of racefuzz; link it again with this one")]
    OtherVersion,
    #[error(
        "none of its own code is instrumented; compile it with `cargo racefuzz cc` or \
         `cargo racefuzz c++` too, and do not only link it so"
    )]
    NotCompiled,
}

/// Where the runtime and the site tables of such programs are kept.
pub(super) fn cache_dir() -> Result<PathBuf, Error> {
    let cache = sysroot::user_cache(|variable| env::var_os(variable)).ok_or(Error::NoCache)?;
    path::absolute(&cache).map_err(Error::file("find", &cache))
}

/// `program` as a build of one executable.
pub(super) fn adopt(program: &str) -> Result<Build, Error> {
    let unfit = |cause| Error::Unfit { program: program.into(), cause };
    let here = env::current_dir().map_err(Error::file("find", Path::new(".")))?;
    let executable = here.join(find(program).ok_or(Unfit::NotFound).map_err(unfit)?);
    let pin = Pin::new(&executable).map_err(Error::file("read", &executable))?;
    let bytes = pin.with_path(|path| fs::read(path)).map_err(Error::file("read", &executable))?;
    let cache_dir = cache_dir()?;
    let runtime = Runtime::install(&cache_dir)?;
    check(&bytes, &runtime).map_err(unfit)?;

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
        workspace_root: here,
        // Without a manifest to say otherwise, all but the system's headers are the user's.
        members: vec!["/".into()],
        sysroot: PathBuf::new(),
        cache_dir: cache_dir.join("sites"),
        doctests: 0,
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

fn check(bytes: &[u8], runtime: &Runtime) -> Result<(), Unfit> {
    let file = ElfFile64::<LittleEndian>::parse(bytes).map_err(|_| Unfit::NotExecutable)?;
    if file.entry() == 0 {
        return Err(Unfit::NotExecutable);
    }
    let needed = dynamic_strings(&file, elf::DT_NEEDED);
    if !needed.contains(&format!("lib{LIBRARY_NAME}.so").as_bytes()) {
        return Err(Unfit::NotLinked);
    }
    // The runtime's folder is named after its contents, whichever cache it was in.
    let search_paths = [elf::DT_RUNPATH, elf::DT_RPATH].map(|tag| dynamic_strings(&file, tag));
    let mut folders =
        search_paths.iter().flatten().flat_map(|list| list.split(|&byte| byte == b':'));
    let version = runtime.load_folder.file_name();
    if !folders.any(|folder| Path::new(OsStr::from_bytes(folder)).file_name() == version) {
        return Err(Unfit::OtherVersion);
    }
    let is_hook = |name: &str| name.starts_with("__tsan_");
    let has_hooks = file.dynamic_symbols().any(|symbol| symbol.name().is_ok_and(is_hook));
    if has_hooks { Ok(()) } else { Err(Unfit::NotCompiled) }
}
