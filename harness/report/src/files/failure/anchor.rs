//! Naming a source line so that it can be found again after edits.
//!
//! Only the source's text is used. Debug info numbers closures, so that its names change with
//! unrelated edits, and the shims have none at all.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::Kind;
use crate::encoding::read_source;
use crate::files::candidates::Line;
use crate::files::value;

/// The characters of a line that are kept.
const LONGEST_TEXT: usize = 160;

/// How alike two lines of one function must be for one to count as an edit of the other.
const ALIKE: f64 = 0.7;

/// A line, with what survives edits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a line such as `at: src/pool.rs:41`")]
pub struct Anchor {
    /// Where the line was when the anchor was made.
    #[serde(rename = "at")]
    pub line: Line,
    /// The name of the nearest function that opens at or above it. It may be empty.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub function: String,
    /// Its code. It is empty if the source could not be read, and then only `line` counts.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// Which of the function's lines with that code it is, from 1.
    #[serde(default = "value::first", deserialize_with = "value::ordinal")]
    #[serde(skip_serializing_if = "is_first")]
    pub nth: u32,
}

fn is_first(nth: &u32) -> bool {
    *nth == 1
}

/// How well a line agrees with an [`Anchor`], from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// It is in the same function, and its code is this many thousandths alike.
    Edited(u32),
    /// It has the same code, and the function is no longer there under its name.
    Moved,
    /// It has the same code and function, but lines like it have come or gone.
    Twin,
    /// It has the same code, function and position.
    Same,
}

/// A source file, as the anchor of each line.
#[derive(Default)]
pub struct Listing {
    rows: Vec<Row>,
}

struct Row {
    function: String,
    text: String,
    nth: u32,
}

impl Listing {
    /// The file at `path`. It has no lines if it cannot be read.
    pub fn read(path: Option<&Path>) -> Self {
        Self::new(&path.and_then(read_source).unwrap_or_default())
    }

    /// The file whose text is `source`.
    pub fn new(source: &str) -> Self {
        let (mut function, mut seen) = ("", rustc_hash::FxHashMap::default());
        let row = |line| {
            let line = without_comment(line);
            if let Some(name) = opened_function(line) {
                function = name;
                seen.clear();
            }
            let words = line.split_whitespace().collect::<Vec<_>>().join(" ");
            let text: String = words.chars().take(LONGEST_TEXT).collect();
            let nth = *seen.entry(text.clone()).and_modify(|nth| *nth += 1).or_insert(1);
            Row { function: function.into(), text, nth }
        };
        Self { rows: source.lines().map(row).collect() }
    }

    /// The anchor of `line`, which is in this file.
    pub fn anchor(&self, line: Line) -> Anchor {
        match self.rows.get((line.line as usize).wrapping_sub(1)) {
            Some(Row { function, text, nth }) => {
                Anchor { line, function: function.clone(), text: text.clone(), nth: *nth }
            }
            None => Anchor { line, function: String::new(), text: String::new(), nth: 1 },
        }
    }

    /// Whether the file could not be read, or has nothing in it.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The line that `anchor` stands for now. Among equally good lines, one that `has_run` wins,
    /// and then the nearest. An edited line counts only if it has run.
    pub fn find(&self, anchor: &Anchor, has_run: impl Fn(u32) -> bool) -> Option<(Likeness, u32)> {
        let has_function = self.rows.iter().any(|row| row.function == anchor.function);
        let likeness =
            |row: &Row, line| match (row.function == anchor.function, row.text == anchor.text) {
                (true, true) if row.nth == anchor.nth => Some(Likeness::Same),
                (true, true) => Some(Likeness::Twin),
                (false, true) if !has_function => Some(Likeness::Moved),
                (true, false) if has_run(line) => {
                    let alike = strsim::normalized_levenshtein(&row.text, &anchor.text);
                    (alike >= ALIKE).then_some(Likeness::Edited((alike * 1000.0) as u32))
                }
                _ => None,
            };
        let fits = self.rows.iter().zip(1..).filter_map(|(row, n)| Some((likeness(row, n)?, n)));
        fits.max_by_key(|&(likeness, line)| {
            (likeness, has_run(line), std::cmp::Reverse(line.abs_diff(anchor.line.line)))
        })
    }
}

