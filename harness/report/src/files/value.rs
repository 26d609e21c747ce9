//! The kinds of value that several files have. Each is parsed from the text as typed, quoted or not.

use std::time::Duration;

use racefuzz_core::engine::Nanos;
use racefuzz_core::plan::{MemoryModel, TaskOrder};
use serde::de::value::{self, StrDeserializer};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::error::expected;
use super::yaml::{self, scalar};
use crate::Kind;

/// A whole number from 1 to `MAX`, perhaps grouped as in `50_000`.
#[derive(Clone, Copy, Serialize)]
pub struct Count<const MAX: u64 = { u64::MAX }>(pub u64);

/// Which of several things is meant, from 1.
pub type Ordinal = Count<{ u32::MAX as u64 }>;

impl<'de, const MAX: u64> Deserialize<'de> for Count<MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        yaml::parse(deserializer, |text| match whole_number(text) {
            Some(count) if (1..=MAX).contains(&count) => Ok(Self(count)),
            _ if MAX == u64::MAX => Err(expected("a whole number from 1", text)),
            _ => Err(expected(&format!("a whole number from 1 to {MAX}"), text)),
        })
    }
}

/// For `deserialize_with`: an [`Ordinal`], or no value for the first.
pub fn ordinal<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    Ok(Option::<Ordinal>::deserialize(deserializer)?.map_or(first(), |Count(count)| count as u32))
}

/// For `deserialize_with`: a key that is there without a value counts as left out.
pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// For `default`: the ordinal that is meant where none is given.
pub fn first() -> u32 {
    1
}

/// For `deserialize_with`: a whole number that may be 0.
pub fn index<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    let parse = |text: &str| whole_number(text).ok_or(expected("a whole number from 0", text));
    yaml::parse(deserializer, parse)
}

fn whole_number(text: &str) -> Option<u64> {
    text.trim().replace('_', "").parse().ok()
}

/// A boolean, in the spellings of YAML 1.1 as well.
#[derive(Clone, Copy, Serialize)]
pub struct Switch(pub bool);

impl Switch {
    pub fn parse(text: &str) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "true" | "yes" | "on" => Ok(Self(true)),
            "false" | "no" | "off" => Ok(Self(false)),
            _ => Err(expected("`true` or `false`", text)),
        }
    }
}

scalar!(Switch, Self::parse);

/// A spawn path, for a key that may be left out.
#[derive(Serialize, Deserialize)]
pub struct SpawnPath(#[serde(with = "spawn_path")] pub Vec<u32>);

/// A [`Kind`] as reports spell it, or with other capitals and separators.
#[derive(Serialize)]
pub struct KindName(pub Kind);

scalar!(KindName, |text| {
    let name = text.trim().to_lowercase().replace([' ', '_'], "-");
    let kind = Kind::deserialize(StrDeserializer::<value::Error>::new(&name));
    kind.map(Self).map_err(|error| error.to_string().replacen("variant", "kind", 1))
});

/// A [`TaskOrder`], in any letter case.
#[derive(Clone, Copy, Serialize)]
pub struct TaskOrderName(pub TaskOrder);

scalar!(TaskOrderName, |text| match text.trim().to_lowercase().as_str() {
    "any" => Ok(Self(TaskOrder::Any)),
    "runtime" => Ok(Self(TaskOrder::Runtime)),
    _ => Err(expected("`any` or `runtime`", text)),
});

/// A [`MemoryModel`] by its name.
#[derive(Clone, Copy, Serialize)]
pub struct MemoryModelName(pub MemoryModel);

scalar!(MemoryModelName, |text| parse_memory_model(text).map(Self));

/// Reads a value of `memory-model`, in any letter case, or says what is wrong with it.
pub fn parse_memory_model(text: &str) -> Result<MemoryModel, String> {
    match text.trim().to_lowercase().as_str() {
        "cpp20" => Ok(MemoryModel::Cpp20),
        "sc" => Ok(MemoryModel::Sc),
        _ => Err(expected("`cpp20` or `sc`", text)),
    }
}

/// A stretch of virtual time, which may be zero.
#[derive(Clone, Copy)]
pub struct Delay(pub Nanos);

scalar!(Delay, |text| parse_delay(text).map(Self));

impl Serialize for Delay {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&humantime::format_duration(Duration::from_nanos(self.0)))
    }
}

/// Reads a value of `max-delay`, such as `10ms` or `0`, or says what is wrong with it.
pub fn parse_delay(text: &str) -> Result<Nanos, String> {
    let time = humantime::parse_duration(text.trim())
        .map_err(|_| expected("`0` or a time with its unit, such as `10ms` or `2s`", text))?;
    time.as_nanos().try_into().map_err(|_| expected("a time below 584 years", text))
}

/// For `with`: a thread or task as reports name it. `2.1` is the first child of the main thread's second.
pub mod spawn_path {
    use serde::{Deserializer, Serializer};

    use super::{expected, yaml};

    pub fn serialize<S: Serializer>(path: &[u32], serializer: S) -> Result<S::Ok, S::Error> {
        let name = path.iter().map(u32::to_string).collect::<Vec<_>>().join(".");
        serializer.serialize_str(if path.is_empty() { "main" } else { &name })
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u32>, D::Error> {
        yaml::parse(deserializer, |text| {
            let name = text.trim().to_lowercase();
            let child = |part: &str| part.parse().ok().filter(|&child| child > 0);
            let path = ["thread", "task"].iter().find_map(|word| name.strip_prefix(word));
            match path.unwrap_or(&name).trim_start() {
                "main" | "main thread" | "0" => Some(Vec::new()),
                path => path.split('.').map(child).collect(),
            }
            .ok_or_else(|| expected("`main` or a spawn path such as `2.1`", text))
        })
    }
}
