//! Checks whose errors point at their cause.
//!
//! The parser gives an error the position of the node that it is visiting at the time. So every
//! check here runs *inside* a visitor; with `#[serde(try_from)]` it would blame the parent node.

use std::fmt;

use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, MapDeserializer};
use serde::de::{self, Deserializer, MapAccess, Visitor};

use crate::files::error::expected;

/// Makes a value from a scalar's text, or says what is wrong with that text.
type Parser<T> = fn(&str) -> Result<T, String>;

/// Parses a scalar from its own text, so that `2.10` never passes through a float.
pub fn parse<'de, D: Deserializer<'de>, T>(input: D, parser: Parser<T>) -> Result<T, D::Error> {
    input.deserialize_str(Scalar(parser))
}

/// Implements `Deserialize` for a type by [`parse`].
macro_rules! scalar {
    ($type:ty, $parser:expr) => {
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                $crate::files::yaml::parse(input, $parser)
            }
        }
    };
}

/// Implements `Deserialize` for a type by a [`Mapping`].
macro_rules! mapping {
    ($type:ty, $mapping:expr) => {
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                input.deserialize_any($mapping)
            }
        }
    };
}

pub(crate) use {mapping, scalar};

struct Scalar<T>(Parser<T>);

impl<T> Visitor<'_> for Scalar<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a single value")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        self.0(text).map_err(E::custom)
    }
}

/// Reads a `T` that is written as `Keys`, which must also make sense together.
pub struct Mapping<Keys, T> {
    /// What a `T` looks like, to follow the word "expected".
    pub expected: &'static str,
    pub from_keys: fn(Keys) -> Result<T, String>,
    /// Reads the short form of a `T`, if it has one.
    pub from_text: Option<Parser<T>>,
}

impl<Keys, T> Mapping<Keys, T> {
    pub fn new(expected: &'static str, from_keys: fn(Keys) -> Result<T, String>) -> Self {
        Self { expected, from_keys, from_text: None }
    }
}

impl<'de, Keys: Deserialize<'de>, T> Visitor<'de> for Mapping<Keys, T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.expected)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
        let keys = Keys::deserialize(MapAccessDeserializer::new(map))?;
        (self.from_keys)(keys).map_err(de::Error::custom)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        let from_text = self.from_text.ok_or_else(|| expected(self.expected, text));
        from_text.and_then(|from_text| from_text(text)).map_err(E::custom)
    }

    fn visit_unit<E: de::Error>(self) -> Result<T, E> {
        self.visit_map(MapDeserializer::new(std::iter::empty::<((), ())>()))
    }

    fn visit_none<E: de::Error>(self) -> Result<T, E> {
        self.visit_unit()
    }
}
