//! Why a file cannot be read, and where.

use std::fmt;

/// What is wrong with a file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{cause}", position.map(|position| format!("{position}: ")).unwrap_or_default())]
pub struct Error {
    /// Where it is, unless it concerns the whole file.
    pub position: Option<Position>,
    /// What it is, in words for the file's author.
    pub cause: String,
}

impl Error {
    pub(super) fn in_file(cause: impl Into<String>) -> Self {
        Self { position: None, cause: cause.into() }
    }
}

/// A place in a text file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// The line, from 1.
    pub line: usize,
    /// The character within the line, from 1.
    pub column: usize,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}", self.line, self.column)
    }
}

/// The message for `text` where `what` should be.
pub fn expected(what: &str, text: &str) -> String {
    const SHOWN: usize = 80;
    let shown: String = text.chars().take(SHOWN).collect();
    match text.trim() {
        "" => format!("expected {what}, found nothing"),
        _ if shown.len() < text.len() => format!("expected {what}, found `{shown}…`"),
        _ => format!("expected {what}, found `{shown}`"),
    }
}
