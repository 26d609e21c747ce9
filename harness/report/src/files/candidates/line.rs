//! Source lines as users spell them: `file:line`.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use crate::files::error::expected;
use crate::files::yaml::scalar;

/// A line of a source file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Line {
    /// The file, with `/` between its components.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

impl FromStr for Line {
    type Err = String;

    /// Reads `file:line`, or `file:line:column` without keeping the column.
    fn from_str(text: &str) -> Result<Self, String> {
        let (file, line) = split_location(text.trim());
        match (normalise(file), line) {
            (_, Some(0)) => Err(expected("a line number from 1", text)),
            (file, Some(line)) if !file.is_empty() => Ok(Self { file, line }),
            _ => Err(expected("a location such as `src/pool.rs:41`", text)),
        }
    }
}

scalar!(Line, str::parse);

impl Serialize for Line {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // Without a column, the file `a:1` at line 2 would read as the file `a` at line 1.
        let column = if split_location(&self.file).1.is_some() { ":1" } else { "" };
        serializer.collect_str(&format_args!("{self}{column}"))
    }
}

/// Splits `file`, `file:line` or `file:line:column` into the file and the line.
pub fn split_location(text: &str) -> (&str, Option<u32>) {
    fn split_number(text: &str) -> Option<(&str, u32)> {
        let (rest, number) = text.rsplit_once(':')?;
        Some((rest, number.parse().ok()?))
    }
    match split_number(text).map(|last| split_number(last.0).unwrap_or(last)) {
        Some((file, line)) => (file, Some(line)),
        None => (text, None),
    }
}

/// Spells a path with forward slashes and without `.` components.
pub fn normalise(path: &str) -> String {
    let root = if path.starts_with(['/', '\\']) { "/" } else { "" };
    let parts: Vec<_> = path.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
    format!("{root}{}", parts.join("/"))
}

#[cfg(test)]
mod tests {
    use super::Line;

    #[test]
    fn spellings_are_normalised() {
        for (text, normal) in [
            ("src/a.rs:7:21", "src/a.rs:7"),
            (" ./src//a.rs:7 ", "src/a.rs:7"),
            (r".\src\a.rs:7", "src/a.rs:7"),
            (r"C:\my code\a.rs:7:2", "C:/my code/a.rs:7"),
            ("/ci/./a.rs:7", "/ci/a.rs:7"),
        ] {
            assert_eq!(text.parse::<Line>().unwrap().to_string(), normal);
        }
    }

    #[test]
    fn a_location_needs_a_file_and_a_line() {
        for text in ["", "a.rs", "a.rs:", ":7", "a.rs:0", "a.rs:-1", "a.rs:7-9", "a:9999999999"] {
            assert!(text.parse::<Line>().is_err(), "{text}");
        }
    }
}
