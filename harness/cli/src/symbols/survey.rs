//! Walks over all the sites of an executable.

use std::collections::{BTreeMap, BTreeSet};

use racefuzz_core::symbols::{Marker, Origin, Site, SiteInfo};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::Workspace;
use super::code::{self, Code, RawAtomic};
use super::dwarf::Dwarf;
use super::markers::{self, Inlined};
use super::roles::{self, Scope};
use super::rules::{self, Kind};

/// What every command needs to know of an executable, and is slow to find out.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Survey {
    /// See [`super::DebugInfo::table`].
    pub table: Vec<(Site, SiteInfo)>,
    /// See [`super::DebugInfo::markers`].
    pub markers: Vec<(Site, Marker)>,
    /// See [`super::DebugInfo::has_unseen_atomics`].
    pub has_unseen_atomics: bool,
}

impl Survey {
    /// Classifies every call and raw atomic in `code`.
    pub fn take(code: &Code, dwarf: &Dwarf<'_>, workspace: &Workspace) -> Survey {
        let mut classifier = Classifier { dwarf, workspace, files: FxHashMap::default() };
        let (mut table, mut markers) = (Vec::new(), Vec::new());
        for &site in &code.calls {
            let frames = code::call_before(site).map_or(Vec::new(), |call| classifier.frames(call));
            let info = classifier.classify(&frames).filter(|&info| info != SiteInfo::default());
            table.extend(info.map(|info| (site, info)));
            markers.extend(markers::marker(&frames, dwarf).map(|marker| (site, marker)));
        }
        // The crates inside `std` that stay uninstrumented count references while they print a
        // backtrace. Code without debug info gets no such pardon: it may be a C library.
        let has_unseen_atomics = code.raw_atomics.iter().any(|atomic| {
            let frames = classifier.frames(atomic.address);
            let info = classifier.classify(&frames);
            info.is_none_or(|info| info.origin != Origin::Std) && !is_min_max(atomic, dwarf)
        });
        Survey { table, markers, has_unseen_atomics: has_unseen_atomics || code.imports_atomics }
    }
}

struct Classifier<'a, 'image> {
    dwarf: &'a Dwarf<'image>,
    workspace: &'a Workspace,
    /// By recorded path. There are about a thousand frames to a file.
    files: FxHashMap<&'a str, (Origin, Kind)>,
}

impl<'a, 'image> Classifier<'a, 'image> {
    /// The frames at `address`, innermost first.
    fn frames(&mut self, address: u64) -> Vec<Inlined<'a, 'image>> {
        let frames = self.dwarf.frames(address).filter(|frame| !frame.file.is_empty());
        frames
            .map(|frame| {
                let (origin, kind) = *self.files.entry(frame.file).or_insert_with(|| {
                    let source = self.workspace.locate(frame.file);
                    (source.origin, rules::kind_of(&source.name, source.origin))
                });
                Inlined { frame, origin, kind }
            })
            .collect()
    }

    /// What a site's `frames` say, if there are any.
    fn classify(&self, frames: &[Inlined<'a, 'image>]) -> Option<SiteInfo> {
        let mut most_interesting = None;
        let mut scopes = Vec::new();
        let mut is_decided = false;
        for &Inlined { ref frame, origin, kind } in frames {
            most_interesting = most_interesting.max(Some(origin));
            // Names are slow to look up, and none matters from a fixed role outward.
            is_decided |= matches!(kind, Kind::Fixed(_));
            let name = if is_decided { "" } else { self.dwarf.instance_name(frame) };
            scopes.push(Scope::new(kind, name));
        }
        Some(SiteInfo { origin: most_interesting?, role: roles::role(&scopes) })
    }
}

/// Whether `atomic` is the heart of the loop that a `fetch_min` or `fetch_max` compiles to.
pub fn is_min_max(atomic: &RawAtomic, dwarf: &Dwarf<'_>) -> bool {
    atomic.is_compare_exchange
        && dwarf.frames(atomic.address).next().is_some_and(|frame| {
            frame.file.ends_with(rules::ATOMICS)
                && Scope::new(Kind::Atomic, dwarf.instance_name(&frame)).is_min_max()
        })
}

/// See [`racefuzz_core::symbols::Symbols::lines`].
pub fn lines(code: &Code, dwarf: &Dwarf<'_>, workspace: &Workspace) -> Vec<(String, Vec<u32>)> {
    let mut by_path = FxHashMap::<&str, FxHashSet<u32>>::default();
    let calls = code.calls.iter().filter_map(|&site| code::call_before(site));
    for frame in calls.flat_map(|call| dwarf.frames(call)) {
        if frame.line != 0 && !frame.file.is_empty() {
            by_path.entry(frame.file).or_default().insert(frame.line);
        }
    }
    // One file can be recorded under several paths.
    let mut by_name = BTreeMap::<String, BTreeSet<u32>>::new();
    for (path, lines) in by_path {
        by_name.entry(workspace.locate(path).name).or_default().extend(lines);
    }
    by_name.into_iter().map(|(name, lines)| (name, lines.into_iter().collect())).collect()
}
