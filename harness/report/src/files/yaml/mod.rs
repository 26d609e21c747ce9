//! Whole YAML files, read and written through serde.

mod explain;
#[cfg(test)]
pub mod tests;
mod visitors;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};

pub use self::visitors::{Mapping, parse};
pub(crate) use self::visitors::{mapping, scalar};
use super::error::{Error, expected};
use crate::encoding::{decode, to_text};

/// The version of a file's format, if it is the one that this release reads.
#[derive(Serialize)]
pub struct Version(u64);

impl Version {
    pub const CURRENT: Self = Self(1);

    pub fn parse(text: &str) -> Result<Self, String> {
        match text.trim().trim_end_matches(".0").parse::<u64>() {
            Ok(1) => Ok(Self::CURRENT),
            Ok(newer @ 2..) => Err(format!(
                "this file has format version {newer}, and this racefuzz reads version 1: \
                 update racefuzz"
            )),
            _ => Err(expected("version 1", text)),
        }
    }
}

scalar!(Version, Self::parse);

/// A file's version, whatever else the file holds.
#[derive(Deserialize)]
struct Header {
    #[serde(rename = "version")]
    _version: Option<Version>,
}

/// Reads a whole file.
pub fn read<Keys: DeserializeOwned, T>(bytes: &[u8], file: Mapping<Keys, T>) -> Result<T, Error> {
    let text = decode(bytes);
    explain::check_characters(&text, to_text(bytes).1)?;
    let input = || serde_yaml::Deserializer::from_str(&text);
    // Bad syntax or a newer version comes first: either would make other errors misleading.
    let header = input().deserialize_any(Mapping::new(file.expected, Ok::<Header, _>));
    header.and_then(|_| input().deserialize_any(file)).map_err(|it| explain::error(&it, &text))
}

/// The YAML of `value`, without the mark that ends a document, so that more can follow.
pub fn write(value: &impl Serialize) -> String {
    let text = serde_yaml::to_string(value).expect("the schemas have nothing that YAML lacks");
    text.strip_suffix("\n...\n").map(|text| format!("{text}\n")).unwrap_or(text)
}