impl Anchor {
    /// The parts of the anchor that tell bugs of this `kind` apart. Neither an unrelated edit nor a
    /// dependency's new version changes them.
    pub fn essence(&self, kind: Kind) -> String {
        let Self { line, function, text, nth } = self;
        let name = line.file.rsplit('/').next().unwrap_or_default();
        match kind {
            _ if text.is_empty() => line.to_string(),
            // Where in its loop a thread is caught is chance.
            Kind::Livelock | Kind::Hang => format!("{name} {function}"),
            _ => format!("{name} {function} {nth} {text}"),
        }
    }
}

/// A `//` counts where it follows a space and an even number of quotes.
fn without_comment(line: &str) -> &str {
    let opens = |&(at, _): &(usize, &str)| {
        let before = &line[..at];
        before.chars().next_back().is_none_or(char::is_whitespace)
            && before.matches('"').count().is_multiple_of(2)
    };
    line.match_indices("//").find(opens).map_or(line, |(at, _)| &line[..at])
}

/// The function that `line` opens: by `fn` in Rust, and by starting in the first column in C.
fn opened_function(line: &str) -> Option<&str> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let in_rust = line.match_indices("fn ").find(|&(at, _)| !line[..at].ends_with(is_word));
    let name = match in_rust {
        Some((at, keyword)) => line[at + keyword.len()..].split(|c| !is_word(c)).next(),
        None if line.starts_with(is_word) && !line.trim_end().ends_with(';') => {
            line.split_once('(')?.0.trim_end().rsplit(|c| !is_word(c)).next()
        }
        None => None,
    };
    name.filter(|name| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    const BEFORE: &str = "\
fn other() {
    n.store(1, Relaxed);
}
pub fn bump<T>() {
    n.store(1, Relaxed);
    n.store(1, Relaxed);
}";

    /// Where the last store of `BEFORE` is in `after`.
    fn find(after: &str) -> Option<(Likeness, u32)> {
        let anchor = Listing::new(BEFORE).anchor("a.rs:6".parse().unwrap());
        assert_eq!((&anchor.function[..], anchor.nth), ("bump", 2));
        Listing::new(after).find(&anchor, |_| true)
    }

    #[test]
    fn a_line_is_found_after_unrelated_edits() {
        let commented = BEFORE.replace("    n.", "// fn why()\n\tn.").replace(";\n", "; // so\r\n");
        assert_eq!(find(&commented), Some((Likeness::Same, 9)));
        assert_eq!(find(&BEFORE.replace("bump", "raise")), Some((Likeness::Moved, 6)));
        let one_less = BEFORE.replace("<T>() {\n    n.store(1, Relaxed);", "() {");
        assert_eq!(find(&one_less), Some((Likeness::Twin, 5)));
    }

    #[test]
    fn an_edited_line_is_found_and_a_replaced_one_is_not() {
        let edited = find(&BEFORE.replace("Relaxed", "Release"));
        assert!(matches!(edited, Some((Likeness::Edited(_), 6))), "{edited:?}");
        // Another function's line does not stand in for it.
        assert_eq!(find("fn other() {\n n.store(1, Relaxed);\n}\nfn bump() {\n lock();\n}"), None);
    }

    #[test]
    fn functions_are_recognised_in_rust_and_c() {
        for (line, name) in [
            ("    pub(crate) async fn größe<T>(", Some("größe")),
            ("static void *worker (void *arg) {", Some("worker")),
            ("int Pool::take()", Some("take")),
            ("int declared(void);", None),
            ("    call(|| {", None),
            ("    let f: fn (u32) = elfn x", None),
        ] {
            assert_eq!(opened_function(line), name, "{line}");
        }
    }
}
