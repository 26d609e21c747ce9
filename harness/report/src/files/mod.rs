//! The files that users write, from bytes to data. Nothing here touches the file system, so an
//! [`Error`] leaves it to the caller to name the file. `docs/files.md` describes the formats.

pub mod candidates;
mod encoding;
mod error;
pub mod failure;
mod name;
pub mod settings;
mod value;
mod yaml;

pub use encoding::decode;
pub use error::{Error, Position};
pub use name::safe_name;
