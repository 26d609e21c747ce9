//! Single lines of source with short names for their places, for tables that must line up.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::printable;
use super::source::Source;
use crate::Location;

/// The source of some locations. Each file is read once.
pub struct Excerpts {
    names: HashMap<String, String>,
    files: HashMap<PathBuf, Vec<String>>,
}

impl Excerpts {
    pub fn new<'a>(locations: impl IntoIterator<Item = &'a Location>) -> Self {
        let files: BTreeSet<_> = locations.into_iter().map(|at| at.file.as_str()).collect();
        // A file is known by as much of its path's end as tells it from the others.
        let name = |file: &str| {
            let is_clear = |end: &&str| {
                let shares = |other: &&str| {
                    other
                        .strip_suffix(end)
                        .is_some_and(|start| start.is_empty() || start.ends_with('/'))
                };
                files.iter().filter(|other| shares(other)).count() == 1
            };
            let mut ends = file.rmatch_indices('/').map(|(slash, _)| &file[slash + 1..]);
            let is_short = file.matches('/').count() < 2;
            printable::line(ends.find(is_clear).filter(|_| !is_short).unwrap_or(file))
        };
        Self {
            names: files.iter().map(|&file| (file.into(), name(file))).collect(),
            files: HashMap::new(),
        }
    }

    /// `file:line`.
    pub fn place(&self, at: &Location) -> String {
        let file = self.names.get(&at.file).cloned().unwrap_or_else(|| printable::line(&at.file));
        if at.line == 0 { file } else { format!("{file}:{}", at.line) }
    }

    /// The line, trimmed; empty if it cannot be read.
    pub fn line(&mut self, at: &Location) -> &str {
        let Some(path) = &at.path else { return "" };
        let lines = self.files.entry(path.clone()).or_insert_with(|| {
            let lines = |source: Source| {
                source.text().lines().map(|line| printable::line(line.trim())).collect()
            };
            Source::read(path).map(lines).unwrap_or_default()
        });
        lines.get((at.line as usize).wrapping_sub(1)).map_or("", String::as_str)
    }
}

/// As much of `text` as fits in `width` columns.
pub fn clip(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.into();
    }
    let mut used = 1;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used <= width
    };
    text.chars().take_while(fits).chain((width > 0).then_some('…')).collect()
}

/// `text`, with spaces up to `width` columns.
pub fn pad(text: &str, width: usize) -> String {
    format!("{text}{}", " ".repeat(width.saturating_sub(text.width())))
}
