//! A folder that shows a package with some of its files replaced.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

use crate::error::could_not;
use crate::symbols::OVERLAY;

const REMAP: &str = "--remap-path-prefix";

/// A stand-in for the root of the file system. Below it lie a package's files at their own paths, so
/// that reports can name the originals. All but the replaced ones are links.
pub struct Overlay(PathBuf);

impl Overlay {
    /// Makes an overlay in `folder`, in place of any that is there. It shows the folder `package`, with
    /// the text of `files` in place of their own.
    pub fn create(
        folder: &Path,
        package: &Path,
        files: &BTreeMap<PathBuf, String>,
    ) -> Result<Self> {
        let new = Self(folder.join(OVERLAY));
        let fill = || {
            if new.0.exists() {
                fs::remove_dir_all(&new.0)?;
            }
            new.mirror(package, files)?;
            files.iter().try_for_each(|(file, text)| write_undated(&new.path_of(file), text))
        };
        fill().with_context(could_not("create", &new.0))?;
        Ok(new)
    }

    /// Where the file at the absolute path `original` is in the overlay.
    pub fn path_of(&self, original: &Path) -> PathBuf {
        self.0.join(original.strip_prefix("/").unwrap_or(original))
    }

    /// Links to everything in `folder` that neither is one of `files` nor holds one.
    fn mirror(&self, folder: &Path, files: &BTreeMap<PathBuf, String>) -> io::Result<()> {
        fs::create_dir_all(self.path_of(folder))?;
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            match files.keys().find(|file| file.starts_with(&path)) {
                None => symlink(&path, self.path_of(&path))?,
                Some(file) if *file != path => self.mirror(&path, files)?,
                Some(_) => {}
            }
        }
        Ok(())
    }

    /// The flags with which panics name files as they would under the command line `words` alone, whose
    /// paths may start from a `base`. Of two flags that fit a path, the later one counts.
    pub fn remapping(&self, words: &[OsString], base: Option<&Path>) -> Vec<OsString> {
        let own = words.windows(2).filter_map(|pair| {
            let word = pair[1].to_str()?;
            let value = if pair[0] == REMAP { word } else { word.strip_prefix(REMAP)?.get(1..)? };
            value.rsplit_once('=').map(|(from, to)| (Path::new(from), to))
        });
        let flag = |(from, to): (&Path, &str)| {
            format!("{REMAP}={}={to}", self.path_of(from).display()).into()
        };
        let originals = [(Path::new("/"), "/")].into_iter().chain(base.map(|base| (base, "")));
        originals.chain(own).map(flag).collect()
    }
}

/// Writes a file that seems older than any build. Cargo compiles a crate again if one of its sources
/// is newer than the start of its last compilation, as these files would always be.
fn write_undated(path: &Path, text: &str) -> io::Result<()> {
    let mut file = File::create(path)?;
    file.write_all(text.as_bytes())?;
    file.set_modified(SystemTime::UNIX_EPOCH)
}
