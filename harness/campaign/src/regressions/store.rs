//! The folder of failure files. Files are only ever added to it, and each appears whole.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use racefuzz_core::plan::{Subject, SubjectKind};
use racefuzz_report::files::failure::{self, Failure};
use racefuzz_report::files::{self, safe_name};

/// The folder's name in a workspace.
pub const FOLDER: &str = "racefuzz-regressions";

/// The most characters of a test's name that go into a file's.
const LONGEST_STEM: usize = 100;

/// Why failure files cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// The system refuses to give a file or the folder.
    #[error("cannot read `{}`: {}", .0.display(), .1)]
    Read(PathBuf, io::Error),
    /// It refuses to take one.
    #[error("cannot write to `{}`: {}", .0.display(), .1)]
    Write(PathBuf, io::Error),
    /// A file is not as it should be.
    #[error("`{}`: {}", .0.display(), .1)]
    Invalid(PathBuf, files::Error),
}

/// A failure, and the file that has it.
#[derive(Clone, Debug)]
pub struct Saved {
    /// The file, as reports name it.
    pub file: String,
    /// What it says.
    pub failure: Failure,
}

impl Saved {
    /// Reads the file that a user calls `name`. Cargo runs a test in its package's folder, and users
    /// name files from the root, so it may be in a folder above.
    pub fn find(name: &Path) -> Result<Self, StoreError> {
        let here = std::env::current_dir().unwrap_or_default();
        let above = here.ancestors().skip(1).map(|folder| folder.join(name));
        let path = std::iter::once(name.into()).chain(above).find(|path| path.exists());
        Self::read(path.as_deref().unwrap_or(name))
    }

    /// Reads the file at `path`.
    pub fn read(path: &Path) -> Result<Self, StoreError> {
        let bytes = fs::read(path).map_err(|cause| StoreError::Read(path.into(), cause))?;
        let failure =
            failure::read(&bytes).map_err(|cause| StoreError::Invalid(path.into(), cause))?;
        Ok(Self { file: path.display().to_string(), failure })
    }
}

/// A folder of failure files. It is made when the first is saved.
#[derive(Clone, Debug)]
pub struct Store {
    folder: PathBuf,
}

