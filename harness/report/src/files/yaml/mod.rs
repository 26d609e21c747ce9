//! YAML to data, with errors that point at their cause.
//!
//! The parser gives an error the position of the node that it is visiting at the time. So every
//! check here runs *inside* a visitor; with `#[serde(try_from)]` it would blame the parent node.

mod explain;
mod keys;

use std::fmt::{self, Display};
use std::marker::PhantomData;
use std::str::FromStr;

use keys::UniqueKeys;
use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, MapDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, MapAccess, Visitor};

use super::Error;
use super::value::{Version, expected};

/// Reads a whole file of format version 1.
pub fn read<T: FromKeys>(text: &str) -> Result<T, Error> {
    explain::check_characters(text)?;
    let explain = |error| explain::error(&error, text);
    // Bad syntax or a newer version comes first: either would make other errors misleading.
    serde_yaml::from_str::<Mapping<Header<T>>>(text).map_err(explain)?;
    serde_yaml::from_str(text).map(|Mapping(file)| file).map_err(explain)
}

/// The version of a `T`, whatever else the file holds.
#[derive(Deserialize)]
#[serde(bound = "")]
struct Header<T> {
    #[serde(rename = "version")]
    _version: Option<Scalar<Version>>,
    #[serde(skip)]
    format: PhantomData<T>,
}

impl<T: FromKeys> FromKeys for Header<T> {
    const EXPECTED: &str = T::EXPECTED;
    type Keys = Self;

    fn from_keys(keys: Self) -> Result<Self, String> {
        Ok(keys)
    }
}

/// A value parsed from a scalar's own text, so that `2.10` never passes through a float.
#[derive(Clone, Copy)]
pub struct Scalar<T>(pub T);

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Scalar<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(TextVisitor(|text: &str| text.parse().map(Scalar)))
    }
}

/// For `deserialize_with`: a key that may be left out, but not left without a value.
pub fn given<'de, D, T>(deserializer: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: FromStr<Err: Display>,
{
    Scalar::deserialize(deserializer).map(|Scalar(value)| Some(value))
}

struct TextVisitor<F>(F);

impl<T, Cause: Display, F: FnOnce(&str) -> Result<T, Cause>> Visitor<'_> for TextVisitor<F> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a single value")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        self.0(text).map_err(E::custom)
    }
}

/// Something that is written as keys and values, and then checked as a whole.
pub trait FromKeys: Sized {
    /// What it looks like, to follow the word "expected".
    const EXPECTED: &str;
    /// The keys and values as written.
    type Keys: DeserializeOwned;

    /// Checks that the keys make sense together.
    fn from_keys(keys: Self::Keys) -> Result<Self, String>;

    /// Reads the short form, if there is one.
    fn from_text(text: &str) -> Result<Self, String> {
        Err(expected(Self::EXPECTED, text))
    }
}

/// Deserialises a [`FromKeys`].
pub struct Mapping<T>(pub T);

/// The items of a list of mappings.
pub fn items<T>(list: impl IntoIterator<Item = Mapping<T>>) -> Vec<T> {
    list.into_iter().map(|Mapping(item)| item).collect()
}

impl<'de, T: FromKeys> Deserialize<'de> for Mapping<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(MappingVisitor(PhantomData)).map(Mapping)
    }
}

struct MappingVisitor<T>(PhantomData<T>);

impl<'de, T: FromKeys> Visitor<'de> for MappingVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(T::EXPECTED)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
        let keys = T::Keys::deserialize(MapAccessDeserializer::new(UniqueKeys::new(map)))?;
        T::from_keys(keys).map_err(de::Error::custom)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        T::from_text(text).map_err(E::custom)
    }

    fn visit_unit<E: de::Error>(self) -> Result<T, E> {
        self.visit_map(MapDeserializer::new(std::iter::empty::<((), ())>()))
    }

    fn visit_none<E: de::Error>(self) -> Result<T, E> {
        self.visit_unit()
    }
}
