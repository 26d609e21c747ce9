//! Keeps an executable's [`Survey`] on disk.

use std::fs;
use std::hash::{Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use twox_hash::XxHash3_64;

use super::Workspace;
use super::survey::Survey;

/// The code that decides a survey, so that nobody has to remember to raise a version. The
/// package's version stands for the types in `racefuzz_core::symbols`.
pub const RULES: [&str; 8] = [
    env!("CARGO_PKG_VERSION"),
    include_str!("code.rs"),
    include_str!("dwarf.rs"),
    include_str!("markers.rs"),
    include_str!("origin.rs"),
    include_str!("roles.rs"),
    include_str!("rules.rs"),
    include_str!("survey.rs"),
];

/// The cache file of one executable: a checksum, then the survey.
pub struct Cache {
    folder: PathBuf,
    /// Named after the executable's path, so that a rebuild replaces the file and none pile up.
    file: PathBuf,
    /// Seeds the checksum, which a stale file therefore fails just as a damaged one does.
    key: u64,
}

impl Cache {
    /// The cache for `executable`, whose bytes are `content`.
    pub fn new(executable: &Path, content: &[u8], workspace: &Workspace) -> Cache {
        Cache {
            folder: workspace.cache_dir.clone(),
            file: workspace.cache_dir.join(format!("{:016x}.sites", hash(executable))),
            key: hash((XxHash3_64::oneshot(content), workspace, RULES)),
        }
    }

    /// The survey, if it is there, current and intact.
    pub fn read(&self) -> Option<Survey> {
        let bytes = fs::read(&self.file).ok()?;
        let (checksum, body) = bytes.split_first_chunk()?;
        (*checksum == self.checksum(body)).then(|| postcard::from_bytes(body).ok())?
    }

    /// Stores `survey`. Other processes see the whole file or none of it.
    pub fn write(&self, survey: &Survey) -> io::Result<()> {
        let body = postcard::to_allocvec(survey).map_err(io::Error::other)?;
        fs::create_dir_all(&self.folder)?;
        let mut draft = NamedTempFile::new_in(&self.folder)?;
        draft.write_all(&self.checksum(&body))?;
        draft.write_all(&body)?;
        draft.persist(&self.file)?;
        Ok(())
    }

    fn checksum(&self, body: &[u8]) -> [u8; 8] {
        XxHash3_64::oneshot_with_seed(self.key, body).to_le_bytes()
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = XxHash3_64::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use racefuzz_core::symbols::{Origin, Role, Site, SiteInfo};

    use super::*;

    #[test]
    fn only_a_current_and_intact_file_is_read() {
        let folder = tempfile::tempdir().unwrap();
        let workspace = Workspace {
            root: "/app".into(),
            members: Vec::new(),
            sysroot: "/toolchain".into(),
            cache_dir: folder.path().join("sites"),
        };
        let executable = Path::new("/app/test");
        let info = SiteInfo { origin: Origin::User, role: Role::Unlock };
        let survey =
            Survey { table: vec![(Site(7), info)], markers: Vec::new(), has_unseen_atomics: false };

        let cache = Cache::new(executable, b"first build", &workspace);
        assert_eq!(cache.read(), None);
        cache.write(&survey).unwrap();
        assert_eq!(cache.read(), Some(survey));

        assert_eq!(Cache::new(executable, b"second build", &workspace).read(), None);
        let moved = Workspace { root: "/moved".into(), ..workspace };
        assert_eq!(Cache::new(executable, b"first build", &moved).read(), None);

        // The damage leaves a well-formed survey, with `has_unseen_atomics` set.
        let mut bytes = fs::read(&cache.file).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        for damaged in [&bytes[..], &bytes[..3]] {
            fs::write(&cache.file, damaged).unwrap();
            assert_eq!(cache.read(), None);
        }
    }
}
