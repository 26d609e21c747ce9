//! A failure file's YAML, for the types whose fields are not simply its keys.

use std::fmt;

use racefuzz_core::candidate::CandidateKind;
use racefuzz_core::plan::{RunConfig, Seed};
use serde::{Deserialize, Serialize, Serializer};

use super::answer::{Event, Select, Stale};
use super::{
    Access, Anchor, Failure, Input, Preemption, StoredActor, StoredChoice, StoredSlice, Until,
};
use crate::Kind;
use crate::files::candidates::Line;
use crate::files::error::{Error, expected};
use crate::files::value::{
    self, Count, Delay, KindName, MemoryModelName, Ordinal, SpawnPath, Switch, TaskOrderName,
};
use crate::files::yaml::{self, Mapping, Version, mapping, scalar};

const COMMENT: &str =
    "# A bug that racefuzz found. Commit this file, and every search tries it first.";

/// The last line. Many a prefix of a YAML file is valid YAML, so only this shows that none is lost.
const CLOSING: &str = "complete: true";

/// Reads a failure file.
pub fn read(bytes: &[u8]) -> Result<Failure, Error> {
    let file = Mapping::new("the keys of a failure file", FailureKeys::check);
    let read = yaml::read(bytes, file);
    read.map_err(|error| damage(&crate::files::decode(bytes)).map_or(error, Error::in_file))
}

/// What has happened to a file that cannot be read, if that says more than the parser's error.
fn damage(text: &str) -> Option<String> {
    let lines = || text.lines().map(str::trim);
    let closes =
        |line: &str| line.to_lowercase().replace([' ', '"'], "").starts_with("complete:true");
    // A newer format may close in another way.
    let version = lines().find_map(|line| line.strip_prefix("version:"));
    let is_newer = version.is_some_and(|it| !it.is_empty() && Version::parse(it).is_err());
    if text.trim().is_empty() {
        Some("the file is empty".into())
    } else if lines().any(|line| line.starts_with("<<<<<<< ")) {
        Some("the file has the marks of a merge conflict; keep one side".into())
    } else if is_newer || lines().any(closes) {
        None
    } else {
        Some(format!(
            "the file is cut off, or is no failure file: it does not end with `{CLOSING}`"
        ))
    }
}

/// The YAML, which [`read`] gives back.
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{COMMENT}\n{}", yaml::write(&FailureKeys::from(self.clone())))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct FailureKeys {
    version: Option<Version>,
    test: String,
    target: String,
    kind: KindName,
    #[serde(default)]
    message: String,
    seed: SeedWord,
    #[serde(default, deserialize_with = "value::or_default")]
    settings: SettingsKeys,
    #[serde(
        default,
        deserialize_with = "value::or_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    inputs: Vec<Input>,
    #[serde(
        default,
        deserialize_with = "value::or_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    sites: Vec<Anchor>,
    #[serde(
        default,
        deserialize_with = "value::or_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    meeting: Vec<Access>,
    #[serde(
        default,
        deserialize_with = "value::or_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    schedule: Vec<StoredSlice>,
    #[serde(
        default,
        deserialize_with = "value::or_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    spurious: Vec<Event>,
    #[serde(
        default,
        rename = "forced-spurious",
        deserialize_with = "value::or_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    forced_spurious: Vec<Event>,
    #[serde(
        default,
        deserialize_with = "value::or_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    selects: Vec<Select>,
    #[serde(
        default,
        deserialize_with = "value::or_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    pending: Vec<Event>,
    #[serde(
        default,
        deserialize_with = "value::or_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    delays: Vec<Event>,
    #[serde(
        default,
        deserialize_with = "value::or_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    deadlines: Vec<Event>,
    #[serde(
        default,
        deserialize_with = "value::or_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    stalls: Vec<Event>,
    #[serde(
        default,
        rename = "stale-reads",
        deserialize_with = "value::or_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    stale_reads: Vec<Stale>,
    complete: Switch,
}

