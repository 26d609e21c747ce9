//! The choices that a failure needs besides its schedule and inputs.

use racefuzz_core::choice::{Answer, ChoiceId, ChoiceKind};
use serde::{Deserialize, Serialize};

use super::Access;
use super::actor::StoredActor;
use crate::files::value::{self, Count, Ordinal, SpawnPath};
use crate::files::yaml::{Mapping, mapping};

/// One choice that does not get its plain answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredAnswer {
    /// Who comes to the choice.
    pub actor: StoredActor,
    /// Which of that actor's choices of this kind it is, from 1.
    pub occurrence: u32,
    /// What happens there.
    pub choice: StoredChoice,
    /// For a stale read, the access. It outlasts edits that change the `occurrence`.
    pub access: Option<Access>,
}

/// What happens at a [`StoredAnswer`]. A file has a list for each variant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StoredChoice {
    /// A wait ends, or a weak exchange fails, for no reason.
    Spurious,
    /// The same at a weak exchange, or a wait of `std`'s, in an unmodified program.
    ForcedSpurious,
    /// A `select!` polls the branch of this number first, counted from 1.
    Branch(u32),
    /// An await that could be cancelled returns `Pending`.
    Pending,
    /// A task is held up until the next timer has fired.
    Delay,
    /// A sleep or wait reaches its deadline while other threads are held up.
    EarlyDeadline,
    /// A thread is held up before it reads the clock.
    Stall,
    /// An atomic access reads, or goes right after, an older store than the latest. This counts those
    /// that the memory model allows, from 1 for the newest.
    Stale(u32),
}

impl StoredAnswer {
    /// The stored form of an `answer` that `actor` got. `None` if it is the plain one, or if the
    /// schedule and the inputs imply it.
    pub fn new(Answer { choice: id, option }: Answer, actor: StoredActor) -> Option<Self> {
        let choice = match id.kind {
            _ if option == 0 => return None,
            ChoiceKind::Waiter | ChoiceKind::Value => return None,
            ChoiceKind::Timeout => StoredChoice::EarlyDeadline,
            ChoiceKind::Stall => StoredChoice::Stall,
            ChoiceKind::Spurious => StoredChoice::Spurious,
            ChoiceKind::ForcedSpurious => StoredChoice::ForcedSpurious,
            ChoiceKind::Branch => StoredChoice::Branch((option + 1).try_into().ok()?),
            ChoiceKind::Pending => StoredChoice::Pending,
            ChoiceKind::Delay => StoredChoice::Delay,
            ChoiceKind::Store => StoredChoice::Stale(option.try_into().ok()?),
        };
        Some(Self { actor, occurrence: id.occurrence.saturating_add(1), choice, access: None })
    }

    /// The answer, as a plan has it.
    pub fn answer(&self) -> Answer {
        let (kind, option) = match self.choice {
            StoredChoice::Spurious => (ChoiceKind::Spurious, 1),
            StoredChoice::ForcedSpurious => (ChoiceKind::ForcedSpurious, 1),
            StoredChoice::Branch(branch) => (ChoiceKind::Branch, branch.saturating_sub(1).into()),
            StoredChoice::Pending => (ChoiceKind::Pending, 1),
            StoredChoice::Delay => (ChoiceKind::Delay, 1),
            StoredChoice::EarlyDeadline => (ChoiceKind::Timeout, 1),
            StoredChoice::Stall => (ChoiceKind::Stall, 1),
            StoredChoice::Stale(older) => (ChoiceKind::Store, older.into()),
        };
        let (actor, occurrence) = (self.actor.key(), self.occurrence.saturating_sub(1));
        Answer { choice: ChoiceId { actor, kind, occurrence }, option }
    }
}

/// An entry of `spurious`, `forced-spurious`, `pending`, `delays`, `deadlines` or `stalls`. Its list says
/// what happens.
#[derive(Clone, Serialize)]
#[serde(into = "EventKeys")]
pub(super) struct Event {
    actor: StoredActor,
    occurrence: u32,
}

impl Event {
    /// The entries for those of `answers` at which `choice` happens.
    pub fn list(answers: &[StoredAnswer], choice: StoredChoice) -> Vec<Self> {
        let event = |it: &StoredAnswer| Self { actor: it.actor.clone(), occurrence: it.occurrence };
        answers.iter().filter(|it| it.choice == choice).map(event).collect()
    }

