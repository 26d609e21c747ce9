//! The runtime library that this command carries, and its copies on disk.
//!
//! Executables name the runtime without a version and the rustflags name a fixed folder, so a new
//! runtime recompiles nothing. `LD_LIBRARY_PATH` picks the exact one when a program starts.

use std::env;
use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSymbol};

use crate::files::{self, cache::digest};

/// The runtime's name, as `-l` takes it.
pub const LIBRARY_NAME: &str = "racefuzz_runtime";
const FILE_NAME: &str = "libracefuzz_runtime.so";

static BYTES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/runtime.so"));

/// The functions for which the runtime has a wrapper, as the linker's `--wrap` names it.
pub fn wrapped_functions() -> Vec<&'static str> {
    let Ok(library) = ElfFile64::<LittleEndian>::parse(BYTES) else { return Vec::new() };
    let wrappers = library.dynamic_symbols().filter_map(|symbol| symbol.name().ok());
    wrappers.filter_map(|name| name.strip_prefix("__wrap_")).collect()
}

/// The runtime on disk.
pub struct Runtime {
    /// Holds the runtime of whichever version of the command ran last. For the linker.
    pub link_folder: PathBuf,
    /// Holds this command's runtime, and never another. For the loader.
    pub load_folder: PathBuf,
}

impl Runtime {
    /// Writes the runtime below `cache_dir`, unless it is there.
    pub fn install(cache_dir: &Path) -> Result<Self> {
        let link_folder = cache_dir.join("runtime");
        let version = digest(BYTES);
        let runtime = Self { load_folder: link_folder.join(&version), link_folder };

        let library = runtime.load_folder.join(FILE_NAME);
        if !fs::read(&library).is_ok_and(|found| found == BYTES) {
            files::replace(&library, BYTES, Some(Permissions::from_mode(0o755)))?;
        }
        // The link is relative, so that it holds when the project is moved.
        files::link(&runtime.link_folder.join(FILE_NAME), &Path::new(&version).join(FILE_NAME))?;
        Ok(runtime)
    }

    /// The `LD_LIBRARY_PATH` that selects this runtime, and then has the folders of `rest`.
    pub fn library_path(&self, rest: Option<OsString>) -> Result<OsString> {
        let rest = rest.iter().filter(|rest| !rest.is_empty()).flat_map(env::split_paths);
        env::join_paths([self.load_folder.clone()].into_iter().chain(rest)).map_err(|_| {
            anyhow!(
                "`{}` cannot go in LD_LIBRARY_PATH; use a target or cache folder without a colon",
                self.load_folder.display()
            )
        })
    }

    /// Puts a link to the runtime where the RUNPATH of `executable` looks, for when it is started
    /// without our environment: by a test as a child process, or by the user in a debugger.
    pub fn place_beside(&self, executable: &Path) -> Result<()> {
        files::link(&executable.with_file_name(FILE_NAME), &self.link_folder.join(FILE_NAME))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn installing_repairs_a_damaged_copy_and_a_stale_link() {
        let cache = tempfile::tempdir().unwrap();
        let runtime = Runtime::install(cache.path()).unwrap();
        fs::write(runtime.load_folder.join(FILE_NAME), "damaged").unwrap();
        files::link(&runtime.link_folder.join(FILE_NAME), Path::new("elsewhere")).unwrap();

        let runtime = Runtime::install(cache.path()).unwrap();
        runtime.place_beside(&cache.path().join("program")).unwrap();
        for folder in [&runtime.load_folder, &runtime.link_folder, cache.path()] {
            assert!(fs::read(folder.join(FILE_NAME)).unwrap() == BYTES, "{}", folder.display());
        }
    }
}