impl From<Failure> for FailureKeys {
    fn from(failure: Failure) -> Self {
        Self {
            version: Some(Version::CURRENT),
            test: failure.test,
            target: failure.target,
            kind: KindName(failure.kind),
            message: failure.message,
            seed: SeedWord(failure.seed),
            settings: SettingsKeys::new(failure.config, failure.stops_time),
            inputs: failure.inputs,
            sites: failure.sites,
            meeting: failure.hit,
            schedule: failure.schedule,
            spurious: Event::list(&failure.answers, StoredChoice::Spurious),
            forced_spurious: Event::list(&failure.answers, StoredChoice::ForcedSpurious),
            selects: Select::list(&failure.answers),
            pending: Event::list(&failure.answers, StoredChoice::Pending),
            delays: Event::list(&failure.answers, StoredChoice::Delay),
            deadlines: Event::list(&failure.answers, StoredChoice::EarlyDeadline),
            stalls: Event::list(&failure.answers, StoredChoice::Stall),
            stale_reads: Stale::list(&failure.answers),
            complete: Switch(true),
        }
    }
}

impl FailureKeys {
    fn check(self) -> Result<Failure, String> {
        let (KindName(kind), settings, accesses) = (self.kind, self.settings, self.meeting.len());
        let candidate =
            if kind == Kind::DataRace { CandidateKind::Race } else { CandidateKind::Atomicity };
        if accesses > 0 && !candidate.step_counts().contains(&accesses) {
            return Err(format!("a {kind} cannot be a `meeting` of {accesses}"));
        }
        if !self.complete.0 {
            return Err(format!("a failure file ends with `{CLOSING}`"));
        }
        let answers = Event::answers(self.spurious, StoredChoice::Spurious)
            .chain(Event::answers(self.forced_spurious, StoredChoice::ForcedSpurious))
            .chain(self.selects.into_iter().map(Select::answer))
            .chain(Event::answers(self.pending, StoredChoice::Pending))
            .chain(Event::answers(self.delays, StoredChoice::Delay))
            .chain(Event::answers(self.deadlines, StoredChoice::EarlyDeadline))
            .chain(Event::answers(self.stalls, StoredChoice::Stall))
            .chain(self.stale_reads.into_iter().map(Stale::answer));
        Ok(Failure {
            test: self.test,
            target: self.target,
            kind,
            message: self.message,
            seed: self.seed.0,
            config: settings.config(),
            stops_time: settings.time_stands_still.is_some_and(|it| it.0),
            inputs: self.inputs,
            sites: self.sites,
            hit: self.meeting,
            schedule: self.schedule,
            answers: answers.collect(),
        })
    }
}

struct SeedWord(Seed);

scalar!(SeedWord, |text| {
    text.trim().parse().map(Self).map_err(|cause| format!("this is not a seed: {cause}"))
});

impl Serialize for SeedWord {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[serde(expecting = "settings such as `cpus: 4`")]
struct SettingsKeys {
    cpus: Option<Count<{ u16::MAX as u64 }>>,
    max_steps: Option<Count>,
    early_timeouts: Option<Switch>,
    lock_recognition: Option<Switch>,
    time_stands_still: Option<Switch>,
    #[serde(skip_serializing_if = "Option::is_none")]
    task_order: Option<TaskOrderName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_delay: Option<Delay>,
    #[serde(skip_serializing_if = "Option::is_none")]
    memory_model: Option<MemoryModelName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    no_spurious: Option<Switch>,
}

impl SettingsKeys {
    fn new(config: RunConfig, stops_time: bool) -> Self {
        let RunConfig { task_order, max_delay, memory_model, spurious, .. } = config;
        let usual = RunConfig::default();
        Self {
            cpus: Some(Count(config.cpus.into())),
            max_steps: Some(Count(config.max_steps)),
            early_timeouts: Some(Switch(config.early_timeouts)),
            lock_recognition: Some(Switch(config.recognise_locks)),
            time_stands_still: Some(Switch(stops_time)),
            task_order: (task_order != usual.task_order).then_some(TaskOrderName(task_order)),
            max_delay: (max_delay != usual.max_delay).then_some(Delay(max_delay)),
            memory_model: (memory_model != usual.memory_model)
                .then_some(MemoryModelName(memory_model)),
            no_spurious: (spurious != usual.spurious).then_some(Switch(!spurious)),
        }
    }

