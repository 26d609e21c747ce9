//! Classifies all the sites of an executable.

use std::collections::{BTreeMap, BTreeSet};

use racefuzz_core::symbols::{Marker, Origin, Role, Site, SiteInfo, UnhookedFence};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::code::{Code, Purpose, RawAtomic};
use super::dwarf::Dwarf;
use super::frames::Resolver;
use super::markers;
use super::origin::Workspace;
use super::roles::Scope;
use super::rules::{self, Kind};

/// What every command needs to know of an executable, and is slow to find out.
#[derive(Serialize, Deserialize)]
pub struct SiteTable {
    /// See [`super::DebugInfo::table`].
    pub infos: Vec<(Site, SiteInfo)>,
    /// See [`super::DebugInfo::markers`].
    pub markers: Vec<(Site, Marker)>,
    /// See [`super::DebugInfo::fences`].
    pub fences: Vec<UnhookedFence>,
    /// See [`super::DebugInfo::has_unseen_atomics`].
    pub has_unseen_atomics: bool,
}

impl SiteTable {
    /// Classifies every call and raw atomic in `code`.
    pub fn of(code: &Code, dwarf: &Dwarf<'_>, workspace: &Workspace) -> Self {
        let mut resolver = Resolver::new(dwarf, workspace);
        let (mut infos, mut markers) = (Vec::new(), Vec::new());
        for (site, call) in code.calls() {
            let frames = Vec::from_iter(resolver.frames(call));
            // A site is the user's if any of its frames is, and else a dependency's if any is.
            let Some(origin) = frames.iter().map(|frame| frame.origin).max() else { continue };
            let info = SiteInfo { origin, role: resolver.role(&frames) };
            infos.extend((info != SiteInfo::default()).then_some((site, info)));
            markers.extend(markers::marker(&frames, dwarf).map(|marker| (site, marker)));
        }
        let (mut fences, mut has_unseen_atomics) = (Vec::new(), code.imports_atomics);
        for atomic in &code.raw_atomics {
            // The crates inside `std` that stay uninstrumented count references while they print a
            // backtrace, so their atomics are ignored. Code without debug info may be a C library.
            let origin = resolver.frames(atomic.address()).map(|frame| frame.origin).max();
            if origin != Some(Origin::Std) && !is_min_max(atomic, dwarf) {
                has_unseen_atomics |= atomic.purpose != Purpose::Fence;
                fences.push(atomic.fence);
                let info = |origin| SiteInfo { origin, role: Role::Ordinary };
                infos.extend(origin.map(|origin| (atomic.fence.site(), info(origin))));
            }
        }
        infos.sort_by_key(|&(site, _)| site);
        Self { infos, markers, fences, has_unseen_atomics }
    }
}

/// Whether `atomic` is the heart of the loop that a `fetch_min` or `fetch_max` compiles to.
pub fn is_min_max(atomic: &RawAtomic, dwarf: &Dwarf<'_>) -> bool {
    atomic.purpose == Purpose::CompareExchange
        && dwarf.frames(atomic.address()).next().is_some_and(|frame| {
            frame.file.ends_with(rules::ATOMICS)
                && Scope::new(Kind::Atomic, dwarf.instance_name(&frame)).is_min_max()
        })
}

/// See [`racefuzz_core::symbols::Symbols::lines`].
pub fn lines(code: &Code, dwarf: &Dwarf<'_>, workspace: &Workspace) -> Vec<(String, Vec<u32>)> {
    let mut by_path = FxHashMap::<&str, FxHashSet<u32>>::default();
    for frame in code.calls().flat_map(|(_, call)| dwarf.frames(call)).filter(|it| it.line != 0) {
        by_path.entry(frame.file).or_default().insert(frame.line);
    }
    // One file can be recorded under several paths.
    let mut by_name = BTreeMap::<String, BTreeSet<u32>>::new();
    for (path, lines) in by_path {
        by_name.entry(workspace.locate(path).name).or_default().extend(lines);
    }
    by_name.into_iter().map(|(name, lines)| (name, lines.into_iter().collect())).collect()
}
