//! The keys of a failure file.

use std::str::FromStr;

use racefuzz_core::candidate::CandidateKind;
use racefuzz_core::plan::{RunConfig, Seed};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Access, Anchor, Failure, Input, Preemption, StoredAnswer, StoredSlice, Until};
use crate::Kind;
use crate::files::candidates::{Line, SpawnPath};
use crate::files::value::{Count, Switch, Version, expected};
use crate::files::yaml::{self, FromKeys, Mapping, Scalar};
use crate::files::{Error, decode};

/// The last line. Many a prefix of a YAML file is valid YAML, so only this shows that none is lost.
pub const CLOSING: &str = "complete: true";

type Ordinal = Scalar<Count<{ u32::MAX as u64 }>>;

/// Reads a failure file.
pub fn read(bytes: &[u8]) -> Result<Failure, Error> {
    let text = decode(bytes);
    let lines = || text.lines().map(str::trim);
    if text.trim().is_empty() {
        return Err(Error::in_file("the file is empty"));
    }
    if lines().any(|line| line.starts_with("<<<<<<< ")) {
        return Err(Error::in_file("the file has the marks of a merge conflict; keep one side"));
    }
    yaml::read(&text).map_err(|error| {
        let closes =
            |line: &str| line.to_lowercase().replace([' ', '"'], "").starts_with("complete:true");
        // A newer format may close in another way.
        let version = lines().find_map(|line| line.strip_prefix("version:"));
        let is_newer =
            version.is_some_and(|v| !v.trim().is_empty() && v.parse::<Version>().is_err());
        if is_newer || lines().any(closes) {
            return error;
        }
        Error::in_file(format!(
            "the file is cut off, or is no failure file: it does not end with `{CLOSING}`"
        ))
    })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FailureKeys {
    #[serde(rename = "version")]
    _version: Option<IgnoredAny>,
    test: String,
    target: String,
    kind: Scalar<KindName>,
    #[serde(default)]
    message: String,
    seed: Scalar<SeedWord>,
    settings: Option<Mapping<SettingsKeys>>,
    inputs: Option<Vec<Mapping<Input>>>,
    sites: Option<Vec<Mapping<Anchor>>>,
    meeting: Option<Vec<Mapping<Access>>>,
    schedule: Option<Vec<Mapping<StoredSlice>>>,
    spurious: Option<Vec<Mapping<StoredAnswer>>>,
    complete: Scalar<Switch>,
}

impl FromKeys for Failure {
    const EXPECTED: &str = "the keys of a failure file";
    type Keys = FailureKeys;

    fn from_keys(keys: FailureKeys) -> Result<Self, String> {
        let (Scalar(KindName(kind)), Scalar(SeedWord(seed))) = (keys.kind, keys.seed);
        let meeting = yaml::items(keys.meeting.unwrap_or_default());
        let shape =
            if kind == Kind::DataRace { CandidateKind::Race } else { CandidateKind::Atomicity };
        if !meeting.is_empty() && !shape.step_counts().contains(&meeting.len()) {
            return Err(format!("a {kind} cannot be a `meeting` of {}", meeting.len()));
        }
        if !keys.complete.0.0 {
            return Err(format!("a failure file ends with `{CLOSING}`"));
        }
        let settings = keys.settings.map(|Mapping(settings)| settings).unwrap_or_default();
        let switch = |key: Option<Scalar<Switch>>, usual| key.map_or(usual, |it| it.0.0);
        let usual = RunConfig::default();
        Ok(Self {
            test: keys.test,
            target: keys.target,
            kind,
            message: keys.message,
            seed,
            world: RunConfig {
                cpus: settings.cpus.map_or(usual.cpus, |it| it.0.0 as u16),
                early_timeouts: switch(settings.early_timeouts, usual.early_timeouts),
                recognise_locks: switch(settings.lock_recognition, usual.recognise_locks),
                max_steps: settings.max_steps.map_or(usual.max_steps, |it| it.0.0),
            },
            timeless: switch(settings.time_stands_still, false),
            inputs: yaml::items(keys.inputs.unwrap_or_default()),
            sites: yaml::items(keys.sites.unwrap_or_default()),
            meeting,
            schedule: yaml::items(keys.schedule.unwrap_or_default()),
            answers: yaml::items(keys.spurious.unwrap_or_default()),
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct SettingsKeys {
    cpus: Option<Scalar<Count<{ u16::MAX as u64 }>>>,
    early_timeouts: Option<Scalar<Switch>>,
    lock_recognition: Option<Scalar<Switch>>,
    max_steps: Option<Scalar<Count>>,
    time_stands_still: Option<Scalar<Switch>>,
}

impl FromKeys for SettingsKeys {
    const EXPECTED: &str = "settings such as `cpus: 4`";
    type Keys = Self;

    fn from_keys(keys: Self) -> Result<Self, String> {
        Ok(keys)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InputKeys {
    name: String,
    #[serde(default)]
    value: String,
    choice: Scalar<Position>,
}

impl FromKeys for Input {
    const EXPECTED: &str = "an input such as `{ name: size, choice: 2 }`";
    type Keys = InputKeys;

    fn from_keys(InputKeys { name, value, choice }: InputKeys) -> Result<Self, String> {
        Ok(Self { name, text: value, choice: choice.0.0 })
    }
}

struct Position(u64);

impl FromStr for Position {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = text.trim().replace('_', "").parse();
        number.map(Self).map_err(|_| expected("a whole number from 0", text))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AccessKeys {
    at: Scalar<Line>,
    #[serde(default)]
    function: String,
    #[serde(default)]
    text: String,
    nth: Option<Ordinal>,
    does: Option<String>,
    caller: Option<Mapping<Anchor>>,
}

impl FromKeys for Access {
    const EXPECTED: &str = "a statement such as `at: src/pool.rs:41`";
    type Keys = AccessKeys;

    fn from_keys(keys: AccessKeys) -> Result<Self, String> {
        let AccessKeys { at: Scalar(line), function, text, nth, does, caller } = keys;
        Ok(Self {
            at: Anchor { line, function, text, nth: ordinal(nth) },
            caller: caller.map(|Mapping(caller)| caller),
            does: does.map(|does| does.to_lowercase()),
        })
    }
}

impl FromKeys for Anchor {
    const EXPECTED: &str = Access::EXPECTED;
    type Keys = AccessKeys;

    fn from_keys(keys: AccessKeys) -> Result<Self, String> {
        match Access::from_keys(keys)? {
            Access { at, caller: None, does: None } => Ok(at),
            _ => Err("this is only a line, and takes neither `does` nor `caller`".into()),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct TurnKeys {
    thread: Scalar<SpawnPath>,
    until: Option<Scalar<Until>>,
    steps: Option<Ordinal>,
    held_before: Option<Mapping<Access>>,
    occurrence: Option<Ordinal>,
    overtaken_by: Option<Mapping<Access>>,
}

impl FromKeys for StoredSlice {
    const EXPECTED: &str = "a turn such as `{ thread: main, until: waits }`";
    type Keys = TurnKeys;

    fn from_keys(keys: TurnKeys) -> Result<Self, String> {
        let has_hints = keys.occurrence.is_some() || keys.overtaken_by.is_some();
        let until = match (keys.until, keys.steps, keys.held_before) {
            (None, None, Some(Mapping(before))) => Until::Held(Box::new(Preemption {
                before,
                occurrence: ordinal(keys.occurrence),
                overtaken_by: keys.overtaken_by.map(|Mapping(access)| access),
            })),
            (_, _, None) if has_hints => {
                return Err("`occurrence` and `overtaken-by` go with `held-before`".into());
            }
            (Some(Scalar(until)), None, None) => until,
            (None, steps @ Some(_), None) => Until::Steps(ordinal(steps)),
            _ => return Err("a turn has exactly one of `until`, `steps` and `held-before`".into()),
        };
        Ok(Self { thread: keys.thread.0.0, until })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AnswerKeys {
    thread: Scalar<SpawnPath>,
    occurrence: Option<Ordinal>,
}

impl FromKeys for StoredAnswer {
    const EXPECTED: &str = "a spurious event such as `{ thread: main, occurrence: 2 }`";
    type Keys = AnswerKeys;

    fn from_keys(keys: AnswerKeys) -> Result<Self, String> {
        Ok(Self { thread: keys.thread.0.0, occurrence: ordinal(keys.occurrence) })
    }
}

fn ordinal(key: Option<Ordinal>) -> u32 {
    key.map_or(1, |Scalar(Count(count))| count as u32)
}

impl FromStr for Until {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "waits" => Ok(Self::Waits),
            "yields" => Ok(Self::Yields),
            _ => Err(expected("`waits` or `yields`", text)),
        }
    }
}

struct KindName(Kind);

impl FromStr for KindName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let kind = serde_json::from_value(text.trim().to_lowercase().into());
        kind.map(Self).map_err(|_| expected("a kind of finding, such as `data-race`", text))
    }
}

struct SeedWord(Seed);

impl FromStr for SeedWord {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.trim().parse().map(Self).map_err(|cause| format!("this is not a seed: {cause}"))
    }
}
