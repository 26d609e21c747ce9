//! The files that the user has named for results. They are never seen half written.

use std::collections::HashSet;
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use tempfile::NamedTempFile;

use crate::error::FileError;

/// A path that results will be written to.
pub struct OutputFile(PathBuf);

impl OutputFile {
    /// Checks that `path` can be written, so as to fail now rather than after a long search.
    pub fn new(path: &Path) -> Result<Self, FileError> {
        let file = Self(path.into());
        file.draft().map_err(|cause| file.error(cause))?;
        Ok(file)
    }

    /// Fails if two of `files` are the same file, since the later result would replace the other.
    pub fn check_distinct<'a>(files: impl IntoIterator<Item = &'a Self>) -> Result<()> {
        let mut seen = HashSet::new();
        for file in files {
            ensure!(
                file.identity().is_none_or(|path| seen.insert(path)),
                "`{}` is named for two results; give each a file of its own",
                file.0.display()
            );
        }
        Ok(())
    }

    /// Fails if writing this file would replace `input`.
    pub fn check_spares(&self, input: &Path) -> Result<()> {
        ensure!(
            !input.canonicalize().is_ok_and(|input| Some(input) == self.identity()),
            "`{}` is read, and would be replaced by the result; give that another name",
            input.display()
        );
        Ok(())
    }

    /// The canonical path. None for a device or a pipe, which several results can share.
    fn identity(&self) -> Option<PathBuf> {
        match self.0.canonicalize() {
            Ok(path) => path.is_file().then_some(path),
            Err(_) => Some(self.folder().canonicalize().ok()?.join(self.0.file_name()?)),
        }
    }

    fn folder(&self) -> &Path {
        self.0.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    /// Replaces the file by what `fill` writes. A failure leaves the old file.
    pub fn write(
        &self,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), FileError> {
        let fill = |file: &File| {
            let mut buffered = BufWriter::new(file);
            fill(&mut buffered).and_then(|()| buffered.flush())
        };
        let written = self.draft().and_then(|draft| match draft {
            Some(draft) => {
                fill(draft.as_file())?;
                // Some file systems admit only now that they are full.
                draft.as_file().sync_data()?;
                Ok(draft.persist(&self.0).map(drop)?)
            }
            None => fill(&File::create(&self.0)?),
        });
        written.map_err(|cause| self.error(cause))
    }

    /// A temporary file in the same folder. None for a device or a pipe, which cannot be replaced.
    fn draft(&self) -> io::Result<Option<NamedTempFile>> {
        match self.0.symlink_metadata() {
            Ok(_) if self.0.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
            Ok(metadata) if !metadata.is_file() => Ok(None),
            _ => {
                let folder = self.folder();
                fs::create_dir_all(folder)?;
                let permissions = Permissions::from_mode(0o666);
                tempfile::Builder::new().permissions(permissions).tempfile_in(folder).map(Some)
            }
        }
    }

    fn error(&self, cause: io::Error) -> FileError {
        FileError::Write { path: self.0.clone(), cause }
    }
}
