//! The runtime library that this command carries, and its copies on disk.
//!
//! Executables name the runtime without a version and the rustflags name a fixed folder, so a new
//! runtime recompiles nothing. `LD_LIBRARY_PATH` picks the exact one when a program starts.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSymbol};
use tempfile::{Builder, NamedTempFile};
use twox_hash::XxHash3_64;

use super::Error;

/// The runtime's name, as `-l` takes it.
pub const LIBRARY_NAME: &str = "racefuzz_runtime";
const FILE_NAME: &str = "libracefuzz_runtime.so";

static BYTES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/runtime.so"));

/// A hash of the embedded runtime, the same in every process.
fn runtime_fingerprint() -> u64 {
    static FINGERPRINT: LazyLock<u64> = LazyLock::new(|| XxHash3_64::oneshot(BYTES));
    *FINGERPRINT
}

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
    pub fn install(cache_dir: &Path) -> Result<Self, Error> {
        let link_folder = cache_dir.join("runtime");
        let version = format!("{:016x}", runtime_fingerprint());
        let runtime = Self { load_folder: link_folder.join(&version), link_folder };

        let library = runtime.load_folder.join(FILE_NAME);
        if !fs::read(&library).is_ok_and(|found| found == BYTES) {
            write_library(&runtime.load_folder).map_err(Error::file("write", &library))?;
        }
        // Relative, so that it holds when the project is moved.
        point(&runtime.link_folder, &Path::new(&version).join(FILE_NAME))?;
        Ok(runtime)
    }

    /// Puts a link to the runtime where the RUNPATH of `executable` looks, for when it is started
    /// without our environment: by a test as a child process, or by the user in a debugger.
    pub fn place_beside(&self, executable: &Path) -> Result<(), Error> {
        executable
            .parent()
            .map_or(Ok(()), |folder| point(folder, &self.link_folder.join(FILE_NAME)))
    }
}

/// Replaces the file in one step, since another command may be loading it.
fn write_library(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(BYTES)?;
    file.as_file().set_permissions(fs::Permissions::from_mode(0o755))?;
    Ok(file.into_temp_path().persist(folder.join(FILE_NAME))?)
}

/// Makes the runtime's name in `folder` a link to `library`, in one step.
fn point(folder: &Path, library: &Path) -> Result<(), Error> {
    let link = folder.join(FILE_NAME);
    if fs::read_link(&link).is_ok_and(|current| current == library) {
        return Ok(());
    }
    Builder::new()
        .make_in(folder, |temporary| symlink(library, temporary))
        .and_then(|temporary| Ok(temporary.persist(&link)?))
        .map_err(Error::file("create", &link))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn installing_repairs_a_damaged_copy_and_a_stale_link() {
        let cache = tempfile::tempdir().unwrap();
        let runtime = Runtime::install(cache.path()).unwrap();
        fs::write(runtime.load_folder.join(FILE_NAME), "damaged").unwrap();
        point(&runtime.link_folder, Path::new("elsewhere")).unwrap();

        let runtime = Runtime::install(cache.path()).unwrap();
        runtime.place_beside(&cache.path().join("program")).unwrap();
        for folder in [&runtime.load_folder, &runtime.link_folder, cache.path()] {
            assert!(fs::read(folder.join(FILE_NAME)).unwrap() == BYTES, "{}", folder.display());
        }
    }
}
