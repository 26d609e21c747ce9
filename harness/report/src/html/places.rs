//! The places that a page mentions, each stored once, and the source around them.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use std::path::{Component, Path, PathBuf};

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::Serialize;

use crate::Location;
use crate::encoding::read_source;
use crate::text::printable;

/// The lines that are kept on each side of a place, and the characters of each.
const CONTEXT: u32 = 8;
const LONGEST_LINE: usize = 240;

/// An index into [`Table::places`].
pub type PlaceId = u32;

/// Distinct values, in the order in which they first came.
pub type Interner<T> = IndexSet<T, FxBuildHasher>;

/// The index of `value`, which is added if it is new.
pub fn intern<T: Eq + Hash>(values: &mut Interner<T>, value: T) -> u32 {
    values.insert_full(value).0 as u32
}

#[derive(PartialEq, Eq, Hash, Serialize)]
struct Frame {
    file: String,
    line: u32,
    function: String,
}

/// What the page is given.
#[derive(Serialize)]
pub struct Table {
    /// The frames of each place, from the user's code inwards.
    places: Vec<Vec<Frame>>,
    /// Some lines of each file, by number.
    files: BTreeMap<String, BTreeMap<u32, String>>,
}

#[derive(Default)]
pub struct Places {
    places: Interner<Vec<Frame>>,
    /// The files whose source is shown, with where they can be read, and the lines to show.
    wanted: BTreeMap<String, (Option<PathBuf>, BTreeSet<u32>)>,
}

impl Places {
    /// A place that is only named.
    pub fn named(&mut self, location: &Location) -> PlaceId {
        intern(&mut self.places, vec![frame(location)])
    }

    /// A place whose source is shown: `location`, the user's call to it, and its call into `std`.
    pub fn shown(
        &mut self,
        location: &Location,
        caller: Option<&Location>,
        within: Option<&Location>,
    ) -> PlaceId {
        let mut stack: Vec<_> = [caller, Some(location), within].into_iter().flatten().collect();
        stack.dedup();
        for at in &stack {
            let (path, lines) = self.wanted.entry(printable(&at.file)).or_default();
            *path = path.take().or_else(|| at.path.clone()).or_else(|| below_here(&at.file));
            lines.extend(at.line.saturating_sub(CONTEXT).max(1)..=at.line.saturating_add(CONTEXT));
        }
        intern(&mut self.places, stack.into_iter().map(frame).collect())
    }

    pub fn finish(self) -> Table {
        let excerpt = |(file, (path, wanted)): (String, (Option<PathBuf>, BTreeSet<u32>))| {
            let text = read_source(&path?)?;
            let clip = |line: &str| printable(&line.chars().take(LONGEST_LINE).collect::<String>());
            let lines = (1..).zip(text.lines()).filter(|(number, _)| wanted.contains(number));
            Some((file, lines.map(|(number, line)| (number, clip(line))).collect()))
        };
        Table {
            places: self.places.into_iter().collect(),
            files: self.wanted.into_iter().filter_map(excerpt).collect(),
        }
    }
}

fn frame(at: &Location) -> Frame {
    Frame { file: printable(&at.file), line: at.line, function: printable(&at.function) }
}

/// A report that was read back from JSON has only the names of files. Such a report may come from
/// anywhere, so only files below the current folder are quoted in the page.
fn below_here(file: &str) -> Option<PathBuf> {
    let is_below = Path::new(file).components().all(|part| matches!(part, Component::Normal(_)));
    is_below.then(|| file.into())
}
