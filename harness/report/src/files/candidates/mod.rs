//! Candidates that come from outside: a YAML file, or a ThreadSanitizer log.

#[cfg(feature = "command-files")]
mod file;
pub(super) mod line;
mod locate;
#[cfg(feature = "command-files")]
mod schema;
#[cfg(all(test, feature = "command-files"))]
mod tests;
#[cfg(feature = "command-files")]
mod tsan;
mod written;

#[cfg(feature = "command-files")]
pub use self::file::{of_report, read, write};
pub use self::line::Line;
pub use self::locate::{Unknown, locate};
pub use self::written::{Written, WrittenStep};
pub use super::Error;
