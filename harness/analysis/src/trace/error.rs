//! Why a trace could not be read or written.

use std::{fmt, io};

/// Why a trace could not be read or written. It names the line, offset or event, if there is one.
#[derive(Debug)]
pub struct Error(String);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

impl Error {
    pub(crate) fn new(cause: impl fmt::Display) -> Self {
        Self(cause.to_string())
    }

    #[cold]
    pub(crate) fn at(place: Place, cause: impl fmt::Display) -> Self {
        Self(format!("{place}: {cause}"))
    }
}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        Self::new(cause)
    }
}

/// A place in the input.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(
    not(feature = "formats"),
    expect(dead_code, reason = "only files have lines and offsets")
)]
pub(crate) enum Place {
    /// A line, counted from 1.
    Line(u64),
    /// A byte, counted from 0 after any decompression.
    Offset(u64),
    /// An event, counted from 1.
    Event(u64),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(f, "line {line}"),
            Self::Offset(offset) => write!(f, "offset {offset}"),
            Self::Event(event) => write!(f, "event {event}"),
        }
    }
}
