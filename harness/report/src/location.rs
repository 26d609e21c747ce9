//! Places in the source.

use std::path::PathBuf;

use serde::Serialize;

/// A place in the source.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[cfg_attr(feature = "deserialize", derive(serde::Deserialize))]
pub struct Location {
    /// The function around it.
    pub function: String,
    /// The file as users name it.
    pub file: String,
    /// The line, from 1; 0 if unknown.
    pub line: u32,
    /// The column, from 1; 0 if unknown.
    pub column: u32,
    /// Where the file can be read on this machine.
    #[serde(skip)]
    pub path: Option<PathBuf>,
}
