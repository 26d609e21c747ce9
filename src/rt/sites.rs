//! Source locations as sites, and back.
//!
//! A site is a hash of file, line and column, so it means the same in every process. Its lowest
//! bit marks a change to a reference count.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hasher;
use std::panic::Location;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use racefuzz_core::symbols::{Frame, Origin, Role, Site, SiteInfo, Statement, Symbols};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};

use super::Caller;
use super::recent::RecentMap;

/// As many as fit in four bytes of a seed.
pub const SITE_BITS: u32 = 28;
const REF_COUNT: u32 = 1;

/// Every location that a run in this process has passed.
static SEEN: Mutex<FxHashMap<Site, Frame>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

/// The site of `location`, which [`Locations`] knows from now on.
pub fn register(location: &Location<'_>) -> Site {
    let (file, line, column) = (location.file(), location.line(), location.column());
    let mut hasher = FxHasher::default();
    hasher.write(file.as_bytes());
    hasher.write_u32(line);
    hasher.write_u32(column);
    let hash = (hasher.finish().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SITE_BITS)) as u32;
    let site = Site(hash.max(2) & !REF_COUNT);
    SEEN.lock().entry(site).or_insert_with(|| frame_at(file, line, column));
    site
}

/// The statement at `site`, without a caller.
#[inline(always)]
pub fn statement(site: Site) -> Statement {
    Statement { site, via: site, caller: Site::NONE }
}

/// The site of a change to a reference count at the same location.
pub fn counting(site: Site) -> Site {
    Site(site.0 | REF_COUNT)
}

pub fn is_counting(site: Site) -> bool {
    site.0 & REF_COUNT != 0
}

/// The location of a registered site. Its path is as the compiler gave it.
pub fn frame(site: Site) -> Option<Frame> {
    SEEN.lock().get(&Site(site.0 & !REF_COUNT)).cloned()
}

/// A frame in an unknown function, in the `path` that the compiler was given.
pub fn frame_at(path: &str, line: u32, column: u32) -> Frame {
    let (origin, file) = classify(path);
    Frame { function: String::new(), file, path: Some(path.into()), line, column, origin }
}

/// Whose file it is, and its name without the part that depends on the machine.
fn classify(file: &str) -> (Origin, String) {
    let file = file.replace('\\', "/");
    let after = |marker| Some(file.split_once(marker)?.1.split_once('/')?.1.to_owned());
    let shims = file!().replace('\\', "/");
    if let Some(name) = after("/registry/src/").or_else(|| after("/git/checkouts/")) {
        (Origin::Dependency, name)
    } else if let Some(name) = after("/rustc/").or_else(|| after("/rustlib/src/")) {
        (Origin::Std, name.trim_start_matches("library/").into())
    } else if file.starts_with(shims.trim_end_matches("rt/sites.rs")) {
        (Origin::Dependency, file)
    } else {
        (Origin::User, file)
    }
}

/// One executor's sites, by the address of their location.
#[derive(Default)]
pub struct Sites(RecentMap<Site>);

impl Sites {
    #[inline(always)]
    pub fn of(&mut self, at: Caller) -> Site {
        self.0.get_or_insert_with(std::ptr::from_ref(at).addr() as u64, || register(at))
    }
}

/// The locations seen so far, in place of debug info.
pub struct Locations;

impl Symbols for Locations {
    fn info(&self, site: Site) -> SiteInfo {
        let origin = SEEN.lock().get(&Site(site.0 & !REF_COUNT)).map(|frame| frame.origin);
        let role = if is_counting(site) { Role::RefCount } else { Role::Ordinary };
        SiteInfo { origin: origin.unwrap_or_default(), role }
    }

    fn frames(&self, site: Site) -> Vec<Frame> {
        let found = |frame: Frame| Frame { path: frame.path.as_deref().and_then(find), ..frame };
        frame(site).map(found).into_iter().collect()
    }

    fn lines(&self) -> Vec<(String, Vec<u32>)> {
        let mut files = BTreeMap::<_, BTreeSet<_>>::new();
        for frame in SEEN.lock().values() {
            files.entry(frame.file.clone()).or_default().insert(frame.line);
        }
        files.into_iter().map(|(file, lines)| (file, lines.into_iter().collect())).collect()
    }
}

/// Cargo runs a test in its package's folder, and keeps the lock file in the workspace's.
pub fn workspace_root() -> PathBuf {
    let here = std::env::current_dir().unwrap_or_default();
    here.ancestors().find(|folder| folder.join("Cargo.lock").is_file()).unwrap_or(&here).into()
}

/// Cargo names files from the workspace's root, but runs tests in their package's folder.
fn find(file: &Path) -> Option<PathBuf> {
    // A report on a thousand threads asks for the same few files again and again.
    static FOUND: Mutex<BTreeMap<PathBuf, Option<PathBuf>>> = Mutex::new(BTreeMap::new());
    let search = || {
        let package = std::env::current_dir().ok()?;
        package.ancestors().map(|folder| folder.join(file)).find(|path| path.is_file())
    };
    FOUND.lock().entry(file.into()).or_insert_with(search).clone()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_named_as_their_users_know_them() {
        for (file, origin, name) in [
            ("pool/src/lib.rs", Origin::User, "pool/src/lib.rs"),
            (file!(), Origin::Dependency, "src/rt/sites.rs"),
            (
                r"C:\u\.cargo\registry\src\index-1\flume-0.9.2\src\lib.rs",
                Origin::Dependency,
                "flume-0.9.2/src/lib.rs",
            ),
            ("/rustc/5980/library/core/src/option.rs", Origin::Std, "core/src/option.rs"),
        ] {
            assert_eq!(classify(file), (origin, name.into()));
        }
    }
}
