//! The keys of a candidates file.

use racefuzz_core::candidate::CandidateKind;
use serde::{Deserialize, Serialize, Serializer};

use super::line::Line;
use super::written::{Written, WrittenStep};
use crate::files::value::{Count, Ordinal, SpawnPath, Switch};
use crate::files::yaml::{self, Mapping, Version, mapping};
use crate::files::{Error, decode};

/// Reads the candidates in a YAML file.
pub fn read(bytes: &[u8]) -> Result<Vec<Written>, Error> {
    let file: FileKeys = yaml::read(bytes, Mapping::new("the key `candidates`", Ok))?;
    file.candidates.filter(|candidates| !candidates.is_empty()).ok_or_else(|| {
        Error::in_file(if decode(bytes).trim().is_empty() {
            "the file is empty"
        } else {
            "the file has no candidates: list them under `candidates:`, \
             as in `- race: [src/pool.rs:41, src/pool.rs:77]`"
        })
    })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FileKeys {
    #[serde(rename = "version")]
    _version: Option<Version>,
    candidates: Option<Vec<Written>>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct CandidateKeys {
    #[serde(skip_serializing_if = "Option::is_none")]
    race: Option<Vec<WrittenStep>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    deadlock: Option<Vec<WrittenStep>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    atomicity: Option<Vec<WrittenStep>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    atomic: Option<Switch>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    test: Option<String>,
}

const KINDS: [CandidateKind; 3] =
    [CandidateKind::Race, CandidateKind::Deadlock, CandidateKind::Atomicity];

mapping!(
    Written,
    Mapping::new("a candidate such as `race: [a.rs:41, a.rs:77]`", CandidateKeys::check)
);

impl CandidateKeys {
    fn check(self) -> Result<Written, String> {
        let lists = KINDS.into_iter().zip([self.race, self.deadlock, self.atomicity]);
        let mut lists = lists.filter_map(|(kind, steps)| Some((kind, steps?)));
        let (kind, steps) = lists
            .next()
            .ok_or("a candidate needs its steps under `race`, `deadlock` or `atomicity`")?;
        if let Some((other, _)) = lists.next() {
            return Err(format!(
                "this candidate has both `{kind}` and `{other}`: start each with its own `-`"
            ));
        }
        check_step_count(kind, steps.len())?;
        let atomic = matches!(self.atomic, Some(Switch(true)));
        if atomic && kind != CandidateKind::Atomicity {
            return Err(format!("`atomic` goes with `atomicity`, not with `{kind}`"));
        }
        Ok(Written { kind, steps, atomic, name: self.name, test: self.test })
    }
}

impl Serialize for Written {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let [race, deadlock, atomicity] =
            KINDS.map(|kind| (kind == self.kind).then(|| self.steps.clone()));
        let atomic = self.atomic.then_some(Switch(true));
        let (name, test) = (self.name.clone(), self.test.clone());
        CandidateKeys { race, deadlock, atomicity, atomic, name, test }.serialize(serializer)
    }
}

fn check_step_count(kind: CandidateKind, count: usize) -> Result<(), String> {
    let counts = kind.step_counts();
    if counts.contains(&count) {
        return Ok(());
    }
    let (least, most) = counts.into_inner();
    let wanted = match kind {
        CandidateKind::Race => format!("{least} steps"),
        CandidateKind::Deadlock => {
            format!("{least} to {most} steps (each thread's closing acquire)")
        }
        CandidateKind::Atomicity => format!(
            "{least} to {most} steps (the first local access, the remote ones, the second local)"
        ),
    };
    Err(format!("`{kind}` takes {wanted}, but has {count}"))
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StepKeys {
    at: Option<Line>,
    #[serde(skip_serializing_if = "Option::is_none")]
    caller: Option<Line>,
    #[serde(alias = "task", skip_serializing_if = "Option::is_none")]
    thread: Option<SpawnPath>,
    #[serde(skip_serializing_if = "Option::is_none")]
    occurrence: Option<Ordinal>,
}

mapping!(
    WrittenStep,
    Mapping {
        expected: "a location such as `src/pool.rs:41`",
        from_keys: StepKeys::check,
        from_text: Some(|text| text.parse::<Line>().map(Self::from)),
    }
);

impl StepKeys {
    fn check(self) -> Result<WrittenStep, String> {
        Ok(WrittenStep {
            at: self.at.ok_or("a step needs a location, as in `at: src/pool.rs:41`")?,
            caller: self.caller,
            thread: self.thread.map(|SpawnPath(path)| path),
            occurrence: self.occurrence.map(|Count(count)| count as u32),
        })
    }
}

impl Serialize for WrittenStep {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.clone() {
            Self { at, caller: None, thread: None, occurrence: None } => at.serialize(serializer),
            Self { at, caller, thread, occurrence } => {
                let (thread, occurrence) =
                    (thread.map(SpawnPath), occurrence.map(|n| Count(n.into())));
                StepKeys { at: Some(at), caller, thread, occurrence }.serialize(serializer)
            }
        }
    }
}
