//! Why a command could not do its job.
//!
//! An error is only ever printed, so most are `anyhow` messages, worded where they arise. This
//! module has the wordings that several places share.

use std::io;
use std::path::{Path, PathBuf};

/// What is wrong with a file that the user has named.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("cannot read `{}`: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot write `{}`: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("`{}`: {cause}", path.display())]
    Invalid { path: PathBuf, cause: String },
}

/// The error for a file at `path` whose contents are unusable.
pub fn invalid(path: &Path, cause: impl ToString) -> anyhow::Error {
    FileError::Invalid { path: path.into(), cause: cause.to_string() }.into()
}

/// For `map_err` on reading a file that the user has named.
pub fn unreadable(path: &Path) -> impl FnOnce(io::Error) -> FileError {
    |cause| FileError::Read { path: path.into(), cause }
}

/// For `with_context` on an operation on any other file. `action` is a verb.
pub fn could_not(action: &str, path: impl AsRef<Path>) -> impl FnOnce() -> String {
    move || format!("could not {action} `{}`", path.as_ref().display())
}