    /// The answers of a list that is for `choice`.
    pub fn answers(list: Vec<Self>, choice: StoredChoice) -> impl Iterator<Item = StoredAnswer> {
        list.into_iter().map(move |Self { actor, occurrence }| StoredAnswer {
            actor,
            occurrence,
            choice,
            access: None,
        })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct EventKeys {
    #[serde(skip_serializing_if = "Option::is_none")]
    thread: Option<SpawnPath>,
    #[serde(skip_serializing_if = "Option::is_none")]
    task: Option<SpawnPath>,
    #[serde(default = "value::first", deserialize_with = "value::ordinal")]
    occurrence: u32,
}

mapping!(
    Event,
    Mapping::new("an event such as `{ thread: main, occurrence: 2 }`", EventKeys::check)
);

impl EventKeys {
    fn check(self) -> Result<Event, String> {
        let actor = StoredActor::from_keys(self.thread, self.task)?;
        Ok(Event { actor, occurrence: self.occurrence })
    }
}

impl From<Event> for EventKeys {
    fn from(Event { actor, occurrence }: Event) -> Self {
        let (thread, task) = actor.to_keys();
        Self { thread, task, occurrence }
    }
}

/// An entry of `selects`.
#[derive(Clone, Serialize)]
#[serde(into = "SelectKeys")]
pub(super) struct Select {
    event: Event,
    branch: u32,
}

impl Select {
    /// The entries for those of `answers` that are branches.
    pub fn list(answers: &[StoredAnswer]) -> Vec<Self> {
        let select = |StoredAnswer { actor, occurrence, choice, .. }| match choice {
            StoredChoice::Branch(branch) => {
                Some(Self { event: Event { actor, occurrence }, branch })
            }
            _ => None,
        };
        answers.iter().cloned().filter_map(select).collect()
    }

    pub fn answer(self) -> StoredAnswer {
        let Self { event: Event { actor, occurrence }, branch } = self;
        StoredAnswer { actor, occurrence, choice: StoredChoice::Branch(branch), access: None }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct SelectKeys {
    #[serde(skip_serializing_if = "Option::is_none")]
    thread: Option<SpawnPath>,
    #[serde(skip_serializing_if = "Option::is_none")]
    task: Option<SpawnPath>,
    #[serde(default = "value::first", deserialize_with = "value::ordinal")]
    occurrence: u32,
    first_branch: Ordinal,
}

mapping!(
    Select,
    Mapping::new("a `select!` such as `{ task: 1, first-branch: 2 }`", SelectKeys::check)
);

impl SelectKeys {
    fn check(self) -> Result<Select, String> {
        let Self { thread, task, occurrence, first_branch: Count(branch) } = self;
        Ok(Select { event: EventKeys { thread, task, occurrence }.check()?, branch: branch as u32 })
    }
}

impl From<Select> for SelectKeys {
    fn from(Select { event, branch }: Select) -> Self {
        let EventKeys { thread, task, occurrence } = event.into();
        Self { thread, task, occurrence, first_branch: Count(branch.into()) }
    }
}

/// An entry of `stale-reads`.
#[derive(Clone, Serialize)]
#[serde(into = "StaleKeys")]
pub(super) struct Stale {
    event: Event,
    older: u32,
    access: Option<Access>,
}

impl Stale {
    /// The entries for those of `answers` that are stale reads.
    pub fn list(answers: &[StoredAnswer]) -> Vec<Self> {
        let stale = |StoredAnswer { actor, occurrence, choice, access }| match choice {
            StoredChoice::Stale(older) => {
                Some(Self { event: Event { actor, occurrence }, older, access })
            }
            _ => None,
        };
        answers.iter().cloned().filter_map(stale).collect()
    }

    pub fn answer(self) -> StoredAnswer {
        let Self { event: Event { actor, occurrence }, older, access } = self;
        StoredAnswer { actor, occurrence, choice: StoredChoice::Stale(older), access }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StaleKeys {
    #[serde(skip_serializing_if = "Option::is_none")]
    thread: Option<SpawnPath>,
    #[serde(skip_serializing_if = "Option::is_none")]
    task: Option<SpawnPath>,
    #[serde(default = "value::first", deserialize_with = "value::ordinal")]
    occurrence: u32,
    #[serde(default = "value::first", deserialize_with = "value::ordinal")]
    older: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    access: Option<Access>,
}

mapping!(
    Stale,
    Mapping::new("a stale read such as `{ thread: 2, occurrence: 1, older: 1 }`", StaleKeys::check)
);

impl StaleKeys {
    fn check(self) -> Result<Stale, String> {
        let Self { thread, task, occurrence, older, access } = self;
        Ok(Stale { event: EventKeys { thread, task, occurrence }.check()?, older, access })
    }
}

impl From<Stale> for StaleKeys {
    fn from(Stale { event, older, access }: Stale) -> Self {
        let EventKeys { thread, task, occurrence } = event.into();
        Self { thread, task, occurrence, older, access }
    }
}