impl Store {
    /// The store in `folder`.
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// Every failure in it, by the name of its file.
    pub fn read(&self) -> Result<Vec<Saved>, StoreError> {
        let entries = fs::read_dir(&self.folder);
        let mut paths: Vec<_> = match entries.and_then(|all| all.map(|it| Ok(it?.path())).collect())
        {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Vec::new(),
            paths => paths.map_err(|cause| StoreError::Read(self.folder.clone(), cause))?,
        };
        // Editors and file managers leave hidden files behind.
        paths.retain(|path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            !name.starts_with('.') && (name.ends_with(".yaml") || name.ends_with(".yml"))
        });
        paths.sort();
        paths.iter().map(|path| Ok(Saved { file: self.name(path), ..Saved::read(path)? })).collect()
    }

    /// Adds `failure` unless its bug is there. Gives its file, and whether that is new.
    pub fn save(&self, failure: &Failure) -> Result<(String, bool), StoreError> {
        self.add(failure).map_err(|cause| StoreError::Write(self.folder.clone(), cause))
    }

    fn add(&self, failure: &Failure) -> io::Result<(String, bool)> {
        let [a, b, c] = Subject::new(0, &failure.essence(), SubjectKind::Test).name;
        let test = safe_name(&failure.test, LONGEST_STEM);
        let stem = format!("{test}-{}-{a:02x}{b:02x}{c:02x}", failure.kind);
        let mut number = 1;
        loop {
            let suffix = if number == 1 { String::new() } else { format!("-{number}") };
            let path = self.folder.join(format!("{stem}{suffix}.yaml"));
            if path.symlink_metadata().is_err() {
                match self.create(&path, failure.to_string().as_bytes()) {
                    Err(cause) if cause.kind() == ErrorKind::AlreadyExists && path.exists() => {}
                    created => return created.map(|()| (self.name(&path), true)),
                }
            }
            if Saved::read(&path).is_ok_and(|saved| saved.failure.is_same_bug(failure)) {
                return Ok((self.name(&path), false));
            }
            number += 1;
        }
    }

    /// Makes `path` appear with all of `contents`, unless something has that name.
    fn create(&self, path: &Path, contents: &[u8]) -> io::Result<()> {
        static DRAFTS: AtomicU64 = AtomicU64::new(0);
        fs::create_dir_all(&self.folder)?;
        let (draft, mut file) = loop {
            let name = format!(".draft-{}-{}", std::process::id(), DRAFTS.fetch_add(1, Relaxed));
            let draft = self.folder.join(name);
            match File::create_new(&draft) {
                Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
                file => break (draft, file?),
            }
        };
        let created = file.write_all(contents).and_then(|()| file.sync_data()).and_then(|()| {
            // Unlike a rename, a link replaces nothing. Without links, the name is reserved first.
            fs::hard_link(&draft, path)
                .or_else(|_| File::create_new(path).and_then(|_| fs::rename(&draft, path)))
        });
        let _ = fs::remove_file(&draft);
        created
    }

    /// `path` from the current folder if it lies below that, so that it can be given to `replay`.
    fn name(&self, path: &Path) -> String {
        let here = std::env::current_dir().unwrap_or_default();
        path.strip_prefix(here).unwrap_or(path).display().to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A panic of `test`.
    fn failure(test: &str) -> Failure {
        let seed = "07qvxbeyqzbvv0x0zvag02g100101r572b4020r1g2thhj020cenc";
        let file = format!("test: t\ntarget: t\nkind: panic\nseed: {seed}\ncomplete: true\n");
        Failure { test: test.into(), ..failure::read(file.as_bytes()).unwrap() }
    }

    struct Scratch(Store);

    impl Scratch {
        fn new(name: &str) -> Self {
            let name = format!("racefuzz-store-{}-{name}", std::process::id());
            Self(Store::new(std::env::temp_dir().join(name)))
        }

        fn files(&self) -> usize {
            fs::read_dir(&self.0.folder).unwrap().count()
        }
    }

    impl Drop for Scratch {
        fn drop(&mut self) {
            let _ = fs::remove_dir_all(&self.0.folder);
        }
    }

    #[test]
    fn savers_at_once_leave_one_file_for_each_bug() {
        let scratch = Scratch::new("at-once");
        // The targets differ, but the names of the files would not.
        let bugs: Vec<_> =
            (0..4).map(|n| Failure { target: format!("t{n}"), ..failure("a") }).collect();
        let created = std::thread::scope(|scope| {
            let savers = bugs.iter().chain(&bugs).chain(&bugs);
            let savers: Vec<_> = savers.map(|bug| scope.spawn(|| scratch.0.save(bug))).collect();
            savers.into_iter().map(|saver| usize::from(saver.join().unwrap().unwrap().1)).sum()
        });
        assert_eq!((created, scratch.files()), (4, 4));
        let saved = scratch.0.read().unwrap();
        assert!(bugs.iter().all(|bug| saved.iter().any(|saved| saved.failure == *bug)));
    }

    #[test]
    fn a_damaged_file_is_named_and_kept() {
        let scratch = Scratch::new("damaged");
        let (file, _) = scratch.0.save(&failure("a")).unwrap();
        fs::write(&file, "version: 1\nte").unwrap();
        let error = scratch.0.read().unwrap_err().to_string();
        assert!(error.contains(&file) && error.contains("cut off"), "{error}");
        assert_ne!(scratch.0.save(&failure("a")).unwrap().0, file);
        assert_eq!(fs::read_to_string(&file).unwrap(), "version: 1\nte");
    }

    #[test]
    fn any_name_gives_a_file_of_its_own_inside_the_folder() {
        let scratch = Scratch::new("names");
        let long = "é".repeat(500);
        let names = ["../../up", "/root", "", ".hidden", "-rf", "a\n\0b", "a/b", "a\\b", &long];
        for name in names {
            scratch.0.save(&failure(name)).unwrap();
        }
        assert_eq!(scratch.0.read().unwrap().len(), names.len());
    }
}
