//! The keys of a candidates file.

use std::str::FromStr;

use racefuzz_core::candidate::CandidateKind;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Error, Line, Written, WrittenStep};
use crate::files::value::{Count, Switch, expected};
use crate::files::yaml::{self, FromKeys, Mapping, Scalar};

/// Reads the candidates in YAML `text`.
pub fn read(text: &str) -> Result<Vec<Written>, Error> {
    let file: File = yaml::read(text)?;
    match yaml::items(file.candidates.unwrap_or_default()) {
        _ if text.trim().is_empty() => Err(Error::in_file("the file is empty")),
        candidates if candidates.is_empty() => Err(Error::in_file(
            "the file has no candidates: list them under `candidates:`, \
             as in `- race: [src/pool.rs:41, src/pool.rs:77]`",
        )),
        candidates => Ok(candidates),
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: Option<IgnoredAny>,
    candidates: Option<Vec<Mapping<Written>>>,
}

impl FromKeys for File {
    const EXPECTED: &str = "the key `candidates`";
    type Keys = Self;

    fn from_keys(keys: Self) -> Result<Self, String> {
        Ok(keys)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CandidateKeys {
    race: Option<Vec<Mapping<WrittenStep>>>,
    deadlock: Option<Vec<Mapping<WrittenStep>>>,
    atomicity: Option<Vec<Mapping<WrittenStep>>>,
    atomic: Option<Scalar<Switch>>,
    name: Option<String>,
    test: Option<String>,
}

impl FromKeys for Written {
    const EXPECTED: &str = "a candidate such as `race: [src/pool.rs:41, src/pool.rs:77]`";
    type Keys = CandidateKeys;

    fn from_keys(keys: CandidateKeys) -> Result<Self, String> {
        let mut shapes = [
            (CandidateKind::Race, keys.race),
            (CandidateKind::Deadlock, keys.deadlock),
            (CandidateKind::Atomicity, keys.atomicity),
        ]
        .into_iter()
        .filter_map(|(shape, steps)| Some((shape, yaml::items(steps?))));
        let (shape, steps) = shapes
            .next()
            .ok_or("a candidate needs its steps under `race`, `deadlock` or `atomicity`")?;
        if let Some((other, _)) = shapes.next() {
            return Err(format!(
                "this candidate has both `{shape}` and `{other}`: start each with its own `-`"
            ));
        }
        check_step_count(shape, steps.len())?;
        let atomic = matches!(keys.atomic, Some(Scalar(Switch(true))));
        if atomic && shape != CandidateKind::Atomicity {
            return Err(format!("`atomic` goes with `atomicity`, not with `{shape}`"));
        }
        Ok(Self { shape, steps, atomic, name: keys.name, test: keys.test })
    }
}

fn check_step_count(shape: CandidateKind, count: usize) -> Result<(), String> {
    let counts = shape.step_counts();
    if counts.contains(&count) {
        return Ok(());
    }
    let (least, most) = counts.into_inner();
    let wanted = match shape {
        CandidateKind::Race => format!("{least} steps"),
        CandidateKind::Deadlock => {
            format!("{least} to {most} steps (each thread's closing acquire)")
        }
        CandidateKind::Atomicity => format!(
            "{least} to {most} steps (the first local access, the remote ones, the second local)"
        ),
    };
    Err(format!("`{shape}` takes {wanted}, but has {count}"))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StepKeys {
    at: Option<Scalar<Line>>,
    caller: Option<Scalar<Line>>,
    thread: Option<Scalar<SpawnPath>>,
    occurrence: Option<Scalar<Count<{ u32::MAX as u64 }>>>,
}

impl FromKeys for WrittenStep {
    const EXPECTED: &str = "a location such as `src/pool.rs:41`";
    type Keys = StepKeys;

    fn from_keys(keys: StepKeys) -> Result<Self, String> {
        Ok(Self {
            at: keys.at.ok_or("a step needs a location, as in `at: src/pool.rs:41`")?.0,
            caller: keys.caller.map(|Scalar(caller)| caller),
            thread: keys.thread.map(|Scalar(SpawnPath(path))| path),
            occurrence: keys.occurrence.map(|Scalar(Count(count))| count as u32),
        })
    }

    fn from_text(text: &str) -> Result<Self, String> {
        text.parse::<Line>().map(Self::from)
    }
}

/// A thread as reports name it: `thread 2.1` is the first child of the main thread's second.
pub struct SpawnPath(pub Vec<u32>);

impl FromStr for SpawnPath {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim().to_lowercase();
        let child = |part: &str| part.parse().ok().filter(|&child| child > 0);
        match name.strip_prefix("thread").unwrap_or(&name).trim_start() {
            "main" | "main thread" | "0" => Some(Vec::new()),
            path => path.split('.').map(child).collect(),
        }
        .map(Self)
        .ok_or_else(|| expected("`main` or a spawn path such as `2.1`", text))
    }
}
