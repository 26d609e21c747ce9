//! Reading and writing files. Each is replaced in one step, as another command may be using it.

pub mod cache;
mod corpus_file;
mod output_file;
pub mod trace_file;

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::symlink;
use std::path::{self, Path};

use anyhow::{Context, Result};
use tempfile::{Builder, NamedTempFile};

pub use self::corpus_file::CorpusFile;
pub use self::output_file::OutputFile;
use crate::error::could_not;

/// Writes the file unless it has these contents already, so that cargo sees no change.
pub fn install(path: &Path, bytes: &[u8]) -> Result<()> {
    match fs::read(path) {
        Ok(found) if found == bytes => Ok(()),
        _ => replace(path, bytes, None),
    }
}

/// Writes the file, and the folders above it.
pub fn replace(path: &Path, bytes: &[u8], permissions: Option<Permissions>) -> Result<()> {
    let write = || {
        let folder = path::absolute(path)?.with_file_name("");
        fs::create_dir_all(&folder)?;
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        permissions.map(|permissions| file.as_file().set_permissions(permissions)).transpose()?;
        io::Result::Ok(file.into_temp_path().persist(path)?)
    };
    write().with_context(could_not("write", path))
}

/// Makes `link` a symbolic link to `original`.
pub fn link(link: &Path, original: &Path) -> Result<()> {
    if fs::read_link(link).is_ok_and(|current| current == original) {
        return Ok(());
    }
    Builder::new()
        .make_in(link.with_file_name(""), |temporary| symlink(original, temporary))
        .and_then(|temporary| Ok(temporary.persist(link)?))
        .with_context(could_not("create", link))
}
