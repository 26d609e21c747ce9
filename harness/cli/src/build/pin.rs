//! Holding on to an executable that another command may build anew.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::error::could_not;

/// A file as it was when it was pinned. Cargo and linkers replace a file and never write into it, so
/// an open descriptor keeps its contents, and leaves nothing behind however the command ends.
#[derive(Clone, Debug)]
pub struct Pin {
    path: PathBuf,
    file: Arc<File>,
}

impl Pin {
    /// Pins what is at `path` now.
    pub fn new(path: &Path) -> Result<Self> {
        let file = File::open(path).with_context(could_not("read", path))?;
        Ok(Self { path: path.into(), file: Arc::new(file) })
    }

    /// Calls `open` with a path to the pinned file. Messages and lists of processes show the path, so
    /// it is the file's own unless the file has been replaced, which may take a second call.
    pub fn with_path<T>(&self, open: impl Fn(&Path) -> T) -> T {
        let by_name = self.is_in_place().then(|| open(&self.path));
        by_name.filter(|_| self.is_in_place()).unwrap_or_else(|| {
            open(format!("/proc/{}/fd/{}", std::process::id(), self.file.as_raw_fd()).as_ref())
        })
    }

    fn is_in_place(&self) -> bool {
        let identity = |found: io::Result<fs::Metadata>| found.ok().map(|m| (m.dev(), m.ino()));
        identity(fs::metadata(&self.path)) == identity(self.file.metadata())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_replaced_during_its_use_is_read_as_it_was() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("program");
        fs::write(&path, "old").unwrap();
        let pin = Pin::new(&path).unwrap();
        assert_eq!(pin.with_path(Path::to_owned), path);
        let read_late = |given: &Path| {
            fs::remove_file(&path).unwrap();
            fs::write(&path, "new").unwrap();
            fs::read_to_string(given).unwrap()
        };
        assert_eq!(pin.with_path(read_late), "old");
    }
}