    fn config(&self) -> RunConfig {
        let usual = RunConfig::default();
        RunConfig {
            cpus: self.cpus.as_ref().map_or(usual.cpus, |it| it.0 as u16),
            max_steps: self.max_steps.as_ref().map_or(usual.max_steps, |it| it.0),
            early_timeouts: self.early_timeouts.as_ref().map_or(usual.early_timeouts, |it| it.0),
            recognise_locks: self
                .lock_recognition
                .as_ref()
                .map_or(usual.recognise_locks, |it| it.0),
            task_order: self.task_order.map_or(usual.task_order, |it| it.0),
            max_delay: self.max_delay.map_or(usual.max_delay, |it| it.0),
            memory_model: self.memory_model.map_or(usual.memory_model, |it| it.0),
            spurious: self.no_spurious.map_or(usual.spurious, |it| !it.0),
        }
    }
}

/// The keys of an [`Anchor`] beside those of an [`Access`]. To read them with `#[serde(flatten)]`
/// would let unknown keys through, and lose the positions of errors.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AccessKeys {
    at: Line,
    #[serde(default)]
    function: String,
    #[serde(default)]
    text: String,
    #[serde(default = "value::first", deserialize_with = "value::ordinal")]
    nth: u32,
    does: Option<String>,
    caller: Option<Anchor>,
}

mapping!(Access, Mapping::new("a statement such as `at: src/pool.rs:41`", AccessKeys::check));

impl AccessKeys {
    fn check(self) -> Result<Access, String> {
        let Self { at: line, function, text, nth, does, caller } = self;
        let does = does.map(|does| does.to_lowercase());
        Ok(Access { at: Anchor { line, function, text, nth }, does, caller })
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct SliceKeys {
    #[serde(skip_serializing_if = "Option::is_none")]
    thread: Option<SpawnPath>,
    #[serde(skip_serializing_if = "Option::is_none")]
    task: Option<SpawnPath>,
    #[serde(skip_serializing_if = "Option::is_none")]
    until: Option<UntilWord>,
    #[serde(skip_serializing_if = "Option::is_none")]
    steps: Option<Ordinal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    held_before: Option<Access>,
    #[serde(skip_serializing_if = "Option::is_none")]
    occurrence: Option<Ordinal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    overtaken_by: Option<Access>,
}

mapping!(
    StoredSlice,
    Mapping::new("a turn such as `{ thread: main, until: waits }`", SliceKeys::check)
);

impl SliceKeys {
    fn check(self) -> Result<StoredSlice, String> {
        let Self { thread, task, until, steps, held_before, occurrence, overtaken_by } = self;
        let actor = StoredActor::from_keys(thread, task)?;
        let until = match (until, steps, held_before) {
            (None, None, Some(before)) => {
                let occurrence = occurrence.map_or(1, |Count(count)| count as u32);
                Until::Preempted(Box::new(Preemption { before, occurrence, overtaken_by }))
            }
            (_, _, None) if occurrence.is_some() || overtaken_by.is_some() => {
                return Err("`occurrence` and `overtaken-by` go with `held-before`".into());
            }
            (Some(UntilWord::Waits), None, None) => Until::Waits,
            (Some(UntilWord::Yields), None, None) => Until::Yields,
            (None, Some(Count(steps)), None) => Until::Steps(steps as u32),
            _ => return Err("a turn has exactly one of `until`, `steps` and `held-before`".into()),
        };
        Ok(StoredSlice { actor, until })
    }
}

impl Serialize for StoredSlice {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (thread, task) = self.actor.to_keys();
        let mut keys = SliceKeys { thread, task, ..SliceKeys::default() };
        match self.until.clone() {
            Until::Waits => keys.until = Some(UntilWord::Waits),
            Until::Yields => keys.until = Some(UntilWord::Yields),
            Until::Steps(steps) => keys.steps = Some(Count(steps.into())),
            Until::Preempted(preemption) => {
                keys.held_before = Some(preemption.before);
                keys.occurrence = Some(Count(preemption.occurrence.into()));
                keys.overtaken_by = preemption.overtaken_by;
            }
        }
        keys.serialize(serializer)
    }
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
enum UntilWord {
    Waits,
    Yields,
}

scalar!(UntilWord, |text| match text.trim().to_lowercase().as_str() {
    "waits" => Ok(Self::Waits),
    "yields" => Ok(Self::Yields),
    _ => Err(expected("`waits` or `yields`", text)),
});
