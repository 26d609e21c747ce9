//! The folder for one worker's temporary files.

use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

use tempfile::TempDir;

/// A folder that is removed with all that it holds, unless a test has left something mounted in it.
pub struct TemporaryDir(TempDir);

impl TemporaryDir {
    /// Makes the folder, and names it in the `TMPDIR` of `command`.
    pub fn give_to(command: &mut Command) -> io::Result<Self> {
        // The runtime compares paths with those that the kernel reports.
        let folder = TempDir::with_prefix_in("rf", env::temp_dir().canonicalize()?)?;
        command.env("TMPDIR", folder.path());
        Ok(Self(folder))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

impl Drop for TemporaryDir {
    fn drop(&mut self) {
        // Its name is random, and has no character that the list of mounts would escape.
        let name = format!("/{}", self.path().file_name().unwrap_or_default().display());
        let mounts = fs::read("/proc/self/mountinfo").unwrap_or_default();
        self.0.disable_cleanup(String::from_utf8_lossy(&mounts).contains(&name));
    }
}
