//! Finds the line of a build that a written location means.

use std::ffi::OsStr;
use std::fmt::Display;
use std::path::Path;

use super::line::Line;

/// A file's name, and its lines that have statements.
type KnownFile = (String, Vec<u32>);

/// How many alternatives an error offers.
const SUGGESTIONS: usize = 3;

/// Why a location names no statement.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unknown {
    /// No file of that name has a statement.
    #[error("`{written}` names no file with statements{}", list("; did you mean ", similar, "?"))]
    File {
        /// The location as written.
        written: Line,
        /// The files with the most similar names, the best first.
        similar: Vec<String>,
    },
    /// Several files fit the name equally well.
    #[error("`{written}` could be in {}: give more of the path", list("", files, ""))]
    Ambiguous {
        /// The location as written.
        written: Line,
        /// The files that fit.
        files: Vec<String>,
    },
    /// The file is known, but has no statement on that line.
    #[error("`{written}` has no statement{}", list("; did you mean ", nearest, "?"))]
    Line {
        /// The location as written.
        written: Line,
        /// The nearest lines that have one, the best first.
        nearest: Vec<Line>,
    },
}

/// Returns `line` with its file spelled as in `known`, which comes from
/// [`Symbols::lines`](racefuzz_core::symbols::Symbols::lines).
///
/// An exact name wins. Otherwise one path must end with the other, in whole components, and the
/// longest such match wins. Letter case is ignored only if nothing matches with it.
pub fn locate(line: &Line, known: &[KnownFile]) -> Result<Line, Unknown> {
    let mut files = best_fits(&line.file, known, |a, b| a == b);
    if files.is_empty() {
        files = best_fits(&line.file, known, |a, b| a.to_lowercase() == b.to_lowercase());
    }
    let written = line.clone();
    match files[..] {
        [] => Err(Unknown::File { written, similar: similar_files(&line.file, known) }),
        [(file, lines)] => {
            let at = |&line: &u32| Line { file: file.clone(), line };
            if lines.contains(&line.line) {
                return Ok(at(&line.line));
            }
            let mut nearest: Vec<_> = lines.iter().filter(|&&line| line != 0).collect();
            nearest.sort_by_key(|other| other.abs_diff(line.line));
            let nearest = nearest.into_iter().take(SUGGESTIONS).map(at).collect();
            Err(Unknown::Line { written, nearest })
        }
        _ => {
            let files = files.iter().map(|(file, _)| file.clone()).collect();
            Err(Unknown::Ambiguous { written, files })
        }
    }
}

/// How well two paths agree, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// One ends with the other, which has this many components.
    Suffix(usize),
    Exact,
}

fn best_fits<'a>(
    written: &str,
    known: &'a [KnownFile],
    same: fn(&str, &str) -> bool,
) -> Vec<&'a KnownFile> {
    let wanted = components(written);
    let fit = |(file, _): &KnownFile| {
        if same(written, file) {
            return Some(Fit::Exact);
        }
        let file = components(file);
        let shared = wanted.len().min(file.len());
        let agree = wanted.iter().rev().zip(file.iter().rev()).all(|(a, b)| same(a, b));
        let whole = wanted.len() == file.len();
        (agree && shared > 0).then_some(if whole { Fit::Exact } else { Fit::Suffix(shared) })
    };
    let best = known.iter().filter_map(fit).max();
    known.iter().filter(|file| best.is_some() && fit(file) == best).collect()
}

/// The components of `path`. A leading `..`, as from a build folder, says nothing and is dropped.
fn components(path: &str) -> Vec<&str> {
    let mut components = Vec::new();
    for component in path.split(['/', '\\']) {
        match component {
            "" | "." => {}
            ".." => _ = components.pop(),
            _ => components.push(component),
        }
    }
    components
}

fn similar_files(written: &str, known: &[KnownFile]) -> Vec<String> {
    const ALIKE: f64 = 0.5;
    // Without the extension, which would make all short names alike.
    let name = |path| Path::new(path).file_stem().and_then(OsStr::to_str).unwrap_or_default();
    let likeness = strsim::normalized_damerau_levenshtein;
    let mut scored: Vec<_> = known
        .iter()
        .map(|(file, _)| (likeness(name(written), name(file)), file))
        .filter(|&(of_name, _)| of_name >= ALIKE)
        .map(|(of_name, file)| (of_name + likeness(written, file), file))
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(SUGGESTIONS).map(|(_, file)| file.clone()).collect()
}

/// Puts "`a`, `b` or `c`" between `before` and `after`, or gives nothing if there are no items.
fn list(before: &str, items: &[impl Display], after: &str) -> String {
    let quoted: Vec<_> = items.iter().map(|item| format!("`{item}`")).collect();
    match &quoted[..] {
        [] => String::new(),
        [only] => format!("{before}{only}{after}"),
        [others @ .., last] => format!("{before}{} or {last}{after}", others.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    fn locate(text: &str) -> String {
        let files =
            ["src/lib.rs", "src/pool.rs", "src/Io.rs", "src/io.rs", "flume-0.9.2/src/lib.rs"];
        let known = files.map(|file| (file.to_owned(), vec![0, 10, 20, 30, 90]));
        match super::locate(&text.parse().unwrap(), &known) {
            Ok(line) => line.to_string(),
            Err(unknown) => unknown.to_string(),
        }
    }

    #[test]
    fn finds_the_file_that_fits_best() {
        for (written, found) in [
            ("src/lib.rs:10", "src/lib.rs:10"),
            ("pool.rs:10", "src/pool.rs:10"),
            ("../src/lib.rs:10", "src/lib.rs:10"),
            ("/ci/app/tests/../src/lib.rs:10", "src/lib.rs:10"),
            ("/ci/registry/flume-0.9.2/src/lib.rs:10", "flume-0.9.2/src/lib.rs:10"),
            (r"C:\App\SRC\Pool.rs:10", "src/pool.rs:10"),
            ("Io.rs:10", "src/Io.rs:10"),
        ] {
            assert_eq!(locate(written), found);
        }
    }

    #[test]
    fn offers_alternatives() {
        assert_eq!(
            locate("lib.rs:10"),
            "`lib.rs:10` could be in `src/lib.rs` or `flume-0.9.2/src/lib.rs`: give more of the path"
        );
        assert_eq!(
            locate("pool.rs:1"),
            "`pool.rs:1` has no statement; \
             did you mean `src/pool.rs:10`, `src/pool.rs:20` or `src/pool.rs:30`?"
        );
        assert_eq!(
            locate("ool.rs:10"),
            "`ool.rs:10` names no file with statements; did you mean `src/pool.rs`?"
        );
        assert_eq!(locate("..:10"), "`..:10` names no file with statements");
    }
}
